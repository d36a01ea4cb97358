"""`Logbook`, the Python interface to what cameras saw."""

import os
import time
from collections.abc import Iterable, Sequence
from itertools import islice
from math import inf
from pathlib import Path
from typing import Self

from PIL import Image

from seewhy.logbook.checking.sampling import ROUND
from seewhy.logbook.counts import Row
from seewhy.logbook.files import camera_row, file_rows
from seewhy.logbook.listing import VisitFilter, classes_among
from seewhy.logbook.marks import in_shares, marks_to_count, replace_marks
from seewhy.logbook.queries import Queries, classes_of
from seewhy.logbook.store import VisitStore
from seewhy.logbook.store.events import Corners
from seewhy.logbook.times import DAY, By, When
from seewhy.logbook.unknown import UnknownVisits
from seewhy.logbook.words import VisitWords
from seewhy.logbook.zones import machine_zone
from seewhy.people.marks import GivenMarks, Marks
from seewhy.runtime.errors import SeewhyError, log
from seewhy.runtime.locking import claim
from seewhy.runtime.mapping import using_scheduler
from seewhy.runtime.pretrained import using_weights
from seewhy.runtime.text import clean

_Path = str | os.PathLike[str]

#: A drawing of a time slice has at most this many rows, which make an hour.
_MOST_STRETCHES = 180


