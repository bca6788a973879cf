"""Our own parsers, on seeded damage to good input: each gives a value or its own clear error."""

import contextlib
import json
import random
import subprocess
from pathlib import Path

import pytest
from contracts import document

from clickgit.agent import reading
from clickgit.agent.guarded import turns
from clickgit.agent.guarded.contract import staged
from clickgit.agent.shell import OPAQUE, commands_in
from clickgit.base.errors import Refusal
from clickgit.receipts.files import verify_file
from clickgit.receipts.model import parse_record
from clickgit.runners import vocabulary
from clickgit.store.map_notes import MapRule
from clickgit.store.receipt_notes import unexpired
from clickgit.ui_facts import lines as fact_lines
from clickgit_hooks import pre_push, wire
from clickgit_observers.backends.linux.executables import interpreter
from clickgit_observers.probes.records import as_record, read_records
from clickgit_observers.probes.selection.outline import outline
from clickgit_policy.compiled import CONFIG, DEPENDENCIES, REUSE, SHARDS
from clickgit_policy.load import compile_policy

PIECES = [
    *"\"'\\{}[]():,;=*/.-#$`&|<>! \t\n\r\0@é",
    "\ufeff",
    "null",
    "1e999",
    "9" * 30,
    "[" * 2000,
]
VALUES = [None, True, -1, 1e308, float("nan"), "", "\ud800", "x" * 5000, [], [[]], {}, {"a": []}]


def damaged(text, times=600):
    dice, good = random.Random(text), text if isinstance(text, bytes) else text.encode()
    for _ in range(times):
        data = bytearray(good)
        for _ in range(dice.randint(1, 3)):
            at, piece = dice.randint(0, len(data)), dice.choice(PIECES).encode()
            data[at : at + dice.choice([0, 1, 1, 8])] = dice.choice([piece, b"", dice.randbytes(1)])
        yield bytes(data)


def reshaped(value):
    """The JSON value with each of its parts left out, or replaced by each odd value."""
    yield from VALUES
    if isinstance(value, dict):
        for key in value:
            yield {name: it for name, it in value.items() if name != key}
            yield from (value | {key: other} for other in reshaped(value[key]))
    elif isinstance(value, list) and value:
        yield from ([other, *value[1:]] for other in reshaped(value[0]))


def variants(value):
    yield from damaged(json.dumps(value))
    yield from (json.dumps(other).encode() for other in reshaped(value))


def test_the_hooks_json_reader_agrees_with_the_standard_one():
    for data in variants({"a": [1, -2.5e3, "é\n\u2028", None], "b": {"c": True}}):
        try:
            expected = json.dumps(json.loads(data.decode("utf-8-sig")), separators=(",", ":"))
        except (ValueError, RecursionError):
            with pytest.raises(ValueError):
                wire.loads(data)
        else:
            assert wire.dumps(wire.loads(data)) == expected


def test_a_clear_shell_line_has_the_words_that_bash_gives_it(tmp_path):
    dice, compared = random.Random(5), []
    pieces = [*"ab  '\"\\$=#@{}.,:-+%^!\t", "é", "\r", "\u00a0", "\x0b", "\\\n", "''", '""']
    for _ in range(6_000):
        line = "show " + "".join(dice.choices(pieces, k=dice.randint(1, 7)))
        commands = commands_in(line) or []
        if len(commands) == 1 and commands[0].words != [OPAQUE]:
            compared.append((line, commands[0].words[1:]))
    script = 'show() { for word; do printf "%s\\1" "$word"; done; }; '
    script += 'while IFS= read -r -d "" line; do eval "$line"; printf "\\0"; done'
    feed = "".join(f"{line}\0" for line, _ in compared).encode()
    said = subprocess.run(["bash", "-c", script], input=feed, capture_output=True, cwd=tmp_path)
    theirs = [words.split("\1")[:-1] for words in said.stdout.decode().split("\0")[:-1]]
    assert len(compared) > 1_000
    assert [
        (*it, words) for it, words in zip(compared, theirs, strict=True) if it[1] != words
    ] == []


@pytest.mark.parametrize(
    "line",
    [
        "cd sub && A=1 timeout 5 uv run pytest -q 2>&1 | tail -n 5 > /dev/null",
        "git -C . --no-pager diff --stat; sed -n '1,5p' a || rg -n 'x y' .",
        """git click verify '{"version": 2, "checks": [{"argv": ["make"]}]}'""",
    ],
)
def test_any_shell_line_is_classified(line):
    kinds = set()
    for data in damaged(line, 1_500):
        for command in commands_in(data.decode(errors="surrogateescape")) or []:
            kinds.add((vocabulary.is_check(command.words), reading.only_looks(command.words)))
            vocabulary.spellings(command.words)
            if (own := vocabulary.our_words(command.words)) is not None:
                kinds.add((vocabulary.changes_files(own), bool(vocabulary.commands_inside(own))))
    assert len(kinds) > 1


