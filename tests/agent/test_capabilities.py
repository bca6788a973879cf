"""`mutate`, `service` and `inspect`."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from contracts import Contractor, quoted

from room import wait_for

CACHED = "from the cache"
# It starts a child that ignores SIGTERM, and both note their ids.
SERVER = """\
import os, signal, time
if not os.fork():
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
with open(os.environ["OUT"] + "/pids", "a") as file:
    print(os.getpid(), file=file)
time.sleep(120)
"""
START = "service " + quoted({"version": 1, "action": "start", "argv": ["python", "-c", SERVER]})


@pytest.fixture
def agent(repo):
    agent = Contractor(repo)
    agent.begin()
    return agent


def status_of(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return ["Z"]


def served(repo):
    pids = repo.room.out / "pids"
    wait_for(lambda: pids.exists() and len(pids.read_text().split()) == 2)
    return [*map(int, pids.read_text().split())]


def has_ended(pids):
    return all(status_of(pid)[0] == "Z" for pid in pids)


def test_a_claim_is_for_one_use_of_one_request(agent, repo):
    words = json.dumps({"version": 1, "argv": ["mktemp", "made.XXXX"]})
    for _ in range(2):  # as with hooks that are installed twice
        assert not agent.denies(f"click-gate mutate '{words}'")
    repo.click("mutate", words.replace("made", "other"), exits=2)
    racing = [repo.start("click-gate", "mutate", words) for _ in range(4)]
    assert sorted(process.wait() for process in racing) == [0, 2, 2, 2]
    agent.shell("true")
    assert "has been used" in repo.click("mutate", words, exits=2).stderr
    assert not agent.denies(f"click-gate mutate '{words}'")
    agent.prompt("stop")
    repo.click("mutate", words, exits=2)
    assert len(list(repo.path.glob("made.*"))) == 1


@pytest.mark.slow
def test_mutate_runs_no_shell_and_keeps_its_signals_to_itself(agent, repo):
    for line in ("sh -c true", "env A=1 bash x", "pkill x", "A=1 true", "python -m http.server"):
        agent.gate(f"mutate -- {line}", exits=2)
    assert agent.gate("mutate -- echo '$(x); `y`' \"it's\"") == "$(x); `y` it's\n"
    assert agent.gate("mutate -- echo a && timeout 9 click-gate mutate -- echo a") == "a\na\n"
    agent.gate("mutate -- python -c 'import os; os.killpg(0, 15)'", exits=143)


def test_a_killed_command_does_not_block_completion_for_ever(agent, repo):
    assert not agent.denies("click-gate mutate -- sleep 60")
    process = repo.start("click-gate", "mutate", "--", "sleep", "60")
    wait_for(lambda: list(repo.path.glob(".git/click/claims/*")))
    agent.verify()
    assert "still running" in agent.stop()
    process.kill()
    process.wait()
    assert "stale" in agent.stop()
    agent.verify()
    assert agent.receipt()["guarded"]["capabilities"][1]["exit_status"] == 137


@pytest.mark.parametrize("end", ["stop", "cancel", "supervisor", "keeper"])
@pytest.mark.slow
def test_a_service_ends_with_its_whole_group(agent, repo, end):
    agent.gate(START)
    pids = served(repo)
    assert "running already" in agent.gate(START, exits=2)
    if end == "stop":
        agent.verify()
        assert "A service is running" in agent.stop()
        assert not has_ended(pids)
        agent.gate("""service '{"version":1,"action":"stop"}'""")
        assert not agent.stop()
    elif end == "supervisor":
        os.kill(int(status_of(min(pids))[1]), signal.SIGKILL)
    else:
        if end == "keeper":
            os.kill(os.getpgid(pids[0]), signal.SIGKILL)
        agent.prompt("@Click cancel")
        agent.gate("cancel")
    wait_for(lambda: has_ended(pids))


def test_a_service_ends_when_its_host_crashes_or_an_evidence_task_stops(repo):
    agent, line = Contractor(repo), f"click-gate {START}"
    env = {"EVENT": json.dumps(agent.payload("before", "shell", {"command": line}))}
    host = repo.start(
        "sh", "-c", f"printenv EVENT | git-click hook codex; {line}; sleep 60; :", env=env
    )
    pids = served(repo)
    host.kill()
    wait_for(lambda: has_ended(pids))
    (repo.room.out / "pids").unlink()
    assert "ended at once" in agent.gate("service start -- false", exits=1)
    agent.gate(START)
    agent.stop()
    wait_for(lambda: has_ended(served(repo)))


def test_inspect_runs_only_known_reads_from_outside_the_repository(repo):
    repo.sh("mkdir bin; printf '#!/bin/sh\\necho planted' > bin/cat; chmod +x bin/cat")
    env = {"PATH": f"bin:{repo.path}/bin:{repo.env['PATH']}", "LD_PRELOAD": ""}
    commands = [
        ["git", "status", "--short"],
        ["sed", "-n", "1,160p", "data.txt"],
        ["cat", "data.txt"],
    ]
    done = repo.click("inspect", json.dumps({"version": 1, "commands": commands}), env=env)
    assert done.stdout == "?? bin/\nok\nok\n"
    repo.sh(f"mkdir $OUT/bin; ln -s {repo.path}/bin/cat $OUT/bin/cat")
    for line in ("cat data.txt", "bin/cat", "rm data.txt", "sed -i d data.txt", "git push"):
        assert repo.click("inspect", "--", *line.split(), exits=2).stdout == ""


def test_git_reads_run_nothing_that_the_repository_configures(repo):
    repo.commit({".gitattributes": "*.txt diff=x filter=x\n"})
    repo.write({"data.txt": "no\n"})
    trap = 'touch "$OUT/ran"; cat'
    for name in (
        "diff.external",
        "diff.x.textconv",
        "filter.x.clean",
        "core.fsmonitor",
        "core.pager",
    ):
        repo.git("config", name, trap)
    repo.git("remote", "add", "origin", "https://name:secret@example.invalid/repo")
    reads = ("diff", "status", "log -p", "blame data.txt", "remote get-url origin", "remote -v")
    text = json.dumps({"version": 1, "commands": [["git", *it.split()] for it in reads]})
    output = repo.click("inspect", text).stdout
    assert "+no" in output and "example.invalid/repo" in output and "secret" not in output
    assert not (repo.room.out / "ran").exists()


def test_four_git_reads_go_over_ssh(repo):
    # It has the real client parse the options, and then plays the remote shell.
    stand_in = '#!/bin/sh\n/usr/bin/ssh -F none -G "$@" > "$OUT/options"\nfor last; do :; done\nsh -c "$last"\n'
    repo.write({"../out/bin/ssh": stand_in}).sh('chmod +x "$OUT/bin/ssh"')
    remote = ("inspect", "--", "ssh", "me@box", "git", "-C", str(repo.path))
    assert repo.click(*remote, "rev-parse", "HEAD").stdout.strip() == repo.git("rev-parse", "HEAD")
    options = (repo.room.out / "options").read_text().splitlines()
    assert {"batchmode yes", "stricthostkeychecking true", "forwardagent no"} <= set(options)
    repo.click(*remote, "log", exits=2)
    repo.click(*remote, "merge-base", "a;b", "c", exits=2)
    repo.click("inspect", "--", "ssh", "-oProxyCommand=x", "git", "status", exits=2)


@pytest.mark.slow
def test_a_small_whole_read_is_cached_privately_for_a_day(observed):
    repo = observed

    def read(name="data.txt", exits=0, **more):
        text = json.dumps({"version": 1, "commands": [["cat", name]], **more})
        done = repo.click("inspect", text, exits=exits)
        return done.stdout, CACHED in done.stderr

    assert [read(), read(), read(fresh=True)] == [("ok\n", False), ("ok\n", True), ("ok\n", False)]
    repo.write({"data.txt": "no\n", "large": "x" * 48_001})
    assert read() == ("no\n", False)
    repo.sh("ln -s /proc/uptime up")
    assert not any(read(*it)[1] for it in [("large",), ("missing", 1), ("up",)] * 2)
    assert (repo.git("for-each-ref", "refs/notes"), repo.json("status")["checks"]) == ("", [])
    kept = list(repo.path.glob(".git/click/reads/*/*"))
    assert kept and not any(path.stat().st_mode & 0o077 for path in kept)
    for path in kept:
        os.utime(path, (time.time() - 90_000,) * 2)
    assert read() == ("no\n", False)


@pytest.mark.slow
def test_no_order_of_events_breaks_a_promise(repo):
    machine = Path(__file__).with_name("machine.py")
    done = repo.run(sys.executable, str(machine), "1", "260", stderr=subprocess.STDOUT)
    assert min(json.loads(done.stdout).values()) > 0, done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2, 8))
def test_nor_does_any_longer_one(repo, seed):
    machine = Path(__file__).with_name("machine.py")
    done = repo.run(sys.executable, str(machine), str(seed), "700", stderr=subprocess.STDOUT)
    assert json.loads(done.stdout)["completions"] > 0


def test_inspect_takes_a_touched_file_as_unchanged_and_no_short_form_of_textconv(repo):
    repo.sh("touch -d tomorrow data.txt")
    assert repo.click("inspect", "--", "git", "diff", "--name-only").stdout == ""
    repo.click("inspect", "--", "git", "cat-file", "--text", "HEAD:data.txt", exits=2)
