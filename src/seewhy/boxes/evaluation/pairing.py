"""Pairing each picture in a file of detections with its labelled picture, by name, id or frame number."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from seewhy.boxes.datasets.dataset import Annotated
from seewhy.boxes.datasets.results import SavedDetections
from seewhy.boxes.detections import Detections, FrameResult
from seewhy.boxes.evaluation.sequences import SequenceFrame, full_name, sequence_frame
from seewhy.media.names import NameIndex, best_claim, stem
from seewhy.runtime.errors import BadFile, log

# How many characters from the end of a name are shown in a message.
_MAX_SHOWN_NAME = 200


@dataclass(frozen=True)
class PairedDetections:
    """A file's detections in the order of the truth: `detections[i]` belongs to `truth[i]`."""

    saved: SavedDetections
    detections: list[Detections]  #: in pixels; empty for a picture that the file does not mention
    mentioned: set[int]  #: the indices of the pictures that the file mentions


def pair_with_truth(
    truth: Sequence[Annotated], saved: SavedDetections, skipped_stems: set[str], skip_unlabelled: bool
) -> PairedDetections:
    """Put saved detections in the order of the truth.

    Detections in a picture that the truth lacks raise `BadFile`, unless `skip_unlabelled`. `skipped_stems`
    are those of label files that could not be read, whose detections are left out with them.
    """
    results = saved.results
    if skipped_stems and any(result.frame is not None and not result.file for result in results):
        cause = "numbers its pictures, which is unsafe while labels are skipped; mend those first"
        raise BadFile(saved.path, cause)
    detections = [Detections.empty()] * len(truth)
    mentioned = set()
    unpaired = []
    for result, index in zip(results, pair(truth, results, saved.path), strict=True):
        if index is not None:
            new = saved.in_pixels(result, truth[index].size)
            detections[index] = Detections.joined([detections[index], new]) if len(detections[index]) else new
            mentioned.add(index)
        elif stem(result.file) not in skipped_stems:
            unpaired.append(result)

    with_boxes = [result for result in unpaired if len(result.detections)]
    if (with_boxes and not skip_unlabelled) or (unpaired and len(unpaired) == len(results)):
        raise _mismatch(truth, with_boxes or unpaired, saved.path)
    if unpaired:
        log.info("%s: pictures that the truth lacks, left out: %d", saved.path, len(unpaired))
    photos_with_people = sum(1 for picture in truth if len(picture.xyxy) and picture.frame is None)
    if not any(map(len, detections)):
        log.warning("%s: holds no detections", saved.path)
    elif 2 * len(results) < photos_with_people:
        note = "%s: mentions only %d of %d pictures; the rest count as missed"
        log.warning(note, saved.path, len(results), len(truth))
    return PairedDetections(saved, detections, mentioned)


def pair(truth: Sequence[Annotated], results: Sequence[FrameResult], source: Path) -> list[int | None]:
    """Return the index in `truth` of each of the results in the file `source`, or None where it has none."""
    photos = iter(_pair_photos(truth, [result for result in results if result.frame is None], source))
    frames = iter(_pair_frames(truth, [result for result in results if result.frame is not None], source))
    return [next(photos if result.frame is None else frames) for result in results]


def _match_names(written: Collection[str], paths: Mapping[str, str]) -> dict[str, str]:
    """Map written names one to one to the truth's names, which are the keys of `paths`.

    A name that is the truth's own needs no search. The others follow the rule of `media/names.py`.
    """
    matched = {name: name for name in written if name in paths}
    if len(matched) == len(written):
        return matched
    index = NameIndex((path, name) for name, path in paths.items())
    claims = defaultdict(list)
    for name in written:
        candidates = [] if name in paths else index.find(name)
        if len(candidates) == 1 and candidates[0] not in matched:
            claims[candidates[0]].append(name)
    for truth_name, rivals in claims.items():
        winner = best_claim(paths[truth_name], rivals)
        if winner is not None:
            matched[winner] = truth_name
    return matched


def _pair_photos(
    truth: Sequence[Annotated], results: Sequence[FrameResult], source: Path
) -> list[int | None]:
    """Pair photos by name, and those that are left by id."""
    if not results:
        return []
    if any(not result.file and result.image_id is None for result in results):
        if len(truth) == 1:
            return [0] * len(results)
        raise BadFile(source, "does not say which picture a box is in; add a column file, or frame from 0")
    photos = {picture.name: index for index, picture in enumerate(truth) if picture.frame is None}
    paths = {name: full_name(truth[index]) for name, index in photos.items()}
    matched = _match_names({result.file for result in results if result.file}, paths)
    by_name = {written: photos[name] for written, name in matched.items()}
    if all(result.file in by_name for result in results):
        return [by_name[result.file] for result in results]

    bare_ids = {str(result.image_id) for result in results if not result.file}
    by_id = _index_by_id(truth, bare_ids, set(by_name.values()), source)
    renamed = [result for result in results if result.file and result.file not in by_name]
    paired_by_id = sum(str(result.image_id) in by_id for result in renamed)
    if paired_by_id:
        log.warning(
            "%s: pictures paired by id, as the truth has other names for them: %d", source, paired_by_id
        )
    return [by_name.get(result.file, by_id.get(str(result.image_id))) for result in results]


