"""Redirect a loopback port, as a container runtime does: redirect.py HOST PORT TARGET.

It talks to nftables directly, and is for a network namespace that a test has made.
"""

import socket
import struct
import sys

assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == []
HOST, (PORT, TARGET) = sys.argv[1], (struct.pack(">H", int(word)) for word in sys.argv[2:])
NETLINK_NETFILTER, NFTABLES, BEGIN, END, TABLE, CHAIN, RULE = 12, 10, 16, 17, 0xA00, 0xA03, 0xA06
NETWORK_HEADER, TRANSPORT_HEADER, OUTPUT_HOOK = 1, 2, 3


def attributes(*pairs):
    data = b""
    for kind, value in pairs:
        if isinstance(value, dict | list):
            kind |= 0x8000
            value = attributes(*(value.items() if isinstance(value, dict) else value))
        elif isinstance(value, int):
            value = struct.pack(">i", value)
        elif isinstance(value, str):
            value = value.encode() + b"\0"
        data += struct.pack("HH", 4 + len(value), kind) + value + bytes(-len(value) % 4)
    return data


def message(kind, fields):
    body = struct.pack(">BBH", socket.AF_INET, 0, NFTABLES) + attributes(*fields.items())
    flags = {BEGIN: 0x1, END: 0x1, RULE: 0x405}.get(kind, 0x401)  # request, create, acknowledge
    return struct.pack("IHHII", 16 + len(body), kind, flags, 0, 0) + body


def match(header, offset, value):
    return [
        ("payload", {1: 1, 2: header, 3: offset, 4: len(value)}),
        ("cmp", {1: 1, 2: 0, 3: {1: value}}),
    ]


steps = [
    *match(NETWORK_HEADER, 16, socket.inet_aton(HOST)),
    *match(TRANSPORT_HEADER, 2, PORT),
    ("immediate", {1: 1, 2: {1: TARGET}}),
    ("nat", {1: 1, 2: socket.AF_INET, 5: 1}),
]
with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_NETFILTER) as kernel:
    kernel.send(
        message(BEGIN, {})
        + message(TABLE, {1: "t"})
        + message(CHAIN, {1: "t", 3: "c", 4: {1: OUTPUT_HOOK, 2: -100}, 7: "nat"})
        + message(RULE, {1: "t", 2: "c", 4: [(1, {1: name, 2: data}) for name, data in steps]})
        + message(END, {})
    )
    sys.exit(-struct.unpack_from("i", kernel.recv(4096), 16)[0])