class Logbook:
    """Opens a logbook that `Logbook.index`, `seewhy people index` or `seewhy people serve` made.

    It sees what other processes write to the file, and threads may share it. `weights` is a folder with the
    encoders' weights, to search by words offline.
    """

    def __init__(self, path: _Path, *, weights: _Path | None = None) -> None:
        self.path = Path(path)
        self.store = VisitStore(self.path)
        with using_weights(weights):
            self.words = VisitWords(self.store)
        self.queries = Queries(self.store, self.words)
        self._unknown = UnknownVisits(self.store, self.words)

    @classmethod
    def index(
        cls,
        sources: _Path | Iterable[_Path],
        path: _Path,
        *,
        model: _Path | None = None,
        classes: str | Sequence[str] = (),
        dwell: float | None = None,
        looks: float | None = None,
        clock: When = None,
        pattern: str | None = None,
        timezone: str | None = None,
        words: bool | None = None,
        keep: float | None = None,
        threshold: float | None = None,
        min_height: float | None = None,
        rate: float | None = None,
        scheduler: str | None = None,
        weights: _Path | None = None,
    ) -> Self:
        """Make the logbook at `path`, or add what is new in some videos and recorders' folders, and open it.

        A source may begin with `NAME=`. `pattern` says how its files' names are read, `timezone` where their
        times are local, and `clock` when the footage begins if they do not say. The first two hold for later
        runs too, and so do `classes`, `dwell`, `looks`, `words` and `keep`, the days for which portraits are
        kept.
        """
        # These bring SciPy and FFmpeg, which take 0.5 s, and counting and searching need neither.
        from seewhy.logbook.cameras import CameraSetup, RunOptions
        from seewhy.logbook.ingest.indexing import check_sources, index_recordings
        from seewhy.logbook.ingest.sources import CameraSource
        from seewhy.media.sources import live_source

        if isinstance(sources, str | os.PathLike):
            sources = [sources]
        given = [CameraSource.parse(source) for source in sources]
        for source in given:
            live = live_source(source.address)
            if live:
                raise SeewhyError(f"{live.name}: is live; watch it with `people serve`")
        check_sources(given, Path(path))
        options = RunOptions(
            model, threshold, min_height, rate, clock, pattern, _listed(classes), dwell, looks, timezone
        )
        setup = CameraSetup(options)

        with using_weights(weights), using_scheduler(scheduler), claim(Path(path)):
            logbook = cls.prepared(path, words=words, keep=keep, timezone=setup.options.timezone)
            try:
                index_recordings(logbook.store, given, setup)
                logbook.words.describe()
            finally:
                logbook.expire_portraits()
        with logbook.store.reading() as tables:
            if not any(tables.watched.extent(camera.id) for camera in tables.cameras.all()):
                raise SeewhyError(
                    f"{given[0].address}: holds no recording that could be read; `people files` says why"
                )
            count = tables.visits.count()
            unknown = tables.visits.count_unknown()
        beside = f", {unknown} unknown" if unknown else ""
        log.info("%s: %d %s%s", path, count, "visit" if count == 1 else "visits", beside)
        return logbook

    @classmethod
    def prepared(
        cls, path: _Path, *, words: bool | None, keep: float | None, timezone: str | None = None
    ) -> Self:
        """Open the logbook at `path`, which is made if there is none, and store these settings of `index`.

        A logbook that has no time zone yet takes `timezone`, or else this machine's.
        """
        if keep is not None and not 0 <= keep <= inf:
            raise SeewhyError(f"keep is {keep}; give a number of days")
        VisitStore.opened_or_made(Path(path)).close()
        logbook = cls(path)
        if words:
            logbook.want_words(keep)
        elif words is not None:
            logbook.words.turn_off()
        with logbook.store.reading() as tables:
            new_zone = None if tables.settings.timezone() else timezone or machine_zone()
        if new_zone is not None:
            with logbook.store.writing() as tables:
                tables.settings.set_timezone(new_zone)
        if keep is not None:
            with logbook.store.writing() as tables:
                tables.settings.set_keep_days(keep)
        return logbook

    @property
    def keep(self) -> float:
        """The days for which portraits are kept."""
        with self.store.reading() as tables:
            return tables.settings.keep_days()

    @property
    def cameras(self) -> list[str]:
        """The cameras' names, in order."""
        with self.store.reading() as tables:
            return [camera.name for camera in tables.cameras.all()]

    def camera_settings(self, camera: str) -> Row:
        """A camera's `timezone`, `classes`, `dwell` and `looks`, its `sources`, and its number of `files`."""
        with self.store.reading() as tables:
            return camera_row(tables, tables.cameras.named(camera))

    def rename_camera(self, camera: str, name: str) -> None:
        """Give a camera another name. Its sources go on feeding it."""
        name = clean(name)
        with self.store.writing() as tables:
            stored = tables.cameras.named(camera)
            if not name:
                raise SeewhyError(f"{camera}: its new name is empty")
            if name != camera and tables.cameras.find(name):
                raise SeewhyError(f"{name}: another camera has this name; if the two are one, merge them")
            tables.cameras.rename(stored.id, name)

    def merge_cameras(self, camera: str, into: str) -> None:
        """Make one camera of two. `into` keeps its settings, and its visits of any time that both have.

        Two cameras whose files show different pictures at one time are refused.
        """
        from seewhy.logbook.ingest.grouping import check_mergeable
        from seewhy.logbook.moving import merge_cameras

        check_mergeable(self.store, camera, into)
        with self.store.writing() as tables:
            merge_cameras(tables, tables.cameras.named(camera), tables.cameras.named(into))

    def remove_camera(self, camera: str) -> None:
        """Delete a camera with its visits, marks and models. Its files stay, and can be read anew."""
        from seewhy.logbook.moving import remove_camera

        with self.store.writing() as tables:
            remove_camera(tables, tables.cameras.named(camera))

    def files(self, camera: str | None = None) -> list[Row]:
        """A row for every recording, or for a camera's, in order of time.

        Each has `camera`, `file`, `start`, `seconds`, `watched`, and `why` if any of it was left out.
        """
        with self.store.reading() as tables:
            if camera is None:
                return file_rows(tables, tables.recordings.all())
            return file_rows(tables, tables.recordings.of_camera(tables.cameras.named(camera).id))

    def marks(self, camera: str) -> dict[str, Corners]:
        """The corners of a camera's lines and zones by name, in shares of the picture."""
        with self.store.reading() as tables:
            marks = tables.events.marks(tables.cameras.named(camera).id)
        return {name: mark.corners for name, mark in marks.items()}

    def set_marks(self, camera: str, *, zones: GivenMarks = (), lines: GivenMarks = ()) -> None:
        """Replace a camera's lines and zones. They count the past too."""
        with self.store.writing() as tables:
            stored = tables.cameras.named(camera)
            replace_marks(tables, stored, in_shares(Marks.parse(zones, lines), stored))

    def counts(
        self,
        by: By = "hour",
        *,
        camera: str | None = None,
        start: When = None,
        end: When = None,
        zones: GivenMarks = (),
        lines: GivenMarks = (),
        words: str = "",
        classes: str | Sequence[str] = (),
    ) -> list[Row]:
        """A row of counts for each camera, mark, class and period.

        The marks are the stored ones, unless `zones` or `lines` are given. A camera with none has the zone
        "all". `words` is a query, such as "NOT staff", that visits must match. `classes` keeps only those.
        A line's row has `accuracy` if the owner has checked its count on the page.
        """
        given = Marks.parse(zones, lines)
        self.queries.check_classes(_listed(classes))
        rows = []
        for name in [camera] if camera else self.cameras:
            with self.store.reading() as tables:
                stored = tables.cameras.named(name)
                marks = marks_to_count(tables, stored, given)
            rows += self.queries.counts(stored, marks, by, start, end, words, _listed(classes))
        return rows

    def check(
        self,
        camera: str,
        line: str,
        *,
        start: When = None,
        end: When = None,
        classes: str | Sequence[str] = (),
        stretches: int = ROUND,
        seed: int = 0,
    ) -> Image.Image:
        """Draw a line's time slice from the recordings, with a marker at each crossing of some `classes`.

        `line` is the name of a stored one, or `NAME=x,y x,y`. A row shows a stretch of 20 seconds. If the
        time has more than `stretches` of them, they are chosen at random, most where anything moved.
        """
        from seewhy.logbook.checking import slicing  # it brings FFmpeg

        if not 1 <= stretches <= _MOST_STRETCHES:
            raise SeewhyError(f"stretches is {stretches}; ask for 1 to {_MOST_STRETCHES}")
        self.queries.check_classes(_listed(classes))
        with self.store.reading() as tables:
            stored = tables.cameras.named(camera)
            mark = slicing.given_line(tables, stored, line)
            spans = slicing.stretches_to_draw(tables, stored, mark, start, end, stretches, seed)
            shown = classes_among(classes_of(tables, stored), _listed(classes))
        return slicing.draw_line(self.store, stored, mark, spans, shown)

    def search(
        self,
        query: str = "",
        *,
        camera: str | None = None,
        start: When = None,
        end: When = None,
        mark: str | None = None,
        direction: str | None = None,
        classes: str | Sequence[str] = (),
        top: int | None = None,
        wrong: bool = False,
    ) -> list[Row]:
        """The visits that match `query`, best first; with no query, all of them in order of time.

        `mark` names a stored zone that they entered, or a line that they crossed, "in" or "out" by
        `direction`. With `wrong`, it lists what was marked as a false alarm instead.
        """
        if top is not None and top < 1:
            raise SeewhyError(f"top is {top}; ask for 1 visit or more")
        self.queries.check_classes(_listed(classes))
        visits = self.queries.visits(
            VisitFilter(camera, start, end, mark, direction, _listed(classes), wrong)
        )
        scores = self.queries.ranked(query, visits)
        return self.queries.visit_rows(dict(islice(scores.items(), top)))

    def set_wrong(self, visit: int | Iterable[int], is_wrong: bool = True) -> None:
        """Say that a visit is a false alarm, or that several are, or take that back.

        It leaves the counts, and the camera remembers it. For an unknown visit, this is the name "nothing".
        """
        visits = _ids(visit)
        with self.store.writing() as tables:
            for each in visits:
                tables.visits.set_wrong(each, is_wrong)
        self._unknown.follow_changed(visits)

    def teach(self, visits: int | Sequence[int], word: str, fits: bool | None = True) -> None:
        """Say that a word fits some visits or does not, or with None take that back. Like visits follow."""
        self.words.teach([visits] if isinstance(visits, int) else visits, word, fits)

    def unknown_groups(self, camera: str | None = None) -> list[Row]:
        """What moved and no detector explained, in groups of each camera's visits that look alike.

        A row has `camera`, `name` and the ids of its `visits`. The name is "unknown" until one is given, and
        `followers` are then the visits that only look like the named ones. Grouping needs words; `alike` is
        False for the visits that have none.
        """
        return [row for name in ([camera] if camera else self.cameras) for row in self._unknown.groups(name)]

    def name(self, visits: int | Iterable[int], name: str | None) -> None:
        """Say what some unknown visits are: a class such as "car", or "nothing". None takes that back.

        They are counted as that class, and so are the camera's unknown visits that look like them, past and
        later. The name "unknown" keeps a visit from following any other.
        """
        self._unknown.name(_ids(visits), name)

    def want_words(self, keep: float | None = None) -> None:
        """Have portraits described from now on.

        `keep` is for how many days they will be kept, if that changes.
        """
        if not (self.keep if keep is None else keep):
            raise SeewhyError("words are read from portraits, and --keep 0 stores none; keep them for a day")
        with self.store.writing() as tables:
            tables.settings.want_words()

    def expire_portraits(self) -> None:
        """Delete the portraits and the other pictures of people that are older than `keep` days."""
        stored_until = time.time() - self.keep * DAY
        self.words.delete_portraits(stored_until)
        with self.store.writing() as tables:
            tables.cameras.delete_sheets(stored_until)
            tables.cameras.delete_pictures(stored_until)
            tables.checks.delete_pictures(stored_until)

    def close(self) -> None:
        """Close the file."""
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()


def _ids(visits: int | Iterable[int]) -> list[int]:
    return list(map(int, visits)) if isinstance(visits, Iterable) else [int(visits)]


def _listed(names: str | Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names
