"""The routes of *Check this count*. They serve the logbook's page alone, and may change."""

import io
from functools import lru_cache, partial
from itertools import pairwise
from math import ceil, isfinite

import numpy as np
from flask import Flask, Response, abort, request, send_file

from seewhy.logbook import showing
from seewhy.logbook.checking.checks import LineCheck
from seewhy.logbook.checking.next_minutes import LiveChecker, NextMinutes
from seewhy.logbook.checking.slicing import NothingToDraw, crossings_in, draw_line, line_of
from seewhy.logbook.marks import mark_named
from seewhy.logbook.queries import classes_of
from seewhy.logbook.store import Tables
from seewhy.logbook.store.cameras import DrawnStretch, Findings, StoredCamera
from seewhy.logbook.store.events import CameraMark
from seewhy.logbook.times import iso
from seewhy.logbook.watching import Watch
from seewhy.people.outputs.slices import MARGIN_SECONDS, TimeSlice, row_boxes
from seewhy.people.wording import plural
from seewhy.runtime.errors import SeewhyError
from seewhy.web.logbook_requests import LARGEST_ID, Answer, json_field
from seewhy.web.pages import picture_uri
from seewhy.web.serving import json_body

#: A stretch's id in a route.
_STRETCH = f"/api/check/<int(max={LARGEST_ID}):number>"
#: On a narrow screen, a row of a slice shows at most this many seconds.
_NARROW_SECONDS = 10


def add_check_routes(app: Flask, watch: Watch) -> None:
    """Let an application serve the checks of the logbook that `watch` keeps."""
    routes = _CheckRoutes(watch)
    app.get("/api/check")(routes.check)
    app.post("/api/check")(routes.begin_round)
    app.delete("/api/check/waiting")(routes.stop_waiting)
    app.get(_STRETCH)(routes.stretch)
    app.put(_STRETCH)(routes.store_findings)
    app.get(f"{_STRETCH}/clip")(routes.stretch_clip)


