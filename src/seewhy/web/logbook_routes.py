"""The routes of a logbook's page. They serve that page alone, and may change."""

import codecs
import io
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict
from datetime import datetime
from itertools import chain, islice
from math import inf
from typing import Any

import numpy as np
from flask import Flask, Response, abort, request, send_file

from seewhy.logbook import showing
from seewhy.logbook.counts import VISIT_COLUMNS, Row, counts_csv, csv_lines, with_class_column
from seewhy.logbook.files import file_rows
from seewhy.logbook.improving import Improver
from seewhy.logbook.listing import VisitFilter, VisitTotal, visit_ids, visit_total
from seewhy.logbook.marks import (
    WHOLE_PICTURE,
    accept_view,
    add_mark,
    mark_with_id,
    move_mark,
    moved_since,
    rename_mark,
)
from seewhy.logbook.paths import floor_path, heat_map
from seewhy.logbook.queries import classes_of
from seewhy.logbook.store import Tables
from seewhy.logbook.store.cameras import StoredCamera
from seewhy.logbook.store.visits import NoSuchVisit
from seewhy.logbook.times import By, iso, period_at, seconds_of
from seewhy.logbook.watching import Watch
from seewhy.people.network.running import Network
from seewhy.runtime.errors import SeewhyError, printable
from seewhy.runtime.text import clean
from seewhy.web.access import Guard
from seewhy.web.pages import jpeg_uri
from seewhy.web.serving import int_argument, json_body, new_app

#: A list shows this many visits, until more are asked for.
_LISTED_VISITS = 120
#: It never shows more than this many.
_MOST_LISTED = 100_000
#: A page of the ledger has this many files.
_LISTED_FILES = 100
#: A download reads this many visits in one transaction.
_VISITS_AT_ONCE = 1000
#: This many of the latest paths are drawn over a camera's picture.
_DRAWN_PATHS = 150
#: Each is drawn through this many points.
_PATH_POINTS = 24
#: The heat map has this many cells each way.
_HEAT_CELLS = 48
#: The width over the height that a camera is shown with until it has given a picture.
_USUAL_SHAPE = 1.78
#: A visit's id in a route. JavaScript's numbers hold none that is larger.
_VISIT = "/api/visits/<int(max=9007199254740991):visit>"

_Answer = dict[str, Any]


def create_app(watch: Watch, improver: Improver, guard: Guard) -> Flask:
    """The page of the logbook that `watch` keeps, for those whom `guard` lets in."""
    app = new_app("logbook.html", guard)
    cameras = _CameraRoutes(watch, improver)
    visits = _VisitRoutes(watch)
    app.register_error_handler(SeewhyError, _refusal)
    app.get("/api/state")(cameras.state)
    app.get("/api/picture")(cameras.picture)
    app.post("/api/marks")(cameras.add_mark)
    app.patch("/api/marks/<int:number>")(cameras.change_mark)
    app.delete("/api/marks/<int:number>")(cameras.delete_mark)
    app.put("/api/view")(cameras.accept_view)
    app.get("/api/files")(cameras.files)
    app.patch("/api/camera")(cameras.change)
    app.delete("/api/camera")(cameras.remove)
    app.get("/api/counts")(cameras.counts)
    app.get("/api/paths")(cameras.paths_and_heat)
    app.post("/api/improve")(cameras.improve)
    app.put("/api/model")(cameras.adopt)
    app.get("/api/sheet")(cameras.sheet)
    app.put("/api/words")(visits.want_words)
    app.get("/api/visits")(visits.listed)
    app.get(_VISIT)(visits.details)
    app.patch(_VISIT)(visits.judge)
    app.get(f"{_VISIT}/portrait")(visits.portrait)
    app.get(f"{_VISIT}/why")(visits.why)
    app.get(f"{_VISIT}/clip")(visits.clip)
    return app


