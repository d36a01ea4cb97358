"""Which labelled picture each line of a detections file is about."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from math import gcd
from pathlib import Path, PurePosixPath
from typing import TypeVar
from unicodedata import normalize

import numpy as np

from seewhy.boxes.datasets.dataset import CALTECH_FRAME, Annotated
from seewhy.boxes.datasets.pictures import stem
from seewhy.boxes.datasets.results import SavedDetections
from seewhy.boxes.detections import Detections, FrameResult
from seewhy.runtime.errors import BadFile, log

T = TypeVar("T")

_MAX_DEPTH = 6  # of the ends of paths that are compared
_MOT_FRAME = re.compile(r"(?:(.*)/)?img1/(\d+)\.\w+")


def place_in_sequence(annotated: Annotated) -> tuple[str, int] | None:
    """The sequence and frame index of a video's frame, or of a photo named as MOT or Caltech do."""
    if annotated.frame is not None:
        return annotated.name, annotated.frame
    if named := CALTECH_FRAME.search(annotated.name):
        return f"{named[1]}/{named[2]}", int(named[3])
    if named := _MOT_FRAME.fullmatch(_full_name(annotated)):
        return named[1] or "", int(named[2]) - 1
    return None


class Pairs:
    """Detections beside the truth: `found[i]` is for `truth[i]`, and empty unless `i` is `mentioned`.

    `unread` are the stems of label files that were skipped, whose detections are left out with them.
    """

    def __init__(
        self, truth: Sequence[Annotated], saved: SavedDetections, unread: set[str], skip_unlabelled: bool
    ) -> None:
        self.truth = truth
        self.saved = saved
        self.found = [Detections.empty()] * len(truth)
        self.mentioned: set[int] = set()
        results = saved.results
        file = saved.path
        strays = []
        if unread and any(result.frame is not None and not result.file for result in results):
            cause = "numbers its pictures, which is unsafe while labels are skipped; mend those first"
            raise BadFile(file, cause)
        for result, index in zip(results, pair(truth, results, file), strict=True):
            if index is not None:
                self.found[index] = _joined(self.found[index], saved.in_pixels(result, truth[index].size))
                self.mentioned.add(index)
            elif stem(result.file) not in unread:
                strays.append(result)
        with_boxes = [result for result in strays if len(result.detections)]
        if (with_boxes and not skip_unlabelled) or (strays and len(strays) == len(results)):
            raise _mismatch(truth, with_boxes or strays, file)
        if strays:
            log.info("%s: pictures that the truth lacks, left out: %d", file, len(strays))
        if not any(map(len, self.found)):
            log.warning("%s: holds no detections", file)
        elif 2 * len(results) < sum(bool(len(each.xyxy)) and each.frame is None for each in truth):
            note = "%s: mentions only %d of %d pictures; the rest count as missed"
            log.warning(note, file, len(results), len(truth))


def _joined(first: Detections, second: Detections) -> Detections:
    if not len(first):
        return second
    return Detections(
        np.concatenate([first.xyxy, second.xyxy]), np.append(first.confidence, second.confidence)
    )


def pair(truth: Sequence[Annotated], results: Sequence[FrameResult], source: Path) -> list[int | None]:
    """For each result in the file `source`, its index in `truth`, or None."""
    photos = _pair_photos(truth, [result for result in results if result.frame is None], source)
    frames = _pair_frames(truth, [result for result in results if result.frame is not None], source)
    each_photo = iter(photos)
    each_frame = iter(frames)
    return [next(each_photo if result.frame is None else each_frame) for result in results]


def stride(saved: SavedDetections, every: int | None = None) -> tuple[int, int]:
    """The N of `detect --every N`, and the remainder that its frames leave.

    Unless `every` says N, it is believed where chance would line the frames up so less than once in twenty.
    """
    frames = {result.frame for result in saved.results if result.frame is not None}
    first = min(frames, default=0)
    step = gcd(*(frame - first for frame in frames))
    if every:
        return every, first % every if frames and step % every == 0 else 0
    if len(frames) >= (3 if saved.lists_empty else 6) and step > 1 and first % step:  # after `--start`
        return step, first % step
    step = gcd(*frames)
    return (step if len(frames) >= 3 and step ** min(len(frames), 5) > 20 else 1), 0


