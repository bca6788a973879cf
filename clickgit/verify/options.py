"""What the caller of one verification wishes."""

from __future__ import annotations

from clickgit.base.records import NamedTuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence


class Options(NamedTuple):
    fresh: bool = False
    brief: bool = False
    as_json: bool = False
    whole: bool = False  # run every test at once: no selection, and no shards
    judges_shards: bool = False  # even if the suite as a whole has a pass that applies
    share: Sequence[int] = ()  # I and N: run only that share of its shards or tests
    sink: int | None = None  # a descriptor for all of the command's output
    needed_after: Sequence[str] = ()  # modules to load while the command runs

    @property
    def streams(self) -> tuple[int, int]:
        """Where the command's two streams go. A JSON report has standard output to itself."""
        if self.sink is not None:
            return self.sink, self.sink
        return (2, 2) if self.as_json else (1, 2)
