"""The pre-push hook's file, and how ours lives beside another."""

from __future__ import annotations

import os
import re
import shlex
from pathlib import Path

from clickgit_hooks.pre_push import FILE, JUDGE, SEND, STEP, TRIAL

_BEGIN, _END = b"# >>> git click >>>\n", b"# <<< git click <<<\n"
_BLOCK = re.compile(re.escape(_BEGIN) + b".*?" + re.escape(_END), re.DOTALL)
_SHEBANG = b"#!/bin/sh\n"
_SHELL = re.compile(rb"#!.*\b(?:ba|da|k|z)?sh\b.*\n")
# A hook that is set aside keeps its folder, for the files beside it; or, if it tells by its own
# name what it is called for, that name.
_BESIDE, _BELOW = "pre-push.before-git-click", "before-git-click/pre-push"
_DISPATCHES = re.compile(rb"(?i)basename|argv\[0\]|\$0")
# Git LFS installs its hook only where there is none, and without it a push leaves the large files.
_LFS = """\
if [ -d "$(git rev-parse --git-common-dir)/lfs" ] || git config lfs.storage >/dev/null; then
  command -v git-lfs >/dev/null || echo 'click: this push needs git-lfs on PATH' >&2
  printf '%s\\n' "$click_refs" | git lfs pre-push "$@" || exit $?
fi
"""
_LEFTHOOK_STEMS = ("lefthook", ".lefthook", ".config/lefthook")
_LEFTHOOK_ENDINGS = ("yml", "yaml", "toml", "json", "jsonc")
LEFTHOOK_JOB = "{run: 'git click hook pre-push -- {1} {2}', use_stdin: true}"


def lefthook_files(root: Path) -> list[Path]:
    """It writes the hooks anew whenever its settings change."""
    places = (root / f"{stem}.{end}" for stem in _LEFTHOOK_STEMS for end in _LEFTHOOK_ENDINGS)
    return [place for place in places if place.exists()]


def runs_lefthook(hooks: Path) -> bool:
    return os.access(hooks / "pre-push", os.X_OK) and b"lefthook" in _text(hooks / "pre-push")


def _block(run: bool, program: str | None, is_alone: bool) -> bytes:
    """Judges, runs the rest of its own file, and has the receipts sent if that agrees.

    The rest runs in a subshell, as it may end in `exec` or `exit`. If the file was sourced, and so
    cannot be found, the rest simply follows. Git's input can be read only once, so it is put back.
    """
    fallback, option = shlex.quote(program or "git-click"), " --run" if run else ""
    script = f"""\
click_refs=$(cat)
click_rest=$([ -n "${{click_rest-}}" ] ||
  LC_ALL=C sed -n '/^{_END.decode().strip()}$/,$p' "$0" 2>/dev/null || :)
click_program=$(command -v git-click || echo {fallback})
if ! command -v "$click_program" >/dev/null && [ -n "$(
  git ls-files --recurse-submodules -- "$(readlink -f "$0" || echo "$0")" 2>/dev/null
)" ]; then
  echo 'click: git-click is not on PATH, so this push goes unchecked' >&2
  click_program=true
fi
{STEP}=${{click_rest:+{JUDGE}}} \\
  "$click_program" hook pre-push{option} -- "$@" <<CLICK_REFS || exit $?
$click_refs
CLICK_REFS
[ -z "${{{TRIAL}-}}" ] || exit 1
{_LFS if is_alone else ""}[ -z "$click_refs" ] || exec <<CLICK_REFS
$click_refs
CLICK_REFS
if [ -n "$click_rest" ]; then
  (eval "$click_rest")
  click_status=$?
  [ "$click_status" = 0 ] || exit "$click_status"
  {STEP}={SEND} {FILE}=$0 "$click_program" hook pre-push -- "$@" <<CLICK_REFS || :
$click_refs
CLICK_REFS
  exit 0
fi
"""
    return _BEGIN + os.fsencode(script) + _END


def _chain(name: str) -> bytes:
    return f'exec "$(dirname "$0")/{name}" "$@"\n'.encode()


