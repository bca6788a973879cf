"""Against outside witnesses: strace for what was touched, the plain command for the verdict."""

import os
import random
import re

import pytest

from clickgit.git.repository import discover
from clickgit.model.inputs import Placed
from clickgit.verify.context import open_context
from clickgit_observers.backends.linux import syscalls
from room import PYTEST

CALL = re.compile(r'^\d+ +(\w+)\((?:(?:AT_FDCWD|\d+)<([^>]*)>, )?"([^"]+)"(.*)', re.M)
NOT_INPUTS = re.compile(r"^/(proc|sys|dev)\b|__pycache__|pytest.cache|/tmp/\w+$|/count$")


@pytest.mark.parametrize(
    "argv",
    [
        PYTEST,
        ("sh", "-c", "find tests -type f | xargs cat; sort data.txt; ls -l /bin/sh; cat no || :"),
    ],
    ids=["pytest", "shell"],
)
def test_every_path_that_strace_sees_is_an_input(observed, argv, monkeypatch):
    repo, log = observed, observed.room.out / "strace"
    repo.run(*argv)
    repo.run("strace", "-f", "-y", "-s", "4096", "-e", "trace=%file", "-o", str(log), *argv)
    repo.click("verify", "--", *argv)
    monkeypatch.chdir(repo.path)
    context = open_context(discover(str(repo.path)))
    (baseline,) = context.store.history(context.check(list(argv), str(repo.path))).passes
    placed = [item for item in baseline.states() if isinstance(item, Placed)]
    bound = {path for item in placed for path in baseline.details.site.paths(item.place)}
    bound.update(baseline.details.site.parents())  # which are there as long as the tree is
    read = {
        path
        for item in placed
        if item[1] == "read"
        for path in baseline.details.site.paths(item.place)
    }

    missed, compared = [], 0
    for call, base, name, rest in CALL.findall(log.read_text()):
        path = os.path.join(base or repo.path, name)
        real = os.path.realpath(path)
        if call == "getcwd" or NOT_INPUTS.search(real) or re.search("O_CREAT|ENOTDIR", rest):
            continue
        compared += 1
        was_read = call in ("openat", "execve") and os.path.isfile(real)
        link = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
        if real not in read if was_read else not {real, link} & bound:
            missed.append((call, path))
    assert compared > 40
    assert missed == []


def test_the_arm64_table_has_the_newer_form_of_every_call():
    x86, arm = syscalls.numbers("x86_64"), syscalls.numbers("aarch64")
    assert len(set(x86.values())) == len(x86)
    assert len(set(arm.values())) == len(arm)
    with open("/usr/include/asm-generic/unistd.h") as header:  # arm64 uses the generic numbers
        generic = dict(re.findall(r"#define __NR(?:3264)?_(\w+) (\d+)", header.read()))
    generic["newfstatat"] = generic["fstatat"]
    assert {name: int(generic[name]) for name in x86 if name in generic} == {
        name: number for name, number in arm.items() if name in generic
    }


CHECK = """
import glob, os, subprocess, app
assert app.VALUE != 'bad' and os.environ.get('MODE') != 'bad'
assert all(open(path).read() != 'bad' for path in glob.glob('cases/*'))
assert open('current').read() != 'bad'
assert not os.path.exists('off.local')
assert subprocess.call(['grep', '-qs', 'bad', 'env.local']) != 0
try:
    import addon
except ImportError:
    pass
else:
    assert addon.VALUE != 'bad'
"""


def random_edit(repo, dice):
    word = dice.choices(["good", "fine", "bad"], [3, 3, 1])[0]
    file = dice.choice(["cases/a", "cases/b", "env.local", "one", "two", "README.md", "NOTES.md"])
    edits = [
        lambda: repo.write({file: word}),
        lambda: repo.write({file: word}),
        lambda: repo.write({dice.choice(["app.py", "addon.py"]): f"VALUE = {word!r}"}),
        lambda: repo.sh(f"rm -f {dice.choice(['cases/a', 'cases/b', 'env.local', 'addon.py'])}"),
        lambda: repo.sh(f"ln -sf {dice.choice(['one', 'two'])} current"),
        lambda: repo.sh("touch off.local" if word == "bad" else "rm -f off.local"),
        lambda: repo.env.update(MODE=word),
        lambda: repo.sh(f"touch {file}"),
        lambda: repo.sh(f"cp -p one $OUT/t; printf {word} > one; touch -r $OUT/t one"),
        lambda: (
            repo.sh("git reset -q --hard; git clean -qfdx; mkdir -p cases")
            and repo.env.pop("MODE", 0)
        ),
    ]
    dice.choice(edits)()


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2, 3))])
def test_the_verdict_always_equals_the_plain_commands(repo, seed):
    dice, reuses, statuses = random.Random(seed), 0, set()
    repo.sh("mkdir cases; ln -s one current")
    repo.commit({"check.py": CHECK, "app.py": "VALUE = 1", "one": "good", "two": "good"})
    check = repo.check("python", "-B", "check.py")
    for step in range(40):
        random_edit(repo, dice)
        plain = repo.run("python", "-B", "check.py", exits=None).returncode
        reuses += not check.verify(exits=None)
        assert check.last.returncode == plain, f"step {step}: {check.last.stderr}"
        statuses.add(plain)
    assert reuses
    assert statuses == {0, 1}
