"""A new pass from the last one, when no change reaches any step, and so nothing has to start."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from clickgit.verify.outset import NotKept
from clickgit.verify.selection.merging import copies

if TYPE_CHECKING:
    from clickgit.inputs.work_tree import WorkTree
    from clickgit.model.passes import Pass, Sharing
    from clickgit.verify.context import Context
    from clickgit.verify.recording import Recording
    from clickgit.verify.selection.outlook import Outlook
    from clickgit.verify.selection.suite import Suite


def carry_over(
    context: Context,
    now: WorkTree,
    suite: Suite,
    outlook: Outlook,
    recording: Recording,
    last: Pass,
    run_id: str,
    sharing: Sharing | None,
) -> None:
    """Raises NotKept if an input has changed again since the outlook was taken."""
    changed, ledger, before = outlook.states_now, outlook.ledger, last.details
    if any(now.state(item) != state for item, state in changed.items()):
        raise NotKept("an input is being edited")
    own = suite.baseline.states() | changed
    sources = copies(now, suite, own, list(ledger.sources))
    details = recording.first_details()._replace(
        observation=before.observation, ties=before.ties, output=before.output, shards=sharing
    )
    states = {item: changed.get(item, it) for item, it in last.states().items()}
    recording.traced_before = suite.baseline.details.surroundings
    recording.keep_states(details, states, run_id, last.seconds, [last])
    for path in context.private.find(f"output/{last.id}")[:1]:
        os.link(path, os.path.join(os.path.dirname(path), run_id))
    parts = suite.write_parts(suite.baseline.details, recording.in_parts(own))
    suite.replace(ledger._replace(run=run_id, parts=parts, sources=sources))
