"""The routes of a logbook's page that show a camera's time: its counts, paths, timeline and footage."""

import io
from dataclasses import asdict

from flask import Flask, Response, abort, request, send_file

from seewhy.logbook import showing
from seewhy.logbook.comparing import compared_counts
from seewhy.logbook.counts import counts_csv
from seewhy.logbook.listing import VisitFilter, visit_ids
from seewhy.logbook.logbook import Logbook
from seewhy.logbook.marks import WHOLE_PICTURE
from seewhy.logbook.paths import heat_map
from seewhy.logbook.spans import Span
from seewhy.logbook.store.cameras import StoredCamera
from seewhy.logbook.store.events import CameraMark
from seewhy.logbook.timeline import timeline
from seewhy.logbook.times import DAY, By, iso, period_at, period_edges
from seewhy.people.wording import plural
from seewhy.web.count_cards import card_of, details_of, span_name, watched_sentence
from seewhy.web.count_chart import time_ticks
from seewhy.web.counts_report import counts_report
from seewhy.web.logbook_requests import (
    Answer,
    asked_classes,
    asked_time,
    attachment,
    csv_response,
    drawn_path,
)
from seewhy.web.serving import int_argument

#: What a chart of each span may have a column for. The first is the usual one.
_STEPS: dict[str, list[By]] = {"hour": ["15min"], "day": ["hour", "15min"], "week": ["day", "hour"]}
#: This many of the latest paths are drawn over a camera's picture.
_DRAWN_PATHS = 150
#: The heat map has this many cells each way.
_HEAT_CELLS = 48
#: A timeline has this many slots, unless the page asks for another number.
_SLOTS = 240
#: It never has more than this many.
_MOST_SLOTS = 1000
#: It shows at most this many seconds.
_LONGEST_TIMELINE = 8 * DAY
#: Footage is played in pieces of this many seconds, since each is encoded when it is asked for.
_PIECE_SECONDS = 10.0


def add_count_routes(app: Flask, logbook: Logbook) -> None:
    """Add the routes of the time of the camera that `?camera=` names."""
    routes = _CountRoutes(logbook)
    app.get("/api/counts")(routes.counts)
    app.get("/api/counts.csv")(routes.table)
    app.get("/api/report")(routes.report)
    app.get("/api/paths")(routes.paths_and_heat)
    app.get("/api/timeline")(routes.timeline)
    app.get("/api/piece")(routes.piece)
    app.get("/api/footage")(routes.footage)


