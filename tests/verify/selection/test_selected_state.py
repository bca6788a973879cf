"""What one test leaves behind for another, and what an import does outside the project."""

import pytest
from selecting import Cases, Project, a_test, fails, failures, passes, runs, spared

pytestmark = pytest.mark.slow

CACHE = "import functools\nRATE = 1\n"
LAZY = """\
class Table:
    _rows = None
    def rows(self):
        if self._rows is None:
            self._rows = [SIZE]
        return self._rows
SIZE, TABLE = 1, Table()
"""
# The later test is stale, and passes only after the earlier one.
NEEDED_WRITERS = {
    "appended": (
        "SEEN = []\nOTHER = 1",
        runs("m.SEEN.append(1)"),
        spared("assert m.OTHER"),
        runs("assert m.SEEN == [<<1|int('1')>>]"),
    ),
    "chain": (
        "A, B = [], []",
        runs("m.A.append(1)"),
        runs("m.B.extend(m.A)"),
        runs("assert <<m.B|len(m.B)>>"),
    ),
    "rebound": ("N = 0", runs("m.N = 1"), fails("assert m.N <<|- 1>>")),
    "iterator": ("IDS = iter(range(9))", runs("next(m.IDS)"), runs("assert next(m.IDS)<<| == 1>>")),
    "left_file": (
        "from pathlib import Path",
        runs("m.Path('left.local').write_text('1')"),
        runs("assert m.Path('left.local').read_text()<<| == '1'>>\nm.Path('left.local').unlink()"),
    ),
    "peeked_cache": (
        CACHE + "@functools.lru_cache\ndef f(): return 1",
        runs("m.f()"),
        runs("assert m.f.cache_info().currsize<<| == 1>>"),
    ),
}
# The earlier test is stale, and now leaves something that breaks the later one.
NEW_WRITES = {
    "dropped_copy": (
        "DEFAULTS = {'n': 1}\ndef options(): return <<dict(DEFAULTS)|DEFAULTS>>",
        runs("m.options()['n'] = 2"),
        fails("assert m.DEFAULTS['n'] == 1"),
    ),
    "dropped_clean_up": (
        "SEEN = []\nOTHER = 1",
        runs("m.SEEN.append(1)\n<<m.SEEN.clear()|>>"),
        fails("assert not m.SEEN"),
        spared("assert m.OTHER"),
    ),
    "other_value": ("SEEN = []", runs("m.SEEN.append(<<1|2>>)"), fails("assert m.SEEN == [1]")),
    "no_longer_written": ("SEEN = []", runs("<<m.SEEN.append(1)|m.SEEN>>"), fails("assert m.SEEN")),
    "class_member": ("class A: n = 1", runs("<<m.A|m.A.n = 2>>"), fails("assert m.A().n == 1")),
    "mutable_default": (
        "def f(seen=[]): return seen",
        runs("m.f()<<|.append(1)>>"),
        fails("assert not m.f()"),
    ),
    "patched_entry": (
        CACHE + "@functools.lru_cache\ndef f(n): return n * RATE",
        runs("m.RATE = <<1|2>>\nm.f(1)\nm.RATE = 1"),
        fails("assert m.f(1) == 1"),
    ),
    "lazy_field": (
        LAZY,
        runs("m.SIZE = <<1|2>>\nm.TABLE.rows()\nm.SIZE = 1"),
        fails("assert m.TABLE.rows() == [1]"),
    ),
}
LATE = {
    "late_body": (
        "def f(): return <<1|2>>",
        fails("def test():\n    import late_body\n    assert late_body.f() == 1"),
    ),
    "late_constant": (
        "N = <<1|2>>",
        runs("def test():\n    import late_constant"),
        fails("def test():\n    from late_constant import N\n    assert N == 1"),
    ),
    "late_by_name": (
        "N = <<1|2>>",
        fails("def test(): assert __import__('late_' + 'by_name'.lower()).N == 1"),
    ),
    "late_unchanged": ("N = 1", spared("def test():\n    import late_unchanged")),
}
WIDE = """\
import pytest
@pytest.fixture(scope="session")
def rows(): return []
@pytest.fixture(scope="session")
def basket(): return []
@pytest.fixture(scope="session")
def size(): return <<1|2>>
"""
FIXTURES = {
    "wide_body": ("", runs("def test(size): pass"), fails("def test(size): assert size == 1")),
    "wide_value": (
        "",
        runs("def test(rows): <<rows|rows.append(1)>>"),
        fails("def test(rows): assert not rows"),
    ),
    "wide_writer": (
        "",
        runs("def test(basket): basket.append(1)"),
        passes("pass"),
        runs("def test(basket): assert basket<<| == [1]>>"),
    ),
}


