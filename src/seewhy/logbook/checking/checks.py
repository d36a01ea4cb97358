"""The check of one count: its stretches, what the owner found in them, and for which time that holds."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from seewhy.logbook.checking.accuracy import Tally, estimate_accuracy
from seewhy.logbook.checking.sampling import (
    RECENT_SECONDS,
    ROUND,
    choose_stretches,
    cut_into_stretches,
    find_still,
    recorded_between,
)
from seewhy.logbook.counts import Row, events_in_periods, seconds_in_periods
from seewhy.logbook.marks import events_at
from seewhy.logbook.spans import Span, intersection, total, union
from seewhy.logbook.store import Tables
from seewhy.logbook.store.cameras import CheckedCount, DrawnStretch, Findings, StoredCamera
from seewhy.logbook.store.events import CameraMark, MarkEvents
from seewhy.logbook.store.visits import Naming
from seewhy.logbook.store.watched import ReadSpan
from seewhy.logbook.times import iso
from seewhy.people.events.rule import EventKind
from seewhy.people.wording import UNKNOWN
from seewhy.runtime.errors import SeewhyError

#: A crossing that is counted again is the same one if its time differs by no more than this many seconds.
_SAME_SECONDS = 0.5
#: Two stretches that share no more than this many seconds only touch.
_TOUCHING_SECONDS = 0.01


class PlannedStretch(NamedTuple):
    """A stretch that was chosen for a check."""

    span: Span
    is_still: bool
    still_share: float  #: of all the stretches from which it was chosen


class LineCheck:
    """The check of one class at one line, within one transaction.

    Each setup of the camera has a check of its own, which holds for the time that was watched with it.
    """

    def __init__(self, tables: Tables, camera: StoredCamera, line: CameraMark, class_name: str) -> None:
        self.count = CheckedCount(camera.id, line.corners, class_name)
        self._tables = tables
        self._camera = camera
        self._line = line
        self._drawn = tables.checks.of_count(self.count)

    @property
    def setup(self) -> str | None:
        """The setup of the camera's latest footage, if it has any."""
        latest = self._tables.watched.latest(self._camera.id)
        return None if latest is None else latest.setup

    @property
    def has_other_setups(self) -> bool:
        """Whether the owner has checked this count with another detector or view than the latest."""
        setup = self.setup
        return any(each.findings is not None and each.setup != setup for each in self._drawn)

    def setup_of(self, span: Span) -> str | None:
        """The setup with which the line counted the class throughout a span, if there is one."""
        start, end = span
        return next(
            (each.setup for each in self._watched(*span) if each.start <= start < end <= each.end), None
        )

    def stretches(self, setup: str | None) -> list[DrawnStretch]:
        """The stretches that were drawn of a setup, in the order in which the owner is shown them."""
        return [each for each in self._drawn if each.setup == setup]

    def counted(self, span: Span) -> list[tuple[float, bool]]:
        """The crossings that are counted in a span, in order: when, and whether inwards."""
        events = self._crossings(self.count.class_name, span)
        crossings = zip(events.times.tolist(), (events.kinds == EventKind.IN).tolist(), strict=True)
        return sorted(crossing for crossing in crossings if span[0] <= crossing[0] < span[1])

    def is_outdated(self, setup: str | None) -> bool:
        """Whether the count has been corrected in a stretch since the owner looked at it.

        Then none of the check holds. To drop only that stretch would drop the errors, and keep the rest.
        """
        return any(
            each.findings is not None and not _are_same(each.findings.counted, self.counted(each.span))
            for each in self.stretches(setup)
        )

    def accuracy(self, setup: str | None) -> Row | None:
        """What the check of a setup shows, as a row of counts carries it, or None if it shows nothing."""
        judged = [each for each in self.stretches(setup) if each.findings is not None]
        if not judged or self.is_outdated(setup):
            return None
        tallies = [_tally(each) for each in judged]
        accuracy = estimate_accuracy(tallies, fmean(each.still_share for each in judged))
        if accuracy is None:
            return None
        spans = sorted(each.span for each in judged)
        return {
            **{name: round(share, 3) for name, share in accuracy._asdict().items()},
            "counted": sum(each.counted for each in tallies),
            "missed": sum(each.missed for each in tallies),
            "false": sum(each.false for each in tallies),
            "seconds": round(total(spans), 1),
            "start": iso(spans[0][0], self._camera.zone),
            "end": iso(spans[-1][1], self._camera.zone),
            "text": str(accuracy),
        }

    def accuracy_by_period(self, edges: np.ndarray) -> list[Row | None]:
        """For each of n periods between (n + 1,) `edges`, the accuracy that holds for all that it counted."""
        by_period: list[Row | None] = [None] * (len(edges) - 1)
        for setup in {each.setup for each in self._drawn}:
            accuracy = self.accuracy(setup)
            if accuracy is None:
                continue
            watched = self._watched(edges[0], edges[-1])
            own = seconds_in_periods([span[:2] for span in watched if span.setup == setup], edges)
            other = seconds_in_periods([span[:2] for span in watched if span.setup != setup], edges)
            holds = (own.round(1) > 0) & (other.round(1) == 0) & ~self._awaits_names(setup, edges)
            for period in np.flatnonzero(holds):
                by_period[period] = accuracy
        return by_period

    def recorded_stretches(self) -> list[Span]:
        """The stretches of the latest setup's recent time that the camera's recordings still hold."""
        latest = self._tables.watched.latest(self._camera.id)
        if latest is None:
            return []
        recent = (latest.end - RECENT_SECONDS, latest.end)
        watched = [span[:2] for span in self._watched(*recent) if span.setup == latest.setup]
        recorded = recorded_between(self._tables, self._camera.id, *recent)
        return cut_into_stretches(intersection(intersection([recent], watched), recorded))

    def clear(self) -> None:
        """Delete the latest setup's stretches that the owner has not looked at, or all if it is outdated."""
        is_outdated = self.is_outdated(self.setup)
        stretches = self.stretches(self.setup)
        self._tables.checks.delete(each.id for each in stretches if is_outdated or each.findings is None)

    def plan_round(self, random: np.random.Generator) -> list[PlannedStretch]:
        """Choose a round of recorded stretches that are not part of the check yet. This only reads."""
        stretches = self.recorded_stretches()
        if not stretches:
            return []
        is_still = find_still(self._tables, self._camera, self._line, stretches)
        taken = union(each.span for each in self.stretches(self.setup))
        free = np.flatnonzero([total(intersection([span], taken)) <= _TOUCHING_SECONDS for span in stretches])
        chosen = free[choose_stretches(is_still[free], ROUND, random)]
        share = float(is_still.mean())
        return [PlannedStretch(stretches[index], bool(is_still[index]), share) for index in chosen]

    def add_round(self, setup: str, planned: Sequence[PlannedStretch]) -> None:
        """Store a round for the owner to look at, unless another device has just stored one."""
        if all(each.findings is not None for each in self.stretches(setup)):
            for each in planned:
                self._tables.checks.add(self.count, setup, *each)

    def judge(self, stretch: DrawnStretch, findings: Findings) -> None:
        """Store what the owner found in a stretch, unless they were shown other crossings than it has now."""
        if not _are_same(findings.counted, self.counted(stretch.span)):
            raise SeewhyError("the count of this stretch has changed meanwhile; look at it again")
        self._tables.checks.set_findings(stretch.id, findings)

    def _crossings(self, class_name: str, span: Span) -> MarkEvents:
        events = events_at(self._tables, self._camera, self._line, *span)
        return events.of_visits(self._tables.visits.with_class(events.visits, [class_name]))

    def _awaits_names(self, setup: str, edges: np.ndarray) -> np.ndarray:
        """Which of n periods lack names such as the checked count had from the owner, (n,).

        A count that the owner has mended by naming says nothing of later time whose unknown are not named.
        """
        spans = [each.span for each in self.stretches(setup) if each.findings is not None]
        counted = (visit for span in spans for visit in self._crossings(self.count.class_name, span).visits)
        if all(self._tables.visits.get(int(visit)).naming != Naming.BY_OWNER for visit in counted):
            return np.zeros(len(edges) - 1, bool)
        since = max(edges[0], self._tables.unknown.named_until(self._camera.id), *(end for _, end in spans))
        return events_in_periods(self._crossings(UNKNOWN, (since, edges[-1])), edges) > 0

    def _watched(self, start: float, end: float) -> list[ReadSpan]:
        """The spans that reach between two times in which the line counted the class."""
        counted = set(self._tables.watched.spans_for(self._camera.id, self.count.class_name, start, end))
        return [
            span for span in self._tables.watched.between(self._camera.id, start, end) if span[:2] in counted
        ]


def accuracy_fields(
    tables: Tables, camera: StoredCamera, mark: CameraMark, class_name: str, edges: np.ndarray
) -> list[Row]:
    """For each of n periods between (n + 1,) `edges`, the field `accuracy` of its row, if a check holds."""
    by_period = LineCheck(tables, camera, mark, class_name).accuracy_by_period(edges)
    return [{} if accuracy is None else {"accuracy": accuracy} for accuracy in by_period]


def _tally(stretch: DrawnStretch) -> Tally:
    assert stretch.findings is not None
    counted, false, missed = map(len, stretch.findings)
    return Tally(counted, false, missed, stretch.is_still)


def _are_same(crossings: Sequence[tuple[float, bool]], others: Sequence[tuple[float, bool]]) -> bool:
    if len(crossings) != len(others):
        return False
    pairs = zip(sorted(crossings, key=_by_direction), sorted(others, key=_by_direction), strict=True)
    return all(one[1] == other[1] and abs(one[0] - other[0]) <= _SAME_SECONDS for one, other in pairs)


def _by_direction(crossing: tuple[float, bool]) -> tuple[bool, float]:
    time, is_inward = crossing
    return is_inward, time
