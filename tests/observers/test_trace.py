"""The raw record of a run, straight from the supervisor."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from clickgit_observers import supervisor
from clickgit_observers.launch import OBSERVERS, Launch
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
