"""The tables `settings`, `cameras`, and `checks` of the cameras' counts."""

import json
import sqlite3
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any, NamedTuple

from seewhy.boxes.detections import PERSON
from seewhy.logbook.spans import Span
from seewhy.logbook.store.events import Corners
from seewhy.logbook.zones import zone_named
from seewhy.people.marks import Size
from seewhy.runtime.errors import SeewhyError

#: For how many days portraits are kept, unless the owner says otherwise.
KEEP_DAYS = 30

_TIMEZONE = "SELECT value FROM settings WHERE name = 'timezone'"
_CAMERAS = (
    f"SELECT id, name, width, height, classes, dwell, looks, coalesce(timezone, ({_TIMEZONE})) FROM cameras"
)
_CHECK_COLUMNS = "id, camera, corners, class, setup, start, end, is_still, still_share, findings, stored"


class SettingTable:
    """What holds for the whole logbook."""

    def __init__(self, sql: sqlite3.Connection) -> None:
        self._sql = sql

    def keep_days(self) -> float:
        """For how many days portraits are kept."""
        row = self._sql.execute("SELECT value FROM settings WHERE name = 'keep'").fetchone()
        return row[0] if row else KEEP_DAYS

    def set_keep_days(self, days: float) -> None:
        """Keep portraits for so many days from now on."""
        self._sql.execute("REPLACE INTO settings VALUES ('keep', ?)", (days,))

    def timezone(self) -> str | None:
        """The time zone of the cameras that have none of their own. None is this machine's."""
        row = self._sql.execute(_TIMEZONE).fetchone()
        return row[0] if row else None

    def set_timezone(self, name: str) -> None:
        """Store the logbook's time zone."""
        self._sql.execute("REPLACE INTO settings VALUES ('timezone', ?)", (name,))

    def wants_words(self) -> bool:
        """Whether portraits are to be described, so that visits can be found by words."""
        return self._sql.execute("SELECT 1 FROM settings WHERE name = 'words'").fetchone() is not None

    def want_words(self, is_wanted: bool = True) -> None:
        """Have portraits described from now on, or no longer."""
        self._sql.execute("DELETE FROM settings WHERE name = 'words'")
        if is_wanted:
            self._sql.execute("INSERT INTO settings VALUES ('words', 1)")


@dataclass(frozen=True)
class StoredCamera:
    """A camera, and how it is watched."""

    id: int
    name: str
    size: Size | None  #: of its latest picture, if it has given one
    classes: tuple[str, ...]  #: what it looks for; none means people
    dwell: float  #: a stay of fewer seconds is no entry
    looks: float  #: the most detections in a second
    timezone: str | None = None  #: in which its hours and days are counted; None is this machine's

    @property
    def zone(self) -> tzinfo | None:
        """Its time zone, as `datetime` takes it."""
        return zone_named(self.timezone)

    @property
    def looks_for(self) -> tuple[str, ...]:
        """Its classes, with people named too."""
        return self.classes or (PERSON,)


class ModelState(NamedTuple):
    """What came of *Improve this camera*."""

    adopted: bool  #: the camera uses the latest taught model
    taught: bool  #: there is a taught model
    own: bool  #: the camera uses a taught model, the latest or an earlier one
    sheet: bool  #: there is a picture of the latest one's boxes


