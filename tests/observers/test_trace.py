"""The raw record of a run, straight from the supervisor."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from clickgit_observers import supervisor
from clickgit_observers.events import REPLACE
from clickgit_observers.files import ABSENT
from clickgit_observers.launch import NOTIFY, OBSERVERS, Launch
from clickgit_observers.trace.record import Trace

pytestmark = pytest.mark.parametrize("observer", OBSERVERS)


def traced(code: str, folder: Path, observer: str) -> Trace:
    argv = [sys.executable, "-c", code]
    launch = Launch(sys.executable, argv, str(folder), dict(os.environ), observers=(observer,))
    report = supervisor.start(launch, lambda _path: "").wait()
    assert (report.status, report.observer) == (0, observer), report.refusal
    assert report.trace
    return report.trace


def test_a_bound_socket_is_known_by_its_real_path(tmp_path: Path, observer: str) -> None:
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to("real")
    code = "from socket import *; socket(AF_UNIX).bind('link/s'); socket(AF_UNIX).bind('')"
    assert traced(code, tmp_path, observer).socket_paths == {f"{tmp_path}/real/s"}


def test_each_folder_that_a_path_leaves_upwards_is_noted(tmp_path: Path, observer: str) -> None:
    (tmp_path / "a/b").mkdir(parents=True)
    (tmp_path / "c").mkdir()
    code = "import os; os.path.exists('a/b/../../x'); os.path.exists('c/x')"
    climbed = traced(code, tmp_path, observer).climbed
    inside = {folder for folder in climbed if folder.startswith(str(tmp_path))}
    assert inside == {f"{tmp_path}/a/b", f"{tmp_path}/a"}


def test_a_python_built_for_an_old_c_library_can_observe(observer: str) -> None:
    code = (
        "import os, resource; vars(os).pop('O_PATH', None); vars(resource).pop('prlimit', None)\n"
        "from clickgit_observers import launch, supervisor\n"
        f"true = launch.Launch('/bin/true', ['true'], '/', {{}}, observers=({observer!r},))\n"
        "report = supervisor.start(true, str).wait(); print(report.observer, report.trace.gaps)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == f"{observer} set()\n"


def test_touches_and_views_arrive_with_their_names(tmp_path: Path, observer: str) -> None:
    (tmp_path / "old").touch()
    trace = traced("import os; open('new', 'w'); os.listdir()", tmp_path, observer)
    touch = trace.touches[f"{tmp_path}/new"]
    assert (touch.before, touch.looks, [*touch.writes.values()]) == (ABSENT, {}, [REPLACE])
    (view,) = trace.views[str(tmp_path)].values()
    assert (("old", "file") in view.entries, view.written, view.strays) == (True, {"new"}, set())


def test_only_trouble_with_signals_is_one_backends_own(tmp_path: Path, observer: str) -> None:
    code = "import signal; signal.signal(signal.SIGALRM, print); open('/proc/self/status')"
    trace = traced(code, tmp_path, observer)
    assert len(trace.signal_hazards) == (observer == NOTIFY)
    assert len(trace.hazards - trace.signal_hazards) == 1


def test_the_death_of_the_supervisor_is_reported(tmp_path: Path, observer: str) -> None:
    argv = ["sh", "-c", "kill -KILL $PPID"]
    launch = Launch("/bin/sh", argv, str(tmp_path), {}, observers=(observer,))
    report = supervisor.start(launch, str).wait()
    assert (report.supervisor_killed, report.status, report.trace) == (True, -9, None)
