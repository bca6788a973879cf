"""Crashes, full disks, wrong clocks, crowds and huge checks. None may cost more than a rerun."""

import os
import random
import signal
import time
from pathlib import Path

import pytest

from clickgit.store.pass_format import KEPT_PER_CHECK
from room import clock, wait_for

GREP = "grep -q ok data.txt"
MOUNTING = ("unshare", "--map-current-user", "--keep-caps", "--mount", "sh", "-ec")


def processes_in(room):
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            if (entry / "cwd").readlink().is_relative_to(room.path):
                found.append(entry.name)
        except OSError:
            continue
    return found


def assert_sound(repo):
    """Nothing is left running or locked, Git is whole, and a change is still noticed."""
    wait_for(lambda: not processes_in(repo.room))
    check = repo.script(f"{GREP} # afterwards").settles()
    assert not list((repo.path / ".git").rglob("*.lock"))
    repo.git("fsck", "--strict")
    repo.write({"data.txt": "no\n"})
    check.fails()


def with_remote(repo):
    repo.commit(repo.define(unit=GREP))
    repo.sh("git init -q --bare ../remote.git; git remote add origin ../remote.git")
    repo.git("push", "-qu", "origin", "main")


@pytest.mark.parametrize(
    ("seed", "kills"),
    [(0, 6), *(pytest.param(n, 50, marks=pytest.mark.slow) for n in range(1, 5))],
)
def test_kill_9_at_any_moment_of_a_run_a_sync_or_a_gc(repo, seed, kills):
    with_remote(repo)
    kept, dice, took = repo.named("unit").runs(), random.Random(seed), {}
    flag = repo.script("grep -q up flag.local")
    victims = {"run": ("verify", *flag.words), "sync": ("sync",), "gc": ("gc",)}
    repo.write({"flag.local": "up\n"})
    for name, words in victims.items():
        began = time.monotonic()
        repo.click(*words)
        took[name] = time.monotonic() - began
    for number in range(kills):
        name, passes = dice.choice(["run", *victims]), dice.random() < 0.7
        repo.write({"flag.local": f"{'up' if passes else 'down'} {number}\n"})
        if name == "sync":
            repo.commit({"README.md": f"{number}\n"})
            repo.click("check")
        process = repo.start("git-click", *victims[name])
        time.sleep(took[name] * dice.uniform(0.1, 1.1))
        dice.choice([os.kill, os.killpg])(process.pid, signal.SIGKILL)
        process.communicate()
        wait_for(lambda: not processes_in(repo.room))  # or its check may yet be counted
        kept.is_reused()
        flag.verify(exits=0 if passes else 1)
    repo.click("check")
    repo.git("push", "-q", "origin", "main")
    repo.click("sync")
    repo.click("check", "main", cwd="../remote.git")
    repo.git("fsck", "--strict", cwd="../remote.git")
    assert_sound(repo)


@pytest.mark.slow
def test_32_callers_lose_nothing_and_run_a_shared_check_once(repo):
    with_remote(repo)
    calls = [("verify", "--", "echo", str(n)) for n in range(16)]
    calls += [("verify", "unit")] * 12 + [("gc",), ("sync",), ("status",), ("log",)]
    callers = [repo.start("git", "click", *words) for words in calls]
    said = [caller.communicate()[1] for caller in callers]
    assert [caller.returncode for caller in callers] == [0] * 32, said
    assert (len(repo.notes()), repo.room.count()) == (17, 1)
    assert_sound(repo)


@pytest.mark.parametrize(
    "free", [0, 24, *(pytest.param(n, marks=pytest.mark.slow) for n in (4, 8, 12, 16, 32, 48, 64))]
)
def test_a_disk_with_a_few_kilobytes_left(repo, free):
    steps = f"""
        mkdir ../disk; mount -t tmpfs -o size=4m none ../disk; cp -a . ../disk/repo; cd ../disk/repo
        status() {{ "$@" >&2 && echo 0 || echo $?; }}
        git click verify -- cat app.py >&2
        cat /dev/zero > ../filler 2>/dev/null || truncate -s -{free}K ../filler
        status git click verify -- {GREP}
        status git click verify -- head -c 100000 /dev/zero
        printf no | dd of=data.txt conv=notrunc status=none
        status git click verify -- {GREP}
        git click gc >&2 || true
        rm ../filler
        status git click verify -- {GREP}
        git click verify --brief -- cat app.py 2>&1 | cut -d: -f2
        git click verify -- true; git click verify -- true 2>&1 | cut -d: -f2
        git fsck --strict >&2; find .git -name '*.lock'
    """
    done = repo.run(*MOUNTING, steps, env={"CLICK_DEBUG": None})
    assert done.stdout.split() == ["0", "0", "1", "1", "reused", "reused"], done.stderr[-2000:]
    assert "internal error" not in done.stderr