class _CountRoutes:
    """Counts and paths are of the `span` round the time `at`, and of one `class` or all."""

    def __init__(self, logbook: Logbook) -> None:
        self._logbook = logbook
        self._store = logbook.store

    def counts(self) -> Answer:
        """A card of totals for each line and zone, and one `mark`'s chart with a column for each `by`.

        With `words`, they are of the visits that match.
        """
        camera = self._camera()
        start, end = _asked_span(camera)
        words = _asked_words()
        marks = self._marks(camera)
        by = _asked_step()
        counts = compared_counts(
            self._logbook.queries, camera, marks, (start, end), by, words, asked_classes()
        )
        if not counts:
            abort(400, "the camera has no such class")
        chosen = next((each for each in counts if each.mark.name == request.args.get("mark")), counts[0])
        return {
            "title": span_name(start, end, camera.zone),
            "start": iso(start, camera.zone),
            "end": iso(end, camera.zone),
            "before": iso(start - 1, camera.zone),
            "cards": [asdict(card_of(each, words)) for each in counts],
            "mark": chosen.mark.name,
            "by": by,
            "steps": _STEPS[_asked_length()],
            "watched": watched_sentence(chosen.least_watched),
            **asdict(details_of(chosen, words, camera.zone)),
        }

    def table(self) -> Response:
        """The counts as CSV, with a row for each `by`. Its name and columns say how they were filtered."""
        camera = self._camera()
        start, end = _asked_span(camera)
        words = _asked_words()
        marks = self._marks(camera)
        rows = self._logbook.queries.counts(camera, marks, _asked_step(), start, end, words, asked_classes())
        return csv_response([counts_csv(rows, words)], _download_name("counts", camera, start))

    def report(self) -> Response:
        """The week round the time `at` as one page, as `counts --report` writes it."""
        camera = self._camera()
        start, _ = period_at(asked_time("at", camera), "week", camera.zone)
        page = counts_report(
            self._logbook, camera=camera.name, start=start, words=_asked_words(), classes=asked_classes()
        )
        name = _download_name("week", camera, start)
        return Response(
            page.encode(errors="replace"), mimetype="text/html", headers=attachment(f"{name}.html")
        )

    def paths_and_heat(self) -> Answer:
        """The latest paths, and the heat map."""
        camera = self._camera()
        wanted = VisitFilter(camera.name, *_asked_span(camera), classes=asked_classes())
        with self._store.reading() as tables:
            visits = visit_ids(tables, wanted).tolist()
            paths = [drawn_path(tables, visit) for visit in visits[-_DRAWN_PATHS:]]
            heat = heat_map(tables, visits, _HEAT_CELLS)
        return {"paths": paths, "heat": heat.round(2).tolist()}

    def timeline(self) -> Answer:
        """The gaps and the visits `from` one time `to` another, in so many `slots`. Times are in seconds."""
        camera = self._camera()
        start = asked_time("from", camera)
        end = asked_time("to", camera)
        if not 1 <= end - start <= _LONGEST_TIMELINE:
            abort(400, "a timeline shows from a second to a week")
        slots = max(1, int_argument("slots", _SLOTS, _MOST_SLOTS))
        with self._store.reading() as tables:
            seen = timeline(tables, camera, start, end, slots, asked_classes())
        hours = period_edges(start, end, "hour", camera.zone)[:-1].tolist()
        return {
            "start": start,
            "end": end,
            "until": seen.until,
            "slots": slots,
            "gaps": [gap._asdict() for gap in seen.gaps],
            "lanes": [
                {"name": name, "title": plural(name), "slots": [slot._asdict() for slot in lane]}
                for name, lane in seen.lanes.items()
            ],
            "ticks": [asdict(tick) for tick in time_ticks(start, end, camera.zone)],
            "hours": [iso(hour, camera.zone) for hour in hours],  # from which the page reads the local time
        }

    def piece(self) -> Answer:
        """The `start` and the `end` in seconds of the piece of footage from the time `at`, if any."""
        camera = self._camera()
        at = asked_time("at", camera)
        span = showing.recorded_span(self._store, camera.name, at, at + _PIECE_SECONDS)
        if span is None:
            return {}
        return {"start": span[0], "end": span[1], "clock": iso(span[0], camera.zone, "milliseconds")}

    def footage(self) -> Response:
        """So many `seconds` of the camera's recordings from the time `at`, as a video."""
        camera = self._camera()
        start = asked_time("at", camera)
        end = start + request.args.get("seconds", _PIECE_SECONDS, float)
        return send_file(io.BytesIO(showing.footage(self._store, camera.name, start, end)), "video/mp4")

    def _camera(self) -> StoredCamera:
        with self._store.reading() as tables:
            return tables.cameras.named(request.args["camera"])

    def _marks(self, camera: StoredCamera) -> list[CameraMark]:
        """The camera's lines, then its zones, and then its whole picture."""
        with self._store.reading() as tables:
            marks = tables.events.marks(camera.id)
        marks.setdefault(WHOLE_PICTURE.name, WHOLE_PICTURE)
        return sorted(marks.values(), key=lambda mark: not mark.is_line)


def _asked_words() -> str:
    return request.args.get("words", "").strip()


def _asked_length() -> str:
    length = request.args.get("span", "day")
    return length if length in _STEPS else "day"


def _asked_span(camera: StoredCamera) -> Span:
    return period_at(asked_time("at", camera), _asked_length(), camera.zone)


def _asked_step() -> By:
    steps = _STEPS[_asked_length()]
    return next((step for step in steps if step == request.args.get("by")), steps[0])


def _download_name(what: str, camera: StoredCamera, start: float) -> str:
    """A file's name that says what it holds, such as "counts door 2026-03-02 only NOT staff"."""
    day = iso(start, camera.zone).partition("T")[0]
    filters = [*asked_classes(), _asked_words()]
    return " ".join([what, camera.name, day, *(f"only {each}" for each in filters if each)])
