"""The probe as a package: it loads whole or not at all, and nothing in the check can tell."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from clickgit_observers import probes, supervisor
from clickgit_observers.launch import OBSERVERS, Launch

TOOLS = Path(__file__).parents[2] / ".toolchains"
VERSIONS = ["3.10", "3.11", "3.12", "3.13", "3.14", "3.15"]
STATE = (
    "import os, sys; print(sorted(sys.modules.keys() - {'sitecustomize'}), sys.path,"
    "[getattr(it, '__name__', type(it)) for it in sys.meta_path], sorted(sys.path_importer_cache),"
    "sorted(os.environ))"
)
PATCHED = (
    "import os, _frozen_importlib_external as m\n"
    "functions = os.makedirs, m._path_stat, m.FileFinder._fill_cache, m.PathFinder._get_spec\n"
    "print(sum(it.__code__.co_filename == '<git click probe>' for it in functions))"
)


@pytest.fixture
def copy(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    return Path(shutil.copytree(probes.FOLDER, tmp_path / "probes", ignore=ignore))


def printed(code, probe=None, python=sys.executable):
    env = os.environ | {"PYTHONPATH": f"{probe}/boot"} if probe else dict(os.environ)
    if not probe:
        env.pop("PYTHONPATH", None)
    argv = [python, "-W", "error", "-c", code]
    return subprocess.check_output(argv, env=env, stderr=subprocess.STDOUT, text=True).strip()


@pytest.mark.slow
@pytest.mark.parametrize("version", VERSIONS)
def test_it_loads_in_each_python_and_leaves_nothing_behind(copy, version):
    python = f"{TOOLS}/python{version}/bin/python"
    assert printed(PATCHED, copy, python) == "4"
    assert printed(STATE, copy, python) == printed(STATE, None, python)


def test_it_loads_where_it_cannot_write(copy):
    for folder in (copy, copy / "boot"):
        (folder / "__pycache__").touch()  # this stops even root
    assert printed(PATCHED, copy) == "4"


@pytest.mark.parametrize(
    "damage",
    ["raise ImportError", "def install(): PATCHES['sys'] = lambda module: 1 / 0"],
    ids=["while importing", "while patching"],
)
def test_a_probe_that_loads_in_part_is_no_probe(copy, damage):
    with (copy / "pytest_patches.py").open("a") as file:
        file.write(damage)
    assert printed(PATCHED, copy) == "0"
    assert printed(STATE, copy) == printed(STATE)


@pytest.mark.parametrize("settings", ["", "branch = true", "timid = true"])
def test_coverage_from_start_up_does_not_measure_it(copy, tmp_path, monkeypatch, settings):
    monkeypatch.chdir(tmp_path)
    Path("settings").write_text(f"[run]\n{settings}")
    Path("app.py").write_text("import colorsys")
    with monkeypatch.context() as measuring:
        measuring.setenv("COVERAGE_PROCESS_START", "settings")
        printed("import app", copy)
    measured = (
        "import coverage; it = coverage.CoverageData(); it.read(); print(*it.measured_files())"
    )
    assert printed(measured) == f"{tmp_path}/app.py"


@pytest.mark.parametrize("observer", OBSERVERS)
def test_its_files_are_inputs_only_of_a_check_that_uses_them(tmp_path, observer):
    def read_by(code):
        argv = [sys.executable, "-c", code]
        launch = Launch(argv[0], argv, str(tmp_path), dict(os.environ), observers=(observer,))
        report = supervisor.start(launch, str).wait()
        assert (report.status, report.trace.unwatched_pythons) == (0, 0)
        sources = (Path(path) for path in report.trace.touches if path.endswith(".py"))
        return {path.name for path in sources if path.is_relative_to(probes.FOLDER)}

    assert read_by("pass") == set()
    own_use = "from clickgit_observers.probes import patching; assert not patching.PATCHES"
    assert read_by(own_use) == {"__init__.py", "patching.py"}
