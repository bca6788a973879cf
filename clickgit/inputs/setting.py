"""A check as one caller would run it."""

from __future__ import annotations

from clickgit.base.records import NamedTuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit.git.private_folder import PrivateFolder
    from clickgit.git.repository import Repository
    from clickgit.model.check import Check
    from clickgit.model.places import Site
    from clickgit.store.key import Key


class Setting(NamedTuple):
    repository: Repository
    private: PrivateFolder
    key: Key
    site: Site
    check: Check
    env: dict[str, str]
    gives_stdin: bool
    knows_environment: bool  # a hook has another one than the shell that runs checks
    session: str  # of the agent that is asking
