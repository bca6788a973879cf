"""The wrapped command behaves as it does alone."""

import os
import signal
import subprocess
import sys

import pytest

from room import REFUSE, wait_for

VERIFY = ("git", "click", "verify")


@pytest.fixture(params=["ptrace", "notification", "unobserved"])
def any_way(request, repo):
    refused = {"notification": "ptrace", "unobserved": "ptrace,seccomp"}.get(request.param)
    repo.prefix = (sys.executable, REFUSE, refused) if refused else ()
    return repo


def test_streams_stdin_and_exit_status_pass_through(any_way):
    done = any_way.click(
        "verify", "--", "sh", "-c", "cat; echo err >&2; exit 7", feed="in\n", exits=7
    )
    assert done.stdout == "in\n"
    assert done.stderr.splitlines()[1] == "err"


def test_death_by_a_signal_passes_through(any_way):
    any_way.run(
        *any_way.prefix, "git-click", "verify", "--", "sh", "-c", "kill -SEGV $$", exits=-11
    )


@pytest.mark.parametrize("env", [{}, {"LANG": "C"}, {"LANG": "C", "LC_CTYPE": "POSIX"}])
def test_the_environment_is_the_callers_less_the_key(repo, env):
    wrapped = repo.click("verify", "--", "env", env=env | {"CLICK_KEY": "k" * 32}).stdout
    assert sorted(wrapped.splitlines()) == sorted(repo.run("env", env=env).stdout.splitlines())


def test_signal_dispositions_and_descriptors_are_the_callers(any_way):
    show = "sh -c 'grep -E \"^Sig(Ign|Blk)\" /proc/self/status; ls /proc/self/fd'"
    line = "trap '' HUP; exec 7</dev/null; exec {} " + show
    wrapper = " ".join((*any_way.prefix, *VERIFY, "--"))
    assert any_way.sh(line.format(wrapper)).stdout == any_way.sh(line.format("")).stdout


def test_a_check_started_from_a_git_hook_cannot_reach_the_outer_repository(repo):
    outer = {"GIT_DIR": f"{repo.path}/.git", "GIT_INDEX_FILE": f"{repo.path}/.git/index"}
    head = repo.git("rev-parse", "HEAD")
    line = "cd $(mktemp -d); git init -q; touch a; git add a; git commit -qm inner"
    repo.script(line).runs(env=outer)
    assert (repo.git("rev-parse", "HEAD"), repo.git("status", "--short")) == (head, "")


