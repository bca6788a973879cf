"""`gc`."""

from __future__ import annotations

from clickgit.base.console import count, emit_json
from clickgit.cli.options import AsJson
from clickgit.store.upkeep import collect
from clickgit.verify.context import open_context


def gc(as_json: AsJson = False) -> None:
    """Drop expired evidence and old output. This also happens by itself."""
    left = collect(open_context())
    if as_json:
        emit_json(left)
    else:
        kept = f"{count(left['baselines'], 'baseline')}, {count(left['runs'], 'run')}"
        sizes = (f"{left[name] / (1 << 20):.1f} MiB" for name in ("output_bytes", "freed_bytes"))
        print("Kept {} and {} of output; freed {}.".format(kept, *sizes))
