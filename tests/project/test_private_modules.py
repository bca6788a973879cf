"""Python's private modules, which keep a hit fast, on each Python that is supported."""

import json
import re
import sys
from pathlib import Path

import pytest
from payloads import Agent

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / ".toolchains"
SOURCES = [ROOT, *(ROOT / name for name in ("policy", "observers", "hooks"))]
VERSIONS = ["3.11", "3.12", "3.13", "3.14", "3.15"]
# `_thread` is documented, despite its name. Only the probe uses `_imp` and `_locale`.
TESTED = {
    *("_ast", "_blake2", "_frozen_importlib_external", "_imp", "_json", "_operator"),
    *("_locale", "_signal", "_socket", "_thread"),
}
PUBLIC_AND_SLOW = {"ast", "hashlib", "importlib", "json", "re", "signal", "socket"}
MAIN = "from clickgit.entry import main; main()"
PYTEST = ["python", "-m", "pytest", "-q"]
SUITE = {
    "app.py": "def one():\n    return 1\n\n\ndef two():\n    return 2\n",
    "tests/test_app.py": None,
    # A log for each test: a shared one is state that the first leaves to the second.
    "tests/conftest.py": (
        "import os\n\ndef pytest_runtest_setup(item):\n"
        "    with open(os.environ['OUT'] + '/ran.' + item.name, 'a') as file:\n"
        "        print(item.name, file=file)\n"
    ),
    # If nearly all of the time is stale, every test runs.
    "tests/test_one.py": "import app, time\n\ndef test_one():\n    time.sleep(0.1)\n    assert app.one() == 1\n",
    "tests/test_two.py": "import app\n\ndef test_two():\n    assert app.two() == 2\n",
}


def install(repo, version, at_start="pass"):
    """Puts git click, and a `python` with pytest, on PATH. That Python first runs `at_start`."""
    folder, dependencies = repo.room.path / "venv", TOOLS / f"dependencies{version}"
    assert dependencies.exists(), "run .ci/toolchains"
    options = ("--without-pip", "--system-site-packages")
    toolchain = "3.12-newest" if version == "3.12" else version
    repo.run(f"{TOOLS}/python{toolchain}/bin/python", "-m", "venv", *options, str(folder))
    lines = [*map(str, SOURCES), str(dependencies), f"import sys; {at_start}"]
    (folder / f"lib/python{version}/site-packages/click.pth").write_text("\n".join(lines))
    (folder / "bin/git-click").write_text(f"#!{folder}/bin/python\n{MAIN}\n")
    (folder / "bin/git-click").chmod(0o755)
    repo.env["PATH"] = f"{folder}/bin:{repo.env['PATH']}"


def loaded_by(repo, *words, **options):
    log = repo.run("python", "-X", "importtime", "-c", MAIN, *words, **options).stderr
    loaded = set(re.findall(r"\| +(\S+)\n", log.partition("| site\n")[2]))
    assert "clickgit.entry" in loaded
    return loaded


def verifies_and_answers_hooks(repo):
    repo.commit(repo.define(unit="grep -q ok data.txt"))
    check = repo.named("unit").settles().is_reused()
    repo.write({"data.txt": "no\n"})
    check.fails()
    repo.write({"data.txt": "ok again\n"})
    assert repo.script("kill -TERM $$").fails().last.returncode in (-15, 143)
    for host in ("claude", "codex"):
        agent = Agent(repo, host)
        agent.prompt("mend é")
        assert "verify" in agent.routed("cd . && make test 2>&1 | tail")
    repo.write({"../home/.codex/rules/own.rules": 'prefix_rule(["tox"], "forbidden")\n'})
    assert agent.routed("tox") == "tox"
    assert "verify" in agent.routed("make test")


def ran_after(repo, files, exits=0):
    for log in repo.room.out.glob("ran.*"):
        log.write_text("")
    print(repo.write(files).click("verify", "--", *PYTEST, exits=exits).stderr)
    return sorted({name for log in repo.room.out.glob("ran.*") for name in log.read_text().split()})