def test_only_a_whole_first_line_is_a_directive():
    for data in damaged("@Click approve ctr_0a\nand thanks"):
        prompt = data.decode(errors="replace")
        action, _ = turns.directive(prompt)
        assert not action or prompt.lstrip("\ufeff").lower().split()[:2] == ["@click", "approve"]


SHARD = {"id": "a", "checks": [["make", "a"]], "covers": ["qa/a"]}
POLICY = {
    REUSE: {"check": "unit", "reuse_if_only_changed": ["docs/"], "allow_connections": True},
    DEPENDENCIES: {"checks": [["make", "test"]], "paths": ["lib/**/*.c"]},
    SHARDS: {"check": "unit", "inventory": ["qa/*"], "shards": [SHARD, SHARD | {"id": "b"}]},
}
TOML = '[checks.unit]\nrun = ["make"]\nenv = {A = "1"}\ntimeout = 5\n[guarded]\npaths = ["pay/"]\n'


@pytest.mark.parametrize("name", [CONFIG, *POLICY])
def test_a_policy_file_compiles_or_is_named_as_the_problem(name):
    document = {"version": 1, "entries": [POLICY.get(name)]}
    for data in damaged(TOML) if name == CONFIG else variants(document):
        policy = compile_policy({CONFIG: TOML.encode(), name: data})
        for problem in filter(None, (*policy["problems"].values(), policy["plans_problem"])):
            assert problem.startswith(".click/"), data


def test_a_contract_is_staged_or_refused():
    for data in variants(document(paths=["src/"])):
        with contextlib.suppress(Refusal):
            assert staged(data.decode(errors="surrogateescape"))["id"].startswith("ctr_")


def test_no_damage_to_a_receipt_leaves_it_intact(repo):
    repo.commit(repo.define(unit="true"))
    repo.click("verify")
    (good,) = repo.notes("receipts")
    original = parse_record(json.dumps(good).encode())
    for data in variants(good):
        assert unexpired({data}) | MapRule().kept(set(), {data}) <= {data}
        if (record := parse_record(data)) and record.is_intact:
            assert record.model_dump(exclude={"signature"}) == original.model_dump(
                exclude={"signature"}
            )
    for form in ("json", "in-toto"):
        exported = json.loads(repo.click("receipt", "export", "--format", form).stdout)
        for data in variants(exported):
            with contextlib.suppress(Refusal):
                assert isinstance(verify_file(data, []), list)


def test_a_damaged_fact_hides_no_other():
    fact = dict.fromkeys(
        ("app_name", "app_version", "element", "action", "outcome", "context"), "a"
    )
    fact |= {"confidence": 1.0, "recorded_at": 1e9}
    seen = {"observed_at": 1e9, "confirmed": True, "agent_run_id": ""}
    other = fact_lines.fact_line(dict.fromkeys(fact, "other") | {"confidence": 1, "recorded_at": 1})
    for good in (fact_lines.fact_line(fact), fact_lines.observation_line(fact, seen)):
        for data in variants(json.loads(good)):
            assert "other" in [it["element"] for it, _ in fact_lines.resolve([other, good, data])]


@pytest.mark.filterwarnings("ignore")
def test_source_has_an_outline_only_if_it_compiles():
    source = "import os\nclass A:\n    @staticmethod\n    def f(x: int = 1):\n        'doc'\n        return lambda: x\n"
    for data in damaged(source):
        if outline(data) is not None:
            assert compile(data, "source", "exec")


def test_a_file_of_records_that_is_cut_short_gives_the_whole_ones(tmp_path):
    values, file = [("a", 1), {"b": [2]}, b"c" * 30], tmp_path / "records"
    data = b"".join(map(as_record, values))
    for size in range(len(data)):
        file.write_bytes(data[:size])
        found = read_records(str(file))
        assert found == values[: len(found)] != values


def test_any_program_has_an_interpreter_or_none(tmp_path):
    file = tmp_path / "program"
    for data in damaged(Path("/bin/sh").read_bytes()[:1000]):
        file.write_bytes(data)
        with contextlib.suppress(OSError):
            assert isinstance(interpreter(str(file)), str | None)


def test_gits_list_of_pushed_refs_gives_only_its_own_words(tmp_path):
    file = tmp_path / "refs"
    for data in damaged(f"HEAD~1 {'a' * 40} refs/heads/main {'0' * 40}\n"):
        file.write_bytes(data)
        with file.open("rb") as stdin:
            tips = pre_push.read_push(["origin", "url"], {}, stdin).objects
        assert all(tip.encode(errors="surrogateescape") in data for tip in tips)
