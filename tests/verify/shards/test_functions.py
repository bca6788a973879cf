"""Function granularity: what may be left out of a shard's inputs, and all that may not."""

import pytest
from suites import NOTING, Suite, a_test, use_python
from test_forks import TWO, exercise_unittest

from clickgit_observers.probes.outline import outline

pytestmark = pytest.mark.slow

APP = '''\
import functools
LIMIT = 3

def twice(function):
    return function

@twice
def answer(extra=0):
    """The answer."""
    return 42 + extra

def numbers():
    yield 1

def unused():
    return 0

@functools.lru_cache
def cached():
    return 7

def size(items):
    return len(items)

class Base:
    def name(self):
        return "base"
'''
HELPER = "\n\ndef helper():\n    return 1\n"
CHILD = "pid = os.fork()", "pid or os._exit(app.unused())", "assert os.waitpid(pid, 0)[1] == 0"
IN_THREAD = (
    "found = []",
    "t = threading.Thread(target=lambda: found.append(app.unused()))",
    "t.start(); t.join()",
    "assert found == [0]",
)
UNUSED = "return 0", "return 11"

# By name: a test, and an edit that breaks it.
EDITS = {
    "constant": (["assert app.LIMIT == 3"], ("LIMIT = 3", "LIMIT = 44")),
    "default": (["assert app.answer.__defaults__ == (0,)"], ("extra=0", "extra=10")),
    "decorator": (["assert app.answer"], ("return function", "return None")),
    "docstring": (["assert app.answer.__doc__ == 'The answer.'"], ("The answer.", "Other")),
    "generator": (["iter(app.numbers())"], ("yield 1", "return 1")),
    "cache": (["assert app.cached() == 7"], ("return 7", "return 88")),
    "thread": (IN_THREAD, UNUSED),
    "fork": (CHILD, UNUSED),
    "subprocess": (
        ["subprocess.run([sys.executable, '-c', 'import app; exit(app.unused())'], check=True)"],
        UNUSED,
    ),
    "source": (["assert 'return 0' in inspect.getsource(app.unused)"], UNUSED),
    "size": (["assert os.path.getsize(app.__file__) == SIZE"], UNUSED),
    "constants": (["assert 11 not in app.unused.__code__.co_consts"], UNUSED),
    "disassembly": (["assert '11' not in dis.Bytecode(app.unused).dis()"], UNUSED),
    "line": (["assert app.size.__code__.co_firstlineno == 22"], ("return 0", "pass\n    return 0")),
    "tracer": (
        [
            "sys.setprofile(app.Base.name and (lambda *_: seen.append(app.unused())))",
            "sys.setprofile(None)",
            "assert not any(seen)",
        ],
        UNUSED,
    ),
    "place": (
        [
            "assert 'app.py:22' in repr(__import__('asyncio').Handle(app.size, (), __import__('unittest.mock').mock.Mock()))"
        ],
        ("return 0", "pass\n    return 0"),
    ),
    "closure": (["assert app.Base.name.__closure__ is None"], ('return "base"', "return super()")),
    "syntax": (["pass"], ("return 0", "await 0")),
    "builtin": (
        ["assert app.size([]) == 0"],
        ("class Base", "def len(_):\n    return 5\nclass Base"),
    ),
    "redefinition": (
        ["assert app.size([]) == 0"],
        ("class Base", "def size(_):\n    return 5\nclass Base"),
    ),
    "evaluation": (["pass"], ("class Base", "def helper(x=1 / 0):\n    pass\nclass Base")),
}
# Each of these notices a new function.
REFLECTIONS = {
    "dir": "assert not [n for n in dir(app) if n.startswith('help')]",
    "vars": "assert len([n for n in vars(app) if n[0] == 'h']) == 0",
    "members": "assert all(n[0] != 'h' for n, _ in inspect.getmembers(app))",
    "computed": "assert not hasattr(app, 'hel' + 'PER'.lower())",
    "static": "assert inspect.getattr_static(app, 'hel' + 'PER'.lower(), None) is None",
    "star": "exec('from app import *', found := {}); assert all(n[0] != 'h' for n in found)",
    "globals": "f = app.unused; assert all(n[0] != 'h' for n in f.__globals__)",
    "chained": "assert all(n[0] != 'h' for n in app.unused.__globals__)",
    "named": "assert all(n[0] != 'h' for n in getattr(app.unused, '__globals__'))",
    "deleted": "__import__('pytest').raises(AttributeError, delattr, app, 'HELPER'.lower())",
}
HEAD = f"import app, dis, inspect, os, subprocess, sys, threading\nseen = []\nSIZE = {len(APP)}"


@pytest.fixture
def modern(repo):
    use_python(repo, "3.14")
    return repo


@pytest.fixture(params=["in a fork", "before the forks"])
def files(request):
    early = "import app\n" * (request.param == "before the forks")
    return {
        "app.py": APP,
        "tests/conftest.py": NOTING + early,
        "tests/test_other.py": a_test("pass"),
    }


