"""The program's entry. The calls that agents make most go straight to work: typer is slow."""

from __future__ import annotations

import gc
import os
import sys

from clickgit.base.console import say
from clickgit.base.errors import Refusal, describe
from clickgit.base.own_imports import OwnModule
from clickgit_observers.signals import signal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

_VERIFY_FLAGS = ("--fresh", "--brief", "--json", "--whole")
_OUR_FAULT = 3
_MOST_SHARES = 256


def main() -> NoReturn:
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.meta_path.insert(0, OwnModule)
    gc.set_threshold(200_000)  # a manifest is thousands of tuples, and no cycles
    _fill_closed_streams()
    _shed_the_checks_settings()
    if sys.platform == "win32" and sys.stdout:
        sys.stdout.reconfigure(encoding="utf-8")  # a pipe would get the code page
    try:
        status = _dispatch(sys.argv[1:])
        if sys.stdout:
            sys.stdout.flush()
    except Refusal as refusal:
        say(str(refusal))
        status = refusal.status
    except BrokenPipeError:
        status = -13  # SIGPIPE, as any program ends whose reader has left
    except Exception as error:
        if os.environ.get("CLICK_DEBUG"):
            raise
        say(describe(error) + ("" if isinstance(error, OSError) else "; CLICK_DEBUG=1 shows where"))
        status = _OUR_FAULT
    if status < 0:
        from clickgit.runners.whole import exit_as

        exit_as(status)
    os._exit(status)  # tearing the interpreter down would add a tenth to a hit


def _fill_closed_streams() -> None:
    """Else one of our own files would become the command's standard output."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)


def _shed_the_checks_settings() -> None:
    """These are meant for the check. Its PYTHONPATH may hold modules named like ours."""
    if sys.warnoptions:
        import warnings

        warnings.simplefilter("ignore")
    if theirs := os.environ.get("PYTHONPATH"):
        folders = {os.path.abspath(folder) for folder in theirs.split(os.pathsep)}
        sys.path.sort(key=folders.__contains__)


def _dispatch(words: list[str]) -> int:
    if words[:1] == ["hook"] and words[1:2] not in (["pre-push"], ["-h"], ["--help"]):
        return _hook(words[1:])
    if words[:1] == ["verify"] and (status := _verify(words)) is not None:
        return status
    if words[:1] == ["run-shard"]:
        from clickgit.verify.shards.worker import run_job

        return run_job(words[1])
    if words[:1] in (["status"], ["why"]) and _report(words):
        return 0
    if words[:2] == ["facts", "query"] and _query_facts(words[2:]):
        return 0
    from clickgit.cli.app import run

    return run(words)


def _read(
    words: list[str], flags: tuple[str, ...], valued: tuple[str, ...] = ()
) -> tuple[list[str], dict[str, str], list[str]] | None:
    """Operands, options and what follows `--`. None leaves it to typer to say what is wrong."""
    end = words.index("--") if "--" in words else len(words)
    operands, given, own = [], {}, iter(words[:end])
    for word in own:
        option, has_value, value = word.partition("=")
        if option in valued:
            given[option] = value if has_value else next(own, "")
        elif word in flags:
            given[word] = "yes"
        elif word.startswith("-"):
            return None
        else:
            operands.append(word)
    return operands, given, words[end + 1 :]


def _report(words: list[str]) -> bool:
    if read := _read(words[1:], ("--json",)):
        from clickgit.cli.reports import show_status, show_why

        names, given, command = read
        (show_why if words[0] == "why" else show_status)(names + command, bool(given))
    return bool(read)


def _query_facts(words: list[str]) -> bool:
    names, given, rest = _read(words, ("--json",), ("--version", "--min-score")) or ([], {}, [])
    if len(names) != 1 or rest or "" in given.values():
        return False
    from clickgit.cli.fact_lists import show_best
    from clickgit.ui_facts.scoring import USUAL_MINIMUM

    try:
        least = float(given.get("--min-score", USUAL_MINIMUM))
    except ValueError:
        return False
    show_best(names[0], given.get("--version"), least, "json" if "--json" in given else "table")
    return True


def _verify(words: list[str]) -> int | None:
    if not (read := _read(words[1:], _VERIFY_FLAGS, ("--task", "--part"))):
        return None
    names, given, command = read
    fresh, brief, as_json, whole = (flag in given for flag in _VERIFY_FLAGS)
    if any(name.lstrip().startswith("{") for name in names):
        from clickgit.agent.guarded.verification import verify_request

        return verify_request(words, names, fresh, as_json)
    from clickgit.cli.verifying import verify_command, verify_named
    from clickgit.verify.options import Options

    share = _share(given["--part"], whole) if "--part" in given else []
    options, session = Options(fresh, brief, as_json, whole, share=share), given.get("--task", "")
    if "--" not in words:
        return verify_named(names, options._replace(brief=True), session)
    if names or not command:
        hint = "For example: git click verify -- pytest -q"
        raise Refusal("Give either names of checks, or a command after `--`.", hint)
    return verify_command(command, options, session)


def _share(text: str, whole: bool) -> list[int]:
    numbers = [int(it) if it.isdecimal() and len(it) < 9 else 0 for it in text.split("/")]
    if whole or len(numbers) != 2 or not 1 <= numbers[0] <= numbers[1] <= _MOST_SHARES:
        hint = f"N may be {_MOST_SHARES} at most, and --whole does not go with it."
        raise Refusal("Give --part as I/N, with I from 1 to N.", hint)
    return numbers if numbers[1] > 1 else []


def _hook(words: list[str]) -> int:
    """Hosts take most other statuses as a denial, so even a broken install gives 0."""
    try:
        from clickgit_hooks.hosts import NAMES

        if not words or words[0] not in NAMES:
            say(f"Name a host: {', '.join(NAMES)}.")
            return 0
        from clickgit.agent.hook import answer

        answer(words[0], words[-1])
    except Exception as error:
        say(describe(error))
    return 0
