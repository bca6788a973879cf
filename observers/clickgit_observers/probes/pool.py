"""Running shards side by side, each in a fork of the runner as it stood before any of them.

A nursery does the forking and nothing else. The first process goes on to replay their reports,
and what it reads and runs for that must not reach a later shard unseen.
"""

import atexit
import gc
import os
import sys
import time

from .calls import tell
from .code_watch import _Module, _namespace_of, watch_code
from .exchange import _exchange, _getpid, _write, narrow_import_listings, pass_over_known_modules
from .forking import _has_child_besides, _has_threads, _held_file, _lost_thread, _open_files
from .parts import cost_of, parts_of, share_of, test_files
from .protocol import EXCHANGE_VARIABLE, FIRST_SHARD, PROGRESS, SESSION
from .records import as_record, read_records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any, NoReturn

    from .parts import Part

    Emit = Callable[..., None]
    Work = Callable[[Part, Emit], "dict[str, Any]"]

_WHOLE_COLLECTION = "(all files, collected together)"
_PARTS = "parts"  # the file in which the nursery gets them
_GO, _STOP = b".", b"x"
_SECONDS_TO_CLEAN_UP = 3
# Tests may replace these.
_clock, _exit = time.perf_counter, os._exit

# Starting a runner makes many objects and next to no garbage.
_thresholds = gc.get_threshold()
_RARELY = (200_000, *_thresholds[1:])


def prepare_for_shards() -> None:
    narrow_import_listings()
    pass_over_known_modules()
    watch_code()
    del os.environ[EXCHANGE_VARIABLE]
    atexit.register(_exchange.finish)
    gc.set_threshold(*_RARELY)


def _collect_garbage_as_usual() -> None:
    if gc.get_threshold() == _RARELY:
        gc.set_threshold(*_thresholds)


def _run_whole(reason: str, anew: bool = False) -> None:
    """With `anew` this process is past being the plain run, and leaves that to another."""
    _collect_garbage_as_usual()
    _exchange.result |= {"whole": reason, "anew": anew, "files": [], "parts": {}}


def _as_inventory(call: "Callable[..., Any]", *arguments: "Any", **keywords: "Any") -> "Any":
    """A listing that only finds test files. No shard depends on it, as each is given its own."""
    tell("part", str(SESSION))
    try:
        return call(*arguments, **keywords)
    finally:
        tell("part", str(_exchange.part))


def _relative(path: str) -> str:
    return path.removeprefix(_exchange.root)


def _stale_parts(inventory: "list[str]") -> "dict[str, Part]":
    orders = _exchange.orders
    plan, parts = orders["plan"], parts_of(inventory, orders["plan"])
    own = share_of(list(parts), plan["seconds"], orders["share"])
    stale = [name for name in own if parts[name] != orders["current"].get(name)]
    costs = orders["seconds"]
    # One that is not known yet is a new file, which is as good as just edited.
    stale.sort(key=lambda name: (orders["urgency"].get(name, 1), -cost_of(name, costs)))
    reused = [name for name in own if name not in stale]
    _exchange.result |= {"whole": "", "files": inventory, "parts": {}, "reused": reused}
    found = {name: parts[name] for name in stale}
    everything = {"files": test_files(inventory), "only": [], "leaves": [], "is_all": True}
    if orders["whole"]:
        return {"(whole)": everything}
    if sorted(inventory) not in orders["collected"] and len(inventory) > 1:
        found[_WHOLE_COLLECTION] = everything | {"collects": True}
    return found


def _takes(part: "Part", test: str) -> bool:
    return test in part["only"] if part["only"] else test not in part["leaves"]


class _Pool:
    """Its forks start from the process as it is now, whatever that goes on to import."""

    def __init__(self, work: "Work", runners_own: "list[int]") -> None:
        """`runners_own` are the descriptors that `work` replaces in each fork."""
        import select
        import signal
        import warnings

        sys.stdout.flush()
        sys.stderr.flush()
        _exchange.flush()
        gc.freeze()  # a collection would copy every page into each fork
        _collect_garbage_as_usual()
        (self._news, announce), (lifeline, self._held) = os.pipe(), os.pipe()
        random = sys.modules.get("random")
        dice = random and random.getstate()  # each fork seeds it anew, and the project may have
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of threads, which are looked into below
            self._nursery = os.fork()
        if not self._nursery:
            try:
                os.close(self._news)
                os.close(self._held)
                if os.read(lifeline, 1) == _GO:
                    (parts,) = read_records(f"{_exchange.folder}/{_PARTS}")
                    _nurse(parts, work, (announce, lifeline), (select, signal), dice)
            finally:
                _exit(0)
        os.close(announce)
        os.close(lifeline)
        self.obstacle = _lost_thread()
        files, own = _open_files(), (*runners_own, self._news, self._held)
        self._inherited = set(files.values())
        _exchange.result["held"] = _held_file(files, {files[it] for it in own if it in files})

    def late_obstacle(self) -> str:
        """What the imports since have started here, and would start again in each fork."""
        if _has_threads() or _has_child_besides(self._nursery):
            return "a thread or process is started before the first test"
        held = _held_file(_open_files(), self._inherited)
        return held and f"{_relative(held)} is held open before the first test"

    def close(self) -> None:
        try:
            os.write(self._held, _STOP)  # a fork that the project made may hold the pipe open too
        except BrokenPipeError:
            pass
        os.close(self._held)
        os.waitpid(self._nursery, 0)
        os.close(self._news)
        if any(action == "error" for action, *_ in sys.modules["warnings"].filters):
            gc.unfreeze()  # what was leaked before the forks may yet fail the run

    def run(self, parts: "dict[str, Part]") -> "Iterator[tuple[str, list[Any], str]]":
        """Yield each shard as it ends: its name, its events, and how it died if it did."""
        names, ran = list(parts), _exchange.result["parts"]
        _exchange.append(_PARTS, parts)
        _exchange.flush()  # forking has run hooks
        _exchange.enter(SESSION)
        try:
            os.write(self._held, _GO)
            with open(self._news, closefd=False) as lines:
                for at, status in (map(int, line.split()) for line in lines):
                    yield _ended(names[at], at + FIRST_SHARD, status)
        finally:
            _exchange.result["complete"] = all(it in ran and ran[it]["passed"] for it in names)
            self.close()


