"""A selected run reports what the plain run does, and pytest's options keep their meaning."""

import re
from xml.etree import ElementTree

import pytest
from selecting import Project, a_test, failures, summary

pytestmark = pytest.mark.slow

APP = "def one(): return <<1|0>>\ndef two(): return 2\n"
PAIR = {
    "app.py": APP,
    "tests/test_a.py": a_test("assert app.two()"),
    "tests/test_b.py": a_test("assert app.one()"),
}
OUTCOMES = {
    "tests/test_skip.py": a_test("pytest.skip('not here')", "import pytest"),
    "tests/test_skipped_file.py": "import pytest\npytest.importorskip('no_such_module')\n",
    "tests/test_xfail.py": "import pytest\n@pytest.mark.xfail(reason='known')\ndef test(): assert 0\n",
    "tests/test_xpass.py": "import pytest\n@pytest.mark.xfail\ndef test(): pass\n",
    "tests/test_warns.py": a_test("warnings.warn('careful')", "import warnings"),
    "tests/test_warning_import.py": a_test("pass", "import warnings\nwarnings.warn('at import')"),
    "tests/test_property.py": "def test(record_property): record_property('ticket', 7)\n",
}
CLASSES = """\
import time, pytest, app

@pytest.fixture(scope="class")
def shelf():
    app.OPEN.append(1)
    yield
    app.OPEN.pop()

class TestFirst:
    def test(self): time.sleep(0.04); assert app.first()
class TestReused:
    def test(self): time.sleep(0.04)
class TestWide:
    def test_stale(self, shelf): time.sleep(0.04); assert app.first() and app.OPEN
    def test_last(self, shelf): time.sleep(0.04)
class TestLast:
    @classmethod
    def setup_class(cls): cls.is_ready = True
    def test(self): time.sleep(0.04); assert app.first() and self.is_ready and not app.OPEN
"""


def junit(repo):
    suite = ElementTree.fromstring(repo.read("build/report.xml"))[0]
    totals = [suite.get(it) for it in ("tests", "failures", "errors", "skipped")]
    cases = [
        (case.get("classname"), case.get("name"), [(it.tag, it.get("name")) for it in case.iter()])
        for case in suite
    ]
    return totals, cases


def test_reused_tests_keep_their_outcomes_warnings_and_durations(repo):
    options = "-rsxXf", "--durations=0", "--junitxml=build/report.xml"
    project = Project(repo, PAIR | OUTCOMES, *options).record().edit()
    run, report = project.verify(exits=1), junit(repo)
    plain = project.plain(exits=1)
    assert "b" in run.order and not {"a", "idle", "skip", "xfail", "xpass", "warns"} & {*run.order}
    assert summary(run.out) == summary(plain.out)
    assert report == junit(repo)
    lines = re.compile(r"^(?:SKIPPED|XFAIL|XPASS|FAILED|.*UserWarning).*", re.M)
    assert lines.findall(run.out) == lines.findall(plain.out)
    assert float(re.search(r"([\d.]+)s call +tests/test_idle", run.out)[1]) >= 0.2


def test_a_failing_run_keeps_its_passes_and_one_line_sums_each_run_up(repo):
    files = PAIR | {"tests/test_c.py": a_test("assert app.two()<<| == 2>>")}
    project = Project(repo, files).record().edit()
    run = project.verify(exits=1)
    assert (run.ran, run.starts) == ("b c", 1)
    assert re.search(r"failed: 2 tests ran and 2 were reused, which saved about \d", run.err)
    report = (run := project.verify("--json", exits=1)).report["tests"]
    assert (run.ran, report["ran"], report["reused"]) == ("b", 1, 3)
    assert report["causes"] == ["1 test failed last time, or ran beside a test that did"]
    run = project.write({"app.py": APP.replace("<<1|0>>", "3")}).verify()
    assert (run.ran, summary(run.out)) == ("b", "4 passed")
    assert run.err.count("passed: 1 test ran and 3 were reused") == 1
    assert project.verify().starts == 0


def test_even_a_first_run_that_fails_keeps_its_passes(repo):
    project = Project(repo, PAIR).edit()
    assert project.verify(exits=1).ran == "a b idle"
    assert project.undo("app.py").verify().ran == "b"


