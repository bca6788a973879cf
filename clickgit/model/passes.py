"""A recorded pass: its note entry, and a manifest that is loaded only as far as it is needed."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NotRequired, TypedDict

    from clickgit.git.work_tree import TreeState
    from clickgit.store.output import KeptOutput
    from clickgit_observers.inputs import Input

    class Surroundings(TypedDict):
        variables: list[str]  # the caller's own, by name
        made_folders: list[str]  # that it would have made had they been missing
        written_folders: list[str]
        empty_submodules: list[str]
        ignored: list[str]  # if it was not observed: some files that it may have used
        line_ends: list[str]  # likewise: some files that a checkout would write otherwise

    class Facts(TypedDict):
        variables: dict[str, str]  # keyed hashes by name
        selectors: list[str]  # variables from outside the definition that choose what runs
        executable: str
        executed: list[str]  # programs in the work tree
        linked_checkout: str  # another checkout that an unobserved run may have imported from
        binds_path: bool  # PATH's text matters, not only where names lead on it
        networked: bool  # so proxy variables matter
        definition: str  # digest of the check's settings and declared dependencies
        observer: str  # empty if the run was not observed
        gaps: list[str]  # why the observation is incomplete, connections aside
        connections: list[str]
        warm: bool  # it used a tool cache or earlier build output
        read_before: list[str]  # files that an earlier run read, and this one did not
        tree: TreeState | None  # kept for named checks and those that policy covers
        revision: str  # of the agent's task, if it held still during the run
        policy: str  # digest of the safe-change file, if an entry covered the check
        core: str  # digest of the commit's tree less its safe paths
        output: KeptOutput | None
        surroundings: NotRequired[Surroundings]  # for a named check
        shards: NotRequired[dict[str, Any]]  # provenance, if it is made up of shards' passes
        inventory: NotRequired[list[str]]  # the test files, for a sharded suite's session
        whole: NotRequired[str]  # why that session did not split after all
        left_to_shards: NotRequired[list[str]]  # what the whole run read, and its shards must too
        python: NotRequired[list[Any]]  # the interpreter and its version, for inputs of kind code


class Damaged(Exception):
    """A part of the manifest is lost, or is not what was sealed."""


class Pass:
    """The parts are the facts, the inputs in the work tree, and the inputs outside it.

    The last rarely changes, so baselines share it, and it is stored and compared once.
    """

    def __init__(self, entry: dict[str, Any], load: Callable[[dict[str, Any], str], Any]) -> None:
        self.entry = entry
        self.id: str = entry["id"]
        self.time: float = entry["time"]
        self.commit: str = entry["commit"]
        self.seconds: float = entry["seconds"]
        self.input_parts: list[str] = entry["parts"][1:]
        self._load = load

    def _part(self, name: str) -> Any:
        part = self._load(self.entry, name)
        if part is None:
            raise Damaged
        return part

    @property
    def facts(self) -> Facts:
        facts: Facts = self._part(self.entry["parts"][0])
        return facts

    def inputs(self, part: str) -> dict[Input, str]:
        states: dict[Input, str] = self._part(part)
        return states

    def all_inputs(self) -> dict[Input, str]:
        return {item: state for p in self.input_parts for item, state in self.inputs(p).items()}
