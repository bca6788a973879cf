"""Tables for a terminal. Every cell is plain text, never markup.

rich is slow to load, so a report as JSON does without it.
"""

from __future__ import annotations

from clickgit.base.console import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from rich.console import Console

_COLOURS = {
    "green": ("current", "passed", "reused", "covered", "agrees", "ok"),
    "yellow": ("stale", "never run", "skipped", "note"),
    "red": ("failed", "flaky", "not covered", "problem"),
}
_STYLES = {word: colour for colour, words in _COLOURS.items() for word in words}
_UNLIMITED = 10_000
_MOST_LAID_OUT, _WIDEST = 200, 60


def console(stderr: bool = False) -> Console:
    from rich.console import Console

    found = Console(stderr=stderr, highlight=False, markup=False, emoji=False)
    if not found.is_terminal:
        found.width = _UNLIMITED  # a program or an agent is reading: one row, one line
    return found


def show_table(
    rows: Iterable[Sequence[str]], header: Sequence[str] = (), stderr: bool = False
) -> None:
    from rich.table import Table
    from rich.text import Text

    out, rows = console(stderr), list(rows)
    if len(rows) > _MOST_LAID_OUT:  # rich takes a millisecond for each row
        texts = [[*map(printable, row)] for row in ([header, *rows] if header else rows)]
        widths = [min(max(map(len, column)), _WIDEST) for column in zip(*texts, strict=True)]
        out.file.writelines("  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in texts)
        return
    table = Table(box=None, pad_edge=False, show_header=bool(header))
    for row in rows:
        while len(table.columns) < len(row):
            table.add_column(header[len(table.columns)] if header else "", overflow="fold")
        table.add_row(*(Text(printable(cell), _STYLES.get(cell, "")) for cell in row))
    with out.capture() as captured:
        out.print(table)
    out.file.write("".join(line.rstrip() + "\n" for line in captured.get().splitlines()))
    out.file.flush()
