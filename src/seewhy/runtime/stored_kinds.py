"""Recognising a model, a library or a logbook by its content, so that no other output replaces it."""

import json
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Literal

from seewhy.runtime.errors import SeewhyError

Kind = Literal["people model", "words model", "library", "logbook"]

# Where the header of an SQLite file has its application id, in bytes.
_APPLICATION_ID = slice(68, 72)
_KIND_BY_APPLICATION_ID = {b"SYHL": "library", b"SYHB": "logbook"}
_MAX_MANIFEST_BYTES = 1 << 28
# What reading a missing, damaged or foreign archive may raise.
_NOT_OURS = (
    OSError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    RuntimeError,
    TypeError,
    ValueError,
)


def stored_kind(path: Path) -> str | None:
    """Return which `Kind` of seewhy's files this is, going by its content, or None for any other file."""
    with suppress(*_NOT_OURS):
        with path.open("rb") as stream:
            head = stream.read(_APPLICATION_ID.stop)
        if head.startswith(b"SQLite format 3"):
            return _KIND_BY_APPLICATION_ID.get(head[_APPLICATION_ID])
        if head.startswith(b"PK"):
            with zipfile.ZipFile(path) as archive, archive.open("manifest.json") as manifest:
                header = json.loads(manifest.read(_MAX_MANIFEST_BYTES))
            if header["format"] == "seewhy":
                return f"{header['job']} model"
    return None


def check_kind(path: Path, kind: str | None) -> None:
    """Refuse to replace a model, a library or a logbook at `path` with a file of another `kind`."""
    present = stored_kind(path)
    if present is not None and present != kind:
        raise SeewhyError(f"{path}: is a {present}, which this would destroy; choose another output")