def test_a_read_only_home(repo):
    with_remote(repo)
    repo.prefix = (*MOUNTING, 'mount --bind ~ ~; mount -o remount,ro,bind ~; exec "$@"', "-")
    repo.named("unit").settles()
    for words in (("check",), ("sync",), ("doctor",), ("gc",), ("install", "pre-push")):
        repo.click(*words)
    for words in (("default", "guarded"), ("install", "claude")):
        done = repo.click(*words, exits=None, env={"CLICK_DEBUG": None})
        assert (done.returncode > 0, "Read-only file system" in done.stderr) == (True, True)


@pytest.mark.parametrize("days", [-4000, -2, 2, 4000])
@pytest.mark.slow
def test_a_clock_that_jumps_and_comes_back(repo, days):
    with_remote(repo)
    check = repo.named("unit").settles()
    for number, repo.prefix in enumerate((clock(days), (), clock(days), ())):
        repo.write({"data.txt": "no\n"})
        check.fails()
        repo.commit({"data.txt": f"ok {number}\n"})
        check.runs().is_reused()
        assert " -" not in check.last.stderr
        repo.click("check")
        repo.click("sync")
    assert_sound(repo)


def test_passes_from_the_future_do_not_crowd_out_new_ones(repo):
    check, repo.prefix = repo.script(GREP), clock(4000)
    for number in range(KEPT_PER_CHECK):
        check.runs(env={"N": str(number)})
    repo.prefix = ()
    check.settles()


def test_a_clock_that_is_years_ahead_loses_no_receipt_on_the_remote(repo):
    with_remote(repo)
    repo.named("unit").runs()
    repo.click("check")
    repo.click("sync")
    repo.prefix = clock(4000)
    repo.click("gc")
    repo.click("sync")
    repo.prefix = ()
    repo.click("check", "main", cwd="../remote.git")


def test_an_unobserved_pass_does_not_outlast_its_day_because_the_clock_went_back(unobserved):
    safe = '{"version": 1, "entries": [{"check": "unit", "reuse_if_only_changed": ["README.md"]}]}'
    unobserved.commit(unobserved.define(unit=GREP) | {".click/evidence-reuse.json": safe})
    check = unobserved.named("unit").settles()
    unobserved.prefix = clock(-2)
    check.runs()


@pytest.mark.parametrize(
    "share", [0.5, *(pytest.param(n, marks=pytest.mark.slow) for n in (0, 0.99))]
)
def test_every_private_file_cut_short(repo, share):
    with_remote(repo)
    event = (
        '{"hook_event_name": "%s", "session_id": "s", "prompt": "go", "cwd": "'
        + str(repo.path)
        + '"}'
    )
    repo.click("hook", "claude", feed=event % "UserPromptSubmit")
    check = repo.named("unit").settles()
    repo.click("facts", "add", "shop", "1", "cart", "click", "opens")
    for words in (("check",), ("facts", "query", "shop")):
        repo.click(*words)
    for path in (repo.path / ".git/click").rglob("*"):
        if path.is_file() and path.name != "key":
            os.truncate(path, int(path.stat().st_size * share))
    check.verify()
    for words in (("status",), ("log",), ("check",), ("doctor",), ("sync",), ("gc",)):
        repo.click(*words)
    for name in ("Stop", "UserPromptSubmit"):
        assert repo.click("hook", "claude", feed=event % name).stderr == ""
    assert "opens" in repo.click("facts", "query", "shop").stdout
    assert_sound(repo)


@pytest.mark.slow
def test_a_check_that_prints_a_gigabyte(repo):
    line = f"git click verify -- sh -c 'head -c {1 << 30} /dev/zero; {GREP}' | wc -c"
    assert int(repo.sh(line).stdout) == 1 << 30
    assert "reused" in repo.sh(line.replace("verify", "verify --brief")).stderr
    assert int(repo.sh("du -sm .git").stdout.split()[0]) < 100
    assert_sound(repo)


@pytest.mark.slow
def test_a_check_that_opens_200_000_files(repo):
    names = "(f'build/{n // 1000}/{n}' for n in range(200_000))"
    repo.sh("mkdir build; cd build; mkdir $(seq 0 199)")
    repo.run("python", "-c", f"for name in {names}: open(name, 'w').close()")
    check = repo.python(f"for name in {names}: assert not open(name).read()").settles()
    repo.write({"build/123/123456": "x"})
    check.fails(saying="build/123/123456")
    assert_sound(repo)


@pytest.mark.slow
def test_a_check_that_forks_5_000_times(observed):
    check = observed.script(f"for n in $(seq 4999); do (: $n); done; ({GREP})").settles()
    assert_sound(observed)
    check.fails()
