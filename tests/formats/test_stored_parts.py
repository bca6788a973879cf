"""A pass's parts: as rows, and encrypted."""

import json
import marshal
import random
import sys
import zlib

import pytest

from clickgit.base.lines import canonical
from clickgit.model.inputs import FILE, File, State, value
from clickgit.model.passes import Observation, Surroundings, Ties
from clickgit.model.places import TREE, Place
from clickgit.store import rows
from clickgit.store.encryption import decrypt, encrypt
from clickgit.store.format_one import upgraded
from clickgit.store.key import Key
from clickgit.store.seal import is_sealed, sealed
from decide.fake_world import HERE, a_pass, random_states

KEY, OTHER_KEY = Key(b"one"), Key(b"two")
ROWS = [["secret.txt", "not UTF-8: \udcff"]]
either_way = pytest.mark.parametrize(
    "stored",
    [lambda it: json.loads(canonical(it)), lambda it: marshal.loads(marshal.dumps(it))],
    ids=["json", "marshal"],
)


@either_way
def test_inputs_come_back_with_their_kinds_and_order(stored):
    for seed in range(200):
        states = random_states(random.Random(seed))
        back = rows.read_states(stored(rows.state_rows(states)))
        assert repr(back) == repr(states)


@either_way
@pytest.mark.parametrize("ties", [None, Ties(), Ties(1, 20, True)])
def test_details_come_back(stored, ties):
    details = a_pass(
        seen=Observation("ptrace", ["gap"], ["db:1"], ["tool"], True, False, False),
        variables={"A": value("1"), "PATH": value("2", "3")},
        ties=ties,
        units={"a": [0, 2], "b": []},
        read_before=[Place(TREE, "a.md")],
        surroundings=Surroundings(["S"], ["V"], ["m"], ["w"], ["e"], ["i"], ["l"], "/other"),
    ).details
    assert repr(rows.read_details(stored(rows.details_row(details)))) == repr(details)


def test_a_module_that_was_bound_by_its_functions_opens_as_the_whole_file():
    row = ["code", ["file", 420, "digest", "", [], []], ["tree", "app.py"], "skeleton 00ff f f=11"]
    whole = {File(Place(TREE, "app.py"), "read"): State(FILE, 420, "digest")}
    assert rows.read_states([row]) == whole


def test_equal_parts_are_stored_alike_under_one_key_only():
    name, stored = encrypt(KEY, ROWS)
    assert (encrypt(KEY, ROWS), decrypt(KEY, name, stored)) == ((name, stored), ROWS)
    assert {name, stored}.isdisjoint(encrypt(OTHER_KEY, ROWS))


def test_nothing_is_unpacked_unless_it_is_what_was_stored(monkeypatch):
    (name, stored), (other_name, other) = encrypt(KEY, ROWS), encrypt(KEY, [])
    for unpacker in ("decompress", "decompressobj"):
        monkeypatch.setattr(zlib, unpacker, lambda *_: pytest.fail("it was unpacked"))
    places = range(len(stored))
    flipped = (stored[:at] + bytes([stored[at] ^ 1]) + stored[at + 1 :] for at in places)
    for damaged in (*flipped, *(stored[:at] for at in places), stored + b"\0", other):
        assert decrypt(KEY, name, damaged) is None
    assert decrypt(OTHER_KEY, name, stored) is decrypt(KEY, other_name, stored) is None


@pytest.mark.parametrize("stored", [b"", b"\0", encrypt(KEY, ROWS)[1]], ids=len)
def test_a_damaged_part_of_version_one_is_no_part(stored):
    assert upgraded(KEY, "name", stored, HERE) is None


def test_a_seal_covers_every_field():
    line = sealed(KEY, {"v": 2, "parts": ["a"]})
    assert is_sealed(KEY, line)
    assert not is_sealed(OTHER_KEY, line)
    for edit in ({"v": 1}, {"parts": []}, {"command": "x"}, {"seal": None}, {"seal": "é"}):
        assert not is_sealed(KEY, line | edit)


def test_a_damaged_part_costs_one_rerun(repo):
    check = repo.script("cat data.txt").runs()
    repo.sh(
        "export GIT_INDEX_FILE=$OUT/index; ref=refs/click/manifests; git read-tree $ref\n"
        "git ls-files -s | while read mode oid _ path; do\n"
        "  new=$( (git cat-file blob $oid; echo) | git hash-object -w --stdin)\n"
        "  git update-index --cacheinfo $mode,$new,$path\n"
        "done\n"
        "git update-ref $ref $(git commit-tree -m edit -p $ref $(git write-tree))\n"
        "rm -r .git/click/index"
    )
    check.runs(saying="damaged")
    repo.sh("rm -r .git/click/index")
    check.is_reused()


def test_only_a_run_loads_the_cipher(repo):
    argv = (sys.executable, "-X", "importtime", "-m", "clickgit", "verify", "--", "cat", "data.txt")
    first, second = (repo.run(*argv).stderr for _ in range(2))
    assert "reused" in second
    assert ("cryptography" in first, "cryptography" in second) == (True, False)
