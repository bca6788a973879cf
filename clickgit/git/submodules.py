"""The submodules that a `.gitmodules` file lists."""

from __future__ import annotations

import os
from typing import NamedTuple

from clickgit.git.repository import Repository


class Submodule(NamedTuple):
    name: str
    path: str
    url: str
    is_cloned: bool  # by `git clone --recurse-submodules`


def submodules(repository: Repository, *source: str) -> list[Submodule]:
    """`source` tells `git config` where the file is: `--file PATH` or `--blob OID`."""
    settings: dict[str, dict[str, str]] = {}
    listed = repository.try_git("config", *source, "-z", "--get-regexp", r"^submodule\.").stdout
    for row in os.fsdecode(listed).split("\0")[:-1]:
        key, _, value = row.partition("\n")
        name, _, setting = key.removeprefix("submodule.").rpartition(".")
        settings.setdefault(name, {})[setting] = value
    return [
        Submodule(name, it["path"].rstrip("/"), it["url"], it.get("update") != "none")
        for name, it in settings.items()
        if "path" in it and "url" in it
    ]
