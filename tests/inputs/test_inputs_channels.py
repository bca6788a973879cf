"""What reaches a check through sockets, pipes and other processes."""

import os
import socket
import subprocess

import pytest

from room import wait_for


@pytest.mark.parametrize(
    ("family", "kind", "address"),
    [
        ("AF_INET", "SOCK_STREAM", ("127.0.0.1", 0)),
        ("AF_INET", "SOCK_DGRAM", ("127.0.0.1", 0)),
        ("AF_UNIX", "SOCK_STREAM", "{}/socket"),
        ("AF_UNIX", "SOCK_DGRAM", "\0{}/abstract"),
    ],
)
def test_a_server_that_the_run_did_not_start_prevents_reuse(observed, family, kind, address):
    address = address.format(observed.room.out) if isinstance(address, str) else address
    make = f"socket.socket(socket.{family}, socket.{kind})"
    stream = kind == "SOCK_STREAM"
    reach = f"{make}." + ("connect({})" if stream else "sendto(b'x', {})")
    with eval(make) as server:
        server.bind(address)
        if stream:
            server.listen()
        check = observed.python(f"import socket; {reach.format(repr(server.getsockname()))}")
        check.runs(saying="connected to").runs(saying="connected to")
    if isinstance(address, str) and address[0] != "\0":
        os.unlink(address)
    own = f"s = {make}; s.bind({address!r}); {'s.listen(); ' * stream}"
    tidy = "; import os; os.unlink(s.getsockname())" * (family == "AF_UNIX" and stream)
    observed.python(f"import socket; {own}{reach.format('s.getsockname()')}{tidy}").settles()


def test_a_service_that_was_down_is_an_input(repo):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        check = repo.python(
            f"import socket; assert socket.socket().connect_ex({server.getsockname()})"
        )
        check.settles()
        server.listen()
        check.fails(saying="is now open")


def test_a_fifo_fed_from_outside_prevents_reuse(repo):
    repo.sh("mkfifo $OUT/fifo")
    check = repo.script("grep -q ok $OUT/fifo")
    for word, exits in (("ok", 0), ("no", 1)):
        repo.start("sh", "-c", f"echo {word} > $OUT/fifo")
        check.runs(exits=exits)


@pytest.mark.parametrize(
    "line", ["! grep no", "exec 3<&0; ! grep no /dev/fd/3", "! grep no /dev/stdin"]
)
def test_standard_input_is_an_input_once_it_is_read(observed, line):
    check = observed.script(line).settles()
    check.fails(feed="no\n")
    check.runs(feed="ok\n", saying="read from its standard input").fails(feed="no\n")


def test_reading_standard_input_through_a_copy_is_seen(observed):
    check = observed.python("import os; assert os.read(os.dup(0), 9) != b'no'").settles()
    check.runs(feed="ok").fails(feed="no")


def test_merely_having_a_pipe_is_no_input_and_takes_nothing_from_it(repo):
    check = repo.script("true").runs(feed="a\n").is_reused(feed="b\n").is_reused()
    line = f"git click verify --fresh {subprocess.list2cmdline(['--', 'true'])}; cat"
    assert repo.sh(line, feed="left\n").stdout == "left\n"
    assert check.last.stdout == ""


def test_a_surviving_child_works_on_and_prevents_reuse(observed):
    line = "(until [ -e $OUT/go ]; do sleep 0.05; done; echo late; cat data.txt > $OUT/late) &"
    check = observed.script(line)
    with open(observed.room.out / "log", "w") as log:
        check.runs(stdout=log, stderr=log)
    (observed.room.out / "go").touch()
    late, log = observed.room.out / "late", observed.room.out / "log"
    wait_for(
        lambda: (
            late.exists()
            and late.read_text() == "ok\n"
            and log.read_text().endswith("running\nlate\n")
        )
    )
    assert not observed.json("status")["checks"][0]["reusable"]


def test_helpers_that_exit_just_after_their_parent_are_no_survivors(observed):
    code = "import multiprocessing as m\nwith m.get_context('spawn').Pool(1) as p: p.map(abs, [1])"
    observed.python(code).settles()


