"""Relative paths and common folders, also on Windows, where two drives have no folder in common."""

import os
from collections.abc import Iterable
from pathlib import Path


def relative_name(path: str | os.PathLike[str], start: str | os.PathLike[str]) -> str:
    """Return `path` relative to the folder `start`, with forward slashes; absolute if on another drive."""
    try:
        name = os.path.relpath(path, start)
    except ValueError:
        name = os.path.abspath(path)  # noqa: PTH100
    return name.replace(os.path.sep, "/")


def common_folder(paths: Iterable[str | os.PathLike[str]]) -> Path | None:
    """Return the deepest path that all `paths` are or lie in, or None if there is none."""
    try:
        return Path(os.path.commonpath(list(paths)))
    except ValueError:
        return None