def test_every_private_module_in_use_is_tested_here():
    pattern = re.compile(r'(?:^ *from |^ *import |modules\[")(?!_pytest)(_[a-z]\w+)[ "\n]', re.M)
    files = (path for folder in SOURCES for path in folder.glob("clickgit*/**/*.py"))
    assert {name for path in files for name in pattern.findall(path.read_text())} <= TESTED


@pytest.mark.slow
@pytest.mark.parametrize("version", VERSIONS)
def test_the_program_works_and_keeps_to_its_fast_path(repo, version):
    install(repo, version)
    verifies_and_answers_hooks(repo)
    repo.named("unit").settles()
    assert not loaded_by(repo, "verify", "unit") & {*PUBLIC_AND_SLOW, "operator"}
    event = Agent(repo).payload("before", "shell", {"command": "cd . && make test | tail"})
    assert not loaded_by(repo, "hook", "codex", feed=json.dumps(event)) & PUBLIC_AND_SLOW
    # Only the other observer hands a descriptor over a socket.
    repo.prefix = (sys.executable, str(ROOT / "tests/refuse.py"), "ptrace")
    check = repo.script("grep -q 42 app.py").settles()
    repo.write({"README.md": "edited"})
    check.is_reused()


@pytest.mark.slow
@pytest.mark.parametrize("version", VERSIONS)
def test_the_probe_narrows_a_check_to_the_functions_that_it_ran(repo, version):
    install(repo, version)
    repo.commit(SUITE)
    assert ran_after(repo, {}) == ["test_one", "test_two"]
    assert ran_after(repo, {"notes.txt": "new"}) == []
    edited = SUITE["app.py"].replace("return 2", "return abs(-2)")
    unaffected = ["test_one"] if version == "3.11" else []  # it has no sys.monitoring
    assert ran_after(repo, {"app.py": edited}) == [*unaffected, "test_two"]
    assert "test_one" in ran_after(repo, {"app.py": edited.replace("1\n", "3\n", 1)}, exits=1)


def hiding(private, public):
    """As if a later Python had renamed it: the public module works, and the private one is gone."""
    return f"import {public}; sys.modules[{private!r}] = None"


CHANGES = {
    "no _json": hiding("_json", "json"),
    "another _json": "import json, _json; _json.make_scanner = _json.make_encoder = lambda: None",
    "no _ast": hiding("_ast", "ast"),
    "no _blake2": hiding("_blake2", "hashlib"),
    "no _frozen_importlib_external": hiding("_frozen_importlib_external", "importlib.machinery"),
    "no _operator": hiding("_operator", "operator, hmac"),
    "no _socket": hiding("_socket", "socket, ssl"),
    "no _signal": hiding("_signal", "signal"),
    "another _signal": "import signal; sys.modules['_signal'] = type(sys)('_signal')",
}


@pytest.mark.slow
@pytest.mark.parametrize("change", CHANGES)
def test_the_public_way_is_taken_when_a_private_module_differs(repo, change):
    install(repo, VERSIONS[-1], CHANGES[change])
    verifies_and_answers_hooks(repo)


@pytest.mark.slow
@pytest.mark.parametrize(
    "change",
    [
        "import _imp; sys.modules['_imp'] = type(sys)('_imp'); vars(sys.modules['_imp']).update("
        "{k: v for k, v in vars(_imp).items() if k != '_fix_co_filename'})",
        "import importlib.machinery; del sys.modules['_frozen_importlib_external']",
    ],
    ids=["_imp", "_frozen_importlib_external"],
)
def test_a_python_that_the_probe_cannot_enter_gets_the_plain_verdict(repo, change):
    install(repo, VERSIONS[-1], change)
    repo.commit(SUITE)
    assert ran_after(repo, {}) == ["test_one", "test_two"]
    broken = SUITE["app.py"].replace("return 2", "return 33")
    assert "test_two" in ran_after(repo, {"app.py": broken}, exits=1)