class _CheckRoutes:
    """The routes without an id are of the count that `?camera=`, `line` and `class` name."""

    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._store = watch.logbook.store
        # A player asks for the same clip again whenever it seeks.
        self._footage = lru_cache(maxsize=1)(partial(showing.footage, self._store))

    def check(self) -> Answer:
        """How the check of the camera's latest setup stands."""
        with self._store.reading() as tables:
            camera, line, class_name = _asked_count(tables)
            check = LineCheck(tables, camera, line, class_name)
            stretches = check.stretches(check.setup)
            checker = self._checker(camera)
            waiting = checker.waiting if checker else None
            return {
                "things": plural(class_name),
                "accuracy": check.accuracy(check.setup),
                "outdated": check.is_outdated(check.setup),
                "other_setups": check.has_other_setups,
                "waiting": waiting is not None and waiting.count == check.count,
                "stretches": [
                    {"id": each.id, "still": each.is_still, "judged": each.findings is not None}
                    for each in stretches
                ],
            }

    def begin_round(self) -> Answer:
        """Draw five more minutes from the recordings or, without any, wait for the camera's next ones."""
        with self._store.writing() as tables:
            camera, line, class_name = _asked_count(tables)
            LineCheck(tables, camera, line, class_name).clear()
        with self._store.reading() as tables:
            check = LineCheck(tables, camera, line, class_name)
            setup = check.setup
            planned = check.plan_round(np.random.default_rng())
        if setup is None or not planned:
            self._wait_for_next_minutes(camera, line, class_name)
            return {}
        with self._store.writing() as tables:
            LineCheck(tables, camera, line, class_name).add_round(setup, planned)
        return {}

    def stop_waiting(self) -> Answer:
        """Catch no more of a live camera's minutes."""
        with self._store.reading() as tables:
            checker = self._checker(tables.cameras.named(request.args["camera"]))
        if checker is not None:
            checker.asked = None
        return {}

    def stretch(self, number: int) -> Answer:
        """A stretch's picture, in shorter rows if it is to be `narrow`, with its crossings and findings."""
        with self._store.reading() as tables:
            stretch = tables.checks.get(number)
            camera, line = _line_of_stretch(tables, stretch)
            classes = [stretch.checked.class_name]
            crossings = crossings_in(tables, camera, line, [stretch.span], classes)
        start, end = stretch.span
        rows = ceil(round(end - start) / _NARROW_SECONDS) if "narrow" in request.args else 1
        spans = list(pairwise(np.linspace(start, end, max(rows, 1) + 1).tolist()))
        size, boxes = row_boxes(spans)
        return {
            "start": start,
            "end": end,
            "clock": iso(start, camera.zone, "milliseconds"),
            "clip_start": self._clip_start(camera, stretch),
            "picture": picture_uri(draw_line(self._store, camera, line, spans, classes)),
            "size": size,
            "rows": [
                {"start": first, "end": last, **box._asdict()}
                for (first, last), box in zip(spans, boxes, strict=True)
            ],
            "counted": [
                {"time": each.time, "place": each.place, "inward": each.is_inward}
                for each in crossings
                if each.class_name in classes and start <= each.time < end
            ],
            "findings": None if stretch.findings is None else stretch.findings._asdict(),
        }

    def store_findings(self, number: int) -> Answer:
        """Store `{"findings": {"counted": ..., "false": ..., "missed": ...}}`, or with null forget them."""
        given = json_field(json_body(), "findings", dict | None)
        with self._store.writing() as tables:
            stretch = tables.checks.get(number)
            if given is None:
                tables.checks.set_findings(number, None)
                return {}
            check = LineCheck(tables, *_line_of_stretch(tables, stretch), stretch.checked.class_name)
            check.judge(stretch, _findings(given))
        return {}

    def stretch_clip(self, number: int) -> Response:
        """A stretch with its margins as a short video."""
        with self._store.reading() as tables:
            stretch = tables.checks.get(number)
            camera = tables.cameras.get(stretch.checked.camera)
            clip = tables.checks.clip(number)
        if clip is None:
            _, end = stretch.span
            clip = self._footage(camera.name, self._clip_start(camera, stretch), end + MARGIN_SECONDS)
        return send_file(io.BytesIO(clip), "video/mp4")

    def _clip_start(self, camera: StoredCamera, stretch: DrawnStretch) -> float:
        """When a stretch's clip begins: a margin before it, if there is footage of that."""
        with self._store.reading() as tables:
            stored = tables.checks.time_slice(stretch.id)
        if stored is not None:
            return float(TimeSlice.from_bytes(stored).times[0])
        start, end = stretch.span
        first, _ = (
            showing.recorded_span(self._store, camera.name, start - MARGIN_SECONDS, end) or stretch.span
        )
        return first

    def _checker(self, camera: StoredCamera) -> LiveChecker | None:
        live = self._watch.cameras.get(camera.name)
        return None if live is None else live.checker

    def _wait_for_next_minutes(self, camera: StoredCamera, line: CameraMark, class_name: str) -> None:
        checker = self._checker(camera)
        if checker is None:
            raise NothingToDraw(f"{camera.name}: no recording is left that has not been checked")
        if not self._watch.logbook.keep:
            raise SeewhyError("a live camera is checked on pictures of people, and --keep 0 stores none")
        checker.asked = NextMinutes(self._store, camera, line, class_name)


def _asked_count(tables: Tables) -> tuple[StoredCamera, CameraMark, str]:
    camera = tables.cameras.named(request.args["camera"])
    line = mark_named(tables, camera, request.args["line"])
    line_of(line)
    class_name = request.args["class"]
    if class_name not in classes_of(tables, camera):
        raise SeewhyError(f"{class_name}: the camera has no such class")
    return camera, line, class_name


def _line_of_stretch(tables: Tables, stretch: DrawnStretch) -> tuple[StoredCamera, CameraMark]:
    camera = tables.cameras.get(stretch.checked.camera)
    for mark in tables.events.marks(camera.id).values():
        if mark.corners == stretch.checked.corners:
            return camera, mark
    raise SeewhyError("that line has been moved or deleted meanwhile")


def _findings(given: Answer) -> Findings:
    """The findings in a request, which is refused unless they are lists of the right kinds."""
    try:
        counted = [(float(time), bool(is_inward)) for time, is_inward in json_field(given, "counted", list)]
        false = sorted({int(index) for index in json_field(given, "false", list)})
        missed = [(float(time), float(place)) for time, place in json_field(given, "missed", list)]
    except (TypeError, ValueError, OverflowError):
        abort(400, "the request lacks proper findings")
    is_finite = all(isfinite(number) for pair in missed for number in pair)
    if not is_finite or not set(false) <= set(range(len(counted))):
        abort(400, "the request lacks proper findings")
    return Findings(counted, false, missed)
