"""The sources of a logbook as the user names them, and which camera each of their files belongs to."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from seewhy.logbook.names import ParsedName, read_name
from seewhy.media.finding import find_files, is_video
from seewhy.media.sources import live_source
from seewhy.runtime.errors import SeewhyError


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
            return cls(_valid_text(named[1].strip()), named[2])
        return cls(None, text)

    def checked(self) -> "CameraSource":
        """The same source, unless it is neither live nor an existing path."""
        if not live_source(self.address) and not Path(self.address).exists():
            raise SeewhyError(f"{self.address}: no such file or folder; name a video or a recorder's folder")
        return self


class FoundFile(NamedTuple):
    """A video of a source, and what its path says of it."""

    path: Path
    parsed: ParsedName


def files_by_camera(sources: Sequence[CameraSource]) -> dict[str, list[FoundFile]]:
    """The videos of some files and folders, by camera. A name that was given goes before the paths' own."""
    cameras = defaultdict(list)
    for source in sources:
        root = Path(os.path.abspath(source.checked().address))  # noqa: PTH100 (a link keeps its own name)
        paths = [path for path in find_files(root) if is_video(path)] if root.is_dir() else [root]
        files = [FoundFile(path, read_name(PurePosixPath(path.as_posix()))) for path in paths]
        own_names = [_camera_of(file, root) for file in files]
        is_one_camera = len(set(own_names)) == 1
        for file, own_name in zip(files, own_names, strict=True):
            if source.name is None:
                camera = own_name
            elif is_one_camera:
                camera = source.name
            else:
                camera = f"{source.name} {own_name}"
            cameras[camera].append(file)
    return cameras


def _camera_of(file: FoundFile, root: Path) -> str:
    """A camera's name from the folders within the source and the file's name, or else the nearest folder."""
    path, parsed = file
    is_in_folder = root != path
    parts = list(parsed.folders[len(root.parts) :]) if is_in_folder else []
    if parsed.camera and parsed.camera not in parts:
        parts.append(parsed.camera)
    if parts:
        return _valid_text(" ".join(parts))
    if parsed.folders and (parsed.times or is_in_folder):
        return _valid_text(parsed.folders[-1])
    return _valid_text(path.stem)


def _valid_text(name: str) -> str:
    """A name without the bytes that are not UTF-8, which SQLite cannot hold."""
    return name.encode(errors="replace").decode()
