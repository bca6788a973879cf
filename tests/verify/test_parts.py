"""`verify --part` deals out the tests of pytest and unittest, with or without a map."""

import json

import pytest
from suites import MAP, PYTEST, UNITTEST, use_python

CASES = """\
import os, unittest

class Case(unittest.TestCase):
    def note(self):
        assert "CLICK_PART" not in os.environ
        with open(os.environ["OUT"] + "/ran", "a") as file:
            print(self._testMethodName.removeprefix("test_"), file=file)
"""
IGNORED = 'ignore_env = ["OUT", "WITHOUT"]\n'
RUNNERS = pytest.mark.parametrize("argv", [PYTEST, UNITTEST], ids=["pytest", "unittest"])


def cases(*names):
    return CASES + "".join(f"    def test_{it}(self): self.note()\n" for it in names)


def project(repo, argv, **entry):
    """The file a has two tests, and b and c one each."""
    files = {
        "tests/test_app.py": None,
        "tests/__init__.py": "",
        "tests/test_a.py": cases("a1", "a2"),
        "tests/test_b.py": cases("b"),
        "tests/test_c.py": cases("c"),
        ".click/config.toml": f"[checks.unit]\nrun = {json.dumps(argv)}\n{IGNORED}",
    }
    repo.commit(files | (a_map(argv, **entry) if entry else {}))


def a_map(argv, **entry):
    entries = [{"check": "unit", "runner": argv[2]} | entry]
    return {MAP: json.dumps({"version": 2, "entries": entries})}


def ran(repo, *words, saying="", **options):
    log = repo.room.out / "ran"
    log.write_text("")
    done = repo.click("verify", *words, **options)
    assert saying in done.stdout + done.stderr, done.stdout + done.stderr
    return " ".join(sorted(log.read_text().split()))


def dealt(repo, total):
    return [ran(repo, f"--part={it + 1}/{total}") for it in range(total)]


def test_a_part_runs_its_own_files_and_is_reused(observed):
    project(observed, PYTEST)
    words = "--part=2/2", "--", *PYTEST, "-x"
    assert ran(observed, *words, saying="1 passed, 3 deselected") == "b"
    assert ran(observed, *words, saying="reused") == ""


@pytest.mark.slow
@RUNNERS
@pytest.mark.parametrize("version", ["3.10", "3.12", "3.14"])
def test_each_part_earns_a_receipt_and_all_of_them_cover_the_check(repo, argv, version):
    use_python(repo, version)
    project(repo, argv)
    assert [ran(repo, f"--part={it}/4") for it in (1, 2, 4)] == ["a1 a2", "b", ""]
    assert "part 3/4" in repo.click("check", exits=1).stdout
    assert ran(repo, "--part=3/4") == "c"
    assert "in 4 parts" in repo.click("check").stdout
    shards = [it["shards"] for it in repo.notes("receipts")]
    assert sorted((it["share"][0], it["count"], it["tests"], it["reused"]) for it in shards) == [
        *((1, 2, 2, 0), (2, 1, 1, 0), (3, 1, 1, 0), (4, 0, 0, 0))
    ]


@pytest.mark.slow
@RUNNERS
def test_a_map_deals_by_its_seconds_groups_and_pieces(repo, argv):
    project(repo, argv, seconds={"tests/test_c.py": 9})
    assert dealt(repo, 2) == ["c", "a1 a2 b"]
    repo.commit(a_map(argv, seconds={"tests/test_b.py": 9}))
    assert dealt(repo, 2) == ["b", "a1 a2 c"]
    together, split = [["tests/test_b.py", "tests/test_c.py"]], [["Case::test_a2"]]
    repo.commit(a_map(argv, together=together, split={"tests/test_a.py": split}))
    assert dealt(repo, 3) == ["a1", "a2", "b c"]
    assert "in 3 parts" in repo.click("check").stdout


