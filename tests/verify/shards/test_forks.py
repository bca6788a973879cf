"""pytest and unittest in shards, by file."""

import json
import signal
import subprocess

import pytest
from suites import MAP, NOTING, PYTEST, UNITTEST, Suite, a_test

from room import wait_for

TWO = {
    "one.py": "VALUE = 1\n",
    "tests/test_a.py": a_test("assert one.VALUE", head="import one"),
    "tests/test_b.py": a_test("assert open('data.txt').read() == 'ok\\n'"),
}


@pytest.fixture
def suite(repo):
    return Suite(repo, TWO).settle()


def test_only_the_shards_that_an_edit_reaches_run(observed):
    suite = Suite(observed, TWO).settle()
    assert suite.after({"one.py": "VALUE = 22\n"}) == "a"
    assert "1 passed" in suite.last.stdout and "the other 1 passed before" in suite.last.stderr
    assert suite.after({"README.md": "edited"}) == ""
    assert suite.after({"data.txt": "no", "one.py": "VALUE = 333\n"}, exits=1) == "a b"
    assert "AssertionError" in suite.last.stdout and "1 failed, 1 passed" in suite.last.stdout
    assert suite.verify(exits=1) == "b"
    assert [it["state"] for it in observed.json("status")["checks"][0]["shards"]] == [
        "current",
        "failed",
    ]
    assert suite.after({"data.txt": "ok\n"}) == ""
    assert suite.last.stdout == ""  # no interpreter started
    assert suite.verify("--fresh") == "a b"


@pytest.mark.slow
def test_a_new_test_file_runs_and_is_collected_with_the_rest(suite):
    assert suite.after({"tests/test_c.py": a_test("pass"), "unused.py": ""}) == "c"
    assert suite.after({"tests/test_d.py": a_test("assert 0")}, exits=1) == "d"
    suite.after({"tests/test_d.py": None})
    suite.after({"tests/deep/test_a.py": a_test("pass")}, exits=2)
    assert "import file mismatch" in suite.last.stdout
    suite.verify(exits=2)


@pytest.mark.slow
def test_shards_that_compile_one_module_at_once_are_all_kept(repo):
    files = {f"tests/test_{n}.py": a_test("assert app.answer()") for n in range(8)}
    suite = Suite(repo, files).settle()
    for value in ("1", "22", "333"):
        suite.after({"app.py": f"def answer():\n    return {value}\n"})
        assert "not kept" not in suite.last.stderr


def test_a_new_module_reruns_only_the_shard_that_it_shadows_something_for(repo):
    files = TWO | {"tests/test_c.py": a_test("assert colorsys.ONE_THIRD", head="import colorsys")}
    suite = Suite(repo, files).settle()
    assert suite.after({"colorsys.py": "ONE_THIRD = 0"}, exits=1) == "c"


@pytest.mark.slow
def test_a_cached_value_binds_every_shard_that_uses_it(repo):
    cached = "import functools\n@functools.cache\ndef load():\n    return open('data.txt').read()\n"
    fixture = "import pytest\n@pytest.fixture(scope='session')\ndef text():\n    return open('more.txt').read()\n"
    files = {
        "app.py": cached,
        "more.txt": "ok",
        "tests/conftest.py": NOTING + "import app\n" + fixture,
    }
    body = a_test("assert app.load() == 'ok\\n'", "assert request.getfixturevalue('text') == 'ok'")
    suite = Suite(repo, files | {"tests/test_a.py": body, "tests/test_b.py": body}).settle()
    for name in ("data.txt", "more.txt"):
        suite.after({name: "no"}, exits=1)
        assert "2 failed" in suite.last.stdout
        repo.git("checkout", name)


@pytest.mark.parametrize(
    "end", ["os._exit(0)", "os.kill(os.getpid(), 9)", "__import__('pytest').exit('bye', 0)"]
)
@pytest.mark.slow
def test_a_shard_that_ends_early_fails_and_its_sibling_is_kept(suite, end):
    files = {"tests/test_b.py": a_test(end, head="import os"), "one.py": "VALUE = 22\n"}
    assert suite.after(files, exits=1) == "a b"
    assert "did not finish" in suite.last.stdout
    assert suite.verify(exits=1) == "b"


@pytest.mark.slow
def test_stopping_early_vouches_only_for_what_ran(repo):
    slow = {
        f"tests/test_{n}.py": a_test("assert one.VALUE", "time.sleep(.2)", head="import one, time")
        for n in "cdef"
    }
    suite = Suite(repo, TWO | slow, [*PYTEST, "-x"]).settle()
    edits = {"one.py": "VALUE = 22\n", "tests/test_b.py": a_test("assert 0")}
    first = suite.after(edits, exits=1).split()
    assert "b" in first and len(first) < 6
    assert {*first, *suite.after({"tests/test_b.py": a_test("pass")}).split()} == set("abcdef")


