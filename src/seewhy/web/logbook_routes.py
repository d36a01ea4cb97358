"""The routes of a logbook's page. They serve that page alone, and may change."""

import time
from dataclasses import asdict
from datetime import datetime
from math import inf
from typing import Any

from flask import Flask, Response, request

from seewhy.boxes.detections import PERSON
from seewhy.logbook import showing
from seewhy.logbook.files import file_rows
from seewhy.logbook.improving import Improver
from seewhy.logbook.live import LiveCamera
from seewhy.logbook.marks import (
    accept_view,
    add_mark,
    mark_with_id,
    move_mark,
    moved_since,
    rename_mark,
)
from seewhy.logbook.queries import classes_of
from seewhy.logbook.spans import Span
from seewhy.logbook.store import Tables
from seewhy.logbook.store.cameras import StoredCamera
from seewhy.logbook.store.visits import NoSuchVisit
from seewhy.logbook.times import iso
from seewhy.logbook.watching import Watch
from seewhy.runtime.errors import SeewhyError, printable
from seewhy.runtime.text import clean
from seewhy.web.access import Guard
from seewhy.web.check_routes import add_check_routes
from seewhy.web.count_routes import add_count_routes
from seewhy.web.logbook_requests import LARGEST_ID, Answer, jpeg_response, json_field
from seewhy.web.serving import int_argument, json_body, new_app
from seewhy.web.unknown_routes import add_unknown_routes
from seewhy.web.visit_routes import VisitRoutes

#: A page of the ledger has this many files.
_LISTED_FILES = 100
#: No ledger has more pages than this.
_LAST_PAGE = 1_000_000
#: The width over the height that a camera is shown with until it has given a picture.
_USUAL_SHAPE = 1.78
#: The route of one visit.
_VISIT = f"/api/visits/<int(max={LARGEST_ID}):visit>"


def create_app(watch: Watch, improver: Improver, guard: Guard) -> Flask:
    """The page of the logbook that `watch` keeps, for those whom `guard` lets in."""
    app = new_app("logbook.html", guard)
    cameras = _CameraRoutes(watch, improver)
    visits = VisitRoutes(watch)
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
    app.post("/api/improve")(cameras.improve)
    app.delete("/api/improve")(cameras.cancel_improving)
    app.put("/api/model")(cameras.adopt)
    app.get("/api/sheet")(cameras.sheet)
    app.put("/api/words")(visits.want_words)
    app.get("/api/visits")(visits.listed)
    app.get(_VISIT)(visits.details)
    app.patch(_VISIT)(visits.judge)
    app.get(f"{_VISIT}/portrait")(visits.portrait)
    app.get(f"{_VISIT}/why")(visits.why)
    app.get(f"{_VISIT}/clip")(visits.clip)
    app.get(f"{_VISIT}/repeats")(visits.repeats)
    add_count_routes(app, watch.logbook)
    add_check_routes(app, watch)
    add_unknown_routes(app, watch)
    return app


