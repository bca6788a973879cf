"""Which paths' modification times a run may have compared, as `test a -nt b` does.

The kernel shows a stat, but not what was wanted from it. Binding every time would end reuse after
a branch switch, so a time counts where the program's command line or its scripts speak of one.
"""

from __future__ import annotations

from stat import S_ISDIR, S_ISREG

from clickgit_observers.events import READ, STAT
from clickgit_observers.files import MODE, is_under, signature
from clickgit_observers.trace.record import Trace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_WORDS = (
    *(b" -nt ", b" -ot ", b" -newer", b" -mtime", b" -mmin"),
    *(b"getmtime", b"st_mtime", b".mtime"),
)
_AS_SPACES = bytes.maketrans(b"\0\t\n", b"   ")
_NOT_OWN = ("/node_modules/", "-packages/", "/.git/")
_LONGEST_SCRIPT = 1 << 20
# To find their modules, these stat folders and installed files without number.
_SEARCHERS = ("python", "node")


def speaks_of_times(text: bytes) -> bool:
    spaced = text.translate(_AS_SPACES)
    return any(word in spaced for word in _WORDS)


def _family(program: str) -> str:
    return "python" if program.startswith("python") else program


def _is_own(path: str, root: str) -> bool:
    return is_under(path, root) and not any(part in path[len(root) :] for part in _NOT_OWN)


def compared_by_time(
    trace: Trace, root: str, imported: set[str], may_be_script: Callable[[str], bool]
) -> set[str]:
    """What such a program stat-ed and did not read.

    `imported` are the sources that Python stat-ed in order to use their bytecode.
    """
    statted: dict[str, list[str]] = {}
    for path, (before, looks, writes) in trace.touches.items():
        for program, bits in () if writes or path in imported else looks.items():
            if bits & (STAT | READ) == STAT:
                is_file, family = S_ISREG(before[MODE]), _family(program)
                if family in _SEARCHERS:
                    counts = is_file and _is_own(path, root)
                else:
                    is_folder = S_ISDIR(before[MODE]) and _is_own(path + "/", root)
                    counts = is_file or (is_folder and signature(path) == before)
                if counts:
                    statted.setdefault(family, []).append(path)
    return {
        path
        for family, paths in statted.items()
        if _asks_for_times(family, trace, root, may_be_script)
        for path in paths
    }


def _asks_for_times(
    family: str, trace: Trace, root: str, may_be_script: Callable[[str], bool]
) -> bool:
    read = (
        path
        for path, (before, looks, _) in trace.touches.items()
        if any(bits & READ and _family(program) == family for program, bits in looks.items())
        and S_ISREG(before[MODE])
    )
    scripts = (path for path in read if _is_own(path, root) and may_be_script(path))
    return family in map(_family, trace.time_readers) or any(map(_is_about_times, scripts))


def _is_about_times(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            if 0 in file.peek() and not path.endswith(".pyc"):
                return False
            text = file.read(_LONGEST_SCRIPT)
    except OSError:
        return True
    return speaks_of_times(text)
