"""Our `NamedTuple` stands in for `typing`'s, so the same tests are run on both."""

from __future__ import annotations

import copy
import typing

import pytest

from clickgit.base import records


@pytest.fixture(params=[typing, records], ids=["typing", "ours"])
def span(request):
    class Span(request.param.NamedTuple):
        start: int
        end: int = 9

        @property
        def length(self):
            return self.end - self.start

    return Span


def test_fields_are_given_by_position_name_or_default(span):
    assert span(1, 9) == span(1) == span(end=9, start=1) == span._make([1, 9]) == (1, 9)
    assert (span(1).start, span(1).length, {(1, 9): "found"}[span(1)]) == (1, 8, "found")
    assert (span._fields, span._field_defaults) == (("start", "end"), {"end": 9})
    assert span(1)._replace(end=2)._asdict() == {"start": 1, "end": 2}


@pytest.mark.parametrize(
    ("values", "named"),
    [((), {}), ((1, 2, 3), {}), ((1,), {"start": 1}), ((1, 2), {"other": 1}), ((), {"end": 1})],
)
def test_wrong_fields_are_refused(span, values, named):
    with pytest.raises(TypeError):
        span(*values, **named)


@pytest.mark.parametrize("name", ["start", "other"])
def test_a_record_is_frozen(span, name):
    with pytest.raises(AttributeError):
        setattr(span(1), name, 2)


def test_a_copy_is_equal(span):
    assert copy.copy(span(1)) == copy.deepcopy(span(1)) == span(1)


def test_it_matches_by_position(span):
    match span(1):
        case span(start, end):
            assert (start, end) == (1, 9)
        case _:
            pytest.fail("no match")
