"""Patterns, validation and the published schemas."""

import json
import random
import re
from fnmatch import fnmatchcase

import jsonschema
import pytest

from clickgit_policy.compiled import CONFIG, DEPENDENCIES, REUSE
from clickgit_policy.load import compile_policy, schemas
from clickgit_policy.patterns import check_pattern, expression


@pytest.mark.parametrize(
    ("pattern", "matching", "others"),
    [
        ("NOTES.md", ["NOTES.md"], ["sub/NOTES.md", "notes.md", "NOTES.md/a", "NOTES.md\n"]),
        ("*.txt", ["a.txt", ".hidden.txt"], ["d/a.txt", "a.txt/b"]),
        ("**/*.txt", ["a.txt", "d/e/a.txt", "d\n/a.txt"], ["a.txt/b"]),
        ("site/**", ["site/a", "site/x/y", "site"], ["sites/a", "a/site/b"]),
        ("site/", ["site/a", "site/x/y"], ["site", "a/site/b"]),
        ("site", ["site"], ["site/a"]),
        ("a/**/b", ["a/b", "a/x/y/b"], ["a/b/c"]),
        ("pkg/*/", ["pkg/*/x"], ["pkg/one/x"]),
        ("#{a,b} ", ["#{a,b} "], ["#a ", "#{a,b}"]),
    ],
)
def test_patterns_are_anchored_and_no_wider_than_written(pattern, matching, others):
    matches = re.compile(expression(check_pattern(pattern))).match
    assert [path for path in matching + others if matches(path)] == matching


def by_segments(pattern, path):
    if not pattern:
        return not path
    if pattern[0] == "**":
        return any(by_segments(pattern[1:], path[at:]) for at in range(len(path) + 1))
    return bool(path) and fnmatchcase(path[0], pattern[0]) and by_segments(pattern[1:], path[1:])


def test_patterns_agree_with_a_segment_by_segment_reading():
    dice = random.Random(3)
    for _ in range(5_000):
        pattern = dice.choices(["a", "b", "*", "a*", "*.b", "**", "a.b"], k=dice.randint(1, 4))
        path = dice.choices(["a", "b", "ab", "a.b", ".b"], k=dice.randint(1, 4))
        found = re.match(expression("/".join(pattern)), "/".join(path))
        assert bool(found) == by_segments(pattern, path), (pattern, path)


@pytest.mark.parametrize(
    "pattern", ["", "/a", "!a", "./a", "../a", "a//b", "a/./b", "a\\b", "a?", "[a]", "a**", "a\0"]
)
def test_invalid_patterns(pattern):
    with pytest.raises(ValueError, match="not a valid pattern"):
        check_pattern(pattern)


ENTRY = {"checks": [["make", "test"]], "reuse_if_only_changed": ["docs/"]}


def reuse_file(version=1, **changes):
    return json.dumps({"version": version, "entries": [ENTRY | changes]}, indent=1).encode()


@pytest.mark.parametrize(
    ("path", "text", "message"),
    [
        (REUSE, b'{"version": 1,\n "entries": [],}', "line 2, column"),
        (REUSE, b'{"version": 1, "version": 1}', "'version' appears twice"),
        (REUSE, b"[]", "must be a table"),
        (REUSE, b"[" * 100_000, "nested too deeply"),
        (REUSE, b" " * 300_000, "limit of 256 KiB"),
        (REUSE, None, "commit a regular file"),
        (REUSE, reuse_file(True), "version: give the version as a whole number"),
        (REUSE, reuse_file(3), "version: this must be 1 or 2"),
        (REUSE, reuse_file(2), 'entries[0] has no "inputs"'),
        (REUSE, reuse_file(inputs=["a"]), "use version 2"),
        (REUSE, reuse_file(reuse_if_changed=[]), "did you mean reuse_if_only_changed?"),
        (REUSE, reuse_file(reuse_if_only_changed=["a", "a"]), "listed twice"),
        (REUSE, reuse_file(reuse_if_only_changed=[".click/"]), "cannot call itself safe"),
        (REUSE, reuse_file(checks=["make test"]), "entries[0].checks[0]: give a command as a list"),
        (REUSE, reuse_file(checks=None, check="unit"), "no check is named 'unit'"),
        (REUSE, json.dumps({"version": 1, "entries": [ENTRY] * 2}).encode(), "merge them"),
        (DEPENDENCIES, b'{"version": 1, "entries": []}', "entries: this list is empty"),
        (CONFIG, b"[checks.a]\nrun = ", "correct the TOML"),
        (CONFIG, b"[checks.a]\nrun = 'pytest -q'", "checks.a.run: give a command as a list"),
        (CONFIG, b"[checks.a]\nrun = ['a']\nfolder = '../x'", "inside the repository"),
        (CONFIG, b"[checks.a]\nrun = ['a']\nignore_env = ['*']", "not a variable's name"),
        (CONFIG, b"[checks.'-a']\nrun = ['a']", "not a valid name"),
        (CONFIG, "# caf\xe9\n".encode("cp1252"), "line 1 is not UTF-8"),
        (CONFIG, "[checks]".encode("utf-16"), "save the file as UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_invalid_file_gives_the_file_the_place_and_the_fix(path, text, message):
    (problem,) = compile_policy({path: text})["problems"].values()
    assert problem.startswith(f"{path}: ")
    assert message in problem


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: b"\n" + text.replace(b"\n", b" \n") + b"\n\n",
    ],
    ids=["CRLF", "BOM", "white space"],
)
def test_files_mean_the_same_however_they_are_saved(save):
    texts = {REUSE: reuse_file(), CONFIG: "[checks.a]\nrun = ['café']\n".encode()}
    clean = compile_policy(texts)
    assert clean["checks"]["a"]["run"] == ["café"]
    assert compile_policy({path: save(text) for path, text in texts.items()}) == clean


def test_the_published_schemas_accept_clicks_files():
    for text in (reuse_file(), reuse_file(2, inputs=["go.mod"])):
        jsonschema.validate(json.loads(text), schemas()[REUSE])
        assert compile_policy({REUSE: text})["problems"] == {}
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(json.loads(reuse_file(unknown=1)), schemas()[REUSE])