@pytest.mark.slow
def test_a_selection_is_part_of_what_passed(suite):
    broken = {"data.txt": "no"}
    assert suite.after(broken, env={"PYTEST_ADDOPTS": "-k test_a"}) == "a"
    assert "1 deselected" in suite.last.stdout
    assert (
        suite.after({"tests/test_b.py": a_test("assert 0")}, env={"PYTEST_ADDOPTS": "-k test_a"})
        == ""
    )
    suite.verify(env={"PYTEST_ADDOPTS": "-k nothing"}, exits=5)
    suite.verify(env={"PYTEST_ADDOPTS": "-k nothing"}, exits=5)
    assert suite.verify(exits=1) == "b"


@pytest.mark.parametrize(
    "option", ["--lf", "--junitxml=report.local", "--cov=one --cov-fail-under=100"]
)
@pytest.mark.slow
def test_an_option_that_speaks_of_the_whole_run_gets_one(repo, option):
    suite = Suite(repo, TWO, [*PYTEST, *option.split()]).settle()
    uncovered = {"one.py": "VALUE = 22\nif not VALUE:\n    VALUE = 3\n"}
    assert suite.after(uncovered, exits=int("cov" in option)) == "a b"
    assert "it ran whole" in suite.last.stderr
    if "junit" in option:
        assert 'tests="2"' in repo.read("report.local")


def test_a_hook_that_judges_what_the_tests_left_gets_a_whole_run(repo):
    judge = (
        "import one\ndef pytest_sessionfinish(session):\n    session.exitstatus = 1 - one.VALUE\n"
    )
    suite = Suite(repo, TWO | {"tests/conftest.py": NOTING + judge}).settle()
    suite.after({"tests/test_b.py": a_test("one.VALUE = 0", head="import one")}, exits=1)


@pytest.mark.slow
def test_a_map_is_admitted_only_by_a_whole_pass(repo):
    spoiling = {"tests/test_0.py": a_test("one.VALUE = 0", head="import one")}
    suite = Suite(repo, TWO | spoiling)
    suite.verify(exits=1)
    suite.verify(exits=1)
    assert repo.notes("shards") == []
    suite.after({"tests/test_0.py": a_test("pass")})
    assert [part["id"] for part in repo.notes("shards")[0]["parts"]] == [
        f"tests/test_{n}.py" for n in "0ab"
    ]
    suite.after(spoiling)
    assert "set aside" in repo.click("audit", exits=1).stderr
    suite.verify(exits=1)
    suite.after({"tests/test_0.py": a_test("assert 1")})
    suite.after(spoiling, exits=1)


def test_shards_that_need_each_other_never_give_a_wrong_failure(repo):
    files = {"tests/test_0.py": a_test("one.VALUE = 1", head="import one"), "one.py": "VALUE = 0\n"}
    suite = Suite(repo, TWO | files)
    suite.verify()
    assert "not admitted" in suite.last.stderr
    assert suite.after({"one.py": "VALUE = None\n"}) == "0 a b"


@pytest.mark.slow
def test_a_collision_is_decided_by_a_whole_run(suite):
    def holding(name):
        body = (
            f"open('x.local', 'w').write('{name}')",
            "time.sleep(.4)",
            f"assert open('x.local').read() == '{name}'",
        )
        return a_test(*body, head="import time")

    suite.after({f"tests/test_{name}.py": holding(name) for name in "ab"})
    assert "collide over x.local" in suite.last.stderr or "2 passed" in suite.last.stdout


def test_each_fork_has_its_own_output_folder_and_the_projects_seed(repo):
    body = (
        "print(__name__ * 3)",
        "assert random.random() == FIRST",
        "tmp_path = request.getfixturevalue('tmp_path')",
    )
    body += (
        "(tmp_path / 'x').open('x')",
        "assert open('data.txt').read() == 'ok\\n'",
        "warnings.warn('careful')",
    )
    test = a_test(
        "FIRST = random.Random(1).random()", *body, "random.seed(1)", head="import random, warnings"
    )
    files = {"tests/conftest.py": NOTING + "import random\nrandom.seed(1)\n"}
    suite = Suite(repo, files | {"tests/test_a.py": test, "tests/test_b.py": test}).settle()
    suite.verify("--fresh")
    assert "UserWarning: careful" in suite.last.stdout
    suite.after({"data.txt": "no"}, exits=1)
    assert [suite.last.stdout.count(f"\ntest_{n}" + f"test_{n}" * 2 + "\n") for n in "ab"] == [1, 1]


