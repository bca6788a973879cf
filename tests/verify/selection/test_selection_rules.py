"""The parts of selection that are functions of a record or of a source alone."""

import pytest

from clickgit.verify.selection import resting
from clickgit.verify.selection.suite import Habits
from clickgit_observers.probes.selection.arrangement import Found, arrange
from clickgit_observers.probes.selection.outline import outline
from clickgit_observers.probes.selection.reach import Reach
from clickgit_observers.probes.selection.record import (
    DOTTED,
    OPAQUE,
    PROCESS,
    Left,
    Module,
    Record,
    Unit,
)
from clickgit_observers.probes.selection.statements import definitions
from clickgit_observers.probes.selection.writers import Writers

A, B, C, D = 4, 8, 16, 32  # steps
MODULE, CART, BASE = ("app.py", ""), ("app.py", "Cart"), ("app.py", "Base")
X, Y = (*MODULE, "x"), (*MODULE, "y")


def holding(*held):
    return b"", b"", held


def unit(step, *ids, file="a.py", writes=None):
    tests = [(it, b"same", (file, 0, it), (), b"") for it in ids]
    return Unit(step, file, tests, 0, {(it, b""): left for it, left in (writes or {}).items()}, {})


def test_a_member_is_reached_by_those_that_hold_its_class_and_name_it():
    record = Record.none()
    record.values[MODULE] = {"x": holding(CART)}
    record.values[CART] = {"__bases__": holding(BASE)}
    record.uses.roots[X] = A | B
    record.uses.attributes["total"] = B | C
    reach = Reach(record)
    assert reach.of((*CART, "total")) == reach.of((*BASE, "total")) == B
    assert reach.of((*BASE, "__len__")) == reach.of((*CART, "read")) == A | B
    assert reach.of((*CART, "other")) == reach.of((*CART, "__doc__")) == reach.of(Y) == 0


def test_reach_follows_a_cycle_and_what_tests_have_left():
    record = Record.none()
    record.values[MODULE] = {"x": holding(Y), "y": holding(X)}
    record.left[Y] = (CART,)
    record.uses.roots.update({X: A, Y: B})
    record.uses.opened[CART] = C
    reach = Reach(record)
    assert reach.of(X) == reach.of(Y) == A | B
    assert reach.of((*CART, "__eq__")) == A | B | C
    assert reach.of((*CART, "other")) == C


def writers(units, readers, values=None):
    record = Record.none()._replace(units=units, values={MODULE: values or {}})
    record.uses.roots.update(readers)
    return Writers(record, Reach(record), {})


def test_a_reader_needs_earlier_writers_and_theirs_but_no_later_one():
    units = [
        unit(A, writes={X: b"1"}),
        unit(B, writes={Y: b"1"}),
        unit(C),
        unit(D, writes={Y: b"2"}),
    ]
    found = writers(units, {X: A | B, Y: B | C | D})
    assert (found.needed(C), found.needed(B), found.needed(A)) == (A | B, A, 0)
    assert found.exposed(A) == B | C | D
    assert found.spoiled(A) == {}  # running it will show whether it leaves the same


def test_every_later_test_needs_a_writer_of_the_process():
    found = writers([unit(A), unit(B, writes={("", PROCESS, "$MODE"): b"1"}), unit(C)], {})
    assert (found.needed(A), found.needed(C)) == (0, B)


def test_whoever_reaches_state_that_cannot_be_seen_writes_it():
    found = writers([*map(unit, (A, B, C, D))], {X: A | B | D}, {"x": holding(OPAQUE)})
    assert (found.spoiled(B), found.needed(B), found.needed(C)) == ({X: D}, A, 0)


@pytest.mark.parametrize(
    ("old", "new", "differs"),
    [
        (b"1", b"1", False),
        (b"1", b"2", True),
        (None, None, True),
        (b"1", "", True),
        ("", b"1", True),
    ],
)
def test_a_write_is_the_same_only_if_it_is_known_to_be(old, new, differs):
    left = (Left({} if it == "" else {(X, b""): it}, {}) for it in (old, new))
    assert bool(writers([], {}).differences(*left, {})) == differs


UNITS = [unit(A, "a1", "a2"), unit(B, "b1", file="b.py"), unit(C, "c1", file="c.py")]


