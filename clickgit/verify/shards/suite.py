"""A suite that has a shard map, and what this clone remembers of it."""

from __future__ import annotations

from clickgit.model.check import Check

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from clickgit.model.passes import Pass
    from clickgit.verify.context import Context
    from clickgit_policy.compiled import Rules


class Unsplittable(Exception):
    """Why the suite has to run whole."""


class Suite:
    def __init__(self, context: Context, parent: Check) -> None:
        plan = parent.rules["plan"]
        assert plan is not None
        self.context, self.parent, self.plan = context, parent, plan
        # Shares of one suite have the same shards, so these names leave the share out.
        self._suite = context.key.digest(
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

    def note_round(self, shards: dict[str, dict[str, Any]]) -> None:
        failed = set(self.memory.get("failed", ())) - shards.keys()
        failed.update(name for name, it in shards.items() if not it["passed"])
        seconds = {name: it["seconds"] for name, it in shards.items() if it["passed"]}
        self.remember(
            files=self.files, failed=failed, seconds=self.memory.get("seconds", {}) | seconds
        )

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
