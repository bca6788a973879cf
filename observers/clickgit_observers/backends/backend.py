"""What the supervisor asks of a way of observing."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _socket import socket


class Backend:
    name = ""
    recording = False

    def attach(self, child: int, /) -> None:
        """In the supervisor, before the child goes on."""

    def confine(self, channel: socket, /) -> None:
        """In the child, last thing before exec."""

    def begin(self, channel: socket, /) -> None:
        """In the supervisor, once the child may confine itself. It may take one byte."""

    def environment(
        self, executable: str, argv: list[str], env: dict[str, str], /
    ) -> dict[str, str]:
        return env

    def wait(self, flags: int = 0) -> tuple[int, int]:
        """Serve the check's calls until some process ends; as `os.waitpid` otherwise."""
        raise NotImplementedError

    def finish(self, executable: str, /) -> None:
        """Complete the trace, once the command has ended."""