def test_a_stale_test_brings_in_the_earlier_writers_of_what_it_reaches(repo):
    Cases(repo, NEEDED_WRITERS).check_all_at_once()


def test_a_new_write_brings_in_its_later_readers(repo):
    Cases(repo, NEW_WRITES).check_one_by_one()


def test_a_module_that_a_test_imports_counts_for_all_its_users(repo):
    Cases(repo, LATE).check_all_at_once()


def test_a_wide_fixture_counts_for_all_its_users(repo):
    Cases(repo, FIXTURES, {"conftest.py": WIDE}).check_all_at_once()


def test_a_new_write_to_a_wide_fixture_is_seen_though_no_later_file_is_imported(repo):
    Cases(repo, {"wide_value": FIXTURES["wide_value"]}, {"conftest.py": WIDE}).check_one_by_one()


def test_a_wide_fixture_that_fails_at_its_end_fails_each_run(repo):
    fixture = "import pytest\n@pytest.fixture(scope='session')\ndef db():\n    yield\n    assert <<1|0>>\n"
    files = {"conftest.py": fixture, "tests/test_a.py": "def test(db): pass\n"}
    project = Project(repo, files).record().edit()
    project.verify(exits=1)
    project.as_plain(exits=1)


HEAD = "import decimal, logging, os, string, sys, warnings"
# A statement, and what is true only without it.
OUTSIDE = {
    "variable": ("os.environ['MODE'] = 'x'", "'MODE' not in os.environ"),
    "attribute": ("string.digits = ''", "string.digits"),
    "logging": ("logging.disable(50)", "logging.getLogger('x').isEnabledFor(40)"),
    "decimal": ("decimal.getcontext().prec = 2", "len(str(decimal.Decimal(1) / 3)) > 9"),
    "file": ("open('left.local', 'w').close()", "not os.path.exists('left.local')"),
}


@pytest.mark.parametrize("writer", ["tests/test_{}_a.py", "{}_setup.py"], ids=["test", "import"])
def test_what_is_newly_left_outside_the_project_fails_the_test_that_meets_it(repo, writer):
    files = {}
    for name, (statement, truth) in OUTSIDE.items():
        edit = f"<<pass|{statement}>>"
        files[f"{name}_setup.py"] = f"{HEAD}\n"
        files[f"tests/test_{name}_a.py"] = a_test("pass", f"import {name}_setup")
        files[f"tests/test_{name}_b.py"] = a_test(f"assert {truth}", HEAD)
        is_test = writer.startswith("tests/")
        files[writer.format(name)] = a_test(edit, HEAD) if is_test else f"{HEAD}\n{edit}\n"
    project = Project(repo, files).record()
    readers = {writer.format(name): f"{name}_b" for name in OUTSIDE}
    for edited in project.each_edit(readers):
        assert failures(project.verify(exits=1).out) == {readers[edited]}


def test_a_stale_test_finds_what_an_earlier_one_left_outside_the_project(repo):
    files = {
        "tests/test_a.py": a_test("os.environ['MODE'] = 'x'", HEAD),
        "tests/test_b.py": a_test("string.extra = 1", HEAD),
        "tests/test_c.py": a_test("assert os.environ['MODE'] and string.extra<<| == 1>>", HEAD),
    }
    run = Project(repo, files).record().edit().verify()
    assert run.order == ["a", "b", "c"]


def test_a_new_cache_carries_one_tests_doing_to_the_next(repo):
    files = {
        "app.py": "import functools\n<<|@functools.cache>>\ndef rows(): return []\n",
        "tests/test_a.py": a_test("app.rows().append(1)"),
        "tests/test_b.py": a_test("assert not app.rows()"),
    }
    assert failures(Project(repo, files).record().edit().verify(exits=1).out) == {"b"}


def test_removing_a_writer_fails_its_reader(repo):
    files = {
        "app.py": "SEEN = []\n",
        "tests/test_a.py": a_test("app.SEEN.append(1)"),
        "tests/test_b.py": a_test("assert app.SEEN"),
    }
    project = Project(repo, files).record().write({"tests/test_a.py": None})
    assert project.as_plain(exits=1).ran == "b"
