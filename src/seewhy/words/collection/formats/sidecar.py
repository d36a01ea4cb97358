"""Writing machine-made tags and the owner's verdicts into a photo's XMP sidecars."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from seewhy.media.finding import RAW_SUFFIXES, is_raw, is_video
from seewhy.runtime.atomic import atomic_write, check_writable
from seewhy.runtime.errors import BadFile, SeewhyError
from seewhy.runtime.text import clean, read_text
from seewhy.words.collection.formats.embedded import read_embedded
from seewhy.words.collection.formats.xmp import original_paths, parse_xmp
from seewhy.words.collection.formats.xmp_editing import TargetKeywords, edit_packet, without_levels
from seewhy.words.collection.tags import Keywords, TagPath
from seewhy.words.text.vocabulary import fold

# The suffixes of other pictures of one shot, which would share the sidecar `a.xmp`.
_SIBLING_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".heic", ".heif", ".hif", ".avif", ".webp")


class KeywordEdit(NamedTuple):
    """The changes to make to a photo's keywords. Those that it does not mention stay."""

    #: Words that the owner confirmed, which are added.
    confirmed: Collection[str] = ()
    #: Words that the owner rejected, which are removed.
    rejected: Collection[str] = ()
    #: Words whose verdicts were written earlier, and have been taken back.
    withdrawn: Collection[str] = ()
    #: Words that the owner gave in another source, or before a rejection that is now withdrawn.
    own: Collection[str] = ()
    #: Machine-made tags, which are added.
    machine: Collection[str] = ()
    #: The words whose earlier machine-made tags are removed. None stands for all.
    outdated: Collection[str] | None = ()


def write_sidecar(photo: Path, tags: Iterable[str]) -> list[Path]:
    """Make `tags` a photo's machine-made tags, in place of earlier ones. Return the files that changed."""
    return edit_sidecars(photo, KeywordEdit(machine=list(tags), outdated=None))


def edit_sidecars(photo: Path, edit: KeywordEdit) -> list[Path]:
    """Apply an edit to each of a photo's sidecars, and return the files that changed.

    Raises `BadFile` for a sidecar that cannot be read or written, and leaves it as it is.
    """
    edited = edited_sidecars(photo, edit)
    for path, data in edited.items():
        _write(path, data, photo)
    return list(edited)


def edited_sidecars(photo: Path, edit: KeywordEdit) -> dict[Path, bytes]:
    """Return the new content of each sidecar that an edit would change. Nothing is written.

    A new sidecar holds keywords only, as other fields would hide the photo's own. Raises `BadFile` for a
    sidecar that cannot be read.
    """
    picture_of, packets = _read_sidecars(photo)
    current = {path: parse_xmp(packet, path).keywords for path, packet in packets.items()}
    combined = sum(current.values(), Keywords())
    has_words = edit.confirmed or edit.rejected or edit.withdrawn or edit.own or edit.machine
    if not has_words and not _outdated_tags(combined, edit):
        return {}
    original = [tag for path, packet in packets.items() for tag in original_paths(packet, path)]
    target = _target_keywords(combined, original, dict.fromkeys(picture_of.values()), edit)
    needs_new_file = target.machine or target.rejected or edit.confirmed or edit.own
    edited = {}
    for path, packet in packets.items():
        if packet or needs_new_file:
            data = edit_packet(packet, current[path], target, path)
            if data:
                edited[path] = data
    return edited


def confirmed_in_sidecars(photo: Path) -> set[str]:
    """Return the keywords that exports have added to a photo's sidecars. Raises `BadFile`."""
    _, packets = _read_sidecars(photo)
    return {word for path, packet in packets.items() for word in parse_xmp(packet, path).keywords.confirmed}


def is_video_beside_picture(path: Path) -> bool:
    """Return whether a file is a video that shares its stem with a picture, whose sidecar `a.xmp` is."""
    return is_video(path) and _sibling(path, _SIBLING_SUFFIXES + RAW_SUFFIXES) is not None


def _read_sidecars(photo: Path) -> tuple[dict[Path, Path], dict[Path, str]]:
    """Return, for each sidecar to write, the picture that it describes and its packet, which may be empty."""
    try:
        picture_of = _sidecars(photo)
        return picture_of, {path: read_text(path) if path.exists() else "" for path in picture_of}
    except OSError as error:
        raise BadFile(photo, f"can have no sidecar ({error.strerror})") from error


def _outdated_tags(current: Keywords, edit: KeywordEdit) -> set[str]:
    """Return those of the `current` machine-made tags that an edit replaces."""
    tags = current.machine_made()
    if edit.outdated is None or not tags:
        return tags
    outdated = _by_folded(edit.outdated)
    return {tag for tag in tags if fold(tag) in outdated}


def _by_folded(words: Iterable[str]) -> dict[str, str]:
    """Key words by their folded forms, in which they are compared."""
    return {fold(word): word for word in map(clean, words) if word}


def _only(words: dict[str, str], keys: Collection[str]) -> dict[str, str]:
    return {key: word for key, word in words.items() if key in keys}