def test_a_port_that_the_run_serves_on_must_be_free_and_proxies_then_bind(repo):
    with socket.socket() as other:
        other.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        other.bind(("127.0.0.1", 0))
        address = other.getsockname()
        code = f"import socket as s; a = s.create_server({address}); s.create_connection({address})"
        check = repo.python(code).settles().runs(env={"http_proxy": "x"}, saying="http_proxy")
        other.listen()
        check.fails(saying="is now open")


def test_asking_after_another_process_prevents_reuse(repo):
    repo.script(f"kill -0 {os.getpid()}").runs().runs(saying="another program is running")
    repo.script("kill -0 $$").settles()


def test_a_tool_that_reads_only_a_pipe_runs_once_it_has_one(repo):
    check = repo.python("import os, stat; assert not stat.S_ISFIFO(os.fstat(0).st_mode)").settles()
    check.fails(feed="bytes")


@pytest.mark.parametrize(
    ("line", "redirection"), [("cat /dev/fd/3", "3<data.txt"), ("echo x >&3", "3>$OUT/r")]
)
def test_using_another_inherited_descriptor_prevents_reuse(repo, line, redirection):
    repo.prefix = ("sh", "-c", f'exec "$@" {redirection}', "-")
    repo.script(line).runs().runs()


def test_a_message_from_a_socket_on_standard_input_counts_as_reading_it(repo):
    check = repo.python(
        "import ctypes as c; c.CDLL(None).recvmsg(0, c.create_string_buffer(56), 0)"
    )
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.send(b"ok")
        check.runs(stdin=theirs, saying="it read from its standard input")


@pytest.mark.parametrize(
    "program",
    [
        "test $(wc -c) -lt 10",
        *(
            pytest.param(f"python -c 'import mmap, os; assert {size} < 10'", marks=pytest.mark.slow)
            for size in (
                "os.lseek(0, 0, 2)",
                "len(mmap.mmap(0, 0, prot=1)[:])",
                "os.fstat(os.dup(0)).st_size",
            )
        ),
    ],
)
def test_a_file_on_standard_input_binds_by_content_once_it_is_used(observed, program):
    check = observed.script(program)
    observed.prefix = ("sh", "-c", 'exec "$@" < data.txt', "-", *observed.prefix)
    check.settles()
    observed.write({"data.txt": "ok\n"})
    check.is_reused()
    observed.write({"data.txt": "much longer than before\n"})
    check.fails(saying="standard input changed")


@pytest.mark.slow
@pytest.mark.parametrize(
    "test", ["*(char *)mmap(0, 1, PROT_READ, MAP_PRIVATE, 0, 0) != 'o'", "lseek(0, 0, 2) != 3"]
)
def test_a_file_on_standard_input_binds_though_it_was_never_stat_ed(observed, test):
    source = f"#include <sys/mman.h>\n#include <unistd.h>\nint main() {{ return {test}; }}"
    observed.write({"use.c": source}).sh("cc -o use.local use.c")
    observed.prefix = ("sh", "-c", 'exec "$@" < data.txt', "-", *observed.prefix)
    check = observed.check("./use.local").settles()
    observed.write({"data.txt": "not ok\n"})
    check.fails()


def test_a_file_on_standard_input_that_is_left_alone_is_no_input(repo):
    repo.prefix = ("sh", "-c", 'exec "$@" < data.txt', "-")
    check = repo.script("true").runs()
    repo.write({"data.txt": "other\n"})
    check.is_reused()


def test_a_pass_that_sized_a_pipe_says_nothing_of_a_file(repo):
    check = repo.script("test $(stat -c %s -) = 0").runs(feed="a")
    with open(repo.path / "data.txt") as file:
        check.fails(stdin=file, saying="standard input is now a file")


def test_sizing_a_file_on_another_descriptor_prevents_reuse(repo):
    repo.prefix = ("sh", "-c", 'exec "$@" 3< data.txt', "-")
    check = repo.script("test $(wc -c <&3) -lt 10").runs()
    repo.write({"data.txt": "much longer than before\n"})
    check.fails()
