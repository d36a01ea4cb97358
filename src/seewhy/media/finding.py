"""Finding pictures and videos in folders, by their suffixes."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from seewhy.runtime.errors import BadFile, log, report_skipped

RAW_SUFFIXES = (".arw", ".cr2", ".cr3", ".dng", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".srw")
_PICTURE = re.compile(
    r"\.(avif|bmp|gif|heic|heif|hif|jfif|jp2|jpe|jpe?g|mpo|p[bgnp]m|png|tiff?|webp)", re.IGNORECASE
)
_VIDEO = re.compile(
    r"\.(3gp|asf|avi|dav|flv|h?26[45]|hevc|m2ts|m4v|mjpe?g|mkv|mov|mp4|mpe?g|m?ts|mxf|ogv|seq|webm|wmv|y4m)",
    re.IGNORECASE,
)
# Pictures that are not read. They are counted, so that none goes missing in silence.
_UNREAD = re.compile(
    r"\.(jxl|jxr|wdp|j2k|jpf|jpx|bpg|qoi|psd|psb|xcf|kra|afphoto|exr|hdr|tga|pcx|dds|dcm|fits?|svg|eps|insp"
    r"|3fr|ari|cap|crw|dcr|erf|fff|gpr|iiq|k25|kdc|mef|mos|mrw|ori|raw|rwl|sr2|srf|x3f)",
    re.IGNORECASE,
)

# What operating systems and network drives leave among photos. Hidden names are passed over as well.
_JUNK = {"thumbs.db", "desktop.ini", "@eadir", "@recycle", "#recycle", "$recycle.bin", "__macosx"}
_JUNK |= {"system volume information", "lost+found"}
_LIVE_PHOTO_SECONDS = 6


def is_image(path: Path) -> bool:
    return bool(_PICTURE.fullmatch(path.suffix)) or is_raw(path)


def is_raw(path: Path) -> bool:
    return path.suffix.lower() in RAW_SUFFIXES


def is_video(path: Path) -> bool:
    return bool(_VIDEO.fullmatch(path.suffix))


def find_files(folder: Path) -> Iterator[Path]:
    """Every file under `folder`, lazily and sorted by path. Links are followed; no folder is read twice."""
    try:
        pending = _entries(folder)
    except OSError as error:
        raise BadFile(folder, f"{error.strerror}; name a folder that can be read") from error
    root = folder.resolve()
    visited = {root}
    while pending:
        entry = pending.pop()
        path = Path(entry.path)
        try:
            if entry.is_dir():
                real = path.resolve()
                # A link into the tree, or to a folder above it, leads to files that have a plainer name.
                is_detour = entry.is_symlink() and (real.is_relative_to(root) or root.is_relative_to(real))
                if real not in visited and not is_detour:
                    visited.add(real)
                    pending += _entries(path)
            elif entry.is_file() or (entry.is_symlink() and not path.exists()):
                yield path  # a dangling link is listed, so that its reader can name it
        except OSError as error:
            if not entry.is_symlink():  # or else it is a link to itself
                report_skipped(BadFile(path, error.strerror or "cannot be read"))


def find_photos(folder: Path) -> list[Path]:
    """The pictures under `folder`, one for each shot. Videos are passed over, with a count."""
    return photos_among(find_files(folder), folder)


def videos_among(files: Sequence[Path]) -> list[Path]:
    """The videos, but for the few seconds that belong to a Live Photo."""
    from seewhy.media.scenes import duration  # saves 0.09 s of loading FFmpeg, for photos

    def is_live_photo(video: Path) -> bool:
        with suppress(BadFile):
            return _shot(video) in shots and duration(video) <= _LIVE_PHOTO_SECONDS
        return False

    shots = {_shot(path) for path in files if is_image(path)}
    return [path for path in files if is_video(path) and not is_live_photo(path)]


def photos_among(files: Iterable[Path], folder: Path) -> list[Path]:
    """`find_photos` for a folder whose files are already listed."""
    files = _media_among(files, folder)
    photos = [path for path in files if is_image(path)]
    if videos := len(files) - len(photos):
        log.info("%s: passed over %d video%s", folder, videos, "s" * (videos > 1))
    return photos


def find_media(folder: Path) -> list[Path]:
    """The pictures and videos under `folder`, one for each shot."""
    return _media_among(find_files(folder), folder)


def _media_among(files: Iterable[Path], folder: Path) -> list[Path]:
    """A RAW file, or a picture that cannot be read, gives way to the JPEG of the same shot."""
    files = [path for path in files if is_image(path) or is_video(path) or _UNREAD.fullmatch(path.suffix)]
    media = [path for path in files if is_image(path) or is_video(path)]
    shots = {_shot(path) for path in media if is_image(path)}
    unread = Counter(
        path.suffix.lower() for path in files if _UNREAD.fullmatch(path.suffix) and _shot(path) not in shots
    )
    if unread:
        kinds = ", ".join(f"{count} {suffix}" for suffix, count in unread.most_common())
        log.warning(
            "%s: passed over pictures of a kind that is not read (%s); export them as JPEG or PNG",
            folder,
            kinds,
        )
    developed = {_shot(path) for path in media if is_image(path) and not is_raw(path)}
    return [path for path in media if not (is_raw(path) and _shot(path) in developed)]


def _shot(path: Path) -> tuple[Path, str]:
    return path.parent, path.stem.lower()


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    """A folder's entries without the junk, last name first."""
    with os.scandir(folder) as entries:
        kept = [entry for entry in entries if entry.name[0] != "." and entry.name.lower() not in _JUNK]
    return sorted(kept, key=lambda entry: entry.name, reverse=True)
