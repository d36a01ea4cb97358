"""The page of a logbook: its routes. They serve that page alone, and may change."""

import io
import sqlite3
import time
from contextlib import suppress
from dataclasses import asdict
from datetime import datetime
from math import inf
from typing import Any

import numpy as np
from flask import Flask, Response, abort, request, send_file

from seewhy.logbook import counts, showing
from seewhy.logbook.cameras import detector_for
from seewhy.logbook.database import camera_id, seconds_of, written
from seewhy.logbook.improving import Improver
from seewhy.logbook.logbook import NoSuchVisit, described
from seewhy.logbook.watching import Watch
from seewhy.people.network.running import Network
from seewhy.runtime.database import scalar
from seewhy.runtime.errors import SeewhyError, printable
from seewhy.web.access import Guard
from seewhy.web.pages import jpeg_uri
from seewhy.web.serving import json_body, new_app

_PAGE = 120  # visits
_CAMERAS = """
    SELECT name, coalesce(1.0 * width / height, 1.78), model NOT NULL AND model IS taught, taught NOT NULL,
        model NOT NULL, sheet NOT NULL,
        (SELECT end FROM watched WHERE camera = id ORDER BY start DESC LIMIT 1)
    FROM cameras ORDER BY name"""

_Answer = dict[str, Any]


def create_app(watch: Watch, improver: Improver, guard: Guard) -> Flask:
    app = new_app("logbook.html", guard)
    cameras = _Cameras(watch, improver)
    visits = _Visits(watch)
    app.register_error_handler(SeewhyError, _refusal)
    app.get("/api/state")(cameras.state)
    app.get("/api/picture")(cameras.picture)
    app.put("/api/marks")(cameras.marks)
    app.get("/api/counts")(cameras.counts)
    app.get("/api/trails")(cameras.paths_and_heat)
    app.post("/api/improve")(cameras.improve)
    app.put("/api/model")(cameras.adopt)
    app.get("/api/sheet")(cameras.sheet)
    app.post("/api/words")(visits.want_words)
    app.get("/api/visits")(visits.listed)
    app.route("/api/visits/<int(max=9007199254740991):visit>", methods=["GET", "PATCH"])(visits.visit)
    app.get("/api/visits/<int(max=9007199254740991):visit>/<any(portrait, why, clip):part>")(visits.part)
    return app


