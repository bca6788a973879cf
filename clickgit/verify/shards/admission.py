"""Whether a map may be used: only after one unsharded pass, as shards cannot see order."""

from __future__ import annotations

import time

from clickgit.git.private_folder import load

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit.verify.shards.splitter import Splitter

ADMITTED, UNTRIED, WITHDRAWN = "admitted", "untried", "withdrawn"


class Admission:
    """Its `status` is one of the three above, or else why the map was found unfit."""

    def __init__(self, splitter: Splitter) -> None:
        self._splitter, self._private = splitter, splitter.context.private
        self._name = "admissions/" + splitter.context.key.digest(
            "admission", splitter.parent.folder, splitter.plan["digest"]
        )
        found = filter(None, map(load, self._private.find(self._name)))
        self.status: str = max(found, default=(0, UNTRIED))[1]

    def set(self, status: str) -> None:
        if status != self.status:
            self.status = status
            self._private.save(self._name, (time.time(), status))

    def hear_of_whole_failure(self) -> bool:
        """Returns whether that contradicts the shards, whose passes are then revoked."""
        splitter = self._splitter
        splitter.look_again()
        standings = splitter.standings().values()
        if not standings or any(it.miss for it in standings):
            self.set(WITHDRAWN if self.status == ADMITTED else self.status)
            return False
        for baseline in (each for it in standings for each in it.passes):
            splitter.context.store.revoke(baseline)
        self.set("the whole failed where each shard had passed")
        return True

    @property
    def is_unfit(self) -> bool:
        return self.status not in (ADMITTED, UNTRIED, WITHDRAWN)

    def holds(self) -> bool:
        """Only a whole run knows what the suite does outside its shards."""
        splitter = self._splitter
        if self.status == UNTRIED and splitter.parent.share:
            from clickgit.store.map_notes import MapNotes

            notes = MapNotes(splitter.context.repository)
            return notes.admits(splitter.plan["digest"], splitter.inventory)
        return self.status == ADMITTED and bool(splitter.session_pass())
