"""Installing the pre-push hook, and where it stands among the others that Git runs."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from clickgit.base.errors import Refusal
from clickgit.git.configured_hooks import configured_hooks
from clickgit.git.private_folder import PrivateFolder, discard
from clickgit.git.repository import Repository
from clickgit_hooks import hook_file
from clickgit_observers.files import read_small

_INSTALLED = "pre-push-installed"


def hooks_folder(repository: Repository) -> Path:
    folder = repository.git_text("rev-parse", "--git-path", "hooks")
    return Path(repository.root or repository.git_dir, folder)


def install(repository: Repository, run: bool) -> str:
    """Returns where the hook now is."""
    hooks = hooks_folder(repository)
    for configured in configured_hooks(repository):
        if configured.is_ours and configured.is_active:
            configured.set_run(repository, run)
            _remove_blocks(repository, [hooks])  # or each push would be judged twice
            return configured.place
    if repository.root and hook_file.lefthook_files(Path(repository.root)):
        raise Refusal(
            "lefthook manages the hooks here, and would write over ours.",
            f"Add this to the jobs of its pre-push: {hook_file.LEFTHOOK_JOB}",
        )
    # Git clients often lack the user's PATH. A hook that others share must not name ours.
    is_private = hooks.is_relative_to(repository.common_dir)
    hook = hook_file.install(hooks, run, shutil.which("git-click") if is_private else None)
    PrivateFolder(repository).write(_INSTALLED, os.fsencode(hook))
    return str(hook)


def uninstall(repository: Repository) -> list[str]:
    """Returns the places from which it was removed."""
    places = [
        it.place for it in configured_hooks(repository) if it.is_ours and it.remove(repository)
    ]
    folders = [hooks_folder(repository), Path(repository.common_dir, "hooks")]
    return places + _remove_blocks(repository, folders)


def _remove_blocks(repository: Repository, folders: list[Path]) -> list[str]:
    removed = [str(file) for folder in folders if (file := hook_file.uninstall(folder))]
    for path in PrivateFolder(repository).find(_INSTALLED):
        discard(path)
    if removed and Path(repository.common_dir, "lfs").is_dir():
        repository.try_git("lfs", "update")  # ours may have stood in for its hook
    return removed


def installed_file(repository: Repository) -> Path | None:
    """Where the hook was put in this clone, whether or not it is still there or run."""
    for record in PrivateFolder(repository).find(_INSTALLED):
        return Path(os.fsdecode(read_small(record)))
    places = (hooks_folder(repository), Path(repository.common_dir, "hooks"))
    return next(filter(hook_file.has_our_block, (it / "pre-push" for it in places)), None)


def is_last(repository: Repository, agreed: str) -> bool:
    """Whether no other hook can still refuse. `agreed` is a hook file that has run to its end."""
    hooks = hooks_folder(repository)
    # Git runs every hook even after one has refused, and tells none of them.
    if active := [it for it in configured_hooks(repository) if it.is_active]:
        has_file = os.access(hooks / "pre-push", os.X_OK)
        return len(active) == 1 and active[0].is_only_ours and not has_file
    if agreed:
        return hook_file.has_last_word(hooks, Path(agreed))
    uses_lfs = Path(repository.common_dir, "lfs").is_dir() or repository.config("lfs.storage")
    return hook_file.is_ours_alone(hooks / "pre-push") and not uses_lfs
