"""Adding our hooks and skill to a host's settings, and taking them out again."""

from __future__ import annotations

import json
import os
import re
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

from clickgit_hooks.hosts.base import Host

SKILL = Path(__file__).with_name("SKILL.md")
SKILL_PLACE = "skills/git-click/SKILL.md"
_OURS = re.compile(r"git-click(?:\.exe)?'? hook \w+")


class BadSettings(Exception):
    pass


def settings_file(host: Host, project: str | None) -> Path:
    return Path(project, host.project_file) if project else Path(host.home(), host.user_file)


def hook_command(host: Host, program: str) -> str:
    return f"{shlex.quote(program)} hook {host.name}"


def _section(host: Host) -> str:
    return "git-click" if host.name == "antigravity" else "hooks"


def _without_ours(entries: list[Any]) -> list[Any]:
    kept = []
    for entry in entries:
        if entry.get("hooks"):
            theirs = _without_ours(entry["hooks"])
            kept += [entry | {"hooks": theirs}] if theirs else []
        elif not _OURS.search(str(entry.get("command"))):
            kept.append(entry)
    return kept


def _commands(entries: list[Any]) -> list[str]:
    handlers = (it for entry in entries for it in entry.get("hooks") or [entry])
    return [command for it in handlers if _OURS.search(command := str(it.get("command")))]


def installed_commands(host: Host, path: Path) -> dict[str, str]:
    """Each command of ours in a settings file, with the first event that it is called for."""
    text = path.read_bytes() if path.is_file() else b""
    if not _OURS.search(text.decode(errors="replace")):
        return {}
    try:
        hooks = json.loads(text).get(_section(host), {})
        names = reversed(list(host.kinds))
        return {command: name for name in names for command in _commands(hooks.get(name, []))}
    except (AttributeError, TypeError, ValueError):
        raise BadSettings(f"{path} cannot be read as {host.name}'s settings.") from None


def is_as_installed(host: Host, command: str, event: str) -> bool:
    """Whether it calls our program by a plain name or whole path, and does nothing else."""
    program = re.match(r"(/[\w./-]*/)?git-click", command)
    written = host.hooks(hook_command(host, program[0]))[event] if program else []
    return command in _commands(written)


def configure(host: Host, project: str | None, program: str | None) -> bool:
    """Install the hooks, or with no `program` remove them. Returns whether the file changed."""
    path, ours = (
        settings_file(host, project),
        host.hooks(hook_command(host, program)) if program else {},
    )
    text = path.read_bytes() if path.exists() else b""
    try:
        before = json.loads(text) if text.strip() else {}
        old = before.get(_section(host), {})
        new = {
            name: _without_ours(entries) if isinstance(entries, list) else entries
            for name, entries in old.items()
        }
        new |= {name: [*new.get(name, ()), *entries] for name, entries in ours.items()}
    except json.JSONDecodeError as error:
        raise BadSettings(f"{path}, line {error.lineno}, is not plain JSON: {error.msg}.") from None
    except (AttributeError, TypeError, ValueError):
        raise BadSettings(f"{path} does not have the form of {host.name}'s settings.") from None
    new = {name: entries for name, entries in new.items() if entries != [] or old[name] == []}
    after = before | {_section(host): new}
    if not new and before.get(_section(host)) != {}:
        del after[_section(host)]
    if host.name == "cursor" and new:
        after = {"version": 1} | after
    if after != before:
        _replace(path, after)
    _place_skill(path.parent / SKILL_PLACE, wanted=bool(program))
    return bool(after != before)


def _replace(path: Path, settings: dict[str, Any]) -> None:
    if not settings.keys() - {"version"} and not path.is_symlink():
        path.unlink()
        return
    real = Path(os.path.realpath(path))  # dotfile managers link these files
    real.parent.mkdir(parents=True, exist_ok=True)
    draft = real.with_name(f".{real.name}.draft")
    draft.touch(real.stat().st_mode & 0o777 if real.exists() else 0o666)
    draft.write_text(json.dumps(settings, indent=2, ensure_ascii=False) + "\n", "utf-8")
    draft.replace(real)


def _place_skill(path: Path, wanted: bool) -> None:
    if wanted:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(SKILL.read_bytes())
        return
    with suppress(OSError):
        path.unlink()
        path.parent.rmdir()
        path.parent.parent.rmdir()