def _ended(name: str, number: int, status: int) -> "tuple[str, list[Any], str]":
    events = read_records(f"{_exchange.folder}/{number}.events")
    outcome = events.pop()[1] if events and events[-1][0] == "done" else None
    death = ""
    if outcome is None or status:
        how = f"signal {-status}" if status < 0 else f"exit status {status}"
        outcome = {"passed": False, "tests": 0, "seconds": 0}
        death = f"its process ended early, with {how}"
    _exchange.result["parts"][name] = outcome | {"number": number}
    _exchange.append(PROGRESS, (name, "current" if outcome["passed"] else "failed"))
    return name, events, death


def _nurse(
    parts: "dict[str, Part]", work: "Work", pipes: "tuple[int, int]", modules: "Any", dice: "Any"
) -> None:
    (announce, lifeline), (select, signal) = pipes, modules
    waiting, interrupts = list(enumerate(parts.values())), []
    running: dict[int, int] = {}
    handler = signal.signal(signal.SIGINT, lambda *_: interrupts.append(True))
    on_child = signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    deadline = 0.0
    while running or (waiting and not deadline):
        if waiting and not deadline and len(running) < _exchange.orders["workers"]:
            at, part = waiting.pop(0)
            if not (child := os.fork()):
                _exchange.enter(at + FIRST_SHARD)
                os.close(announce)
                os.close(lifeline)
                signal.signal(signal.SIGINT, handler)
                signal.signal(signal.SIGCHLD, on_child)
                if dice:
                    sys.modules["random"].setstate(dice)
                _be_shard(at + FIRST_SHARD, part, work)
            running[child] = at
            _exchange.append(PROGRESS, (list(parts)[at], "running"))
        elif (ended := os.waitpid(-1, os.WNOHANG))[0]:
            line = f"{running.pop(ended[0])} {os.waitstatus_to_exitcode(ended[1])}\n"
            if not (deadline or select.select([lifeline], [], [], 0)[0]):
                os.write(announce, line.encode())
        elif deadline:
            time.sleep(0.01)
            for child in running if _clock() > deadline else ():
                os.kill(child, signal.SIGKILL)
        elif select.select([lifeline], [], [], 0.002)[0] or interrupts:
            deadline = _clock() + _SECONDS_TO_CLEAN_UP
            for child in () if interrupts else running:  # a terminal's Ctrl-C has reached them
                os.kill(child, signal.SIGINT)


def _own_exit_handlers() -> None:
    """Those so far belong to the first process, but two also serve whatever comes later."""
    atexit._clear()
    if util := sys.modules.get("multiprocessing.util"):
        atexit.register(util._exit_function)
    if weakref := sys.modules.get("weakref"):
        weakref.finalize._registry.clear()
        atexit.register(weakref.finalize._exitfunc)


def _new_modules(inherited: "set[str]") -> "dict[str, str]":
    """The file behind each top-level name. In one process, two files could not both have it."""
    modules = (
        it for it in list(sys.modules.items()) if it[0] not in inherited and "." not in it[0]
    )
    files = {n: _namespace_of(it).get("__file__") for n, it in modules if isinstance(it, _Module)}
    return {n: it for n, it in files.items() if isinstance(it, str) and _exchange.is_projects(it)}


def _be_shard(number: int, part: "Part", work: "Work") -> "NoReturn":
    status, process, began = 1, _getpid(), _clock()
    try:
        _own_exit_handlers()
        inherited = set(sys.modules)
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
        events = os.open(f"{_exchange.folder}/{number}.events", flags, 0o600)

        def emit(*event: "Any") -> None:
            if _getpid() == process:
                _write(events, as_record(event))

        outcome = work(part, emit)
        if threading := sys.modules.get("threading"):
            threading._shutdown()
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
        _exchange.flush()
        emit("done", outcome | {"seconds": _clock() - began, "modules": _new_modules(inherited)})
        status = 0
    except KeyboardInterrupt:
        pass
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        _exit(status)
