"""`observer`, `doctor` and `gc`: this clone, on this machine."""

from __future__ import annotations

import os

from clickgit.base.console import count, emit_json, say
from clickgit.cli.diagnosis import diagnose, try_observer
from clickgit.git.private_folder import discard
from clickgit.verify.context import observer_mode, open_context


def observer_command(choice: str, as_json: bool) -> None:
    context = open_context()
    private = context.private
    if choice != "status":
        private.write("observer", choice.encode() + b"\n")
        for path in (*private.find("observer")[1:], *private.paths_in("index/shunned")):
            discard(path)
        if os.environ.get("CLICK_OBSERVER", choice) != choice:
            say("CLICK_OBSERVER is set, and takes precedence.")
    mode, (mechanism, refusal) = observer_mode(private), try_observer()
    if as_json:
        emit_json({"mode": mode, "mechanism": mechanism or None, "refusal": refusal or None})
    else:
        print(f"mode: {mode}\nmechanism: {mechanism or 'none'}{f' ({refusal})' if refusal else ''}")


def doctor_command(as_json: bool) -> int:
    findings = list(diagnose())
    if as_json:
        emit_json({"findings": [finding._asdict() for finding in findings]})
    else:
        from clickgit.cli.display import show_table

        show_table(findings)
    return int(any(finding.level == "problem" for finding in findings))


def gc_command(as_json: bool) -> None:
    from clickgit.store.upkeep import collect

    left = collect(open_context())
    if as_json:
        emit_json(left)
    else:
        kept = f"{count(left['baselines'], 'baseline')}, {count(left['runs'], 'run')}"
        sizes = (f"{left[name] / (1 << 20):.1f} MiB" for name in ("output_bytes", "freed_bytes"))
        print("Kept {} and {} of output; freed {}.".format(kept, *sizes))
