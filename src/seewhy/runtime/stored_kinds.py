"""Telling a model, a library or a logbook by its content, so that no other output replaces it."""

import json
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Literal

from seewhy.runtime.errors import SeewhyError

_DATABASES = {b"SYHL": "library", b"SYHB": "logbook"}  # by SQLite's application id, which ends the head
_HEAD_BYTES = 72
_MAX_MANIFEST_BYTES = 1 << 28
Kind = Literal["people model", "words model", "library", "logbook"]


def stored_kind(path: Path) -> str | None:
    """What seewhy stored in a file, going by its content: one of `Kind`, or None for any other file."""
    with suppress(
        OSError, zipfile.BadZipFile, zlib.error, EOFError, LookupError, RuntimeError, TypeError, ValueError
    ):
        with path.open("rb") as stream:
            head = stream.read(_HEAD_BYTES)
        if head.startswith(b"SQLite format 3"):
            return _DATABASES.get(head[-4:])
        if head.startswith(b"PK"):
            with zipfile.ZipFile(path) as archive, archive.open("manifest.json") as manifest:
                header = json.loads(manifest.read(_MAX_MANIFEST_BYTES))
            return f"{header['job']} model" if header["format"] == "seewhy" else None
    return None


def check_kind(path: Path, kind: str | None) -> None:
    if (present := stored_kind(path)) not in (None, kind):
        raise SeewhyError(f"{path}: is a {present}, which this would destroy; choose another output")