def test_an_interrupt_ends_every_shard_and_keeps_nothing(suite, repo):
    waiting = a_test(
        "open(os.environ['OUT'] + '/pid', 'w').write(str(os.getpid()))",
        "time.sleep(60)",
        head="import os, time",
    )
    repo.write({"tests/test_b.py": waiting})
    process = repo.start("git-click", "verify", "--", *PYTEST)
    wait_for(lambda: (repo.room.out / "pid").exists() and (repo.room.out / "pid").read_text())
    process.send_signal(signal.SIGINT)
    assert process.wait(20) == 2
    repo.sh('! kill -0 "$(cat "$OUT/pid")"')


def test_a_split_file_still_runs_tests_that_the_map_does_not_name(repo):
    text = "import one\ndef test_slow():\n    assert open('data.txt').read()\ndef test_quick():\n    pass\n"
    suite = Suite(
        repo, {**TWO, "tests/test_a.py": text}, split={"tests/test_a.py": [["test_slow"]]}
    ).settle()
    suite.after({"data.txt": ""}, exits=1)
    assert "2 failed in" in suite.last.stdout
    suite.after(
        {"data.txt": "ok\n", "tests/test_a.py": text + "def test_new():\n    assert 0\n"}, exits=1
    )
    assert "1 failed, 2 passed" in suite.last.stdout


def test_doctests_are_shards_too(repo):
    documented = 'def f():\n    """\n    >>> f()\n    1\n    """\n    return 1\n'
    suite = Suite(repo, TWO | {"lib.py": documented}, [*PYTEST, "--doctest-modules"]).settle()
    suite.replace("lib.py", "    1\n", "    22\n", exits=1)
    assert "1 failed in" in suite.last.stdout


@pytest.mark.slow
def test_files_that_come_to_share_a_name_are_found_out(repo):
    packages = {f"tests/{name}/__init__.py": "" for name in "ab"}
    suite = Suite(
        repo, packages | {f"tests/{name}/test_x.py": a_test("pass") for name in "ab"}
    ).settle()
    for name in packages:
        suite.after({name: None}, exits=None)
    assert "import file mismatch" in suite.last.stdout
    suite.verify(exits=2)


@pytest.mark.parametrize(
    "hooks",
    [
        "def judge(s):\n    s.exitstatus = int(bool(LEFT))\ndef pytest_sessionfinish(session):\n    judge(session)\n",
        "def pytest_sessionfinish():\n    assert not LEFT\n",
        "@pytest.hookimpl(wrapper=True)\ndef pytest_runtestloop(session):\n    yield\n    session.testsfailed += len(LEFT)\n    return True\n",
        "@pytest.fixture(autouse=True)\ndef tidy(request):\n    request.config.add_cleanup(lambda: 1 / (not LEFT))\n",
    ],
)
@pytest.mark.slow
def test_a_verdict_from_outside_the_tests_is_not_lost(repo, hooks):
    suite = Suite(
        repo, TWO | {"tests/conftest.py": f"{NOTING}import pytest\nLEFT = []\n{hooks}"}
    ).settle()
    suite.after(
        {"tests/test_b.py": a_test("conftest.LEFT.append(1)", head="import conftest")}, exits=1
    )


def test_a_shard_leaves_no_process_behind_and_sees_its_conftests(repo):
    start = "import multiprocessing.util\n"
    lines = (
        "p = multiprocessing.get_context('fork').Process(target=time.sleep, args=[60], daemon=True)",
        "p.start()",
        "open(os.environ['OUT'] + '/pid', 'w').write(str(p.pid))",
    )
    files = {
        "tests/conftest.py": NOTING + start,
        "tests/test_a.py": a_test(*lines, head="import multiprocessing, os, time"),
    }
    suite = Suite(repo, TWO | files).settle()
    suite.verify("--fresh")
    repo.sh('! kill -0 "$(cat "$OUT/pid")"')
    server = "import atexit, subprocess\nSERVER = subprocess.Popen(['sleep', '60'])\natexit.register(SERVER.wait)\natexit.register(SERVER.kill)\n"
    suite.after(
        {
            "tests/conftest.py": NOTING + server,
            "tests/test_a.py": a_test(
                "assert conftest.SERVER.poll() is None", head="import conftest"
            ),
        }
    )