def _index_by_id(
    truth: Sequence[Annotated], bare_ids: set[str], taken: set[int], source: Path
) -> dict[str, int]:
    """Map image ids to indices in `truth`, leaving out the pictures that are `taken` already.

    Ultralytics writes a photo's stem where COCO has its id. Which of the two a file holds is inferred from
    `bare_ids`, its ids that come without a name. Where both fit, the truth's own ids win.
    """
    own_ids = [
        _stem_ids(picture) if picture.image_id is None else {str(picture.image_id)} for picture in truth
    ]
    by_id = _unique_keys(own_ids, taken)
    if not bare_ids:
        return by_id
    by_stem = _unique_keys([_stem_ids(picture) for picture in truth], taken)
    differing = [key for key in bare_ids if by_id.get(key) != by_stem.get(key)]
    if not differing or not bare_ids <= by_stem.keys():
        return by_id
    if not bare_ids <= by_id.keys():
        log.info("%s: its ids are not the truth's, and are taken as the stems of the photos' names", source)
        return by_stem
    example = min(differing)
    log.warning(
        "%s: ids and stems disagree: image_id %s is %r by id, as scored here, but %r by stem. "
        "If these are stems, as Ultralytics writes them, give each detection its file_name",
        source,
        example,
        truth[by_id[example]].name,
        truth[by_stem[example]].name,
    )
    return by_id


def _stem_ids(picture: Annotated) -> set[str]:
    """Return the ids that a photo's stem may be written as: 000139.jpg is "000139" or "139"."""
    photo_stem = PurePosixPath(picture.name).stem
    return {photo_stem, photo_stem.lstrip("0") or "0"}


def _unique_keys(keys_of_each: Sequence[set[str]], taken: set[int]) -> dict[str, int]:
    """Map each key that only one picture has to that picture's index, unless it is `taken`."""
    owners = defaultdict(list)
    for index, keys in enumerate(keys_of_each):
        for key in keys:
            owners[key].append(index)
    return {
        key: indices[0] for key, indices in owners.items() if len(indices) == 1 and indices[0] not in taken
    }


def _pair_frames(
    truth: Sequence[Annotated], results: Sequence[FrameResult], source: Path
) -> list[int | None]:
    """Pair video frames by their sequence and their index.

    If the file has no names and the truth has only photos, frame n is the nth photo in order of name.
    """
    if not results:
        return []
    index_of = {place: index for index, place in enumerate(map(sequence_frame, truth)) if place}
    sequences = {place.sequence: truth[index] for place, index in index_of.items()}
    paths = {
        name: name if picture.frame is None else full_name(picture) for name, picture in sequences.items()
    }

    # Rows without a name may be about the sequence that their file is named after.
    names = {result.file for result in results}
    source_name = source.with_suffix("").as_posix()
    sequence_of = _match_names({name or source_name for name in names}, paths)
    if names == {""}:
        if sequence_of:
            sequence_of = {"": sequence_of[source_name]}
        elif all(picture.frame is None for picture in truth):
            log.info("%s: holds no names, so its numbers count the truth's photos in order of name", source)
            return [result.frame if (result.frame or 0) < len(truth) else None for result in results]
        elif len(sequences) == 1:
            sequence_of = {"": next(iter(sequences))}
        else:
            cause = f"does not say which of the {len(sequences)} videos it is about"
            raise BadFile(source, f"{cause}; give a folder with a file named after each, or JSON Lines")
    elif not sequence_of and len(names) == len(sequences) == 1:
        # One sequence on each side is the same one, unless the truth's is a video file of another name.
        ((sequence, picture),) = sequences.items()
        (written_name,) = names
        if picture.frame is None or not picture.path:
            sequence_of = {written_name: sequence}

    def truth_index(result: FrameResult) -> int | None:
        if result.file not in sequence_of:
            return None
        return index_of.get(SequenceFrame(sequence_of[result.file], result.frame or 0))

    return [truth_index(result) for result in results]


def _mismatch(truth: Sequence[Annotated], unpaired: Sequence[FrameResult], source: Path) -> BadFile:
    """Make the error for detections in unlabelled pictures, with examples of the names on both sides."""
    in_file = ", ".join(_title(result.file, result.frame, result.image_id) for result in unpaired[:3])
    examples = (truth[0], truth[len(truth) // 2], truth[-1])
    in_truth = ", ".join(dict.fromkeys(_title(each.name, each.frame, each.image_id) for each in examples))
    cause = f"pictures that the truth lacks: {len(unpaired)}, such as {in_file}; the truth has {in_truth}"
    return BadFile(source, f"{cause}. Check that they belong together, or add --skip-unlabelled")


def _title(name: str, frame: int | None, image_id: int | str | None) -> str:
    name = name[-_MAX_SHOWN_NAME:]
    if frame is not None:
        return f"{name!r} frame {frame}" if name else f"frame number {frame + 1}"
    if image_id in (None, name):
        return repr(name)
    return f"{name!r} (id {image_id})" if name else f"id {image_id!r}"