@pytest.mark.parametrize(
    ("collected", "skipped", "expected"),
    [
        ("a1 a2 b1 c1", "", [A, B, C]),
        ("b1", "a.py c.py", [A, B, C]),
        ("a1 a2 b1 b2", "c.py", [A, B, "b2", C]),
        ("b0", "a.py c.py", [A, "b0", C]),
        ("a2 a1 b1 c1", "", ["a2", "a1", B, C]),
        ("a1 b1 c1", "", ["a1", B, C]),
        ("a1 a2 c1 b1", "", [A, C, "b1"]),
        ("a1 a2! b1 c1", "", ["a1", "a2", B, C]),
    ],
)
def test_a_unit_stands_only_with_the_same_tests_in_the_same_order(collected, skipped, expected):
    """A `!` marks a test whose parameters, marks or fixtures differ."""
    tests = [
        Found(it[:2], b"other" if "!" in it else b"same", f"{it[0]}.py", it[:2], None)
        for it in collected.split()
    ]
    slots = arrange(UNITS, tests, set(skipped.split()), ["a.py", "b.py", "c.py"], True)
    assert [it.unit.step if it.unit else it.tests[0].id for it in slots] == expected


SOURCE = """\
RATE = 1
def price(n=1):
    return n * 2
class Cart:
    size = 3
    def total(self):
        return 4
"""


def code_digests(source):
    return {name: code for name, (code, _) in outline(source).items()}


def changed(describe, old, new):
    before, after = describe(SOURCE.encode()), describe(SOURCE.replace(old, new).encode())
    return {key for key in before | after if before.get(key) != after.get(key)}


@pytest.mark.parametrize(
    ("old", "new", "bodies", "names"),
    [
        ("RATE = 1", "# moved\n\nRATE = (1)", "", ""),
        ("n * 2", "n * 2.0", "price", ""),
        ("return 4", "return 5", "Cart.total", ""),
        ("RATE = 1", "RATE = True", "<module>", "RATE"),
        ("n=1", "n=2", "<module>", "price"),
        ("size = 3", "size = 6", "Cart", "Cart.size"),
        ("Cart:", "Cart(dict):", "<module>", "Cart"),
        ("return 4", "yield 4", "Cart Cart.total", ""),
    ],
)
def test_an_edit_changes_only_its_own_body_and_definition(old, new, bodies, names):
    assert changed(code_digests, old, new) == set(bodies.split())
    assert {".".join(it).lstrip(".") for it in changed(definitions, old, new)} == set(names.split())


def test_a_new_line_moves_only_the_bodies_after_it():
    moved = changed(outline, "    def total", "\n    def total")
    assert "Cart.total" in moved and "price" not in moved


@pytest.mark.parametrize("source", [b"def f(: pass", b"return", b"x = 1 is 1", b"\0"])
def test_a_source_that_does_not_compile_cleanly_has_no_outline(source):
    assert outline(source) is None


def test_a_dotted_name_reaches_a_global_only_in_the_module_that_it_names():
    record = Record.none()
    record.modules["app.py"] = Module("shop.app", 0, True, False, [])
    name, module, other = (("", DOTTED, it) for it in ("x", "app", "other"))
    record.values[MODULE] = {"x": holding(CART)}
    record.values["settings.py", ""] = {"OURS": holding(module, name), "ANY": holding(other, name)}
    record.values[CART] = {"__len__": holding()}
    record.uses.roots["settings.py", "", "OURS"] = A
    record.uses.roots["settings.py", "", "ANY"] = B
    assert (Reach(record).of(X), Reach(record).of((*CART, "__len__"))) == (A, A)


@pytest.mark.parametrize(("seconds", "rest"), [(12, 3), (10, 9), (6, 49), (1, 79), (None, 3)])
def test_the_more_that_recording_costs_the_longer_a_suite_rests(seconds, rest):
    habits = Habits(whole_seconds=12)
    for share in (0, 0, 0, 0.5, 0, 0.1, 0):
        habits = resting.after_recorded(habits, share)
        assert not habits.rest
    habits = resting.after_unrecorded(resting.after_recorded(habits, 0), seconds)
    assert habits.rest == rest
    for _ in range(rest):
        habits = resting.after_unrecorded(habits, seconds)
    assert (habits.rest, habits.unpaid) == (0, 0)
