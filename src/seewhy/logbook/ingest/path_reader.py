"""Reading the paths of one source's files by that source's settings."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from seewhy.logbook.ingest.names import PathName
from seewhy.logbook.ingest.patterns import NamePattern, read_path
from seewhy.logbook.ingest.sources import valid_text
from seewhy.logbook.store.recordings import Recording, StoredSource
from seewhy.logbook.zones import zone_named


class NamedFile(NamedTuple):
    """A recording, and what its path says."""

    recording: Recording
    name: PathName


class PathReader:
    """Reads paths below a source's `folder`, whose times are local to its `zone`."""

    def __init__(self, source: StoredSource) -> None:
        self.folder = source.folder
        self.zone = zone_named(source.timezone)
        self._is_one_file = self.folder != Path(source.address)
        self._pattern = None if source.pattern is None else NamePattern(source.pattern)

    def named(self, recording: Recording) -> NamedFile:
        """A recording with its series, and what its path says. One file with no time is named by itself."""
        name = read_path(recording.path, self.folder, self._pattern)
        if self._is_one_file and name.time is None and name.day is None:
            name.add_name(recording.path.stem)
        return NamedFile(replace(recording, series=valid_text(name.series)), name)
