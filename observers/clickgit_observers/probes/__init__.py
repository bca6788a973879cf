"""Probes run inside a Python that the check starts, and say what its calls were for.

They only annotate the kernel's trace. `boot/sitecustomize.py` imports this package there under
another name, and calls `start`. So its modules import each other relatively, and nothing else that
is not built in or loaded already, in CPython 3.10 or later. This file is for the observer alone.
"""

from __future__ import annotations

import os

FOLDER = os.path.dirname(os.path.realpath(__file__))
_BOOT = os.path.join(FOLDER, "boot")


def search_path(own: str | None) -> str:
    """A PYTHONPATH that leads to the probe, from which the probe can restore the check's `own`."""
    if own is None:
        return _BOOT
    return f"{_BOOT}:{own}" if own else _BOOT + "/"


def takes_probe(executable: str, argv: list[str]) -> bool:
    """Whether this is a Python that will load the probe, and so remove the variable again."""
    name = os.path.basename(executable)
    if name.rstrip("0123456789.td") != "python" or name.startswith("python2"):
        return False
    words = iter(argv[1:])
    for word in words:
        if not word.startswith("-") or word == "-":
            break
        for at, letter in enumerate(word[1:] if word[1] != "-" else "", start=2):
            if letter in "EIS":
                return False
            if letter in "cm":
                return ":" not in _BOOT
            if letter in "WX":
                if at == len(word):
                    next(words, None)
                break
    return ":" not in _BOOT


def starts_python(executable: str, argv: list[str]) -> bool:
    """Whether `executable` is such a Python, or does no more than hand over to one."""
    name = os.path.basename(argv[0])
    if (name, *argv[1:2]) == ("uv", "run") or name == "timeout":
        return _names_python(argv[2:])
    try:
        with open(executable, "rb") as file:
            head = file.read(1_024)
    except OSError:
        return False
    if not head.startswith(b"#!"):
        return takes_probe(os.path.realpath(executable), argv)
    if b"pyenv" in head or b"\n'''exec' " in head:  # a shim, or an installer's form for long paths
        return _names_python(argv)
    words = os.fsdecode(head[2:].partition(b"\n")[0]).split()
    return _names_python(words[1:] if words[:1] == ["/usr/bin/env"] else words)


def _names_python(argv: list[str]) -> bool:
    return bool(argv) and (os.path.basename(argv[0]) == "pytest" or takes_probe(argv[0], argv))