class _CameraRoutes:
    """The routes of the cameras. All but `state` are of the one that `?camera=` names."""

    def __init__(self, watch: Watch, improver: Improver) -> None:
        self._watch = watch
        self._improver = improver
        self._logbook = watch.logbook
        self._store = watch.logbook.store

    def state(self) -> _Answer:
        """How the cameras and the work stand.

        The page polls this; `revision` changes when counts may have.
        """
        with self._store.reading() as tables:
            cameras = [self._camera_state(tables, camera) for camera in tables.cameras.all()]
            keep = tables.settings.keep_days()
            wants_words = tables.settings.wants_words()
            revision: list[Any] = [*tables.visits.revision(), tables.portraits.count_undescribed()]
        revision += [(camera["last"] or "")[: len("2026-03-02T08:00")] for camera in cameras]
        return {
            "cameras": cameras,
            "keep": None if keep == inf else keep,
            "words": wants_words,
            "work": self._watch.work,
            "faults": [printable(fault) for fault in self._watch.faults],
            "revision": revision,
            "minute": int(time.time() // 60),  # a gap grows while nothing is written
        }

    def picture(self) -> Response:
        """The camera's latest frame if it is live, or else a picture of its view."""
        name = request.args["camera"]
        live = self._watch.cameras.get(name)
        if live is not None and live.latest is not None:
            return _jpeg(showing.live_picture(live.latest))
        return _jpeg(showing.camera_picture(self._store, name))

    def add_mark(self) -> _Answer:
        """Add the mark `{"name": ..., "corners": ...}`, and answer with it as it was stored.

        Marks are added, changed and deleted one at a time, so that the edits of two devices both hold.
        """
        body = json_body()
        with self._store.writing() as tables:
            camera = tables.cameras.named(request.args["camera"])
            mark = add_mark(tables, camera, _field(body, "name", str), _field(body, "corners", list))
            had_moved = accept_view(tables, camera)
        self._watch.reconsider(camera.name, restart=had_moved)
        return asdict(mark)

    def change_mark(self, number: int) -> _Answer:
        """Give the mark with this id the `{"name": ...}` or the `{"corners": ...}`."""
        body = json_body()
        with self._store.writing() as tables:
            camera = tables.cameras.named(request.args["camera"])
            mark = mark_with_id(tables, camera, number)
            if isinstance(body, dict) and "name" in body:
                rename_mark(tables, camera, mark, _field(body, "name", str))
                had_moved = False
            else:
                move_mark(tables, camera, mark, _field(body, "corners", list))
                had_moved = accept_view(tables, camera)
        self._watch.reconsider(camera.name, restart=had_moved)
        return {}

    def delete_mark(self, number: int) -> _Answer:
        """Delete the mark with this id."""
        with self._store.writing() as tables:
            camera = tables.cameras.named(request.args["camera"])
            tables.events.delete_mark(mark_with_id(tables, camera, number))
        self._watch.reconsider(camera.name)
        return {}

    def accept_view(self) -> _Answer:
        """Say that the marks of a camera that has moved are still right."""
        with self._store.writing() as tables:
            had_moved = accept_view(tables, tables.cameras.named(request.args["camera"]))
        self._watch.reconsider(request.args["camera"], restart=had_moved)
        return {}

    def files(self) -> _Answer:
        """One `page` of the camera's recordings. Those that were left out come first."""
        page = int_argument("page", 0, _MOST_LISTED)
        with self._store.reading() as tables:
            camera = tables.cameras.named(request.args["camera"])
            recordings = tables.recordings.page(camera.id, _LISTED_FILES + 1, page * _LISTED_FILES)
            rows = file_rows(tables, recordings[:_LISTED_FILES])
        files = [row | {"file": printable(row["file"])} for row in rows]
        return {"files": files, "page": page, "more": len(recordings) > _LISTED_FILES}

    def change(self) -> _Answer:
        """Give the camera the `{"name": ...}`, or merge it `{"into": ...}` another. Answers with its name."""
        camera = self._idle(request.args["camera"])
        body = json_body()
        if isinstance(body, dict) and "into" in body:
            into = self._idle(_field(body, "into", str))
            self._logbook.merge_cameras(camera, into)
            return {"camera": into}
        name = clean(_field(body, "name", str))
        self._logbook.rename_camera(camera, name)
        return {"camera": name}

    def remove(self) -> _Answer:
        """Delete the camera with all that it has seen."""
        self._logbook.remove_camera(self._idle(request.args["camera"]))
        return {}

    def counts(self) -> _Answer | Response:
        """The counts of one `class` by hour and by day, in the `span` round the time `at`, or one as `csv`.

        With `words`, they are of the visits that match, and `everyone` has the same rows for all visits.
        """
        words = request.args.get("words", "").strip()
        with self._store.reading() as tables:
            camera = tables.cameras.named(request.args["camera"])
            marks = tables.events.marks(camera.id)
        start, end = _asked_period(camera)
        marks.setdefault(WHOLE_PICTURE.name, WHOLE_PICTURE)

        def rows(by: By, query: str) -> list[Row]:
            chosen = list(marks.values())
            return self._logbook.queries.counts(camera, chosen, by, start, end, query, _asked_classes())

        if request.args.get("csv"):
            by: By = "day" if request.args["csv"] == "day" else "hour"
            return _csv([counts_csv(rows(by, words))], "counts")
        return {
            "start": iso(start, camera.zone),
            "end": iso(end, camera.zone),
            "before": iso(start - 1, camera.zone),
            "hours": rows("hour", words),
            "days": rows("day", words),
            "everyone": {"hours": rows("hour", ""), "days": rows("day", "")} if words else None,
        }

    def paths_and_heat(self) -> _Answer:
        """The latest paths and the heat map of one `class`, in the `span` round the time `at`."""
        with self._store.reading() as tables:
            camera = tables.cameras.named(request.args["camera"])
            wanted = VisitFilter(camera.name, *_asked_period(camera), classes=_asked_classes())
            visits = visit_ids(tables, wanted).tolist()
            paths = [_drawn_path(tables, visit) for visit in visits[-_DRAWN_PATHS:]]
            heat = heat_map(tables, visits, _HEAT_CELLS)
        return {"paths": paths, "heat": heat.round(2).tolist()}

    def improve(self) -> _Answer:
        """Begin *Improve this camera*."""
        self._improver.start(request.args["camera"])
        return {}

    def adopt(self) -> _Answer:
        """Use the camera's taught model or the usual one, by `{"adopted": true or false}`."""
        self._improver.adopt(request.args["camera"], _field(json_body(), "adopted", bool))
        return {}

    def sheet(self) -> Response:
        """The picture of the boxes before and after the camera was last improved."""
        with self._store.reading() as tables:
            return _jpeg(tables.cameras.sheet(tables.cameras.named(request.args["camera"]).id))

    def _idle(self, camera: str) -> str:
        """The name of a camera, which is refused while a task of this server knows the camera by it."""
        if camera in self._watch.cameras:
            raise SeewhyError(f"{camera}: is being watched live; serve the logbook without it, to change it")
        if self._improver.state(camera).get("running"):
            raise SeewhyError(f"{camera}: is being improved; wait until that is done")
        return camera

    def _camera_state(self, tables: Tables, camera: StoredCamera) -> _Answer:
        live = self._watch.cameras.get(camera.name)
        fault = live.fault if live else None
        extent = tables.watched.extent(camera.id)
        moved = moved_since(tables, camera)
        marks = tables.events.marks(camera.id).values()
        return {
            "name": camera.name,
            "shape": camera.size[0] / camera.size[1] if camera.size else _USUAL_SHAPE,
            "classes": sorted(classes_of(tables, camera), key=lambda name: name not in camera.looks_for),
            "marks": [asdict(mark) for mark in marks],
            "live": live is not None,
            "state": live.condition.state if live else None,
            "since": iso(live.condition.since, camera.zone) if live else None,
            "fault": printable(fault) if fault else None,
            "present": live.people_in_view if live else None,
            "moved": None if moved is None else iso(moved, camera.zone),
            "today": datetime.now(camera.zone).date().isoformat(),
            "last": iso(extent[1] - 1e-3, camera.zone) if extent else None,
            "model": tables.cameras.model_state(camera.id)._asdict() | self._improver.state(camera.name),
        }


class _VisitRoutes:
    """The routes of the visits."""

    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._logbook = watch.logbook
        self._store = watch.logbook.store
        self._queries = watch.logbook.queries

    def want_words(self) -> _Answer:
        """Turn words on or off, by `{"wanted": true or false}`."""
        if _field(json_body(), "wanted", bool):
            self._logbook.want_words()
        else:
            self._logbook.words.turn_off()
        return {}

    def listed(self) -> _Answer | Response:
        """The first `count` visits, or all as `csv`: the latest first, or the best for `q`.

        `words` filters. With `undecided`, the visits are those that `words` and `q` cannot judge.
        """
        asked = request.args
        wanted = VisitFilter(
            camera=asked.get("camera") or None,
            start=asked.get("from") or None,
            end=asked.get("to") or None,
            mark=asked.get("mark"),
            direction=asked.get("direction"),
            classes=_asked_classes(),
            wrong="wrong" in asked,
        )
        count = None if asked.get("csv") else int_argument("count", _LISTED_VISITS, _MOST_LISTED)
        words = asked.get("words", "").strip()
        query = asked.get("q", "").strip()
        with self._store.reading() as tables:
            ids = visit_ids(tables, wanted, None if words or query else count, latest_first=True)
            total = visit_total(tables, wanted)

        scores: Mapping[int, float] = {}
        undecided = ids[:0]
        if words or query:
            matching, undecided, scores = self._judged(ids, words, query)
            ids = undecided if "undecided" in asked else matching
            total = VisitTotal(len(ids))
        rows = self._rows(ids[:count], scores)
        if asked.get("csv"):
            first = list(islice(rows, 1))
            return _csv(csv_lines(chain(first, rows), with_class_column(VISIT_COLUMNS, first)), "visits")
        visits = list(rows)
        with self._store.reading() as tables:
            visits = [row | {"portrait": _has_portrait(tables, row["id"])} for row in visits]
        return {
            "visits": visits,
            "total": total.visits,
            "exact": total.is_exact,
            "undecided": len(undecided),
            "coverage": self._coverage(wanted),
        }

    def _coverage(self, wanted: VisitFilter) -> dict[str, Row]:
        """By camera, what was not watched of the time that a list is of. It is empty if that is all time."""
        if wanted.start is None and wanted.end is None:
            return {}
        with self._store.reading() as tables:
            cameras = [camera for camera in tables.cameras.all() if wanted.camera in (None, camera.name)]
        rows = {}
        for camera in cameras:
            class_name, *_ = wanted.classes or camera.looks_for
            rows[camera.name] = self._queries.coverage(camera, class_name, *wanted.span_at(camera))
        return {name: row for name, row in rows.items() if row and row["gaps"]}

    def _judged(
        self, ids: np.ndarray, words: str, query: str
    ) -> tuple[np.ndarray, np.ndarray, dict[int, float]]:
        """The visits that match both `words` and `query`, those that may, and the scores for `query`."""
        scores = {}
        is_sure = np.ones(len(ids), bool)
        is_possible = np.ones(len(ids), bool)
        for text in filter(None, [words, query]):
            judgement = self._logbook.words.judge(text, ids)
            matches = np.isin(ids, judgement.matching)
            is_sure &= matches
            is_possible &= matches | np.isin(ids, judgement.undecided)
        matching = ids[is_sure]
        if query:
            scores = judgement.scores
            matching = judgement.matching[np.isin(judgement.matching, matching)]
        return matching, ids[is_possible & ~is_sure], scores

    def _rows(self, ids: np.ndarray, scores: Mapping[int, float]) -> Iterator[Row]:
        for start in range(0, len(ids), _VISITS_AT_ONCE):
            batch = ids[start : start + _VISITS_AT_ONCE].tolist()
            yield from self._queries.visit_rows({visit: scores.get(visit) for visit in batch})

    def details(self, visit: int) -> _Answer:
        """All that the page shows of one visit, but for its pictures."""
        (row,) = self._queries.visit_rows({visit: None})
        with self._store.reading() as tables:
            row["wrong"] = bool(tables.visits.get(visit).is_wrong)
            row["portrait"] = _has_portrait(tables, visit)
            row["path"] = _drawn_path(tables, visit)
        row["clip"] = bool(showing.recordings_of(self._store, visit))
        row["tags"] = [asdict(tag) for tag in self._logbook.words.taught_tags(visit)]
        return row

    def judge(self, visit: int) -> _Answer:
        """Store `{"wrong": ...}` or `{"word": ..., "fits": true, false or null}`, and answer as `details`."""
        (row,) = self._queries.visit_rows({visit: None})
        body = json_body()
        if isinstance(body, dict) and "wrong" in body:
            self._logbook.set_wrong(visit, _field(body, "wrong", bool))
        else:
            self._logbook.teach(visit, _field(body, "word", str), _field(body, "fits", bool | None))
        self._watch.reconsider(row["camera"])
        return self.details(visit)

    def portrait(self, visit: int) -> Response:
        """A visit's portrait. With `word`, it is bright where that word is."""
        word = request.args.get("word")
        if word:
            return _jpeg(showing.portrait_with_word(self._logbook, visit, word))
        return _jpeg(showing.portrait(self._store, visit))

    def why(self, visit: int) -> _Answer:
        """A sentence on why the detector took a visit for what it is, with a picture if it can explain it."""
        (row,) = self._queries.visit_rows({visit: None})
        with suppress(SeewhyError):  # the portrait is gone, or this run's model is not the camera's
            detector = self._watch.setup.detector(self._store, row["camera"])
            if isinstance(detector, Network):
                why = showing.why(detector, showing.portrait(self._store, visit))
                if why is not None:
                    return {"sentence": why.sentence, "picture": jpeg_uri(why.jpeg)}
        return {"sentence": f"The detector's best score for it was {row['score']:.0%}."}

    def clip(self, visit: int) -> Response:
        """A visit as a short video."""
        return send_file(io.BytesIO(showing.clip(self._store, visit)), "video/mp4")


def _has_portrait(tables: Tables, visit: int) -> bool:
    return tables.portraits.stored_at(visit) is not None


def _drawn_path(tables: Tables, visit: int) -> list[list[float]]:
    return floor_path(tables, visit, _PATH_POINTS).round(3).tolist()


def _asked_period(camera: StoredCamera) -> tuple[float, float]:
    moment = seconds_of(request.args.get("at") or None, time.time(), zone=camera.zone)
    return period_at(moment, request.args.get("span", "day"), camera.zone)


def _asked_classes() -> list[str]:
    return [name for name in request.args.getlist("class") if name]


def _field(body: object, name: str, kind: Any) -> Any:
    """A field of a request's JSON. The request is refused if it lacks that field, or has another `kind`."""
    if not isinstance(body, dict) or name not in body or not isinstance(body[name], kind):
        abort(400, f"the request lacks a proper {name!r}")
    return body[name]


def _jpeg(data: bytes | None) -> Response:
    return Response(data, mimetype="image/jpeg") if data else Response(status=204)


def _csv(lines: Iterable[str], name: str) -> Response:
    """A download that is sent as its lines are made. Its first mark tells a spreadsheet that it is UTF-8."""
    data = chain([codecs.BOM_UTF8], (line.encode(errors="replace") for line in lines))
    headers = {"Content-Disposition": f"attachment; filename={name}.csv"}
    return Response(data, mimetype="text/csv", headers=headers)


def _refusal(error: SeewhyError) -> tuple[_Answer, int]:
    status = 404 if isinstance(error, NoSuchVisit) else 400
    return {"error": printable(str(error))}, status