def _mismatch(truth: Sequence[Annotated], strays: Collection[FrameResult], source: Path) -> BadFile:
    theirs = ", ".join(_title(result) for result, _ in zip(strays, range(3), strict=False))
    ours = ", ".join(dict.fromkeys(_title(truth[index]) for index in (0, len(truth) // 2, -1)))
    cause = f"pictures that the truth lacks: {len(strays)}, such as {theirs}; the truth has {ours}"
    return BadFile(source, f"{cause}. Check that they belong together, or add --skip-unlabelled")


def _title(picture: FrameResult | Annotated) -> str:
    name = (picture.name if isinstance(picture, Annotated) else picture.file)[-200:]
    if picture.frame is not None:
        return f"{name!r} frame {picture.frame}" if name else f"frame number {picture.frame + 1}"
    if picture.image_id in (None, name):
        return repr(name)
    return f"{name!r} (id {picture.image_id})" if name else f"id {picture.image_id!r}"


def _assign(names: Collection[str], things: Mapping[str, T], paths: Mapping[str, str]) -> dict[str, T]:
    """The thing that each name means: the one of that name, else the one whose path ends most like it.

    A name that fits two things equally gets none, and neither does a thing that two names fit equally.
    """
    assigned = {name: things[name] for name in names if name in things}
    rest = set(names) - assigned.keys()
    stems = set(map(stem, rest))
    by_tail: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for own in (own for own in things if stems and stem(own) in stems):
        for tail in _tails(paths[own]):
            by_tail[tail].append(own)
    claims: dict[str, list[tuple[float, str]]] = defaultdict(list)
    for name in rest:
        tail = next((tail for tail in _tails(name) if tail in by_tail), ())
        if len(by_tail.get(tail, ())) == 1 and by_tail[tail][0] not in assigned:
            claims[by_tail[tail][0]].append((len(tail) + bool(tail[-1]) / 2, name))
    for own, rivals in claims.items():
        *_, (second, _), (first, name) = sorted([(0, ""), *rivals])
        if first > second:
            assigned[name] = things[own]
    return assigned


def _tails(name: str) -> list[tuple[str, ...]]:
    """The ends of a path, longest first: folders, stem and suffix, and the same with "" for the suffix."""
    path = PurePosixPath(normalize("NFC", name).casefold())
    parts = (*path.parts[-_MAX_DEPTH:-1], stem(path))
    suffixes = dict.fromkeys((path.suffix, ""))
    return [(*parts[start:], suffix) for start in range(len(parts)) for suffix in suffixes]


def _full_name(annotated: Annotated) -> str:
    return annotated.path.as_posix() if annotated.path else annotated.name


def _pair_photos(
    truth: Sequence[Annotated], results: Sequence[FrameResult], source: Path
) -> list[int | None]:
    """By path, then by stem, then by id."""
    if not results:
        return []
    if any(not result.file and result.image_id is None for result in results):
        if len(truth) == 1:
            return [0] * len(results)
        raise BadFile(source, "does not say which picture a box is in; add a column file, or frame from 0")
    photos = {each.name: index for index, each in enumerate(truth) if each.frame is None}
    paths = {name: _full_name(truth[index]) for name, index in photos.items()}
    by_name = _assign({result.file for result in results if result.file}, photos, paths)
    if all(result.file in by_name for result in results):
        return [by_name[result.file] for result in results]
    by_id = _free_ids(truth, set(by_name.values()), use_ids=True)
    if ids := {str(result.image_id) for result in results if not result.file}:
        by_id = _ids_or_stems(
            ids, by_id, _free_ids(truth, set(by_name.values()), use_ids=False), truth, source
        )
    indices = [by_name.get(result.file, by_id.get(str(result.image_id))) for result in results]
    if renamed := sum(
        index is not None
        for result, index in zip(results, indices, strict=True)
        if result.file and result.file not in by_name
    ):
        log.warning("%s: pictures paired by id, as the truth has other names for them: %d", source, renamed)
    return indices


def _ids_or_stems(
    ids: set[str], by_id: dict[str, int], by_stem: dict[str, int], truth: Sequence[Annotated], source: Path
) -> dict[str, int]:
    """Ultralytics writes a photo's stem where COCO has its id. Where both fit, ids are the official way."""
    differing = sorted(key for key in ids if by_id.get(key) != by_stem.get(key))
    if not differing or not ids <= by_stem.keys():
        return by_id
    if not ids <= by_id.keys():
        log.info("%s: its ids are not the truth's, and are taken as the stems of the photos' names", source)
        return by_stem
    log.warning(
        "%s: ids and stems disagree: image_id %s is %r by id, as scored here, but %r by stem. "
        "If these are stems, as Ultralytics writes them, give each detection its file_name",
        *(source, differing[0], truth[by_id[differing[0]]].name, truth[by_stem[differing[0]]].name),
    )
    return by_id


def _free_ids(truth: Sequence[Annotated], taken: set[int], use_ids: bool) -> dict[str, int]:
    """The pictures by id, where that is unique. A format without ids has its stems: 000139.jpg is 139."""
    owners = defaultdict(list)
    for index, each in enumerate(truth):
        own = PurePosixPath(each.name).stem
        for key in (
            {own, own.lstrip("0") or "0"} if each.image_id is None or not use_ids else {str(each.image_id)}
        ):
            owners[key].append(index)
    return {key: found[0] for key, found in owners.items() if len(found) == 1 and found[0] not in taken}


def _pair_frames(
    truth: Sequence[Annotated], results: Sequence[FrameResult], source: Path
) -> list[int | None]:
    """By sequence and frame. Where a file holds no names, its numbers count the photos in order of name."""
    names = {result.file for result in results}
    if not names:
        return []
    places = {place: index for index, each in enumerate(truth) if (place := place_in_sequence(each))}
    sequences = {sequence: truth[index] for (sequence, _), index in places.items()}
    paths = {name: name if each.frame is None else _full_name(each) for name, each in sequences.items()}
    titles = {name or source.with_suffix("").as_posix() for name in names}
    by_name = _assign(titles, {name: name for name in sequences}, paths)
    if names == {""} and by_name:
        by_name[""] = by_name.popitem()[1]
    elif names == {""} and all(each.frame is None for each in truth):
        log.info("%s: holds no names, so its numbers count the truth's photos in order of name", source)
        return [result.frame if (result.frame or 0) < len(truth) else None for result in results]
    elif len(names) == len(sequences) == 1 and not by_name:
        ((sequence, first),) = sequences.items()
        if names == {""} or first.frame is None or not first.path:  # else both name a video, and they differ
            by_name = {min(names): sequence}
    elif names == {""}:
        cause = f"does not say which of the {len(sequences)} videos it is about"
        raise BadFile(source, f"{cause}; give a folder with a file named after each, or JSON Lines")
    return [places.get((by_name.get(result.file, "\0"), result.frame or 0)) for result in results]