class _CameraRoutes:
    """The routes of the cameras. All but `state` are of the one that `?camera=` names."""

    def __init__(self, watch: Watch, improver: Improver) -> None:
        self._watch = watch
        self._improver = improver
        self._logbook = watch.logbook
        self._store = watch.logbook.store

    def state(self) -> Answer:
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
            return jpeg_response(showing.live_picture(live.latest))
        return jpeg_response(showing.camera_picture(self._store, name))

    def add_mark(self) -> Answer:
        """Add the mark `{"name": ..., "corners": ...}`, and answer with it as it was stored.

        Marks are added, changed and deleted one at a time, so that the edits of two devices both hold.
        """
        body = json_body()
        with self._store.writing() as tables:
            camera = tables.cameras.named(request.args["camera"])
            mark = add_mark(tables, camera, json_field(body, "name", str), json_field(body, "corners", list))
            had_moved = accept_view(tables, camera)
        self._watch.reconsider(camera.name, restart=had_moved)
        return asdict(mark)

    def change_mark(self, number: int) -> Answer:
        """Give the mark with this id the `{"name": ...}` or the `{"corners": ...}`."""
        body = json_body()
        with self._store.writing() as tables:
            camera = tables.cameras.named(request.args["camera"])
            mark = mark_with_id(tables, camera, number)
            if isinstance(body, dict) and "name" in body:
                rename_mark(tables, camera, mark, json_field(body, "name", str))
                had_moved = False
            else:
                move_mark(tables, camera, mark, json_field(body, "corners", list))
                had_moved = accept_view(tables, camera)
        self._watch.reconsider(camera.name, restart=had_moved)
        return {}

    def delete_mark(self, number: int) -> Answer:
        """Delete the mark with this id."""
        with self._store.writing() as tables:
            camera = tables.cameras.named(request.args["camera"])
            tables.events.delete_mark(mark_with_id(tables, camera, number))
        self._watch.reconsider(camera.name)
        return {}

    def accept_view(self) -> Answer:
        """Say that the marks of a camera that has moved are still right."""
        with self._store.writing() as tables:
            had_moved = accept_view(tables, tables.cameras.named(request.args["camera"]))
        self._watch.reconsider(request.args["camera"], restart=had_moved)
        return {}

    def files(self) -> Answer:
        """One `page` of the camera's recordings. Those that were left out come first."""
        page = int_argument("page", 0, _LAST_PAGE)
        with self._store.reading() as tables:
            camera = tables.cameras.named(request.args["camera"])
            recordings = tables.recordings.page(camera.id, _LISTED_FILES + 1, page * _LISTED_FILES)
            rows = file_rows(tables, recordings[:_LISTED_FILES])
        files = [row | {"file": printable(row["file"])} for row in rows]
        return {"files": files, "page": page, "more": len(recordings) > _LISTED_FILES}

    def change(self) -> Answer:
        """Give the camera the `{"name": ...}`, or merge it `{"into": ...}` another. Answers with its name."""
        camera = self._idle(request.args["camera"])
        body = json_body()
        if isinstance(body, dict) and "into" in body:
            into = self._idle(json_field(body, "into", str))
            self._logbook.merge_cameras(camera, into)
            return {"camera": into}
        name = clean(json_field(body, "name", str))
        self._logbook.rename_camera(camera, name)
        return {"camera": name}

    def remove(self) -> Answer:
        """Delete the camera with all that it has seen."""
        self._logbook.remove_camera(self._idle(request.args["camera"]))
        return {}

    def improve(self) -> Answer:
        """Begin *Improve this camera*."""
        self._improver.start(request.args["camera"])
        return {}

    def cancel_improving(self) -> Answer:
        """End *Improve this camera* before it is done."""
        self._improver.cancel(request.args["camera"])
        return {}

    def adopt(self) -> Answer:
        """Use the camera's taught model or the usual one, by `{"adopted": true or false}`."""
        self._improver.adopt(request.args["camera"], json_field(json_body(), "adopted", bool))
        return {}

    def sheet(self) -> Response:
        """The picture of the boxes before and after the camera was last improved."""
        with self._store.reading() as tables:
            return jpeg_response(tables.cameras.sheet(tables.cameras.named(request.args["camera"]).id))

    def _idle(self, camera: str) -> str:
        """The name of a camera, which is refused while a task of this server knows the camera by it."""
        if camera in self._watch.cameras:
            raise SeewhyError(f"{camera}: is being watched live; serve the logbook without it, to change it")
        if self._improver.state(camera).get("running"):
            raise SeewhyError(f"{camera}: is being improved; wait until that is done")
        return camera

    def _camera_state(self, tables: Tables, camera: StoredCamera) -> Answer:
        live = self._watch.cameras.get(camera.name)
        fault = live.fault if live else None
        extent = tables.watched.extent(camera.id)
        moved = moved_since(tables, camera)
        marks = tables.events.marks(camera.id).values()
        return {
            "name": camera.name,
            "shape": camera.size[0] / camera.size[1] if camera.size else _USUAL_SHAPE,
            "classes": sorted(
                classes_of(tables, camera), key=lambda name: (name not in camera.looks_for, name != PERSON)
            ),
            "named": tables.unknown.classes(camera.id),
            "marks": [asdict(mark) for mark in marks],
            "live": live is not None,
            "state": live.condition.state if live else None,
            "since": iso(_since(live, extent), camera.zone) if live else None,
            "fault": printable(fault) if fault else None,
            "present": live.people_in_view if live else None,
            "moved": None if moved is None else iso(moved, camera.zone),
            "today": datetime.now(camera.zone).date().isoformat(),
            "last": iso(extent[1] - 1e-3, camera.zone) if extent else None,
            "model": {
                **tables.cameras.model_state(camera.id)._asdict(),
                **tables.cameras.verdict(camera.id),
                **self._improver.state(camera.name),
            },
        }


def _since(live: LiveCamera, extent: Span | None) -> float:
    """Since when a live camera is in its state. One that gave this run no picture was lost before it."""
    if live.latest is None and extent is not None:
        return extent[1]
    return live.condition.since


def _refusal(error: SeewhyError) -> tuple[Answer, int]:
    status = 404 if isinstance(error, NoSuchVisit) else 400
    return {"error": printable(str(error))}, status