def _target_keywords(
    current: Keywords, original: list[TagPath], pictures: Iterable[Path], edit: KeywordEdit
) -> TargetKeywords:
    """Work out what the sidecars of `pictures` hold after an edit.

    They now hold the keywords `current`, some of which were the `original` ones before earlier rejections.
    """
    confirmed = _by_folded(edit.confirmed)
    own = _by_folded(edit.own)
    withdrawn = _by_folded(edit.withdrawn).keys()
    confirmed_earlier = _by_folded(current.confirmed)

    still_rejected = current.still_rejected() - confirmed.keys() - withdrawn
    rejected = _only(_by_folded(current.rejected), still_rejected) | _by_folded(edit.rejected)
    no_longer_confirmed = (confirmed_earlier.keys() & withdrawn) - own.keys() - confirmed.keys()
    unwanted = rejected.keys() | no_longer_confirmed

    # A sidecar hides the keywords inside the photo. So if it has none of the owner's yet, those are copied.
    paths = current.owner_paths()
    if not paths:
        paths = [path for picture in pictures for path in read_embedded(picture).keywords.owner_paths()]
    origins = _origins(paths, original, _by_folded(current.rejected).keys())
    paths = [whole for wholes in origins.values() for whole in wholes]
    kept_paths = [without_levels(path, unwanted) for path in paths]
    kept = {fold(level) for path in kept_paths for level in path}
    wanted = own | confirmed
    added = _only(wanted, wanted.keys() - kept - unwanted)

    machine = _by_folded([*sorted(current.machine_made() - _outdated_tags(current, edit)), *edit.machine])
    still_confirmed = _only(confirmed_earlier, kept - withdrawn)
    newly_confirmed = _only(confirmed, added.keys() - own.keys())
    return TargetKeywords(
        own=[path for path in kept_paths if path] + [(word,) for word in added.values()],
        machine=_only(machine, machine.keys() - kept - added.keys() - rejected.keys()),
        confirmed=still_confirmed | newly_confirmed,
        rejected=rejected,
        unwanted=unwanted,
        original=_shortened_paths(paths, rejected.keys()),
        restored={path: wholes[0] for path, wholes in origins.items()},
    )


def _origins(
    paths: Iterable[TagPath], original: Iterable[TagPath], rejected: Collection[str]
) -> dict[TagPath, list[TagPath]]:
    """Return what each of `paths` was before the `rejected` levels were taken out of the `original` ones.

    A path that had no other levels is listed under the empty one. One that the owner has deleted stays away.
    """
    shortened = defaultdict(list)
    for whole in original:
        shortened[without_levels(whole, rejected)].append(whole)
    return {path: shortened.get(path, [path]) for path in (*paths, ())}


def _shortened_paths(paths: list[TagPath], rejected: Collection[str]) -> list[TagPath]:
    """Return the hierarchical paths that lose a `rejected` level, and those that they then equal."""
    remains = {path: without_levels(path, rejected) for path in paths}
    shortened = {rest for path, rest in remains.items() if rest != path and len(path) > 1}
    return [path for path, rest in remains.items() if path and rest in shortened]


def _sidecars(photo: Path) -> dict[Path, Path]:
    """Choose the sidecars to write, each with the picture that it describes.

    They are those that exist, or else digiKam's `a.jpg.xmp`; and for a shot with a RAW file, also
    Lightroom's `a.xmp`. None is written that another item would take its words from.
    """
    by_name = _in_either_case(photo.with_name(f"{photo.name}.xmp"))
    by_stem = _in_either_case(photo.with_name(f"{photo.stem}.xmp"))
    if is_raw(photo):
        return {by_name: photo, by_stem: photo}
    if _sibling(photo, _SIBLING_SUFFIXES) or is_video_beside_picture(photo):
        return {by_name: photo}
    raw = _sibling(photo, RAW_SUFFIXES)
    if raw:
        sidecars = {by_name: photo, by_stem: raw}
        by_raw_name = _in_either_case(raw.with_name(f"{raw.name}.xmp"))
        if by_raw_name.exists():
            sidecars[by_raw_name] = raw
        return sidecars
    if by_stem.exists():
        return {by_name: photo, by_stem: photo} if os.path.lexists(by_name) else {by_stem: photo}
    return {by_name: photo}


def _sibling(photo: Path, suffixes: Iterable[str]) -> Path | None:
    """Find another file with the photo's stem and one of the suffixes."""
    others = (
        _in_either_case(photo.with_suffix(suffix)) for suffix in suffixes if suffix != photo.suffix.lower()
    )
    return next(filter(os.path.exists, others), None)


def _in_either_case(path: Path) -> Path:
    """Return the path with its suffix in upper case if only that exists, and else as it is."""
    upper = path.with_suffix(path.suffix.upper())
    return upper if not os.path.lexists(path) and os.path.lexists(upper) else path


def _write(path: Path, data: bytes, photo: Path) -> None:
    try:
        check_writable(path, [photo])
        with atomic_write(path) as temporary:
            temporary.write_bytes(data)
    except (SeewhyError, OSError) as error:
        cause = getattr(error.__cause__ or error, "strerror", None) or "it is read-only, or no plain file"
        raise BadFile(path, f"cannot be written ({cause})") from error
