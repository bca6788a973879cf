"""The checks that a JSON request names, as the engine knows them."""

from __future__ import annotations

from clickgit.decide import explain
from clickgit.decide.changes import input_changes
from clickgit.store import requests
from clickgit.verify.assessment import Assessment
from clickgit.verify.context import Context, files_only

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit.agent.guarded.ledger import LinkedCommand, Run
    from clickgit.git.private_folder import PrivateFolder
    from clickgit.git.repository import Repository
    from clickgit.model.check import Check


def linked_check(context: Context, command: LinkedCommand, name: str | None = None) -> Check:
    check = context.check(command["argv"], command["folder"], command["group"], name)
    if inputs := command["inputs"]:
        check.rules["inputs"] = [*check.rules["inputs"], *inputs]
        check.rules["digest"] += "".join(f" {pattern}" for pattern, _ in inputs)
    return check


def objection(repository: Repository, private: PrivateFolder, run: Run, began: float) -> str:
    """Git does not see ignored or outside files, nor a later failure. The evidence does."""
    check = linked_check(context := files_only(repository), run, run["name"])
    last = requests.latest(private, check.id)
    if last and last["status"] and last["time"] > began:
        return "its check has failed since"
    if not run["kept"]:
        return ""
    assessment = Assessment(context, check)
    if any(it.baseline.id == run["run"] for it in assessment.applying()):
        return ""
    baseline = next((each for each in assessment.baselines if each.id == run["run"]), None)
    if baseline is None:
        return "its pass is revoked or gone"
    changes = input_changes(baseline, assessment.now)
    if not changes:
        return ""
    return f"{explain.subject(changes[0], context.site)} {explain.manner(changes[0])}"