class CameraTable:
    """The cameras, with their settings, pictures and models."""

    def __init__(self, sql: sqlite3.Connection) -> None:
        self._sql = sql

    def all(self) -> list[StoredCamera]:
        """Every camera, in order of name."""
        return [_camera(*row) for row in self._sql.execute(f"{_CAMERAS} ORDER BY name")]

    def get(self, camera: int) -> StoredCamera:
        """The camera with this id."""
        row = self._sql.execute(f"{_CAMERAS} WHERE id = ?", (camera,)).fetchone()
        if row is None:
            raise SeewhyError("a camera was merged or removed while it was being read")
        return _camera(*row)

    def find(self, name: str) -> StoredCamera | None:
        """The camera of this name, if there is one."""
        row = self._sql.execute(f"{_CAMERAS} WHERE name = ?", (name,)).fetchone()
        return None if row is None else _camera(*row)

    def named(self, name: str) -> StoredCamera:
        """The camera of this name. If there is none, the error names those that there are."""
        camera = self.find(name)
        if camera is None:
            known = ", ".join(each.name for each in self.all())
            raise SeewhyError(f"{name}: the logbook has no such camera; it has {known or 'none'}")
        return camera

    def add(self, name: str) -> StoredCamera:
        """The camera of this name, which is made with the default settings if it is new."""
        self._sql.execute("INSERT OR IGNORE INTO cameras (name) VALUES (?)", (name,))
        return self.named(name)

    def save_settings(self, camera: StoredCamera) -> None:
        """Store a camera's `classes`, `dwell`, `looks` and `timezone`."""
        self._sql.execute(
            "UPDATE cameras SET classes = ?, dwell = ?, looks = ?, timezone = ? WHERE id = ?",
            (json.dumps(camera.classes), camera.dwell, camera.looks, camera.timezone, camera.id),
        )

    def rename(self, camera: int, name: str) -> None:
        """Give a camera a name that no other has."""
        self._sql.execute("UPDATE cameras SET name = ? WHERE id = ?", (name, camera))

    def delete(self, camera: int) -> None:
        """Delete a camera that has no visits, marks, recordings or watched time."""
        self._sql.execute("DELETE FROM cameras WHERE id = ?", (camera,))

    def home_view(self, camera: int) -> bytes | None:
        """What is kept of the view on which a camera's marks were drawn. With None, it is the next."""
        return self._blob("home_view", camera)

    def set_home_view(self, camera: int, view: bytes | None) -> None:
        """Store the view on which a camera's marks were drawn, or forget it, since it has a new one."""
        statement = "UPDATE cameras SET home_view = ?1, moves = moves + (?1 IS NULL) WHERE id = ?2"
        self._sql.execute(statement, (view, camera))

    def set_detector(self, camera: int, detector: str) -> None:
        """Store a text that stands for the model and the settings with which a camera is read from now on."""
        statement = "UPDATE cameras SET detector = ?1 WHERE id = ?2 AND detector != ?1"
        self._sql.execute(statement, (detector, camera))

    def set_view(self, camera: int, size: Size, picture: bytes | None) -> None:
        """Store the size of a camera's pictures and, if one is given, a JPEG in which nobody was found."""
        self._sql.execute("UPDATE cameras SET width = ?, height = ? WHERE id = ?", (*size, camera))
        if picture is not None:
            statement = "UPDATE cameras SET picture = ?, picture_stored = ? WHERE id = ?"
            self._sql.execute(statement, (picture, time.time(), camera))

    def picture(self, camera: int) -> bytes | None:
        """A JPEG of the camera's view in which nobody was found, if there is one."""
        return self._blob("picture", camera)

    def adopted_model(self, camera: int) -> bytes | None:
        """The file of the taught model that the camera uses, if it uses one."""
        return self._blob("model", camera)

    def sheet(self, camera: int) -> bytes | None:
        """A JPEG of the boxes before and after the latest teaching, if there is one."""
        return self._blob("sheet", camera)

    def model_state(self, camera: int) -> ModelState:
        """Which of a taught model, its adoption and its sheet a camera has."""
        row = self._sql.execute(
            "SELECT model NOT NULL AND model IS taught, taught NOT NULL, model NOT NULL, sheet NOT NULL"
            " FROM cameras WHERE id = ?",
            (camera,),
        ).fetchone()
        return ModelState(*map(bool, row))

    def verdict(self, camera: int) -> dict[str, Any]:
        """How the latest taught model did beside the one before it. It is empty if that is not known."""
        return json.loads(self._blob("verdict", camera) or "{}")

    def set_taught(
        self, camera: int, model: bytes, sheet: bytes | None, verdict: dict[str, Any], now: float
    ) -> None:
        """Store a newly taught model, its sheet and its verdict. The camera does not use it yet."""
        self._sql.execute(
            "UPDATE cameras SET taught = ?, sheet = ?, verdict = ?, sheet_stored = ? WHERE id = ?",
            (model, sheet, json.dumps(verdict), now, camera),
        )

    def adopt(self, camera: int, is_adopted: bool) -> None:
        """Let the camera use its latest taught model, or go back to the usual one."""
        self._sql.execute(
            "UPDATE cameras SET model = iif(?, taught, NULL) WHERE id = ?", (is_adopted, camera)
        )

    def delete_sheets(self, stored_until: float) -> None:
        """Delete the sheets that were stored up to a time, since they show people."""
        self._sql.execute(
            "UPDATE cameras SET sheet = NULL WHERE sheet_stored <= ? AND sheet NOT NULL", (stored_until,)
        )

    def delete_pictures(self, stored_until: float) -> None:
        """Delete the cameras' pictures that were stored up to a time, since they show whoever was missed."""
        self._sql.execute(
            "UPDATE cameras SET picture = NULL WHERE picture_stored <= ? AND picture NOT NULL",
            (stored_until,),
        )

    def _blob(self, column: str, camera: int) -> bytes | None:
        (value,) = self._sql.execute(f"SELECT {column} FROM cameras WHERE id = ?", (camera,)).fetchone()
        return value


def _camera(
    number: int,
    name: str,
    width: int | None,
    height: int,
    classes: str,
    dwell: float,
    looks: float,
    timezone: str | None,
) -> StoredCamera:
    size = None if width is None else (width, height)
    return StoredCamera(number, name, size, tuple(json.loads(classes)), dwell, looks, timezone)


class CheckedCount(NamedTuple):
    """What a check is of: one class at one line of a camera. A line that is renamed stays the same line."""

    camera: int
    corners: Corners
    class_name: str


class Findings(NamedTuple):
    """What the owner found in one stretch."""

    counted: Sequence[tuple[float, bool]]  #: each crossing that they were shown: when, and whether inwards
    false: Sequence[int]  #: the indices of those that did not happen
    missed: Sequence[tuple[float, float]]  #: each that was not counted: when, and where along the line