def _hook_file(hooks: Path) -> Path:
    # husky writes its own folder anew on every install, and runs the scripts one level up.
    is_husky = hooks.name == "_" and any((hooks / name).exists() for name in ("h", "husky.sh"))
    hook = (hooks.parent if is_husky else hooks) / "pre-push"
    # pre-commit does the same with its own file, and runs the one of this name.
    return hook.with_suffix(".legacy") if b"hook-impl" in _text(hook) else hook


def _text(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() and not file.is_symlink() else b""


def active_file(hooks: Path) -> Path | None:
    """The file with our block, if Git's hook in this folder is that file or leads to it."""
    hook = _hook_file(hooks)
    is_run = os.access(hooks / "pre-push", os.X_OK)
    return hook if is_run and has_our_block(hook.resolve()) else None


def way_in(hooks: Path) -> Path:
    """What to run to reach our block. pre-commit's own file would run its other hooks too."""
    hook = _hook_file(hooks)
    return hook if hook.parent == hooks else hooks / "pre-push"


def has_last_word(hooks: Path, file: Path) -> bool:
    """Whether Git's hook ends when this file does."""
    hook = _hook_file(hooks)
    return hook.name == "pre-push" and hook.resolve() == file.resolve()


def is_ours_alone(file: Path) -> bool:
    return _BLOCK.sub(b"", _text(file)) == _SHEBANG and has_our_block(file)


def is_outdated(file: Path) -> bool:
    return STEP.encode() not in _text(file.resolve())


def has_our_block(file: Path) -> bool:
    return bool(_BLOCK.search(_text(file)))


def _write(hook: Path, text: bytes, mode: int) -> None:
    draft = hook.with_name(".pre-push.draft")
    draft.write_bytes(text)
    draft.chmod(mode)
    draft.replace(hook)


def _is_bare_script(text: bytes) -> bool:
    return not text.startswith(b"#!") and b"\0" not in text  # every compiled program has a NUL


def install(hooks: Path, run: bool, program: str | None) -> Path:
    hook = _hook_file(hooks)
    text = _text(hook)
    is_alone = not os.path.lexists(hook) or _BLOCK.sub(b"", text) == _SHEBANG
    block = _block(run, program, is_alone and hook.parent == hooks)
    hook.parent.mkdir(parents=True, exist_ok=True)
    if not os.path.lexists(hook):
        _write(hook, _SHEBANG + block, 0o755)
        return hook
    active = os.access(hook, os.X_OK) or hook.parent != hooks
    shebang = _SHELL.match(text)
    if active and _BLOCK.search(text):
        _write(hook, _BLOCK.sub(lambda _: block, text), hook.stat().st_mode)
    elif active and not hook.is_symlink() and (shebang or _is_bare_script(text)):
        at = shebang.end() if shebang else 0
        _write(hook, text[:at] + block + text[at:], hook.stat().st_mode)
    else:
        name = _BELOW if hook.is_symlink() or _DISPATCHES.search(text) else _BESIDE
        aside = hook.parent / name
        if os.path.lexists(aside):
            raise FileExistsError(0, "an earlier hook is already kept there", str(aside))
        aside.parent.mkdir(exist_ok=True)
        _move(hook, aside)
        _write(hook, _SHEBANG + block + (_chain(name) if active else b""), 0o755)
    return hook


def _move(source: Path, target: Path) -> None:
    link = os.readlink(source) if source.is_symlink() else ""
    if link and not os.path.isabs(link):
        target.symlink_to(os.path.relpath(source.parent / link, target.parent))
        source.unlink()
    else:
        source.rename(target)


def uninstall(hooks: Path) -> Path | None:
    hook = _hook_file(hooks)
    if not has_our_block(hook):
        return None
    rest = _BLOCK.sub(b"", _text(hook))
    name = _BELOW if os.path.lexists(hook.parent / _BELOW) else _BESIDE
    if rest in (_SHEBANG, _SHEBANG + _chain(name)):
        hook.unlink()
        if os.path.lexists(aside := hook.parent / name):
            _move(aside, hook)
        if name == _BELOW:
            aside.parent.rmdir()
    else:
        _write(hook, rest, hook.stat().st_mode)
    return hook
