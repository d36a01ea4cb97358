"""Arithmetic on spans of time. A list of spans is sorted, and they do not overlap."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence

#: A start and an end, in seconds.
Span = tuple[float, float]


def union(spans: Iterable[Span], reach: float = 0) -> list[Span]:
    """Any spans as a sorted list, in which those that overlap or lie within `reach` seconds are joined."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1] + reach:
            joined[-1] = (joined[-1][0], max(joined[-1][1], end))
        else:
            joined.append((start, end))
    return joined


def intersection(spans: Sequence[Span], others: Sequence[Span]) -> list[Span]:
    """The times that are in both lists."""
    return [
        (max(start, other_start), min(end, other_end))
        for start, end in spans
        for other_start, other_end in _reaching(others, start, end)
    ]


def difference(spans: Sequence[Span], others: Sequence[Span]) -> list[Span]:
    """The times that are in the first list and not in the second."""
    left = []
    for start, end in spans:
        for other_start, other_end in _reaching(others, start, end):
            if other_start > start:
                left.append((start, other_start))
            start = other_end
        if start < end:
            left.append((start, end))
    return left


def shifted(spans: Iterable[Span], seconds: float) -> list[Span]:
    """The same spans, so many seconds later."""
    return [(start + seconds, end + seconds) for start, end in spans]


def longer_than(spans: Iterable[Span], seconds: float) -> list[Span]:
    """Those of some spans that last longer than so many seconds."""
    return [(start, end) for start, end in spans if end - start > seconds]


def total(spans: Iterable[Span]) -> float:
    """The seconds in some spans."""
    return sum(end - start for start, end in spans)


def _reaching(spans: Sequence[Span], start: float, end: float) -> Sequence[Span]:
    first = bisect_right(spans, start, key=lambda span: span[1])
    stop = bisect_left(spans, end, key=lambda span: span[0])
    return spans[first:stop]
