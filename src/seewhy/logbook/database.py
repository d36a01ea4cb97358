"""A logbook's SQLite file, and the times in it."""

import sqlite3
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from pathlib import Path

from seewhy.runtime.atomic import check_writable
from seewhy.runtime.database import Schema, scalar
from seewhy.runtime.errors import SeewhyError
from seewhy.words.library.database import SCRIPTS, Database

#: A time as a user gives it. Without an offset, it is local.
When = str | datetime | float | None


class LogbookFile(Database):
    """It is a library too, of its portraits."""

    schema = Schema(
        "logbook",
        "people index",
        0x53594842,
        [[*SCRIPTS[:3], Path(__file__).with_name("schema") / "1.sql"]],
        is_private=True,
    )

    @classmethod
    def opened_or_made(cls, path: Path) -> "LogbookFile":
        if path.is_file() and path.stat().st_size:
            return cls(path)
        check_writable(path, kind="logbook")
        return cls.create(path)


def camera_id(sql: sqlite3.Connection, name: str, make: bool = False) -> int:
    if make:
        sql.execute("INSERT OR IGNORE INTO cameras (name) VALUES (?)", (name,))
    if found := scalar(sql, "SELECT id FROM cameras WHERE name = ?", name):
        return found
    known = ", ".join(each for (each,) in sql.execute("SELECT name FROM cameras ORDER BY name"))
    raise SeewhyError(f"{name}: the logbook has no such camera; it has {known or 'none'}")


def seconds_of(when: When, otherwise: float, is_end: bool = False) -> float:
    """As an end, a day without a time stands for all of it."""
    if when is None or isinstance(when, int | float):
        return otherwise if when is None else when
    with suppress(ValueError, OverflowError):
        if is_end and isinstance(when, str):
            when = datetime.combine(date.fromisoformat(when.strip()) + timedelta(1), time())
    try:
        return (datetime.fromisoformat(when.strip()) if isinstance(when, str) else when).timestamp()
    except (ValueError, OverflowError) as error:
        raise SeewhyError(f"{when}: is not a time; write it as 2026-03-02 or 2026-03-02T08:00") from error


def written(seconds: float, precision: str = "milliseconds") -> str:
    """In ISO 8601, with the local offset."""
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec=precision)
