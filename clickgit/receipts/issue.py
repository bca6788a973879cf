"""Issuing a receipt for a commit, from a pass that this clone holds."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Mapping, Sequence

from clickgit.base.lines import canonical
from clickgit.decide.changes import variable_changes
from clickgit.git.work_tree import MISSING
from clickgit.inputs.commit import Commit, definition_digest
from clickgit.inputs.work_tree import WorkTree
from clickgit.model.check import PLATFORM
from clickgit.model.inputs import State
from clickgit.model.passes import POLICY, SAME_TREE, Damaged, Pass
from clickgit.receipts.model import Executable, Lineage, Receipt, Shards
from clickgit.receipts.objection import Unqualified
from clickgit.receipts.qualifying import Candidate
from clickgit.store.key import Key
from clickgit.verify.context import Context
from clickgit.verify.surroundings import survey
from clickgit_observers import aspects
from clickgit_policy.fit import safety_test


class Issuer:
    def __init__(
        self, context: Context, commit: Commit, name: str, share: Sequence[int] = ()
    ) -> None:
        self._context, self._commit = context, commit
        self._check = context.share_of(context.defined_check(commit.policy, name), share)
        self._now = WorkTree(context.setting(self._check))
        self._baselines = context.store.history(self._check).passes
        # To the newest baseline, or to one that differs from the commit in fewer paths.
        self.objection: Unqualified | None = None

    def receipts(self, same_variables: bool = False, most: int | None = None) -> Iterator[Receipt]:
        """A receipt for each baseline that qualifies, the newest first."""
        for baseline in self._baselines[:most]:
            try:
                if not (
                    same_variables and variable_changes(baseline, self._now, self._check.rules)
                ):
                    yield self._receipt_from(baseline, same_variables)
            except Unqualified as why:
                if not self.objection or 0 < why.distance < self.objection.distance:
                    self.objection = why
            except Damaged:
                continue

    def _receipt_from(self, baseline: Pass, same_variables: bool) -> Receipt:
        details, states, rules = baseline.details, baseline.states(), self._check.rules
        commit, key, seen = self._commit, self._context.key, details.observation
        if details.definition != rules["digest"] or details.tree is None:
            raise Unqualified("it ran under another definition")
        if details.surroundings.variables is None:  # stored by an earlier release
            now = survey(
                self._now.setting, states if seen.observer else None, None, int(baseline.time * 1e9)
            )
            details = details._replace(
                surroundings=now._replace(selectors=details.surroundings.selectors)
            )
        candidate = Candidate(commit, self._now, details, states)
        authority = candidate.judge(baseline, self._baselines, same_variables).authority
        bounds, sharing = candidate.bounds(baseline), details.shards
        shards = Shards(**sharing) if sharing and (sharing["count"] or self._check.share) else None
        if authority == SAME_TREE and shards and shards.reused:
            authority = POLICY
        # Another clone cannot know what was read, so then the receipt is for this tree alone.
        read = (*candidate.seen.read, *(place.path for place in details.read_before))
        safe = rules["safe_changes"]
        is_vetoed = seen.services(rules) and not (safe and safe["allow_connections"])
        carries_over = not (is_vetoed or bounds or any(map(safety_test(rules), read)))
        ran_on_it = all(has == MISSING for _, has in candidate.differing.values())
        lineage = {
            "mode": "executed" if ran_on_it and not (shards and shards.reused) else "reused",
            "authority": authority,
            "baseline": baseline.id,
            "ran_at": int(baseline.time),
            "observation": "complete"
            if seen.is_complete(rules)
            else "incomplete"
            if seen.observer
            else "none",
            "warm": seen.is_warm,
            "ignored_inputs": sum(
                candidate.seen.has_seen(it, aspects.READ) for it in candidate.strangers.found
            ),
        }
        return Receipt(
            v=2 if bounds else 1,
            kind="receipt",
            time=int(time.time()),
            check=self._check.name,
            tree=commit.tree,
            core=commit.core(rules) if carries_over else None,
            definition=definition_digest(rules),
            platform=PLATFORM,
            executable=Executable(
                name=os.path.basename(rules["run"][0])[:256],
                digest=key.digest("executable", details.executable),
            ),
            environment=environment_digest(key, details.variables),
            lineage=Lineage.model_validate(lineage),
            shards=shards,
            bounds=bounds,
        ).with_digest()


def environment_digest(key: Key, variables: Mapping[str, State]) -> str:
    """The same in every work tree that has the same variables."""
    digests = {name: it.portable or it.content for name, it in variables.items()}
    return key.digest_bytes("environment", canonical(digests))
