"""What a pass can depend on, and the state that such an input is in."""

from __future__ import annotations

from clickgit.base.records import NamedTuple
from clickgit.model.places import Place

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit_observers.listing import Entry


class File(NamedTuple):
    """Whatever is at a place, if anything is."""

    place: Place
    aspect: str  # what about it counts; one of `clickgit_observers.aspects`


class Listing(NamedTuple):
    place: Place
    patterns: tuple[str, ...] = ()  # the names that it was searched for; none if all count


class Program(NamedTuple):
    """Where a name leads on PATH."""

    name: str
    matches: int = 1  # how many of them count


class Variable(NamedTuple):
    name: str


class GitState(NamedTuple):
    part: str  # "refs" or "index", by what they mean and not by how Git stores them


class Declared(NamedTuple):
    """Every file that a pattern of the policy matches."""

    pattern: str
    expression: str


class CommandOutput(NamedTuple):
    argv: tuple[str, ...]


class Port(NamedTuple):
    """On loopback, with nothing answering."""

    protocol: str
    host: str  # empty for localhost
    number: int


class Stdin(NamedTuple):
    use: str  # "read", "examined", or "file" if the content of a regular file there counts


class Date(NamedTuple):
    zone: str  # a value for TZ; empty for the system's own


Placed = File | Listing
Input = Placed | Program | Variable | GitState | Declared | CommandOutput | Port | Stdin | Date

REFS, INDEX = GitState("refs"), GitState("index")
FILE, FOLDER, LINK, SPECIAL = "file", "folder", "link", "special"
NOTHING, UNREADABLE, VALUE, GROUP, UNKNOWN = "absent", "unreadable", "value", "group", "unknown"


class State(NamedTuple):
    kind: str
    mode: int = 0  # permissions, where they count
    content: str = ""  # a digest, a link's target or a value; for an unknown state, the reason
    portable: str = ""  # `content` with the root and the home folder taken out, if it spells them
    entries: tuple[Entry, ...] = ()  # of a listing
    members: tuple[tuple[str, State], ...] = ()  # of a group of files, by name

    def is_same(self, other: State, is_elsewhere: bool) -> bool:
        """`is_elsewhere` says that the two were taken at different sites."""
        if self == other:
            return self.kind != UNKNOWN
        return self.kind != UNKNOWN and self._meaning(is_elsewhere) == other._meaning(is_elsewhere)

    @property
    def fingerprint(self) -> str:
        """A file's state as text, for an observer to compare."""
        return f"{self.kind} {self.mode} {self.content}"

    def _meaning(self, is_elsewhere: bool) -> object:
        content = (is_elsewhere and self.portable) or self.content
        members = [(name, it._meaning(is_elsewhere)) for name, it in self.members]
        return self.kind, self.mode, content, self.entries, members


ABSENT = State(NOTHING)


def value(text: str, portable: str = "") -> State:
    return State(VALUE, 0, text, "" if portable == text else portable, (), ())


def unknown(why: str) -> State:
    """A state that is never the same as another, itself included."""
    return State(UNKNOWN, content=why)
