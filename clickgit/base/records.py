"""`typing.NamedTuple` for what a hit or a hook event loads: the real one costs a fifth of a hit."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NamedTuple
else:
    try:
        from _operator import itemgetter
    except ImportError:  # it is private, so a later Python may drop it
        from operator import itemgetter

    class _Record(tuple):
        __slots__ = ()

        def __new__(cls, *values, **named):
            if named or len(values) != len(cls._fields):
                known, later = cls._field_defaults | named, cls._fields[len(values) :]
                if len(values) > len(cls._fields) or not named.keys() <= set(later) <= known.keys():
                    raise TypeError(f"{cls.__name__} takes {', '.join(cls._fields)}")
                values += tuple(map(known.get, later))
            return tuple.__new__(cls, values)

        _make = classmethod(tuple.__new__)

        def _asdict(self):
            return dict(zip(self._fields, self, strict=True))

        def _replace(self, **changes):
            return type(self)(**self._asdict() | changes)

        def __repr__(self):
            return f"{type(self).__name__}{self._asdict()}"

        def __getnewargs__(self):
            return tuple(self)

    class _Single(_Record):
        """Unlike a tuple, it equals only its own kind: `Stdin("read")` is not `Date("read")`.

        Longer records differ in the types of their fields, and keep a tuple's faster comparison.
        """

        __slots__ = ()
        __hash__, __ne__ = tuple.__hash__, object.__ne__

        def __eq__(self, other):
            return type(self) is type(other) and self[0] == other[0]

    class _Maker(type):
        def __new__(cls, name, bases, members):
            if not bases:
                return super().__new__(cls, name, bases, members)
            fields = tuple(members["__annotations__"])
            defaults = {field: members[field] for field in fields if field in members}
            for at, field in enumerate(fields):
                members[field] = property(itemgetter(at))
            members |= {"__slots__": (), "_fields": fields, "_field_defaults": defaults}
            members["__match_args__"] = fields
            return type(name, (_Single if len(fields) == 1 else _Record,), members)

    class NamedTuple(metaclass=_Maker):
        """The module that subclasses it must import `annotations` from `__future__`."""


__all__ = ["NamedTuple"]
