"""The one merge, and the rule for pass lines of each version."""

import json
import random
import time

import pytest

from clickgit.base.lines import canonical
from clickgit.git.notes_tree import NotesTree
from clickgit.git.objects import FILE, Unreadable
from clickgit.git.refs import FACTS, LARGEST_BLOB
from clickgit.git.repository import discover
from clickgit.store.fact_notes import FactRule, fact_lines
from clickgit.store.key import Key
from clickgit.store.line_set import LineSet
from clickgit.store.map_notes import MapRule
from clickgit.store.pass_format import KEPT_PER_CHECK, KEPT_PER_COMMAND
from clickgit.store.pass_notes import PassNotes, PassRule
from clickgit.store.receipt_notes import ReceiptRule
from clickgit.store.seal import sealed

KEY, OTHER_KEY = Key(b"k" * 32), Key(b"o" * 32)
COMMIT, OTHER_COMMIT = "a" * 40, "b" * 40


def entry(name, age=0, key=KEY, **fields):
    usual = {"v": 2, "kind": "pass", "id": name, "check": "unit", "commit": COMMIT, "parts": [name]}
    return sealed(key, usual | {"time": time.time() - age} | fields)


def merged(repo, *entries):
    notes = PassNotes(discover(str(repo.path)), KEY)
    notes.merge([{"entry": it, "parts": dict.fromkeys(it["parts"], b"data")} for it in entries])
    return notes


def ids(lines):
    return {json.loads(line)["id"] for line in lines}


def kept(*entries):
    return ids(PassRule(KEY).kept(set(), set(map(canonical, entries))))


def empty_remote(line_set):
    return [NotesTree(line_set.objects, ref, None) for ref in line_set.refs]


def test_versions_one_and_two_are_ours_and_a_later_one_is_passed_over(repo):
    notes = merged(repo, *(entry(f"v{v}", v=v) for v in (1, 2, 3)), entry("foreign", key=OTHER_KEY))
    assert {it["id"] for it in notes.own_entries()} == {"v1", "v2"}
    assert ids(notes.line_set.all_lines()) == {"v1", "v2", "v3", "foreign"}


@pytest.mark.parametrize(("version", "left"), [(1, b""), (2, b""), (3, b"data")])
def test_a_part_goes_with_its_pass_unless_a_later_version_may_need_it(repo, version, left):
    merged(repo, entry("gone"), entry("stays", v=version))
    notes = merged(repo, entry("r", v=1, kind="revocation", revokes="gone", parts=[]))
    assert (notes.part(COMMIT, "gone"), notes.part(COMMIT, "stays")) == (left, b"data")


def test_both_versions_share_a_checks_quota_and_a_later_one_has_no_part_in_it():
    ours = [entry(f"p{n}", age=n + 1, v=1 + n % 2) for n in range(KEPT_PER_CHECK + 2)]
    later = [entry(f"later{n}", v=3) for n in range(KEPT_PER_CHECK + 2)]
    assert kept(*ours, *later) == {it["id"] for it in ours[:KEPT_PER_CHECK] + later}


def test_the_work_trees_of_one_command_share_a_quota():
    many = [entry(f"p{n}", age=n, check=f"tree{n}", command="c") for n in range(60)]
    others = [entry("other", age=99, command="d"), entry("old", age=99, v=1)]
    assert kept(*many, *others) == {it["id"] for it in many[:KEPT_PER_COMMAND] + others}


def test_a_private_commit_sends_only_the_revocation_of_what_the_remote_holds(repo):
    ours = merged(repo, entry("held"), entry("public", commit=OTHER_COMMIT)).line_set
    theirs = empty_remote(ours)
    assert ids(ours.give(theirs, set)) == {"held", "public"}
    revocations = [entry(f"no {it}", kind="revocation", revokes=it) for it in ("held", "unknown")]
    ours = merged(repo, entry("private"), *revocations).line_set
    assert ids(ours.give(theirs, lambda _: set())) == {"no held"}
    assert ids(ours.lines(theirs, COMMIT)) == {"no held"}
    assert [set(ours.parts(theirs, it)) for it in (COMMIT, OTHER_COMMIT)] == [
        {"no held"},
        {"public"},
    ]


@pytest.mark.parametrize("rule", [PassRule(KEY), ReceiptRule(set()), MapRule(), FactRule()])
def test_two_sides_agree_after_one_exchange_and_a_second_moves_nothing(repo, rule):
    chance, ours = random.Random(1), LineSet(discover(str(repo.path)), rule)
    theirs, sides = empty_remote(ours), [{COMMIT: set(), OTHER_COMMIT: set()} for _ in range(2)]
    for number in range(120):
        commit, kind = chance.choice([COMMIT, OTHER_COMMIT]), chance.choice(["pass", "receipt"])
        fields = {"commit": commit, "kind": kind, "plan": str(number % 3)}
        line = canonical(entry(f"p{number}", age=chance.uniform(0, 1e7), **fields))
        chance.choice(sides)[commit].add(line)
    ours.add(sides[0])
    for commit, lines in sides[1].items():
        theirs[-1].put_lines(commit, rule.kept(set(), lines))
    assert ours.take(theirs)
    assert ours.give(theirs, set)
    assert ours.all_lines() == ours.lines(theirs, COMMIT) | ours.lines(theirs, OTHER_COMMIT)
    assert ours.take(theirs) | ours.give(theirs, set) == set()


def test_facts_that_cannot_be_read_are_not_written_over(repo, monkeypatch):
    earlier, facts = (fact_lines(discover(str(repo.path))) for _ in range(2))
    earlier.add({"aa0": {b"x" * 2_000}})
    before = repo.git("rev-parse", f"{FACTS}:aa/0")
    monkeypatch.setitem(LARGEST_BLOB, FACTS, 1_024)
    with pytest.raises(Unreadable):
        facts.add({"aa0": {b"new"}})
    assert facts.read()[0].get("aa0") == (FILE, before)
