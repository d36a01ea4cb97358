"""The routes of a logbook's page by which the owner sees the unknown visits in groups, and names them."""

from flask import Flask, request

from seewhy.logbook.queries import all_classes
from seewhy.logbook.store.visits import Naming
from seewhy.logbook.watching import Watch
from seewhy.people.wording import UNKNOWN
from seewhy.web.logbook_requests import Answer, json_field, json_ids
from seewhy.web.serving import json_body

#: Of a named group, the latest so many visits are listed.
_LISTED_NAMED = 200


def add_unknown_routes(app: Flask, watch: Watch) -> None:
    """Add the routes under `/api/unknown`."""
    routes = _UnknownRoutes(watch)
    app.get("/api/unknown")(routes.unknown_groups)
    app.put("/api/unknown")(routes.name_unknown)
    app.delete("/api/unknown")(routes.forget_name)


class _UnknownRoutes:
    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._logbook = watch.logbook

    def unknown_groups(self) -> Answer:
        """A camera's `groups`, the `names` to offer, and whether portraits are `waiting` to be described.

        `unexamined` is whether any of its footage was read without following what moved.
        """
        groups = self._logbook.unknown_groups(request.args["camera"])
        with self._logbook.store.reading() as tables:
            read = tables.watched.between(tables.cameras.named(request.args["camera"]).id)
            names = all_classes(tables)
            is_waiting = tables.settings.wants_words() and tables.portraits.count_undescribed() > 0
            with_portraits = set(tables.portraits.all().tolist())
        for group in groups:
            listed = group["visits"] if group["name"] == UNKNOWN else group["visits"][:_LISTED_NAMED]
            group["total"] = len(group["visits"])
            group["followers"] = len(group["followers"])
            group["visits"] = listed
            group["pictured"] = [visit for visit in listed if visit in with_portraits]
        is_unexamined = any(UNKNOWN not in span.classes for span in read)
        return {"groups": groups, "names": names, "waiting": is_waiting, "unexamined": is_unexamined}

    def name_unknown(self) -> Answer:
        """Store `{"visits": [ids], "name": a text or null}`."""
        body = json_body()
        self._logbook.name(json_ids(body, "visits"), json_field(body, "name", str | None))
        return self._changed()

    def forget_name(self) -> Answer:
        """Take a `name` back from all of a `camera`'s visits. Answers with those that the owner had named."""
        with self._logbook.store.reading() as tables:
            named = tables.unknown.named(tables.cameras.named(request.args["camera"]).id)
        visits = [visit for visit in named if visit.name == request.args["name"]]
        self._logbook.name([visit.id for visit in visits], None)
        by_owner = sorted(visit.id for visit in visits if visit.naming == Naming.BY_OWNER)
        return self._changed() | {"visits": by_owner}

    def _changed(self) -> Answer:
        for camera in self._watch.cameras:  # their totals may have changed
            self._watch.reconsider(camera)
        return {}