class DrawnStretch(NamedTuple):
    """A stretch of time that was drawn for a check."""

    id: int
    checked: CheckedCount
    setup: str  #: as in `watched`
    span: Span
    is_still: bool
    still_share: float  #: of all the stretches from which it was drawn
    findings: Findings | None  #: None until the owner has looked
    has_pictures: bool  #: whether its slice and its clip are stored


class CheckTable:
    """The stretches of all checks."""

    def __init__(self, sql: sqlite3.Connection) -> None:
        self._sql = sql

    def get(self, stretch: int) -> DrawnStretch:
        """The stretch with this id."""
        for each in self._where("id = ?", stretch):
            return each
        raise SeewhyError("that stretch is no longer part of a check")

    def of_count(self, count: CheckedCount) -> list[DrawnStretch]:
        """The stretches of a count, in the order in which they were drawn."""
        return self._where("camera = ? AND corners = ? AND class = ?", *_key(count))

    def with_pictures(self, camera: int, corners: Corners) -> list[DrawnStretch]:
        """The stretches of a line, for any class, whose pictures are stored."""
        return self._where("camera = ? AND corners = ? AND stored NOT NULL", camera, json.dumps(corners))

    def starting_between(self, camera: int, start: float, end: float) -> list[DrawnStretch]:
        """A camera's stretches, of any count, that begin between two times."""
        return self._where("camera = ? AND start BETWEEN ? AND ?", camera, start, end)

    def add(self, count: CheckedCount, setup: str, span: Span, is_still: bool, still_share: float) -> int:
        """Store a stretch at which the owner has yet to look, and return its id."""
        cursor = self._sql.execute(
            "INSERT INTO checks (camera, corners, class, setup, start, end, is_still, still_share)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (*_key(count), setup, *span, is_still, still_share),
        )
        assert cursor.lastrowid is not None
        return cursor.lastrowid

    def set_findings(self, stretch: int, findings: Findings | None) -> None:
        """Store what the owner found in a stretch, or forget it."""
        text = None if findings is None else json.dumps(findings._asdict())
        self._sql.execute("UPDATE checks SET findings = ? WHERE id = ?", (text, stretch))

    def move(self, stretch: DrawnStretch, camera: int, seconds: float) -> None:
        """Give a stretch to a camera, and make it and its findings `seconds` later."""
        statement = "UPDATE checks SET camera = ?1, start = start + ?2, end = end + ?2 WHERE id = ?3"
        self._sql.execute(statement, (camera, seconds, stretch.id))
        if stretch.findings is not None:
            counted, false, missed = stretch.findings
            counted = [(when + seconds, is_inward) for when, is_inward in counted]
            missed = [(when + seconds, place) for when, place in missed]
            self.set_findings(stretch.id, Findings(counted, false, missed))

    def set_pictures(self, stretch: int, time_slice: bytes, clip: bytes) -> None:
        """Store the slice and the clip of a stretch that no recording holds."""
        statement = "UPDATE checks SET slice = ?, clip = ?, stored = ? WHERE id = ?"
        self._sql.execute(statement, (time_slice, clip, time.time(), stretch))

    def time_slice(self, stretch: int) -> bytes | None:
        """A stretch's stored slice, if it has one."""
        return self._blob("slice", stretch)

    def clip(self, stretch: int) -> bytes | None:
        """A stretch's stored MP4, if it has one."""
        return self._blob("clip", stretch)

    def delete(self, stretches: Iterable[int]) -> None:
        """Delete some stretches."""
        self._sql.executemany("DELETE FROM checks WHERE id = ?", [(each,) for each in stretches])

    def delete_pictures(self, stored_until: float) -> None:
        """Delete the slices and clips that were stored up to a time. What was found in them stays."""
        self._sql.execute("DELETE FROM checks WHERE stored <= ? AND findings IS NULL", (stored_until,))
        statement = "UPDATE checks SET slice = NULL, clip = NULL, stored = NULL WHERE stored <= ?"
        self._sql.execute(statement, (stored_until,))

    def _blob(self, column: str, stretch: int) -> bytes | None:
        row = self._sql.execute(f"SELECT {column} FROM checks WHERE id = ?", (stretch,)).fetchone()
        return row[0] if row else None

    def _where(self, condition: str, *values: object) -> list[DrawnStretch]:
        statement = f"SELECT {_CHECK_COLUMNS} FROM checks WHERE {condition} ORDER BY id"
        return [_stretch(*row) for row in self._sql.execute(statement, values)]


def _stretch(
    number: int,
    camera: int,
    corners: str,
    class_name: str,
    setup: str,
    start: float,
    end: float,
    is_still: int,
    still_share: float,
    findings: str | None,
    stored: float | None,
) -> DrawnStretch:
    count = CheckedCount(camera, json.loads(corners), class_name)
    found = None if findings is None else Findings(**json.loads(findings))
    return DrawnStretch(
        number, count, setup, (start, end), bool(is_still), still_share, found, stored is not None
    )


def _key(count: CheckedCount) -> tuple[int, str, str]:
    return count.camera, json.dumps(count.corners), count.class_name
