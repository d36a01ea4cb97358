"""Copies and bursts. The library's vectors propose pairs, and the photos' pixels and clocks decide."""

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

from seewhy.media.images import open_image
from seewhy.runtime.cache import cached
from seewhy.runtime.database import decode_path
from seewhy.runtime.mapping import map_files
from seewhy.runtime.progress import progress
from seewhy.words.library.comparing import FLAWS, LARGEST_SIDE, PixelComparison, compare
from seewhy.words.library.details import read_details, read_exif
from seewhy.words.library.overlay import SQUARE_SIDE
from seewhy.words.library.search import Searcher
from seewhy.words.library.signatures import is_blank, overlay_of, signature

BURST_SECONDS = 5  # between two shots of a burst, at most

_LEAST_COSINES = np.array([0.7, 0.7, 0.85, 0.85, 0.85, 0.85])  # of a photo's nearest, next nearest and so on
_BURST_COSINE = 0.85  # where no clock says so
_TREES = 12
_LEAF = 512
_FEW = 4096
_VERSION = 2  # of what is cached


class KnownPhoto(NamedTuple):
    """A photo as the library knows it."""

    file: str
    content: str
    size: int


class Group(NamedTuple):
    """Copies come best first, with the `reasons` for that. A burst has each shot's best copy, in order."""

    files: list[str]
    kind: Literal["copies", "burst"]
    reasons: Sequence[str] = ()


class _Shot(NamedTuple):
    width: int
    height: int
    second: float  # on the camera's clock, or NaN
    fraction: float  # of a second, or NaN
    is_from_camera: bool  # it names a camera, and has the size that the camera gave it
    signature: bytes

    @property
    def time(self) -> float:
        return self.second + np.nan_to_num(self.fraction)


def duplicates_in(searcher: Searcher) -> list[Group]:
    """The copies of a library's photos, then its bursts."""
    with searcher.snapshot() as state:
        rows = state.sql.execute("SELECT id, path, content, size FROM photos WHERE time IS NULL ORDER BY id")
        entries = {
            id_: KnownPhoto(decode_path(path), *rest) for id_, path, *rest in rows if state.present[id_]
        }
        vectors = searcher.vectors(state, "looks" if state.has_visual_embeddings else "vectors")[
            list(entries)
        ]
    return find_duplicates(searcher.database.folder(), list(entries.values()), vectors)


def find_duplicates(folder: Path, entries: Sequence[KnownPhoto], vectors: np.ndarray) -> list[Group]:
    """`vectors` (n, D) are of unit length. Only photos that have a near one are read."""
    copies = DisjointSet(range(len(entries)))
    firsts = dict[str, int]()
    for photo, entry in enumerate(entries):
        copies.merge(firsts.setdefault(entry.content, photo), photo)
    distinct = np.fromiter(firsts.values(), np.int64)
    pairs, cosines = near_pairs(vectors[distinct])
    pairs = distinct[pairs]
    wanted: list[int] = np.unique(pairs).tolist()
    shots = dict(
        map_files(lambda photo: _read(folder, entries[photo]), progress(wanted, "reading like photos"))
    )

    def judged(pair: tuple[int, int, float]) -> PixelComparison | None:
        one, other, _ = pair
        if _are_two_moments(shots[one], shots[other]):
            return None
        return _compared(folder, (entries[one], entries[other]), (shots[one], shots[other]))

    clocks: dict[int, _Shot] = {}  # of each set of copies, the shot whose time is best known
    linked = []
    flaws = defaultdict[str, set[str]](set)
    proposed = [
        (*pair, cosine)
        for pair, cosine in zip(pairs.tolist(), cosines.tolist(), strict=True)
        if set(pair) <= shots.keys()
    ]
    for (one, other, cosine), similarity in progress(map_files(judged, proposed), "comparing", len(proposed)):
        sets = [clocks.get(copies[photo], shots[photo]) for photo in (one, other)]
        if similarity and similarity.is_copy and not _are_two_moments(*sets):
            copies.merge(one, other)
            clocks[copies[one]] = min(sets, key=lambda shot: (isnan(shot.second), isnan(shot.fraction)))
            for photo, own in zip((one, other), similarity.flaws, strict=True):
                flaws[entries[photo].content].update(own)
        elif _is_burst(shots[one], shots[other], similarity, cosine):
            linked.append((one, other))
    by_photo = {photo: shots.get(firsts[entry.content]) for photo, entry in enumerate(entries)}
    groups = _groups(folder, entries, by_photo, flaws, copies, linked)
    return sorted(groups, key=lambda group: (group.kind == "burst", group.files))


