"""Putting the probe into a traced Python."""

from __future__ import annotations

import os
import struct

from clickgit_observers.backends.linux.registers import Registers
from clickgit_observers.probes import search_path, takes_probe


def plant_probe(process: int, proc: str) -> None:
    """Give a Python that has not run an instruction yet a PYTHONPATH that leads to the probe.

    Its stack starts with argc, argv, the environment and the auxiliary vector. A longer copy of
    that table goes just below, so no other program, nor /proc, ever shows the variable.
    """
    executable = os.readlink(f"{proc}/exe")
    if "python" not in os.path.basename(executable):
        return
    with open(f"{proc}/cmdline", "rb") as line:
        if not takes_probe(executable, os.fsdecode(line.read()).split("\0")):
            return
    with open(f"{proc}/environ", "rb") as block:
        variables = block.read().split(b"\0")[:-1]
    registers = Registers(process)
    top = registers.stack
    with open(f"{proc}/mem", "r+b", buffering=0) as memory:
        count = int.from_bytes(os.pread(memory.fileno(), 8, top), "little")
        first, end = count + 2, count + 2 + len(variables)
        data = os.pread(memory.fileno(), 8 * (end + 129), top)
        words = list(struct.unpack_from(f"{len(data) // 8}Q", data))
        del words[end + 3 + 2 * words[end + 1 :: 2].index(0) :]
        found = [at for at, text in enumerate(variables) if text.startswith(b"PYTHONPATH=")]
        own = os.fsdecode(variables[found[0]].partition(b"=")[2]) if found else None
        text = os.fsencode(f"PYTHONPATH={search_path(own)}\0")
        place = top - len(text)
        if found:
            words[first + found[0]] = place
        else:
            words.insert(end, place)
        bottom = (place - 8 * len(words)) & ~15
        table = struct.pack(f"{len(words)}Q", *words).ljust(place - bottom, b"\0") + text
        if os.pwrite(memory.fileno(), table, bottom) != len(table):
            return
    registers.move_stack(bottom)
