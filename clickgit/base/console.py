"""Our own lines, and text from elsewhere made safe to show in them."""

from __future__ import annotations

import os

DAY = 86_400
_PLAIN_PUNCTUATION = str.maketrans("", "", "-_./=:,+@%")


def printable(text: str) -> str:
    """Spell out control characters and undecodable bytes, so that no name drives a terminal."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else _spelled(letter) for letter in text)


def _spelled(letter: str) -> str:
    if "\udc80" <= letter <= "\udcff":
        return f"\\x{ord(letter) - 0xDC00:02x}"
    return ascii(letter)[1:-1]


def command_line(argv: list[str]) -> str:
    """`shlex.join`, without loading `re` for the usual command that needs no quotes."""
    if all(word and (word.translate(_PLAIN_PUNCTUATION) + "a").isalnum() for word in argv):
        return " ".join(argv)
    import shlex

    return shlex.join(argv)


def write_all(descriptor: int, data: bytes) -> None:
    view = memoryview(data)
    while view:
        try:
            view = view[os.write(descriptor, view) :]
        except BlockingIOError:  # a parent such as Node may hand over a non-blocking pipe
            import select

            select.select([], [descriptor], [])


def say(text: str) -> None:
    try:
        write_all(2, f"click: {printable(text)}\n".encode())
    except OSError:
        return


def emit_json(value: object) -> None:
    import json

    write_all(1, json.dumps(value, indent=2).encode() + b"\n")


def shell_status(status: int) -> int:
    """An exit status as a shell shows it, where ours is minus the number of a fatal signal."""
    return 128 - status if status < 0 else status


def duration(seconds: float) -> str:
    for limit, unit, size in ((2 * DAY, "days", DAY), (7_200, "h", 3_600), (120, "min", 60)):
        if seconds >= limit:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{max(seconds, 0):.1f} s"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: list[str], most: int = 3) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
