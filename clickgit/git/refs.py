"""Our refs, and a private record of where we left each, which no fetch can reach."""

from __future__ import annotations

import os

from clickgit.git.private_folder import load, pack
from clickgit_observers.files import read_small

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit.git.private_folder import PrivateFolder
    from clickgit.git.repository import Repository

NOTES, MANIFESTS = "refs/notes/click/baselines", "refs/click/manifests"
RECEIPTS, MAPS = "refs/notes/click/receipts", "refs/notes/click/shards"
FACTS, INCOMING = "refs/click/facts", "refs/click/incoming"
OUR_REFS = ("refs/click/", "refs/notes/click/")
LARGEST_BLOB = {
    MANIFESTS: 256 << 20,
    NOTES: 4 << 20,
    RECEIPTS: 1 << 20,
    MAPS: 4 << 20,
    FACTS: 64 << 20,
}


def _record_name(ref: str) -> str:
    return f"kept/{ref.rpartition('/')[2]}"


def where_left(private: PrivateFolder, ref: str) -> tuple[str | None, str | None]:
    """The commit that the ref named when we last saw to it, and that commit's tree."""
    paths = private.find(_record_name(ref))
    return (load(paths[0]) if paths else None) or (None, None)


def record_left(private: PrivateFolder, ref: str, commit: str, tree: str) -> None:
    private.write(_record_name(ref), pack((commit, tree)), durable=True)


def stamp(repository: Repository, private: PrivateFolder, ref: str) -> str:
    """Changes with the ref, and also if a fetch puts the ref back to where it once was."""
    return f"{repository.ref_stamp(ref)}{read_small(f'{private.home}/{_record_name(ref)}')!r}"


def is_garbled(repository: Repository, ref: str) -> bool:
    """Whether the ref has a file that Git cannot make sense of."""
    path = f"{repository.common_dir}/{ref}"
    if not os.access(path, os.R_OK):
        return False
    text = read_small(path).rstrip()
    is_id = len(text) in (40, 64) and not text.strip(b"0123456789abcdef") and text.strip(b"0")
    return not (is_id or text.startswith(b"ref: refs/")) and os.path.isfile(path)
