"""A recorded pass. Its parts are loaded only as far as they are needed."""

from __future__ import annotations

from clickgit.base.records import NamedTuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Protocol, TypedDict

    from clickgit.model.inputs import Input, State
    from clickgit.model.places import Place, Site
    from clickgit_policy.compiled import Rules

    class TreeState(TypedDict):
        tree: str
        # For each path that differs: "MODE OID" in the commit, and in the work tree.
        dirty: dict[str, list[str]]

    class KeptOutput(TypedDict):
        checksum: int
        whole: bool
        merged: bool  # the two streams went to one place, so they cannot be told apart
        terminal: bool  # it was written for a terminal

    class Sharing(TypedDict):
        """How a pass differs from one run of the whole suite. It counts shards, or else tests."""

        plan: str
        inventory: str
        count: int
        reused: int
        tests: int | None
        share: list[int]

    class ShardFacts(TypedDict, total=False):
        inventory: list[str]  # the test files, for a suite's session
        left_to_shards: list[str]  # what the whole run read, and its shards must too

    class Parts(Protocol):
        def details(self, name: str) -> Details: ...

        def states(self, name: str) -> dict[Input, State]: ...


# Who says that nothing else matters: an observation, a safe-change entry, an agent's task in which
# nothing has happened, or a commit of the very work tree that the check ran in.
OBSERVED, POLICY, SAME_REVISION, SAME_TREE = "observed", "policy", "same-revision", "same-tree"
WHOLE = ""  # the name of a plain command's one unit


class Damaged(Exception):
    """A part of the pass is lost, or is not what was sealed."""


class Observation(NamedTuple):
    observer: str = ""  # empty if the run was not observed
    gaps: Sequence[str] = ()  # what the observer could not see, or why there was none
    connections: Sequence[str] = ()  # to services that the run did not start
    executed: Sequence[str] = ()  # programs in the work tree
    is_warm: bool = False  # it used a tool cache or earlier build output
    is_networked: bool = True  # so proxy variables matter
    binds_path: bool = True  # PATH's text matters, not only where names lead on it

    def services(self, rules: Rules) -> list[str]:
        """The connections that policy does not pass over."""
        if not (self.connections and rules["ignore_services"]):
            return list(self.connections)
        from fnmatch import fnmatchcase

        ignored = [it.replace("[", "[[]") for it in rules["ignore_services"]]  # as in [::1]:5432
        return [name for name in self.connections if not any(fnmatchcase(name, p) for p in ignored)]

    def is_complete(self, rules: Rules) -> bool:
        return bool(self.observer) and not self.gaps and not self.services(rules)


class Ties(NamedTuple):
    """What holds a pass to the place where it was made, beyond its inputs."""

    height: int = 0  # it used something beside the tree, this many folders up
    socket: int = 0  # the longest path of a socket that it made in the tree, less the root
    allows_dot_folders: bool = False  # its runner is known not to trip over one above its root
    fixed: str = ""  # in words, why it holds nowhere else


class Surroundings(NamedTuple):
    """What set the run's place apart from a fresh clone, where its inputs cannot show that."""

    selectors: Sequence[str] = ()  # tools' variables that can change what runs
    variables: Sequence[str] | None = None  # the caller's own; None if nothing here was surveyed
    made_folders: Sequence[str] = ()  # that it would have made had they been missing
    written_folders: Sequence[str] = ()
    empty_submodules: Sequence[str] = ()
    private_refs: Sequence[str] | None = None  # that it asked for; None if no trace could tell
    # The rest is for a run that was not observed.
    ignored: Sequence[str] = ()  # some files that it may have used
    line_ends: Sequence[str] = ()  # some files that a checkout would write otherwise
    linked_checkout: str = ""  # another checkout that it may have imported from


class Details(NamedTuple):
    site: Site
    definition: str  # a digest of the check's settings and declared dependencies
    variables: Mapping[str, State]
    observation: Observation
    executable: str = ""  # a digest
    ties: Ties | None = None  # None if that is not known, so it holds only where it was made
    # The indexes of each unit's inputs. Without any, it is one unit that has them all.
    units: Mapping[str, Sequence[int]] | None = None
    output: KeptOutput | None = None
    tree: TreeState | None = None  # for named checks, and those that policy covers
    revision: str = ""  # of the agent's task, if that held still during the run
    policy: str = ""  # a digest of the safe-change file, if an entry covered the check
    core: str = ""  # a digest of the commit's tree less its safe paths
    read_before: Sequence[Place] = ()  # what an earlier run read, and this one did not
    surroundings: Surroundings = Surroundings()
    shards: Sharing | None = None
    shard: ShardFacts | None = None


class Pass(NamedTuple):
    id: str  # of its run
    time: float
    commit: str
    seconds: float
    check: str  # the check's id in the work tree where it was made
    command: str  # the check's id in any work tree; empty for one that stays where it is
    part_names: Sequence[str]  # its details; then inputs, with those that rarely change last
    parts: Parts
    contract: str = ""  # the id of the one that it ran under

    @property
    def details(self) -> Details:
        return self.parts.details(self.part_names[0])

    @property
    def input_parts(self) -> Sequence[str]:
        return self.part_names[1:]

    def states(self) -> dict[Input, State]:
        return {item: it for n in self.input_parts for item, it in self.parts.states(n).items()}
