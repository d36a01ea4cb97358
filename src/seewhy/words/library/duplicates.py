"""Grouping a library's photos into copies of one shot, and bursts of shots that were taken together.

Near vectors propose pairs. The photos' EXIF times and their pixels then decide: see `words/copies/`.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from math import isnan
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from PIL import ExifTags
from scipy.cluster.hierarchy import DisjointSet

from seewhy.media.finding import is_video
from seewhy.media.images import open_image
from seewhy.runtime.cache import cached
from seewhy.runtime.mapping import map_files
from seewhy.runtime.progress import progress
from seewhy.words.copies.comparing import FLAWS, LARGEST_SIDE, PixelComparison, compare
from seewhy.words.copies.neighbours import near_pairs
from seewhy.words.copies.overlay import SQUARE_SIDE
from seewhy.words.copies.signatures import is_blank, overlay_of, signature
from seewhy.words.library import files
from seewhy.words.library.database import Database
from seewhy.words.library.details import read_details, read_exif

#: Seconds between two shots of a burst, at most.
BURST_SECONDS = 5
#: The least cosine between two shots of a burst, where no clock says that they are one.
_BURST_COSINE = 0.85
#: Raise this with any change to what is cached, so that old entries are missed.
_VERSION = 4


class KnownPhoto(NamedTuple):
    """A photo as the library knows it."""

    file: str
    content: str  # a hash of the file
    size: int  # bytes


class Group(NamedTuple):
    """A group of copies, or a burst.

    Copies come best first, each with the reason for its place. A burst has each shot's best copy, by time.
    """

    files: list[str]
    kind: Literal["copies", "burst"]
    reasons: Sequence[str] = ()


class _Capture(NamedTuple):
    """What a photo's file says of how it was taken, with its signature."""

    width: int
    height: int
    second: float  # on the camera's clock, or NaN
    fraction: float  # of a second, or NaN
    is_from_camera: bool  # it names a camera, and has the size that the camera gave it
    signature: bytes

    @property
    def time(self) -> float:
        """Seconds on the camera's clock, or NaN."""
        return self.second + np.nan_to_num(self.fraction)

    @property
    def pixels(self) -> int:
        """How many pixels the picture has."""
        return self.width * self.height


class _Candidate(NamedTuple):
    """Two photos, by their places in the list, whose vectors are near."""

    one: int
    other: int
    cosine: float


def duplicates_in(database: Database) -> list[Group]:
    """Return the copies of a library's photos, then its bursts. Videos are copies if they are equal."""
    with database.index.snapshot() as state:
        records = [record for record in files.all_records(state.sql) if state.has(record.id)]
        vectors = state.vectors("visual_embeddings")[[record.id for record in records]]
    photos = [KnownPhoto(record.name, record.content, record.size) for record in records]
    return find_duplicates(database.folder(), photos, vectors)


def find_duplicates(folder: Path, photos: Sequence[KnownPhoto], vectors: np.ndarray) -> list[Group]:
    """Return the groups of copies among `photos`, then the bursts, given their unit `vectors` (n, D).

    Only the photos whose vectors are near another's are read.
    """
    grouping = _Grouping(folder, photos)
    candidates = grouping.read_candidates(vectors)
    compared = map_files(grouping.compare, candidates)
    for candidate, comparison in progress(compared, "comparing", len(candidates)):
        grouping.link(candidate, comparison)
    groups = [*grouping.copy_groups(), *grouping.burst_groups()]
    return sorted(groups, key=lambda group: (group.kind == "burst", group.files))


