"""Writing machine-made tags and the owner's verdicts into a photo's XMP sidecars."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from seewhy.media.finding import RAW_SUFFIXES, is_raw
from seewhy.runtime.atomic import atomic_write, check_writable
from seewhy.runtime.errors import BadFile, SeewhyError
from seewhy.runtime.text import clean, read_text
from seewhy.words.collection.formats.embedded import read_embedded
from seewhy.words.collection.formats.xmp import parse_xmp
from seewhy.words.collection.formats.xmp_lists import Wanted, edited
from seewhy.words.collection.tags import Keywords
from seewhy.words.text.vocabulary import fold

_TWIN_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".heic", ".webp")


class KeywordEdit(NamedTuple):
    """What to change of a photo's keywords. All others stay."""

    confirmed: Collection[str] = ()
    rejected: Collection[str] = ()
    withdrawn: Collection[str] = ()  # words whose verdicts were written earlier, and have been taken back
    own: Collection[str] = ()  # words that the owner gave elsewhere, or before a withdrawn rejection
    machine: Collection[str] | None = None  # in place of the earlier machine-made tags, if given


def write_sidecar(photo: Path, tags: Iterable[str]) -> list[Path]:
    """Make `tags` the photo's machine-made tags, in place of earlier ones. Returns the files that changed."""
    return edit_sidecars(photo, KeywordEdit(machine=list(tags)))


def edit_sidecars(photo: Path, edit: KeywordEdit) -> list[Path]:
    """Returns the files that changed. A new one holds keywords only: other fields would hide the photo's.

    Raises `BadFile` for a sidecar that cannot be read or written, and leaves it as it is.
    """
    try:
        sidecars = _sidecars(photo)
        texts = {path: read_text(path) if path.exists() else "" for path in sidecars}
    except OSError as error:
        raise BadFile(photo, f"can have no sidecar ({error.strerror})") from error
    held = {path: parse_xmp(text, path).keywords for path, text in texts.items()}
    together = sum(held.values(), Keywords())
    if not any(edit) and not together.machine_made():
        return []
    wanted = _wanted(together, dict.fromkeys(sidecars.values()), edit)
    changed = []
    for path, text in texts.items():
        is_called_for = text or wanted.machine or wanted.rejected or edit.confirmed or edit.own
        if is_called_for and (data := edited(text, held[path], wanted, path)):
            _write(path, data, photo)
            changed.append(path)
    return changed


def _keyed(words: Iterable[str]) -> dict[str, str]:
    return {fold(word): word for word in map(clean, words) if word}


def _only(words: dict[str, str], keys: Collection[str]) -> dict[str, str]:
    return {key: word for key, word in words.items() if key in keys}


def _wanted(held: Keywords, pictures: Iterable[Path], edit: KeywordEdit) -> Wanted:
    yes = _keyed(edit.confirmed)
    given = _keyed(edit.own)
    withdrawn = _keyed(edit.withdrawn).keys()
    added = _keyed(held.confirmed)
    no = _only(_keyed(held.rejected), held.refused() - yes.keys() - withdrawn) | _keyed(edit.rejected)
    unwanted = no.keys() | (added.keys() & withdrawn) - given.keys() - yes.keys()
    # A sidecar hides the keywords inside the photo, so it must hold them if it has none of the owner's.
    paths = held.own() or [path for picture in pictures for path in read_embedded(picture).keywords.own()]
    own = [tuple(level for level in path if fold(level) not in unwanted) for path in paths]
    known = {fold(level) for path in own for level in path}
    new = _only(given | yes, (given.keys() | yes.keys()) - known - unwanted)
    machine = _keyed(sorted(held.machine_made()) if edit.machine is None else edit.machine)
    return Wanted(
        own=[*filter(None, own), *((word,) for word in new.values())],
        machine=_only(machine, machine.keys() - known - new.keys() - no.keys()),
        confirmed=_only(added, known - withdrawn) | _only(yes, new.keys() - given.keys()),
        rejected=no,
        unwanted=unwanted,
    )


def _sidecars(photo: Path) -> dict[Path, Path]:
    """The files to write, each with the picture that it describes.

    Those that exist, or else digiKam's `a.jpg.xmp`; and for a shot with a RAW file, Lightroom's `a.xmp`.
    """
    long, short = (_in_either_case(photo.with_name(f"{name}.xmp")) for name in (photo.name, photo.stem))
    if is_raw(photo):
        return {long: photo, short: photo}
    if raw := _twin(photo, RAW_SUFFIXES):
        own = _in_either_case(raw.with_name(f"{raw.name}.xmp"))
        return {long: photo, short: raw} | ({own: raw} if own.exists() else {})
    if short.exists() and not _twin(photo, _TWIN_SUFFIXES):
        return dict.fromkeys([long, short] if os.path.lexists(long) else [short], photo)
    return {long: photo}


def _twin(photo: Path, suffixes: Iterable[str]) -> Path | None:
    others = (_in_either_case(photo.with_suffix(each)) for each in suffixes if each != photo.suffix.lower())
    return next(filter(os.path.exists, others), None)


def _in_either_case(path: Path) -> Path:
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
