"""What the two ways of splitting a suite have in common."""

from __future__ import annotations

from clickgit.model.check import Check
from clickgit.verify.shards.judging import Moment, ShardVerdict
from clickgit_observers.probes.parts import share_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from clickgit.git.private_folder import Lock
    from clickgit.inputs.work_tree import WorkTree
    from clickgit.model.passes import Pass
    from clickgit.runners.whole import Execution
    from clickgit.verify.context import Context
    from clickgit.verify.options import Options
    from clickgit.verify.shards.collisions import Collision
    from clickgit_observers.probes.parts import Part
    from clickgit_policy.compiled import Plan, Rules


class Unsplittable(Exception):
    """Why the suite has to run whole."""


class Round:
    """One running of some shards."""

    def __init__(self, run_id: str, execution: Execution) -> None:
        self.id, self.execution = run_id, execution
        # By shard: whether it `passed`, its `seconds`, and the ids of the baselines that it `kept`.
        self.shards: dict[str, dict[str, Any]] = {}
        self.session = ""  # the id of its baseline, if one was kept
        self.collisions: list[Collision] = []
        self.was_split = True  # else the runner never took up its orders, and ran as ever
        self.python_version = 0
        self.doubt = ""  # why only a whole run can give the verdict
        self.remark = ""


class Splitter:
    has_own_session = False  # the runner itself finds the files, and has the last word

    def __init__(self, context: Context, now: WorkTree, plan: Plan) -> None:
        self.context, self.parent, self.plan = context, now.setting.check, plan
        self.moment = Moment(context, now)
        parent, key = self.parent, self.context.key
        # Shares of one suite have the same shards, so these names leave the share out.
        self._suite = key.digest(
            "suite", self.context.repository.root, parent.folder, parent.name, *parent.argv
        )
        self.memory: dict[str, Any] = self.context.private.recall(f"shards/{self._suite}") or {}
        self.session = self.child("session", f"{plan['digest']}{list(parent.share)}", parent.argv)
        self.files: list[str] = self.memory.get("files", [])

    def child(
        self, name: str, definition: str, argv: list[str], rules: Rules | None = None
    ) -> Check:
        parent = self.parent
        check_id = self.context.key.digest("shard", self._suite, definition, *argv)
        own: Rules = {**(rules or {**parent.rules, "safe_changes": None}), "plan": None}
        return Check(check_id, argv, parent.folder, "", own, f"{parent.label}[{name}]")

    def remember(self, **fields: Any) -> None:
        self.memory |= fields
        self.context.private.remember(f"shards/{self._suite}", self.memory)

    def note_round(self, done: Round) -> None:
        failed = set(self.memory.get("failed", ())) - done.shards.keys()
        failed.update(name for name, it in done.shards.items() if not it["passed"])
        seconds = {name: it["seconds"] for name, it in done.shards.items() if it["passed"]}
        self.remember(
            files=self.files, failed=failed, seconds=self.memory.get("seconds", {}) | seconds
        )

    def look_again(self) -> None:
        self.moment = Moment(self.context, self.moment)

    def standings(self) -> dict[str, ShardVerdict]:
        parts = self.parts()
        own = share_of(list(parts), self.plan["seconds"], list(self.parent.share))
        return {
            name: ShardVerdict(name, self.checks(name, parts[name]), self.moment) for name in own
        }

    def urgency(self, standings: dict[str, ShardVerdict]) -> dict[str, int]:
        """Those that failed last time come first, then those whose own files were edited."""
        parts, found = self.parts(), {}
        for name, standing in standings.items():
            changed = (
                {it.place.path for it in standing.miss.changes if it.place}
                if standing.miss
                else set()
            )
            is_edited = not changed.isdisjoint(parts[name]["files"])
            found[name] = 0 if name in self.memory.get("failed", ()) else 1 if is_edited else 2
        return found

    @property
    def costs(self) -> dict[str, float]:
        """Each shard's seconds: as it last ran here, or else as the map has them."""
        measured: dict[str, float] = self.memory.get("seconds", {})
        return self.plan["seconds"] | measured

    def wall_seconds(self, passes: list[Pass]) -> float:
        """Their share of a whole run. Their own times add up to more, as each starts anew."""
        own, total = sum(it.seconds for it in passes), sum(self.costs.values())
        whole: float = self.memory.get("whole_seconds", total)
        return own * whole / max(total, own) if whole < total else own

    @property
    def inventory(self) -> str:
        """A digest that any clone comes to for the same files, shared out in the same way."""
        from hashlib import sha256

        costs = sorted(self.plan["seconds"].items())
        return sha256(ascii((sorted(self.files), costs)).encode()).hexdigest()

    def obstacle(self) -> str:
        """Why it has to run whole, as far as its command and its map tell."""
        return ""

    def resolve(self, options: Options, turn: Lock) -> None:
        """Find the test files, as far as that is done before a run. Raises Unsplittable."""
        self.find_files()

    def find_files(self) -> None:
        """The same, where it takes no command."""
        raise NotImplementedError

    def parts(self) -> dict[str, Part]:
        raise NotImplementedError

    def checks(self, name: str, part: Part) -> list[Check]:
        raise NotImplementedError

    def session_pass(self) -> Pass | None:
        """The baseline, if one applies, of all that the suite does outside its shards."""
        raise NotImplementedError

    def why_no_session(self) -> str:
        return "something that it lists or reads outside its shards has changed"

    def keep_session(self, whole: Pass | None) -> None:
        """Hear of a whole pass, and of its baseline if it earned one."""

    def needs_session(self, standings: dict[str, ShardVerdict]) -> bool:
        """Whether the runner has to start although no shard is known to be stale."""
        return False

    def run(
        self, standings: dict[str, ShardVerdict], stale: list[str], options: Options, turn: Lock
    ) -> Round:
        raise NotImplementedError
