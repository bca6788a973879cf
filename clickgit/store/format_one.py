"""Reading the parts of a version 1 pass, which holds only in the work tree where it was made."""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterator, Mapping
from hashlib import shake_256
from typing import Any

from clickgit.git.refs import LARGEST_BLOB, MANIFESTS
from clickgit.model import inputs
from clickgit.model.inputs import ABSENT, FILE, FOLDER, GROUP, LINK, SPECIAL, Input, State, value
from clickgit.model.passes import Details, Observation, Surroundings
from clickgit.model.places import Site
from clickgit.store.key import Key
from clickgit.store.rows import details_row, state_rows
from clickgit_observers import aspects
from clickgit_observers.listing import DOT_FOLDERS_TOO

_ENTRY_KINDS = {"f": FILE, "d": FOLDER, "l": LINK, "s": SPECIAL}
_SHARD_FACTS = ("inventory", "left_to_shards")


def upgraded(key: Key, name: str, stored: bytes, site: Site) -> object:
    """The part as version 2's rows; None if it is damaged."""
    stream = shake_256(key.secret + name.encode()).digest(len(stored))
    packed = (int.from_bytes(stored) ^ int.from_bytes(stream)).to_bytes(len(stored))
    try:
        data = zlib.decompressobj().decompress(packed, LARGEST_BLOB[MANIFESTS])
    except zlib.error:
        return None
    if key.digest_bytes("part", data) != name:
        return None
    if isinstance(part := json.loads(data), dict):
        return details_row(_details(part, site))
    states = dict(_input(site, *row) for row in part)
    return state_rows({item: it for item, it in states.items() if not _is_probe_folder(item)})


def _is_probe_folder(item: Input) -> bool:
    """Version 1 bound the folder of its own Python probe, which an upgrade may move."""
    return (
        isinstance(item, inputs.File)
        and item.aspect == aspects.MODE
        and item.place.path.endswith("/clickgit_observers/probes/boot")
    )


def _details(facts: Mapping[str, Any], site: Site) -> Details:
    shard: Any = {name: facts[name] for name in _SHARD_FACTS if name in facts}
    if "variables" not in facts:  # a written map's session has only its files
        return Details(site, "", {}, Observation(), shard=shard)
    seen = (facts[name] for name in ("gaps", "connections", "executed", "warm", "networked"))
    return Details(
        site,
        facts["definition"],
        {name: value(digest) for name, digest in facts["variables"].items()},
        Observation(facts["observer"], *seen, facts["binds_path"]),  # type: ignore[call-arg]
        facts["executable"],
        read_before=[*map(site.place, facts["read_before"])],
        surroundings=Surroundings(facts["selectors"], linked_checkout=facts["linked_checkout"]),
        shards=facts.get("shards"),
        shard=shard,
        **{name: facts[name] for name in ("output", "tree", "revision", "policy", "core")},
    )


def _input(site: Site, kind: str, subject: str, detail: str, text: str) -> tuple[Input, State]:
    place = site.place(subject)
    match kind:
        case "names":
            patterns = (*detail.split("/"), DOT_FOLDERS_TOO) if detail else ()
            listing = inputs.Listing(place, patterns)
            head, *names = text.split("/")
            entries = tuple(sorted((it[1:], _ENTRY_KINDS[it[0]]) for it in names))
            return listing, _file_state(head)._replace(entries=entries)
        case "code":
            return inputs.File(place, aspects.READ), _file_state(text)
        case "declared":
            return inputs.Declared(subject, detail), State(GROUP, members=(*_members(site, text),))
        case "program":
            return inputs.Program(subject, int(detail)), value(text)
        case "port":
            host, _, number = subject.rpartition(":")
            return inputs.Port(detail, host, int(number)), value(text)
        case "stdin":
            return inputs.Stdin(detail), ABSENT if text == "absent" else value(text)
        case "date":
            return inputs.Date(detail), value(text)
        case "git":
            return inputs.GitState(subject), value(text)
        case "command":
            return inputs.CommandOutput(tuple(subject.split("\0"))), value(text)
    is_value = kind in (aspects.MTIME, aspects.WRITABLE)
    return inputs.File(place, detail or kind), value(text) if is_value else _file_state(text)


def _file_state(text: str) -> State:
    kind, _, rest = text.partition(" ")
    if kind == LINK:
        return State(LINK, content=rest)
    if kind not in (FILE, FOLDER, SPECIAL, inputs.NOTHING, inputs.UNREADABLE):
        return value(text)  # Git's index, which counts by its entries
    mode, _, digest = rest.partition(" ")
    return State(kind, int(mode or "0", 8), digest)


def _members(site: Site, text: str) -> Iterator[tuple[str, State]]:
    fields = text.split("\0")
    for path, described in zip(fields[::2], fields[1::2], strict=False):
        name, is_link = site.place(path).path, described.startswith(LINK)
        own, _, target = described.rpartition(" to ") if is_link else (described, "", "")
        if own != inputs.NOTHING:
            yield name, _file_state(own)
        if is_link:
            yield name + "/", _file_state(target)