def test_no_edit_that_matters_is_missed(modern, files):
    tests = {f"tests/test_{name}.py": a_test(*body, head=HEAD) for name, (body, _) in EDITS.items()}
    suite = Suite(modern, files | tests).settle()
    for edit in dict.fromkeys(edit for _, edit in EDITS.values()):
        suite.after({"app.py": APP.replace(*edit)}, exits=None)
        assert suite.last.returncode, edit
        for name in (name for name, (_, own) in EDITS.items() if own == edit):
            assert (
                f"tests/test_{name}.py" in suite.last.stdout or "conftest" in suite.last.stderr
            ), name


@pytest.mark.parametrize("version", ["3.12", "3.14"])
def test_a_new_function_is_noticed_by_just_the_shards_that_could(modern, files, version):
    use_python(modern, version)
    tests = {f"tests/test_{name}.py": a_test(line, head=HEAD) for name, line in REFLECTIONS.items()}
    tests["tests/test_plain.py"] = a_test(
        "assert app.answer() == 42", "assert type(app).__name__ == 'module'"
    )
    suite = Suite(modern, files | tests).settle()
    assert suite.after({"app.py": APP + HELPER}, exits=1) == " ".join(sorted(REFLECTIONS))
    assert f"{len(REFLECTIONS)} failed in" in suite.last.stdout


@pytest.mark.parametrize(
    "own",
    [
        "def names():\n    return list(globals())\n",
        "FOUND = dir()\ndef names():\n    return FOUND\n",
        "import sys\ndef names():\n    frame = sys._getframe()\n    return list(frame.f_globals)\n",
        "def names():\n    return ['helper'] if eval('\\'HELPER\\'.lower() in globals()') else []\n",
    ],
)
def test_a_module_that_looks_at_itself_notices_a_new_function(modern, files, own):
    test = a_test("assert all(name[0] != 'h' for name in app.names())")
    suite = Suite(modern, files | {"app.py": own, "tests/test_a.py": test}).settle()
    suite.after({"app.py": HELPER + own}, exits=1)


def test_a_body_that_did_not_run_is_no_input(modern, files):
    tests = {
        "tests/test_a.py": a_test("assert app.answer() == 42"),
        "tests/test_b.py": a_test("assert app.cached()"),
    }
    suite = Suite(modern, files | tests).settle()
    assert suite.replace("app.py", "return 0", "# why\n    x = 1\n    return x") == ""
    assert (suite.last.stdout, "no change reaches" in suite.last.stderr) == ("", True)
    assert suite.replace("app.py", "42 + extra", "extra + 40 + 2") == "a"
    assert "app.py changed in answer" in suite.last.stderr
    assert suite.replace("app.py", "return 7", "return helper()", exits=1) == "b"
    assert suite.after({"app.py": modern.read("app.py") + HELPER}) == "b"


def test_a_function_on_the_first_line_is_not_taken_for_the_module(modern, files):
    suite = Suite(modern, files | {"app.py": "def first():\n    return 1\n"}).settle()
    assert suite.replace("app.py", "1", "22") == ""


def test_a_function_that_forking_itself_runs_is_an_input(modern):
    hooked = "import os\ndef f():\n    return 1\nos.register_at_fork(before=f)\n"
    files = {
        "app.py": hooked,
        "tests/conftest.py": NOTING + "import app\n",
        "tests/test_a.py": a_test("assert app.f() == 1"),
    }
    Suite(modern, files).settle().replace("app.py", "1", "22", exits=1)


def test_a_modules_own_getattr_keeps_its_error(modern, files):
    declining = "def __getattr__(name):\n    raise AttributeError('gone')\n"
    test = a_test(
        "import app",
        "with pytest.raises(AttributeError, match='gone'): app.old",
        head="import pytest",
    )
    Suite(modern, files | {"app.py": declining, "tests/test_a.py": test}).settle()


def test_a_module_stays_a_plain_one_for_whoever_asks(modern, files):
    test = a_test(
        "assert type(app) is types.ModuleType",
        "assert app.__class__ is types.ModuleType",
        head="import app, types",
    )
    Suite(modern, files | {"tests/test_a.py": test}).settle().verify("--fresh")


@pytest.mark.parametrize("version", ["3.10", "3.12", "3.14"])
def test_the_oldest_and_newest_pythons(room, repo, version):
    use_python(repo, version)
    suite = Suite(repo, TWO).settle()
    assert suite.after({"one.py": "VALUE = 0\n"}, exits=1) == "a"
    assert suite.after({"one.py": "VALUE = 22\n", "tests/test_c.py": a_test("pass")}) == "a c"
    other = room.repo("other")
    other.commit(
        {name: repo.read(name) for name in ("app.py", "data.txt", ".gitignore")}
        | {"tests/test_app.py": ""}
    )
    use_python(other, version)
    exercise_unittest(other)


def test_an_outline_ignores_how_a_file_was_saved():
    plain = outline(APP.encode())
    assert outline(b"\xef\xbb\xbf" + APP.replace("\n", "\r\n").encode()) == plain
    assert outline(b"def f(:") is None
    assert (
        outline(APP.replace("return 0", "return '\\d'").encode())["statements"]
        != plain["statements"]
    )