def unit_case(name, *lines):
    noted = f"print('{name}', file=open(os.environ['OUT'] + '/ran', 'a'), flush=True)"
    body = "".join(f"        {line}\n" for line in (noted, *lines))
    return f"import os, unittest\nclass T(unittest.TestCase):\n    def test(self):\n{body}"


UNIT = {
    "tests/__init__.py": "",
    "tests/test_a.py": unit_case("a", "import app", "self.assertEqual(app.answer(), 42)"),
    "tests/test_b.py": unit_case(
        "b", "with self.subTest(n=1): assert open('data.txt').read() == 'ok\\n'"
    ),
}


def exercise_unittest(repo, argv=UNITTEST):
    suite = Suite(repo, UNIT, argv, runner="unittest").settle()
    assert suite.replace("app.py", "42", "40 + 2") == "a"
    assert "Ran 1 test" in suite.last.stderr
    assert suite.after({"data.txt": "no"}, exits=1) == "b"
    assert "(n=1)" in suite.last.stderr and "FAILED (failures=1)" in suite.last.stderr
    assert suite.after({"data.txt": "ok\n"}) == ""
    assert suite.after({"tests/test_b.py": unit_case("b", "os._exit(0)")}, exits=1) == "b"
    suite.after({"tests/test_b.py": "import missing"}, exits=1)
    suite.after({"tests/test_b.py": "import os\nos._exit(3)"}, exits=1)
    skipped = "    @unittest.skip('later')\n    def test(self):"
    suite.after(
        {"tests/test_b.py": UNIT["tests/test_b.py"].replace("    def test(self):", skipped)}
    )
    broken = "    @classmethod\n    def setUpClass(cls):\n        1 / 0\n"
    suite.after({"tests/test_b.py": UNIT["tests/test_b.py"] + broken}, exits=1)
    return suite


def test_unittest_by_discovery(repo):
    suite = exercise_unittest(repo)
    assert (
        suite.after({"tests/test_b.py": UNIT["tests/test_b.py"], "tests/test_c.py": unit_case("c")})
        == "c"
    )


def test_unittest_by_names(repo):
    exercise_unittest(repo, ["python", "-m", "unittest", "tests.test_a", "tests.test_b"])


def test_an_invalid_map_runs_the_suite_whole_and_says_why(repo):
    suite = Suite(repo, TWO)
    repo.commit(
        {MAP: json.dumps({"version": 2, "entries": [{"checks": [PYTEST], "runer": "pytest"}]})}
    )
    assert suite.verify() == "a b"
    assert "did you mean runner?" in suite.last.stderr
    assert suite.verify() == ""


def test_a_pass_outlives_the_temporary_folders_of_its_shards(repo):
    test = a_test("request.getfixturevalue('tmp_path')")
    suite = Suite(repo, {"tests/test_a.py": test, "tests/test_b.py": test}).settle()
    assert suite.after({"tests/test_a.py": test + "    pass\n"}) == "a"
    repo.sh("rm -r $TMPDIR/pytest-of-*/*")
    assert (suite.verify(), suite.last.stdout.count("no tests ran")) == ("", 0)
    assert "nothing that it depends on has changed" in suite.last.stderr


def test_the_last_line_tells_the_verdict(repo):
    files = {
        "tests/test_a.py": a_test("assert app.VALUE"),
        "tests/test_b.py": a_test("pass", head=""),
    }
    suite = Suite(repo, files | {"app.py": "VALUE = 1\n"})

    def last_line(files):
        done = repo.write(files).click(
            "verify", "--", *suite.argv, exits=None, stderr=subprocess.STDOUT
        )
        return done.stdout.splitlines()[-1]

    assert last_line({}).startswith("click: passed; ")
    assert last_line({"app.py": "VALUE = 0\n"}).startswith("1 failed")
    assert last_line({"app.py": "VALUE = 2\n"}).startswith("click: passed: 1 shard ran")
    assert last_line({"tests/helper.py": ""}).startswith("click: passed: no shard had to run")


def test_a_shard_binds_the_times_that_a_shared_helper_compares(repo):
    helper = "def pytest_configure(config):\n    config.age = os.path.getmtime\n"
    test = a_test("assert request.config.age('data.txt') < request.config.age('made.txt')")
    repo.sh("sleep 0.05; touch made.txt")
    files = {"tests/test_a.py": test, "tests/test_b.py": a_test("pass")}
    suite = Suite(repo, files | {"tests/conftest.py": NOTING + helper}).settle()
    repo.sh("touch data.txt")
    assert suite.verify(exits=1) == "a"
