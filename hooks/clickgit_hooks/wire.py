"""JSON through the `json` module's own C parts. Importing the module costs a third of an event.

Those parts are private, so whenever they fail, `json` itself has the last word.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Defaults:
    strict = True
    object_hook = object_pairs_hook = array_hook = None
    parse_float = parse_constant = float
    parse_int = int


def loads(data: bytes) -> Any:
    text = data.decode("utf-8-sig" if data[:1] == b"\xef" else "utf-8").strip()
    try:
        from _json import make_scanner

        value, end = make_scanner(_Defaults)(text, 0)  # type: ignore[arg-type]
        if end == len(text):
            return value
    except Exception:
        pass
    import json

    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise ValueError("it is not JSON") from None


def dumps(value: object) -> str:
    try:
        from _json import encode_basestring_ascii as quote
        from _json import make_encoder

        return "".join(make_encoder(None, str, quote, None, ":", ",", False, False, True)(value, 0))
    except Exception:
        import json

        return json.dumps(value, default=str, separators=(",", ":"))
