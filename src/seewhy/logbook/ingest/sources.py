"""The sources of a logbook as the user names them, and the recordings that lie in one."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from seewhy.media.finding import find_files, is_passed_over, is_video
from seewhy.runtime.errors import BadFile

#: Recorders' own formats, which only their makers' programs read.
CLOSED_FORMATS = {
    ".bvr": "Blue Iris's BVR format",
    ".ubv": "UniFi Protect's UBV format",
    ".g64": "Genetec's G64 format",
    ".g64x": "Genetec's G64x format",
    ".sec": "Hanwha's SEC format",
    ".media": "Tuya's own format",
    ".zxvideo": "eufy's own format",
}


class CameraSource(NamedTuple):
    """A `[NAME=]SOURCE` of the command line: a camera's name, if any, and a path or a live address."""

    name: str | None
    address: str

    @classmethod
    def parse(cls, source: str | os.PathLike[str]) -> "CameraSource":
        """Split off the camera's name. A path that exists is taken whole, even if it holds a `=`."""
        text = os.fspath(source)
        named = re.fullmatch(r"(\w[^=/\\:?]*)=(.+)", text, re.DOTALL)
        if named and not os.path.lexists(text):
            return cls(valid_text(named[1].strip()), named[2])
        return cls(None, text)

    @property
    def path(self) -> Path:
        """The absolute path of a source that is not live."""
        return Path(os.path.abspath(self.address))  # noqa: PTH100 (a link keeps its own name)

    def check_present(self) -> None:
        """Raise `BadFile` if there is nothing at the source's path."""
        if not self.path.exists():
            raise BadFile(self.address, "no such file or folder; name a video or a recorder's folder")

    def recordings(self, changed: Collection[Path] | None = None) -> Iterator[Path]:
        """The source's recordings: all, or those at and below the paths that have `changed`."""
        root = self.path
        for path in [root] if changed is None else sorted(changed):
            if not path.is_relative_to(root) or any(map(is_passed_over, path.relative_to(root).parts)):
                continue
            if path.is_dir():
                yield from filter(is_recording, find_files(path))
            elif path.exists() and (path == root or is_recording(path)):
                yield path


def valid_text(name: str) -> str:
    """A name without the bytes that are not UTF-8, which SQLite cannot hold."""
    return name.encode(errors="replace").decode()


def is_recording(path: Path) -> bool:
    """Whether a path has the suffix of a video, or of a format that a recorder keeps to itself."""
    return is_video(path) or path.suffix.lower() in CLOSED_FORMATS
