"""Where Guarded mode keeps the results of reads, and for how long."""

from __future__ import annotations

import os

from clickgit.base.console import DAY
from clickgit.git.private_folder import PrivateFolder, age
from clickgit.git.repository import Repository

READS_FOLDER = os.path.join("click", "reads")
READS_LIFETIME = DAY
_KEPT_READS = 512


def expired_reads(repository: Repository) -> list[str]:
    private, found = PrivateFolder(repository, READS_FOLDER), []
    for name in ("outbox", "output", "index/rows", "index/sweeps", "index/files"):
        for place, path in enumerate(sorted(private.paths_in(name), key=age)):
            if place > _KEPT_READS or age(path) > READS_LIFETIME:
                found.append(path)
    return found
