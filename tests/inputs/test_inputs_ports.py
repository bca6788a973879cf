"""Ports that are redirected to a server. Each test has a network of its own, with loopback alone."""

import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

REDIRECT = str(Path(__file__).with_name("redirect.py"))
SERVER = """
import fcntl, os, socket, struct, threading
udp = socket.socket(type=socket.SOCK_DGRAM)
fcntl.ioctl(udp, 0x8914, struct.pack('16sH22x', b'lo', 1))  # bring loopback up
udp.bind(('', 7001))
tcp = socket.create_server(('', 7001))
def echo():
    while True:
        udp.sendto(*udp.recvfrom(9))
threading.Thread(target=echo).start()
print('ready', flush=True)
while True:
    client = tcp.accept()[0]
    with open(os.environ['OUT'] + '/clients', 'a') as file:
        file.write('.')
    client.close()
"""
CLIENTS = {
    "blocking": "s = socket(); s.connect(address); s.recv(1)",
    "non-blocking": "s = socket(); s.settimeout(9); s.connect(address); s.recv(1)",
    "udp": "s = socket(type=SOCK_DGRAM); s.connect(address); s.send(b'a'); s.recv(1)",
}


@pytest.fixture
def redirect(observed):
    """Moves `git click` into the network, where a server is on port 7001."""
    server = observed.start("unshare", "-rn", sys.executable, "-c", SERVER)
    assert server.stdout.readline() == "ready\n"
    enter = ("nsenter", "-U", "-n", "--preserve-credentials", "-t", str(server.pid))
    observed.prefix = (*enter, *observed.prefix)
    return lambda host: observed.run(*enter, sys.executable, REDIRECT, host, "7000", "7001")


def client(repo, kind, host, if_refused):
    return repo.python(
        f"from socket import *; address = {host!r}, 7000\n"
        f"try: {CLIENTS[kind]}\nexcept ConnectionRefusedError: exit({if_refused})\nexit({1 - if_refused})"
    )


@pytest.mark.parametrize(
    ("kind", "host"), [*((kind, "127.0.0.1") for kind in CLIENTS), ("blocking", "127.0.0.2")]
)
def test_a_redirected_port_is_not_closed(observed, redirect, kind, host):
    needs_it_closed = client(observed, kind, host, if_refused=0).settles()
    redirect(host)
    needs_it_closed.fails(saying="7000 is now open")
    client(observed, kind, host, if_refused=1).runs().runs(saying="connected to localhost:7000")
    if kind != "udp":  # the server met each run since the first, and nobody else
        assert (observed.room.out / "clients").read_text() == "." * (observed.room.count() - 1)


def test_a_port_that_the_run_serves_on_must_not_be_redirected(observed, redirect):
    check = observed.python(
        "from socket import *; own = create_server(('', 7000)); own.settimeout(0.5);"
        "client = create_connection(('127.0.0.1', 7000)); own.accept()"
    ).settles()
    redirect("127.0.0.1")
    check.fails(saying="7000 is now open")