def test_x_stops_at_the_first_failure_and_the_rest_stay_due(repo):
    files = PAIR | {
        "tests/test_c.py": a_test("assert app.one()"),
        "tests/test_z.py": a_test("pass"),
    }
    project = Project(repo, files, "-x").record().edit()
    assert project.as_plain(exits=1).ran == "b"
    run = project.write({"tests/test_b.py": a_test("pass")}).as_plain(exits=1)
    assert (run.ran, failures(run.out)) == ("b c", {"c"})


@pytest.mark.parametrize("option", ["--lf", "--ff"])
def test_the_last_failures_come_first_or_alone(repo, option):
    project = Project(repo, PAIR, option).record().edit()
    assert failures(project.verify(exits=1).out) == {"b"}
    project.write({"app.py": "def one(): return 0\ndef two(): return 0\n"})
    cache = repo.read(".pytest_cache/v/cache/lastfailed")
    run = project.verify(exits=1)
    assert (run.order[0], failures(run.out)) == ("b", {"b"} if option == "--lf" else {"a", "b"})
    repo.write({".pytest_cache/v/cache/lastfailed": cache})
    assert summary(run.out) == summary(project.plain(exits=1).out)


def test_doctests_are_selected_like_other_tests(repo):
    files = {
        "app.py": "def one():\n    '''\n    >>> one()\n    <<1|2>>\n    '''\n    return 1\n",
        "other.py": "def two(): return <<2|3>>\n",
        "guide.txt": ">>> import other\n>>> other.two()\n2\n",
        "tests/test_a.py": a_test("assert app.one()"),
    }
    project = Project(repo, files, "--doctest-modules", "--doctest-glob=guide.txt").record()
    for name, test in zip(
        project.each_edit(["app.py", "other.py"]),
        ["app.py::app.one", "guide.txt::guide.txt"],
        strict=True,
    ):
        run = project.as_plain(exits=1)
        assert f"FAILED {test}" in run.out and not {"a", "idle"} & {*run.order}, name


def test_a_stale_class_after_a_reused_one_is_set_up_as_in_the_plain_run(repo):
    files = {"app.py": "OPEN = []\ndef first(): return <<1|2>>\n", "tests/test_k.py": CLASSES}
    run = Project(repo, files).record().edit().as_plain(exits=0)
    stale = {f"k.py::Test{it}" for it in ("First::test", "Wide::test_stale", "Last::test")}
    assert stale <= {*run.order} <= {*stale, "k.py::TestWide::test_last"}
    assert run.starts == 1


def test_a_file_that_is_not_needed_is_not_imported_and_still_counts(repo):
    many = "@pytest.mark.parametrize('n', range(250))\ndef test_unwanted(n): assert 0\n"
    files = PAIR | {
        "tests/test_some.py": a_test("pass") + "def test_unwanted(): assert 0\n",
        "tests/test_many.py": a_test("app.one()", f"import app, pytest\n{many}"),
    }
    project = Project(repo, files, "-k", "not unwanted").record().edit()
    repo.sh("rm -r tests/__pycache__")
    run = project.verify(exits=1)
    compiled = {it.name.partition(".")[0] for it in repo.path.glob("tests/__pycache__/test_*")}
    assert (run.ran, compiled) == ("b many", {"test_b", "test_many"})
    assert summary(run.out) == "1 failed, 4 passed, 251 deselected" == summary(project.plain().out)
    wanted = repo.read("tests/test_many.py").replace("test_unwanted", "test_n").replace("250", "2")
    run = project.write({"tests/test_many.py": wanted}).as_plain(exits=1)
    assert summary(run.out) == "3 failed, 4 passed, 1 deselected"


def test_a_file_that_no_longer_compiles_or_imports_fails_the_run(repo):
    files = PAIR | {
        "app.py": "def one(): return 1\ndef two(): return 2\ndef unused(): <<pass|return (>>\n",
        "other.py": "<<NAME|RENAMED>> = 1\n",
        "tests/test_c.py": a_test("pass", "from other import NAME"),
    }
    project = Project(repo, files).record()
    for _ in project.each_edit(["app.py", "other.py"]):
        project.as_plain(exits=2)