class _Grouping:
    """Joins photos into sets of copies, and those sets into bursts. A photo is its place in `photos`."""

    def __init__(self, folder: Path, photos: Sequence[KnownPhoto]) -> None:
        self.folder = folder
        self.photos = photos
        self.copies = DisjointSet(range(len(photos)))
        #: By content, the photo that stands for all the files with the same bytes.
        self.representatives: dict[str, int] = {}
        #: The captures of the representatives that are in any candidate pair.
        self.captures: dict[int, _Capture] = {}
        #: By the root of a set of copies, the capture whose time is best known.
        self.clocks: dict[int, _Capture] = {}
        #: By content, the `FLAWS` that it has in comparison with any of its copies.
        self.flaws: dict[str, set[str]] = defaultdict(set)
        self.burst_pairs: list[tuple[int, int]] = []
        for place, photo in enumerate(photos):
            self.copies.merge(self.representatives.setdefault(photo.content, place), place)

    def read_candidates(self, vectors: np.ndarray) -> list[_Candidate]:
        """Return the pairs that are worth comparing, the nearest first, and read their captures."""
        stills = [
            photo for photo in self.representatives.values() if not is_video(Path(self.photos[photo].file))
        ]
        distinct = np.array(stills, np.int64)
        rows, cosines = near_pairs(vectors[distinct])
        pairs = distinct[rows]
        wanted: list[int] = np.unique(pairs).tolist()
        self.captures = dict(map_files(self._cached_capture, progress(wanted, "reading like photos")))
        return [
            _Candidate(one, other, cosine)
            for (one, other), cosine in zip(pairs.tolist(), cosines.tolist(), strict=True)
            if one in self.captures and other in self.captures
        ]

    def compare(self, pair: _Candidate) -> PixelComparison | None:
        """Compare the pixels of two photos, unless their clocks or their signatures tell them apart."""
        one = self.photos[pair.one]
        other = self.photos[pair.other]
        if _differ_in_time(self.captures[pair.one], self.captures[pair.other]):
            return None

        def compute() -> bytes:
            """Return the comparison as JSON for the cache, with the flaws in the order of the pair."""
            overlay = overlay_of(self.captures[pair.one].signature, self.captures[pair.other].signature)
            if not overlay:
                return json.dumps(None).encode()
            first = open_image(self.folder / one.file, LARGEST_SIDE)
            second = open_image(self.folder / other.file, LARGEST_SIDE)
            if overlay.is_first_inner:
                return json.dumps(compare(first, second, overlay.warp)).encode()
            swapped = compare(second, first, overlay.warp)
            return json.dumps(swapped._replace(flaws=swapped.flaws[::-1])).encode()

        fields = json.loads(cached(f"comparison {_VERSION} {one.content} {other.content}", compute))
        return PixelComparison._make(fields) if fields else None

    def link(self, pair: _Candidate, comparison: PixelComparison | None) -> None:
        """Join two photos as copies or as shots of a burst, if they are."""
        both = pair.one, pair.other
        clocks = [self.clocks.get(self.copies[photo], self.captures[photo]) for photo in both]
        if comparison and comparison.is_copy and not _differ_in_time(*clocks):
            self.copies.merge(*both)
            best_known = min(clocks, key=lambda capture: (isnan(capture.second), isnan(capture.fraction)))
            self.clocks[self.copies[pair.one]] = best_known
            for photo, flaws in zip(both, comparison.flaws, strict=True):
                self.flaws[self.photos[photo].content].update(flaws)
        elif _is_burst(self.captures[pair.one], self.captures[pair.other], comparison, pair.cosine):
            self.burst_pairs.append(both)

    def copy_groups(self) -> Iterator[Group]:
        """Yield each set of copies that has several files, the best first."""
        for subset in self.copies.subsets():
            if len(subset) == 1:
                continue
            ranked = self._without_links(sorted(subset, key=self._quality_key))
            if len(ranked) > 1:
                reasons = [self._reason(photo, best=ranked[0]) for photo in ranked]
                yield Group([self.photos[photo].file for photo in ranked], "copies", reasons)

    def burst_groups(self) -> Iterator[Group]:
        """Yield each burst, with the best copy of each of its shots, in order of time."""
        bursts = DisjointSet(self.copies[photo] for pair in self.burst_pairs for photo in pair)
        for one, other in self.burst_pairs:
            bursts.merge(self.copies[one], self.copies[other])
        for roots in bursts.subsets():
            if len(roots) > 1:
                best = [min(self.copies.subset(root), key=self._quality_key) for root in roots]
                yield Group([self.photos[photo].file for photo in sorted(best, key=self._time_key)], "burst")

    def _cached_capture(self, photo: int) -> _Capture:
        """Read a photo's capture, or take it from the cache."""
        file, content, _ = self.photos[photo]

        def compute() -> bytes:
            *facts, signature_bytes = _read_capture(self.folder / file)
            return json.dumps([*facts, signature_bytes.hex()]).encode()

        *facts, hexadecimal = json.loads(cached(f"shot {_VERSION} {content}", compute))
        return _Capture._make([*facts, bytes.fromhex(hexadecimal)])

    def _capture_of(self, photo: int) -> _Capture | None:
        """Return a photo's capture, or None if it had no near photo and so was not read."""
        return self.captures.get(self.representatives[self.photos[photo].content])

    def _quality_key(self, photo: int) -> tuple[object, ...]:
        """Return a key that sorts the best copy first: no flaws, from the camera, large, plainly named."""
        file, content, size = self.photos[photo]
        capture = self._capture_of(photo)
        has_flaws = [flaw in self.flaws.get(content, ()) for flaw in FLAWS]
        is_derived = capture is not None and not capture.is_from_camera
        pixels = capture.pixels if capture else 0
        is_link = (self.folder / file).is_symlink()
        return has_flaws, is_derived, -pixels, -size, is_link, len(file), file

    def _time_key(self, photo: int) -> tuple[float, str]:
        """Return a key that sorts photos by their clocks, and then by name."""
        capture = self._capture_of(photo)
        return np.nan_to_num(capture.time) if capture else 0, self.photos[photo].file

    def _reason(self, photo: int, best: int) -> str:
        """Return why a copy has its place in the group that `best` leads."""
        content = self.photos[photo].content
        if photo != best and content == self.photos[best].content:
            return "the same bytes as the first"
        if self.flaws.get(content):
            return ", ".join(flaw for flaw in FLAWS if flaw in self.flaws[content])
        capture = self._capture_of(photo)
        if photo == best:
            return "the camera's own file" if capture and capture.is_from_camera else "has lost least"
        best_capture = self._capture_of(best)
        if capture and best_capture and capture.pixels < best_capture.pixels:
            return "smaller"
        return "saved again"

    def _without_links(self, photos: Sequence[int]) -> list[int]:
        """Keep one name of each file. A link is no copy: deleting the other name might lose the photo."""
        by_inode: dict[tuple[int, int], int] = {}
        for photo in photos:
            with suppress(OSError):
                status = (self.folder / self.photos[photo].file).stat()
                inode = status.st_ino or photo  # some drives have no inodes
                by_inode.setdefault((status.st_dev, inode), photo)
        return list(by_inode.values())


