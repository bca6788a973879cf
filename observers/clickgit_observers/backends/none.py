"""Running a command unobserved."""

import os

from clickgit_observers.backends.backend import Backend


class Unobserved(Backend):
    def wait(self, flags: int = 0) -> tuple[int, int]:
        return os.waitpid(-1, flags)