@pytest.mark.slow
@RUNNERS
def test_a_failure_is_its_own_parts_and_a_suite_with_no_test_fails_in_each(repo, argv):
    use_python(repo, "3.14")
    project(repo, argv)
    repo.write({"tests/test_b.py": cases("b") + "    def test_no(self): self.fail()\n"})
    assert ran(repo, "--part=1/2") == "a1 a2 c"
    assert ran(repo, "--part=2/2", exits=1) == "b"
    repo.write({f"tests/test_{it}.py": "" for it in "abc"})
    repo.run(*argv, exits=5)
    for part in ("1/2", "2/2"):
        repo.click("verify", "--part", part, exits=5)


@pytest.mark.slow
@RUNNERS
def test_clones_deal_alike_and_check_is_the_gate(repo, argv):
    project(repo, argv)
    lint = '[checks.lint]\nrun = ["sh", "-c", "echo lint >> $OUT/ran"]\n'
    repo.commit({".click/config.toml": repo.read(".click/config.toml") + lint})
    repo.sh("git clone -q --bare . ../remote.git")
    gate, found = repo.clone(repo.room.path / "remote.git", "gate"), []
    for part in (1, 2):
        gate.click("sync")
        assert ("part 2/2" in gate.click("check", exits=1).stdout) == (part == 2)
        job = repo.clone(repo.room.path / "remote.git", f"job{part}")
        found.append(ran(job, f"--part={part}/2"))
        job.click("sync")
    assert found == ["a1 a2 c lint", "b"]
    gate.click("sync")
    assert "in 2 parts" in gate.click("check").stdout
    gate.click("receipt", "verify", "-", feed=gate.click("receipt", "export").stdout)
    assert "I from 1 to N" in gate.click("verify", "--part", "3/2", exits=2).stderr


@pytest.mark.slow
def test_parts_that_were_dealt_from_other_files_do_not_add_up(repo):
    project(repo, PYTEST)
    skip = "import os\ncollect_ignore = os.environ.get('WITHOUT', '').split()\n"
    repo.commit({"tests/conftest.py": skip})
    assert ran(repo, "--part=1/2") == "a1 a2 c"
    assert ran(repo, "--part=2/2", env={"WITHOUT": "test_a.py"}) == "c"
    assert len(repo.notes("receipts")) == 2
    repo.click("check", exits=1)


@pytest.mark.slow
def test_a_suite_whose_tests_are_all_left_out_by_an_option_fails_in_each_part(repo):
    project(repo, [*PYTEST, "-k", "nothing"])
    for part in ("1/2", "2/2"):
        repo.click("verify", "--part", part, exits=5)


def test_unobserved_the_whole_suite_runs_and_covers_the_check(unobserved):
    project(unobserved, UNITTEST)
    assert ran(unobserved, "--part=2/2", saying="the whole suite ran") == "a1 a2 b c"
    assert unobserved.json("check")["commits"][0]["checks"][0]["receipt"]["shards"] is None


@pytest.mark.slow
def test_xdist_runs_the_same_part(repo):
    project(repo, ["python", "-m", "pytest", "-q", "-n2"])
    assert dealt(repo, 4) == ["a1 a2", "b", "c", ""]
    assert "in 4 parts" in repo.click("check").stdout


@pytest.mark.slow
def test_dealing_comes_after_the_projects_hooks_and_spares_a_run_inside_a_test(repo):
    project(repo, ["pytest", "-q", "tests"])
    hook = (
        "import pytest\n@pytest.hookimpl(wrapper=True, tryfirst=True)\n"
        "def pytest_collection_modifyitems(items):\n    yield\n    assert len(items) in (2, 5)\n"
    )
    inner = "import pytest\ndef test():\n    assert not pytest.main(['tests/test_b.py', 'tests/test_c.py'])\n"
    repo.commit({"tests/conftest.py": hook, "tests/test_d.py": inner})
    assert ran(repo, "--part=4/4") == "b c"


@RUNNERS
def test_a_map_changes_nothing_without_part(repo, argv):
    project(repo, argv, granularity="function")
    first = "import app\napp.SPOILED = True\n" + cases("a1")
    second = "import app\nassert not hasattr(app, 'SPOILED')\n" + cases("b")
    repo.write({"tests/test_a.py": first, "tests/test_b.py": second})
    plain = repo.run(*argv, exits=None).returncode
    assert repo.click("verify", exits=plain).returncode
    for command in ("status", "refresh"):
        assert "only deals out" in repo.click("sharding", command).stdout