def _read_capture(path: Path) -> _Capture:
    details = read_details(path)
    exif = read_exif(path)
    tag = ExifTags.Base
    second = np.nan
    fraction = np.nan
    if details.taken:
        second = datetime.fromisoformat(details.taken).replace(tzinfo=UTC).timestamp()
        with suppress(KeyError, AttributeError, ValueError):
            fraction = float("." + exif[tag.SubsecTimeOriginal].strip("\0 "))
    # As sets, since the upright picture may have the camera's sides swapped.
    recorded_sides = {
        exif.get(tag.ExifImageWidth, details.width),
        exif.get(tag.ExifImageHeight, details.height),
    }
    is_from_camera = tag.Model in exif and recorded_sides == {details.width, details.height}
    small = signature(open_image(path, 4 * SQUARE_SIDE))
    return _Capture(details.width, details.height, second, fraction, is_from_camera, small)


def _differ_in_time(one: _Capture, other: _Capture) -> bool:
    """Return whether the clocks tell two photos apart. Blank frames are alike whenever they were taken.

    Only what both clocks give can differ: a copy may have lost the time, or its fraction of a second.
    """
    if is_blank(one.signature) and one.signature == other.signature:
        return False
    return abs(one.second - other.second) > 0 or abs(one.fraction - other.fraction) > 0  # False for NaN


def _is_burst(one: _Capture, other: _Capture, comparison: PixelComparison | None, cosine: float) -> bool:
    """Return whether two photos that are no copies are of one burst, by their clocks or else their pixels."""
    if abs(one.time - other.time) <= BURST_SECONDS:
        return True
    if comparison is None or comparison.is_graphic or _differ_in_time(one, other):
        return False
    return (one.width, one.height) == (other.width, other.height) and cosine >= _BURST_COSINE