class _Cameras:
    """The routes of a camera, which is named by `?camera=`."""

    def __init__(self, watch: Watch, improver: Improver) -> None:
        self.watch = watch
        self.improver = improver
        self.logbook = watch.logbook

    def state(self) -> _Answer:
        """`revision` changes when the counts may have."""
        with self.logbook.file.transaction() as sql:
            rows = sql.execute(_CAMERAS).fetchall()
            waiting = scalar(sql, "SELECT count(*) FROM portraits WHERE NOT is_described")
            latest = sql.execute(
                "SELECT max(id), max(end) FROM (SELECT * FROM visits ORDER BY id DESC LIMIT 50)"
            )
            revision = [*latest.fetchone(), waiting, *((row[-1] or 0) // 60 for row in rows)]
        faults = [fault for name, fault in self.watch.faults.copy().items() if not name.startswith("camera ")]
        return {
            "cameras": [self._camera(*row) for row in rows],
            "keep": None if self.logbook.keep == inf else self.logbook.keep,
            "words": self.logbook.words.are_wanted,
            "work": list(filter(None, self.watch.work.copy().values())),
            "faults": list(map(printable, faults)),
            "today": written(time.time())[:10],
            "revision": revision,
        }

    def _camera(self, name: str, shape: float, *facts: Any) -> _Answer:
        *model, last = facts
        live = self.watch.cameras.get(name)
        return {
            "name": name,
            "shape": shape,
            "marks": [{"name": mark, "corners": each} for mark, each in self.logbook.marks(name).items()],
            "live": bool(live),
            "fault": live and live.fault and printable(live.fault),
            "present": len(live.latest.detections) if live and live.latest else 0,
            "last": last and written(last - 1e-3, "seconds"),
            "model": dict(zip(("adopted", "taught", "own", "sheet"), map(bool, model), strict=True))
            | self.improver.states.get(name, {}),
        }

    def picture(self) -> Response:
        live = self.watch.cameras.get(name := request.args["camera"])
        if live and (latest := live.latest) and latest.picture:
            return _jpeg(showing.live_picture(latest))
        return _jpeg(showing.scene(self.logbook.file, name))

    def marks(self) -> _Answer:
        zones = dict[str, Any]()
        lines = dict[str, Any]()
        names = set[str]()
        for mark in _field(json_body(), "marks", list):
            name = _field(mark, "name", str).strip()
            corners = _field(mark, "corners", list)
            if name in names:
                raise SeewhyError(f"{name}: two zones or lines have the same name; give each its own")
            (lines if len(corners) == 2 else zones)[name] = corners
            names.add(name)
        self.logbook.set_marks(request.args["camera"], zones=zones, lines=lines)
        self.watch.reconsider(request.args["camera"])
        return {}

    def counts(self) -> _Answer | Response:
        """Of the `span` round the time `at`. With `words`, `everyone` has the same rows for all visits."""
        camera = request.args["camera"]
        words = request.args.get("words", "").strip()
        start, end = _span()
        names = list(dict.fromkeys([*self.logbook.marks(camera), counts.ALL]))

        def rows(by: counts.By, query: str) -> list[counts.Row]:
            return self.logbook.counts_at(camera, names, by, start, end, query)

        if by := request.args.get("csv"):
            return _csv(counts.as_csv(rows("day" if by == "day" else "hour", words)), "counts")
        times = {"start": start, "end": end, "before": start - 1}
        tables = {"hours": rows("hour", words), "days": rows("day", words)}
        everyone = {"hours": rows("hour", ""), "days": rows("day", "")} if words else None
        return (
            {name: written(each, "seconds") for name, each in times.items()} | tables | {"everyone": everyone}
        )

    def paths_and_heat(self) -> _Answer:
        visits = self.logbook.visits_at(request.args["camera"], *_span(), None, None, False)
        return showing.paths_and_heat(self.logbook.file, visits)

    def improve(self) -> _Answer:
        self.improver.start(request.args["camera"])
        return {}

    def adopt(self) -> _Answer:
        self.improver.adopt(request.args["camera"], _field(json_body(), "adopted", bool))
        return {}

    def sheet(self) -> Response:
        with self.logbook.file.transaction() as sql:
            number = camera_id(sql, request.args["camera"])
            return _jpeg(sql.execute("SELECT sheet FROM cameras WHERE id = ?", (number,)).fetchone()[0])


class _Visits:
    def __init__(self, watch: Watch) -> None:
        self.watch = watch
        self.logbook = watch.logbook
        self.file = watch.logbook.file

    def want_words(self) -> _Answer:
        self.logbook.words.want(self.logbook.keep)
        return {}

    def listed(self) -> _Answer | Response:
        """The latest first, or the best for `q`. `words` only chooses among them."""
        asked = request.args.get
        start = seconds_of(asked("from") or None, -inf)
        end = seconds_of(asked("to") or None, inf, is_end=True)
        ids = self.logbook.visits_at(
            asked("camera"), start, end, asked("mark"), asked("direction"), "wrong" in request.args
        )[::-1]
        if words := asked("words", "").strip():
            ids = ids[np.isin(ids, list(self.logbook.words.scores(words, ids)))]
        scores = self.logbook.scores(asked("q", ""), ids)
        shown = list(scores.items())[: None if asked("csv") else max(1, asked("count", _PAGE, int))]
        with self.file.transaction() as sql:
            visits = [described(sql, visit, score) for visit, score in shown]
            listed = [visit | {"portrait": _has_portrait(sql, visit["id"])} for visit in visits]
        if asked("csv"):
            return _csv(
                counts.as_csv(visits, ("camera", "start", "end", "file", "time", "score", "id")), "visits"
            )
        return {"total": len(scores), "visits": listed}

    def visit(self, visit: int) -> _Answer:
        """With PATCH, after `{"wrong": ...}` or `{"word": ..., "fits": true, false or null}`."""
        with self.file.transaction() as sql:
            facts = described(sql, visit, None)
        if request.method == "PATCH":
            if isinstance(body := json_body(), dict) and "wrong" in body:
                self.logbook.set_wrong(visit, _field(body, "wrong", bool))
            else:
                self.logbook.teach(visit, _field(body, "word", str), _field(body, "fits", bool | None))
            self.watch.reconsider(facts["camera"])
        with self.file.transaction() as sql:
            is_wrong = scalar(sql, "SELECT is_wrong FROM visits WHERE id = ?", visit)
            has_portrait = _has_portrait(sql, visit)
        return facts | {
            "wrong": bool(is_wrong),
            "portrait": has_portrait,
            "clip": bool(showing.recordings_of(self.file, visit)),
            "path": showing.paths_and_heat(self.file, np.array([visit]))["paths"][0],
            "tags": list(map(asdict, self.logbook.words.of_visit(visit))),
        }

    def part(self, visit: int, part: str) -> _Answer | Response:
        if part == "clip":
            return send_file(io.BytesIO(showing.clip(self.file, visit)), "video/mp4")
        if word := request.args.get("word"):
            return _jpeg(showing.lit_portrait(self.logbook, visit, word))
        if part == "portrait":
            return _jpeg(showing.portrait(self.file, visit))
        with self.file.transaction() as sql:
            facts = described(sql, visit, None)
        detector = detector_for(self.file, facts["camera"], self.watch.settings.detector)
        with suppress(NoSuchVisit):  # its portrait is gone
            if isinstance(detector, Network) and (
                why := showing.why(detector, showing.portrait(self.file, visit))
            ):
                return {"sentence": why[0], "picture": jpeg_uri(why[1])}
        return {"sentence": f"The detector's best score for it was {facts['score']:.0%}."}


def _has_portrait(sql: sqlite3.Connection, visit: int) -> bool:
    return bool(scalar(sql, "SELECT count(*) FROM portraits WHERE visit = ?", visit))


def _span() -> tuple[float, float]:
    moment = datetime.fromtimestamp(seconds_of(request.args.get("at") or None, time.time()))
    return counts.span_at(moment, request.args.get("span", "day"))


def _field(body: object, name: str, kind: Any) -> Any:
    if not isinstance(body, dict) or name not in body or not isinstance(body[name], kind):
        abort(400, f"the request lacks a proper {name!r}")
    return body[name]


def _jpeg(data: bytes | None) -> Response:
    return Response(data, mimetype="image/jpeg") if data else Response(status=204)


def _csv(text: str, name: str) -> Response:
    data = io.BytesIO(text.encode("utf-8-sig", "replace"))  # the mark tells a spreadsheet that it is UTF-8
    return send_file(data, "text/csv", as_attachment=True, download_name=f"{name}.csv")


def _refusal(error: SeewhyError) -> tuple[_Answer, int]:
    return {"error": printable(str(error))}, 404 if isinstance(error, NoSuchVisit) else 400