def near_pairs(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of rows (m, 2) of which one is among the other's nearest, and their cosines, the best first.

    Past a few thousand rows, only those that share a leaf of some random tree are compared.
    """
    found = [np.zeros((0, 2), np.int64)]
    rng = np.random.default_rng(0)
    cosines = [np.zeros(0, np.float32)]
    everything = np.arange(len(vectors))
    forest = (leaf for _ in range(_TREES) for leaf in _leaves(vectors, everything, rng))
    for leaf in forest if len(vectors) > _FEW else [everything]:
        if (count := min(len(_LEAST_COSINES), len(leaf) - 1)) > 0:
            similarities = vectors[leaf] @ vectors[leaf].T
            np.fill_diagonal(similarities, -1)
            nearest = np.argpartition(similarities, -count)[:, -count:]
            values = np.take_along_axis(similarities, nearest, axis=1)
            rows, places = np.nonzero(values >= _LEAST_COSINES[0])
            found.append(np.stack([leaf[rows], leaf[nearest[rows, places]]], axis=1))
            cosines.append(values[rows, places])
    pairs, values = _once_best_first(np.concatenate(found), np.concatenate(cosines))
    order = np.argsort(pairs[:, 0], kind="stable")
    pairs = pairs[order]
    values = values[order]
    ranks = np.arange(len(pairs)) - np.searchsorted(pairs[:, 0], pairs[:, 0])
    kept = values >= np.append(_LEAST_COSINES, np.inf)[ranks.clip(max=len(_LEAST_COSINES))]
    return _once_best_first(np.sort(pairs[kept], axis=1), values[kept])


def _leaves(vectors: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Halve the rows, across the line between two of them, until few are left."""
    if len(rows) <= _LEAF:
        yield rows
        return
    one, other = vectors[rng.choice(rows, 2, replace=False)]
    for half in np.array_split(rows[np.argsort(vectors[rows] @ (one - other))], 2):
        yield from _leaves(vectors, half, rng)


def _once_best_first(pairs: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    _, places = np.unique(pairs[:, 0] << 32 | pairs[:, 1], return_index=True)
    places = places[np.argsort(-values[places], kind="stable")]
    return pairs[places], values[places]


def _read(folder: Path, entry: KnownPhoto) -> _Shot:
    def compute() -> bytes:
        path = folder / entry.file
        second = np.nan
        fraction = np.nan
        taken, width, height = read_details(path)
        exif = read_exif(path)
        tag = ExifTags.Base
        if taken:
            second = datetime.fromisoformat(taken).replace(tzinfo=UTC).timestamp()
            with suppress(KeyError, AttributeError, ValueError):
                fraction = float("." + exif[tag.SubsecTimeOriginal].strip("\0 "))
        own_size = {exif.get(tag.ExifImageWidth, width), exif.get(tag.ExifImageHeight, height)}
        is_from_camera = tag.Model in exif and own_size == {width, height}
        mark = signature(open_image(path, 4 * SQUARE_SIDE))
        return json.dumps([width, height, second, fraction, is_from_camera, mark.hex()]).encode()

    *facts, mark = json.loads(cached(f"shot {_VERSION} {entry.content}", compute))
    return _Shot._make([*facts, bytes.fromhex(mark)])


def _compared(
    folder: Path, entries: Sequence[KnownPhoto], shots: tuple[_Shot, _Shot]
) -> PixelComparison | None:
    """None if their thumbprints do not show the same. Otherwise the files are compared."""

    def compute() -> bytes:
        if not (overlay := overlay_of(shots[0].signature, shots[1].signature)):
            return b"null"
        order = slice(None, None, 1 if overlay.is_first_inner else -1)
        inner, outer = (open_image(folder / entry.file, LARGEST_SIDE) for entry in entries[order])
        similarity = compare(inner, outer, overlay.warp)
        return json.dumps(similarity._replace(flaws=similarity.flaws[order])).encode()

    found = json.loads(cached(f"likeness {_VERSION} {entries[0].content} {entries[1].content}", compute))
    return found and PixelComparison._make(found)


def _are_two_moments(one: _Shot, other: _Shot) -> bool:
    """Only what both clocks give can differ: a copy may have lost the time, or its fraction of a second."""
    is_blank_frame = is_blank(one.signature) and one.signature == other.signature
    return (
        abs(one.second - other.second) > 0 or abs(one.fraction - other.fraction) > 0
    ) and not is_blank_frame


def _is_burst(one: _Shot, other: _Shot, similarity: PixelComparison | None, cosine: float) -> bool:
    is_like = (
        similarity is not None
        and not similarity.is_graphic
        and one[:2] == other[:2]
        and cosine >= _BURST_COSINE
    )
    return abs(one.time - other.time) <= BURST_SECONDS or (is_like and not _are_two_moments(one, other))


def _groups(
    folder: Path,
    entries: Sequence[KnownPhoto],
    shots: dict[int, _Shot | None],
    flaws: dict[str, set[str]],
    copies: DisjointSet,
    linked: list[tuple[int, int]],
) -> Iterator[Group]:
    def by_worth(photo: int) -> tuple[object, ...]:
        shot = shots[photo]
        file, content, size = entries[photo]
        has = [flaw in flaws.get(content, ()) for flaw in FLAWS]
        is_link = (folder / file).is_symlink()
        return (
            *has,
            *((not shot.is_from_camera, -shot.width * shot.height) if shot else (0, 0)),
            -size,
            is_link,
            len(file),
            file,
        )

    def by_time(photo: int) -> tuple[float, str]:
        shot = shots[photo]
        return np.nan_to_num(shot.time) if shot else 0, entries[photo].file

    def reason(photo: int, best: int) -> str:
        shot = shots[photo]
        first = shots[best]
        own = flaws.get(entries[photo].content, ())
        if photo != best and entries[photo].content == entries[best].content:
            return "the same bytes as the first"
        if own:
            return ", ".join(flaw for flaw in FLAWS if flaw in own)
        if photo == best:
            return "the camera's own file" if shot and shot.is_from_camera else "has lost least"
        return (
            "smaller"
            if shot and first and shot.width * shot.height < first.width * first.height
            else "saved again"
        )

    bursts = DisjointSet(copies[photo] for pair in linked for photo in pair)
    for one, other in linked:
        bursts.merge(copies[one], copies[other])
    for subset in copies.subsets():
        if (
            len(subset) > 1
            and len(photos := _one_name_a_file(folder, entries, sorted(subset, key=by_worth))) > 1
        ):
            yield Group(
                [entries[photo].file for photo in photos],
                "copies",
                [reason(each, photos[0]) for each in photos],
            )
    for roots in bursts.subsets():
        if len(roots) > 1:
            best = (min(copies.subset(root), key=by_worth) for root in roots)
            yield Group([entries[photo].file for photo in sorted(best, key=by_time)], "burst")


def _one_name_a_file(folder: Path, entries: Sequence[KnownPhoto], photos: Sequence[int]) -> list[int]:
    """A link is no copy: whoever deleted the other name might lose the photo."""
    firsts: dict[object, int] = {}
    for photo in photos:
        with suppress(OSError):
            status = (folder / entries[photo].file).stat()
            firsts.setdefault((status.st_dev, status.st_ino or photo), photo)
    return list(firsts.values())