def test_output_is_live_and_keeps_its_order(repo):
    line = "for n in 1 2 3; do echo out$n; echo err$n >&2; done; read _"
    process = repo.start(
        *VERIFY, "--", "sh", "-c", line, stdin=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    lines = [process.stdout.readline().strip() for _ in range(7)]
    assert lines[1:] == ["out1", "err1", "out2", "err2", "out3", "err3"]
    process.communicate("\n")


def test_a_hit_replays_each_stream_unless_brief(repo):
    check = repo.script("printf 'a\\0\\377'; echo err >&2")
    first = check.runs().last
    again = check.is_reused().last
    assert (again.stdout, again.stderr.splitlines()[1:]) == (first.stdout, ["err"])
    brief = check.is_reused("--brief").last
    assert (brief.stdout, len(brief.stderr.splitlines())) == ("", 1)
    check.runs("--fresh")


def test_output_that_cannot_be_replayed_truthfully_costs_a_rerun(repo):
    check = repo.script("echo report; echo noise >&2")
    for expected in (True, False):
        assert check.verify(stderr=subprocess.STDOUT) is expected
    assert check.is_reused("--brief").runs(saying="mixed in").last.stdout == "report\n"
    repo.sh("for f in .git/click/output/*; do echo >> $f; done")
    assert check.runs(saying="damaged").last.stdout == "report\n"


def test_output_past_the_limit_passes_through_whole_but_is_not_replayed(repo):
    line = "git click verify -- head -c 70M /dev/zero | wc -c"
    first, second = repo.sh(line), repo.sh(line)
    assert first.stdout == second.stdout == f"{70 << 20}\n"
    assert "too long to keep" in second.stderr


def test_json_has_standard_output_to_itself(repo):
    first, second = (repo.json("verify", "--", "echo", "hello") for _ in range(2))
    assert (first["ran"], first["reason"], first["run"]["kept"]) == (True, "never-passed", True)
    assert (second["ran"], second["reason"], second["exit_status"]) == (False, "observed", 0)
    assert second["baseline"]["id"] == first["run"]["id"]


def test_a_reader_that_leaves_ends_the_check_and_earns_no_pass(repo):
    assert repo.sh("git click verify -- yes | head -1").stdout == "y\n"
    assert repo.notes() == []


COUNT_SIGNALS = """
import os, signal, time
seen = []
for number in (signal.SIGINT, signal.SIGTERM):
    signal.signal(number, lambda *_: seen.append(1))
print(os.getpid(), flush=True)
while not seen: time.sleep(0.01)
time.sleep(0.3)
print(len(seen))
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_arrives_once_and_an_interrupted_pass_is_not_kept(any_way, send, number):
    process = any_way.start(*any_way.prefix, *VERIFY, "--", "python", "-c", COUNT_SIGNALS)
    process.stdout.readline()
    send(process.pid, number)
    assert process.communicate(timeout=60)[0] == "1\n"
    assert any_way.notes() == []


def test_a_signal_sent_straight_to_the_check_also_interrupts_it(repo):
    process = repo.start(*VERIFY, "--", "python", "-c", COUNT_SIGNALS)
    os.kill(int(process.stdout.readline()), signal.SIGTERM)
    assert "interrupted" in process.communicate()[1]
    assert repo.notes() == []


def test_killing_us_kills_the_check_and_leaves_no_lock(any_way):
    argv = ("verify", "--", "sh", "-c", "echo $$; test -e go || exec sleep 60")
    process = any_way.start(*any_way.prefix, "git-click", *argv)
    check = int(process.stdout.readline())
    process.kill()
    wait_for(lambda: not os.path.exists(f"/proc/{check}/cwd"))
    assert "waiting" not in any_way.write({"go": ""}).click(*argv).stderr


def test_callers_at_once_run_the_check_once(repo):
    check = repo.script("sleep 0.5; echo result")
    callers = [repo.start(*VERIFY, *check.words) for _ in range(6)]
    assert [caller.communicate()[0] for caller in callers] == ["result\n"] * 6
    assert repo.room.count() == 1


def test_signals_never_fail_a_call_under_ptrace(repo):
    storm = (
        "import os, signal as s; s.signal(s.SIGALRM, lambda *_: 0);"
        "s.setitimer(s.ITIMER_REAL, 5e-4, 5e-4); n = sum(os.path.exists('app.py') for _ in range(5000));"
        "s.setitimer(s.ITIMER_REAL, 0); assert n == 5000"
    )
    repo.python(storm).settles()
    repo.script("for n in $(seq 100); do echo a | cat | grep -q a; done").settles()


def test_children_killed_in_the_middle_of_a_call_do_no_harm(observed):
    code = (
        "import os, time\nfor _ in range(40):\n  child = os.fork()\n"
        "  while not child: os.stat('app.py')\n"
        "  time.sleep(0.002); os.kill(child, 9); os.wait()"
    )
    observed.python(code).settles()


def test_a_check_that_uses_ptrace_is_confirmed_and_then_left_unobserved(repo):
    check = repo.check("strace", "-o", "/dev/null", "true").runs(saying="again unobserved")
    assert repo.room.count() == 2
    check.runs(saying="uses ptrace itself")
    assert repo.room.count() == 3


def test_a_failure_that_notification_may_have_caused_is_confirmed_unobserved(repo):
    repo.prefix = (sys.executable, REFUSE, "ptrace")
    code = "import signal; signal.signal(signal.SIGALRM, print); raise SystemExit(3)"
    repo.python(code).runs(exits=3, saying="again unobserved")


def test_where_nothing_can_observe_the_check_runs_and_the_reason_is_given(repo):
    repo.prefix = (sys.executable, REFUSE, "ptrace,seccomp")
    repo.script("true").runs(saying="ptrace: Operation not permitted").runs(saying="not observed")


def test_inside_another_observer_the_check_runs_plainly(observed):
    check = observed.check(*VERIFY, "--", "grep", "ok", "data.txt")
    check.runs(saying="another observer is already watching")
    observed.write({"data.txt": "no\n"})
    check.fails()


def test_a_script_with_no_first_line_runs_as_a_shell_would_run_it(repo):
    repo.sh("echo 'echo hello' > t; chmod +x t")
    assert repo.click("verify", "--", "./t").stdout == "hello\n"


def test_a_failure_that_changed_files_stands_although_a_second_try_would_pass(repo):
    repo.prefix = (sys.executable, REFUSE, "ptrace")
    repo.script("grep fixed data.txt || { echo fixed > data.txt; exit 5; }").runs(exits=5)
    assert repo.room.count() == 1


def test_output_that_cannot_be_written_fails_the_run(repo):
    done = repo.sh("git click verify -- echo hello > /dev/full", exits=1)
    assert "No space left" in done.stderr
    assert repo.notes() == []


def test_the_checks_pythonpath_does_not_shadow_our_libraries(repo):
    repo.write({name + ".py": "raise SystemExit(9)" for name in ("json", "pygit2", "ctypes")})
    repo.script("true").settles(env={"PYTHONPATH": "."})


def test_a_sandbox_without_networking_does_not_hinder_the_observer(repo):
    repo.prefix = (sys.executable, REFUSE, "ptrace,sendto,recvfrom,connect,bind,listen")
    repo.script("cat data.txt").settles()
