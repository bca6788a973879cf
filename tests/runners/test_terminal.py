"""At a real terminal, under a real interactive shell."""

import fcntl
import os
import select
import struct
import termios

import pytest

from room import wait_for


class Shell:
    def __init__(self, repo):
        self.master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 30, 111, 0, 0))
        self.verify = " ".join((*repo.prefix, "git click verify --"))
        self.screen = ""
        repo.start(
            *("bash", "--norc", "-i"),
            env={"PS1": "READY> ", "TERM": "xterm"},
            **dict.fromkeys(("stdin", "stdout", "stderr"), slave),
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(slave)
        self.expect("READY> ")

    def type(self, keys, expect):
        os.write(self.master, keys.encode())
        return self.expect(expect)

    def expect(self, text):
        def arrived():
            if select.select([self.master], [], [], 0)[0]:
                self.screen += os.read(self.master, 65536).decode(errors="replace")
            return text in self.screen

        wait_for(arrived)
        before, _, self.screen = self.screen.partition(text)
        return before

    def python(self, repo, code, expect):
        return repo.write({"t.py": code}) and self.type(f"{self.verify} python t.py\n", expect)


@pytest.fixture
def shell(observed):
    shell = Shell(observed)
    yield shell
    os.close(shell.master)


def test_the_check_sees_a_terminal_of_the_right_size_and_a_hit_keeps_its_colours(shell, repo):
    code = "import os; print('\\033[32m', [os.isatty(n) for n in range(3)], os.get_terminal_size().columns)"
    expected = "\033[32m [True, True, True] 111\r\n"
    assert expected in shell.python(repo, code, "READY> ")
    again = shell.python(repo, code, "READY> ")
    assert "reused" in again
    assert expected in again


@pytest.mark.parametrize("ask", ["input", "__import__('getpass').getpass"])
def test_a_prompt_works_and_its_answer_is_never_reused(shell, repo, ask):
    for answer in ("one", "two"):
        shell.python(repo, f"print({ask}('Name? ').upper())", "Name? ")
        assert answer.upper() in shell.type(answer + "\n", "READY> ")


def test_ctrl_c_interrupts_the_check(shell, repo):
    shell.python(repo, "import time; print('START'); time.sleep(60)", "START")
    assert shell.type("\x03", "READY> ").count("KeyboardInterrupt") == 1
    shell.type("echo status=$?\n", "status=130")


def test_ctrl_z_stops_the_check_and_fg_resumes_it(shell, repo):
    code = (
        "import os, signal\nsignal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCONT])\n"
        "print(os.getpid(), 'START')\n"
        "os.getenv('CONTINUE') or signal.sigwait([signal.SIGCONT]); print('RESUMED')"
    )
    process = shell.python(repo, code, " START").split()[-1]
    shell.type("\x1a", "Stopped")
    wait_for(lambda: repo.sh(f"cut -d' ' -f3 /proc/{process}/stat").stdout in ("T\n", "t\n"))
    shell.type(
        f"CONTINUE=1 {shell.verify} python t.py\n", "RESUMED"
    )  # it does not wait for the other
    shell.type("fg; echo status=$?\n", "RESUMED")
    shell.expect("status=0")


def test_several_checks_show_live_progress_and_a_table(shell, repo):
    repo.commit(repo.define(one="sleep 0.4", two="echo broken; false"))
    screen = shell.type("git click verify\n", "READY> ")
    assert "0:00:0" in screen
    assert screen.rindex("broken") < screen.rindex("result") < screen.rindex("failed")


def test_a_pager_that_reads_keys_from_its_output_gets_them(shell, repo):
    code = "import os, tty; tty.setcbreak(2); print('MORE'); print('KEY', os.read(2, 1))"
    shell.python(repo, code, "MORE")
    shell.type("q", "KEY b'q'")
    assert repo.notes() == []
