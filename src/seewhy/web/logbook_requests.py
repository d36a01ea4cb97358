"""What the routes of a logbook's cameras and visits share: reading a request, and forms of answer."""

import codecs
import re
import time
from collections.abc import Iterable
from itertools import chain
from typing import Any
from urllib.parse import quote

from flask import Response, abort, request

from seewhy.logbook.paths import floor_path
from seewhy.logbook.store import Tables
from seewhy.logbook.store.cameras import StoredCamera
from seewhy.logbook.times import seconds_of

#: A path is drawn through this many points.
_PATH_POINTS = 24
#: The name of a download is cut to this many characters.
_LONGEST_NAME = 120
#: JavaScript's numbers hold no larger id.
LARGEST_ID = 2**53 - 1

#: A route's answer, which is sent as JSON.
Answer = dict[str, Any]


def asked_classes() -> list[str]:
    """The classes that the current request names."""
    return [name for name in request.args.getlist("class") if name]


def asked_time(name: str, camera: StoredCamera) -> float:
    """A time that the current request gives in seconds since 1970 or in ISO 8601. By default it is now."""
    given = request.args.get(name, type=float) or request.args.get(name) or None
    return seconds_of(given, time.time(), zone=camera.zone)


def json_field(body: object, name: str, kind: Any) -> Any:
    """A field of a request's JSON. The request is refused if it lacks that field, or has another `kind`."""
    if not isinstance(body, dict) or name not in body or not isinstance(body[name], kind):
        abort(400, f"the request lacks a proper {name!r}")
    return body[name]


def json_ids(body: object, name: str) -> list[int]:
    """A field of a request's JSON that is a list of ids. Otherwise the request is refused."""
    ids = json_field(body, name, list)
    if not all(type(each) is int and 0 <= each <= LARGEST_ID for each in ids):
        abort(400, f"the request lacks a proper {name!r}")
    return ids


def jpeg_response(data: bytes | None) -> Response:
    """A picture, or status 204 if there is none."""
    return Response(data, mimetype="image/jpeg") if data else Response(status=204)


def csv_response(lines: Iterable[str], name: str) -> Response:
    """A download that is sent as its lines are made. Its first mark tells a spreadsheet that it is UTF-8."""
    data = chain([codecs.BOM_UTF8], (line.encode(errors="replace") for line in lines))
    return Response(data, mimetype="text/csv", headers=attachment(f"{name}.csv"))


def attachment(name: str) -> dict[str, str]:
    """The header of a download. Its name may hold users' text, of which only the words are kept."""
    stem, _, suffix = name.rpartition(".")
    words = "-".join(re.findall(r"-?\w+(?:-\w+)*", stem))[:_LONGEST_NAME]
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(words)}.{suffix}"}


def drawn_path(tables: Tables, visit: int) -> list[list[float]]:
    """A visit's path on the floor, as the page draws it."""
    return floor_path(tables, visit, _PATH_POINTS).round(3).tolist()
