"""Calls and signals that could blind the observer, or that observing could disturb."""

import pytest

from clickgit_observers.backends.linux.syscalls import NUMBERS


def test_io_uring_is_refused_so_that_nothing_is_read_unseen(observed):
    code = (
        "import ctypes as c; c.CDLL(None, use_errno=True).syscall(425, 1, 0); print(c.get_errno())"
    )
    assert observed.python(code).settles().last.stdout == "38\n"


def test_an_unknown_system_call_makes_the_observation_incomplete(observed):
    check = observed.python("import ctypes; ctypes.CDLL(None).syscall(0x40000000 + 39)")
    check.runs().runs(saying="does not know")


def test_a_proc_from_an_outer_namespace_does_not_blind_the_observer(observed):
    observed.prefix = ("unshare", "--map-current-user", "--pid", "--fork", *observed.prefix)
    check = observed.python("import app; assert app.answer() == 42").settles()
    observed.write({"NEW.md": "", "app.py": "answer = int"})
    check.fails(saying="app.py changed")


@pytest.mark.parametrize(
    "call",
    [
        "libc.name_to_handle_at(-100, b'data.txt', c.create_string_buffer(b'\\x80', 200), c.create_string_buffer(8), 0)",
        "libc.syscall(428, -100, b'data.txt', 0)",
        "libc.syscall(466, -100, b'data.txt', 0, b'user.none')",
    ],
    ids=["name_to_handle_at", "open_tree", "removexattrat"],
)
def test_a_rare_call_on_a_path_is_not_passed_over(repo, call):
    check = repo.python(f"import ctypes as c; libc = c.CDLL(None); {call}").runs()
    repo.write({"data.txt": None})
    check.runs()


def test_a_signal_within_the_runs_own_namespace_is_no_interruption(repo):
    line = "unshare -Upf sh -c 'sleep 5 & sleep 0.1; kill $!; wait; true'"
    assert "interrupted" not in repo.script(line).runs().last.stderr


@pytest.mark.slow
def test_a_wait_that_an_ignored_signal_ends_only_under_ptrace_fails_no_check(repo):
    source = """#include <sys/epoll.h>
#include <unistd.h>
int main() {
  struct epoll_event event;
  if (!fork()) return usleep(200000);
  return epoll_wait(epoll_create(1), &event, 1, 700);
}
"""
    repo.write({"wait.c": source}).sh("cc -o wait.local wait.c")
    repo.check("./wait.local").runs(saying="a signal that it ignores")
    killing = repo.script("./wait.local & sleep 0.1; kill $!; sleep 0.3; false").fails()
    assert "unobserved" not in killing.last.stderr


def test_a_path_that_cannot_be_read_from_memory_makes_the_observation_incomplete(observed):
    observed.python("import ctypes; ctypes.CDLL(None).access(8, 0)").runs().runs(
        saying="lost an event"
    )


@pytest.mark.parametrize("flags", [0x1000, 0x1100], ids=["AT_EMPTY_PATH", "and NOFOLLOW"])
def test_a_path_counts_although_the_call_allows_an_empty_one(observed, flags):
    check = observed.python(
        "import ctypes, os; folder = os.open('tests', os.O_PATH); into = ctypes.create_string_buffer(256);"
        f"exit(ctypes.CDLL(None).statx(folder, b'test_app.py', {flags}, 0xfff, into))"
    ).settles()
    observed.write({"tests/test_app.py": None})
    check.fails()


@pytest.mark.parametrize(
    "call",
    [
        f"{NUMBERS['clone']}, 0x800011, 0, 0, 0, 0",
        "435, struct.pack('8Q', 0x800000, 0, 0, 0, 17, 0, 0, 0), 64",
    ],
    ids=["clone", "clone3"],
)
def test_a_child_that_will_not_be_traced_fails_no_check(observed, call):
    observed.python(
        f"import ctypes, os, struct; child = ctypes.PyDLL(None).syscall({call})\n"
        "child or os._exit(not os.path.exists('data.txt'))\n"
        "assert os.waitpid(child, 0)[1] == 0"
    ).runs()
