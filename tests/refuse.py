"""Run a command in a sandbox that refuses some system calls: refuse.py NAME,NAME COMMAND..."""

import errno
import os
import struct
import sys

from clickgit_observers.backends.linux import seccomp
from clickgit_observers.backends.linux.syscalls import NUMBERS

code = [(0x20, 0, 0, 0)]
for name in sys.argv[1].split(","):
    code += [(0x15, 0, 1, NUMBERS[name]), (0x06, 0, 0, 0x50000 | errno.EPERM)]
code.append((0x06, 0, 0, 0x7FFF0000))
seccomp.install(b"".join(struct.pack("HBBI", *instruction) for instruction in code))
os.execvp(sys.argv[2], sys.argv[2:])
