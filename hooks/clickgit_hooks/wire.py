"""JSON through the `json` module's own C parts. Importing the module costs a third of an event."""

from __future__ import annotations

from _json import encode_basestring_ascii, make_encoder, make_scanner

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Defaults:
    strict = True
    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


def loads(data: bytes) -> Any:
    text = data.decode("utf-8-sig" if data[:1] == b"\xef" else "utf-8").strip()
    try:
        value, end = make_scanner(_Defaults)(text, 0)  # type: ignore[arg-type]
    except (StopIteration, SystemError, RecursionError):  # its error class is not loaded
        end = -1
    if end != len(text):
        raise ValueError("it is not JSON")
    return value


def dumps(value: object) -> str:
    encode = make_encoder(None, str, encode_basestring_ascii, None, ":", ",", False, False, True)
    return "".join(encode(value, 0))
