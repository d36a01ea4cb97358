"""Finding pictures and videos in folders, by their suffixes."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from seewhy.runtime.errors import BadFile, log, report_skipped

#: The kinds of camera RAW file that are read.
RAW_SUFFIXES = (".arw", ".cr2", ".cr3", ".dng", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".srw")
_PICTURE = re.compile(
    r"\.(avif|bmp|gif|heic|heif|hif|jfif|jp2|jpe|jpe?g|mpo|p[bgnp]m|png|tiff?|webp)", re.IGNORECASE
)
_VIDEO = re.compile(
    r"\.(3gp|asf|avi|dav|flv|h?26[45]|hevc|m2ts|m4v|mjpe?g|mkv|mov|mp4|mpe?g|m?ts|mxf|ogv|seq|webm|wmv|y4m)",
    re.IGNORECASE,
)
# Pictures that are not read. They are counted, so that none is skipped unnoticed.
_UNSUPPORTED_PICTURE = re.compile(
    r"\.(jxl|jxr|wdp|j2k|jpf|jpx|bpg|qoi|psd|psb|xcf|kra|afphoto|exr|hdr|tga|pcx|dds|dcm|fits?|svg|eps|insp"
    r"|3fr|ari|cap|crw|dcr|erf|fff|gpr|iiq|k25|kdc|mef|mos|mrw|ori|raw|rwl|sr2|srf|x3f)",
    re.IGNORECASE,
)

# What operating systems and network drives leave among photos. Hidden names are passed over as well.
_JUNK = {"thumbs.db", "desktop.ini", "@eadir", "@recycle", "#recycle", "$recycle.bin", "__macosx"}
_JUNK |= {"system volume information", "lost+found"}


def is_image(path: Path) -> bool:
    """Return whether a path has the suffix of a picture that can be read, RAW files included."""
    return bool(_PICTURE.fullmatch(path.suffix)) or is_raw(path)


def is_raw(path: Path) -> bool:
    """Return whether a path has the suffix of a camera's RAW file that can be read."""
    return path.suffix.lower() in RAW_SUFFIXES


def is_video(path: Path) -> bool:
    """Return whether a path has the suffix of a video."""
    return bool(_VIDEO.fullmatch(path.suffix))


def is_passed_over(name: str) -> bool:
    """Return whether a file or a folder of this name is hidden, or is what a system left among photos."""
    return name.startswith(".") or name.lower() in _JUNK


def find_files(folder: Path) -> Iterator[Path]:
    """Yield every file under `folder`, sorted by path. Links are followed, and no folder is read twice."""
    try:
        pending = _entries(folder)  # a stack, with the next entry last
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
            if not entry.is_symlink():  # a link that fails, such as one to itself, is passed over in silence
                report_skipped(BadFile(path, error.strerror or "cannot be read"))


def find_photos(folder: Path) -> list[Path]:
    """Return the pictures under `folder`, one for each shot, and log how many videos were passed over."""
    return photos_among(find_files(folder), folder)


def photos_among(files: Iterable[Path], folder: Path) -> list[Path]:
    """Return the pictures among the files of `folder`, one for each shot, and log the number of videos."""
    media = _media_among(files, folder)
    photos = [path for path in media if is_image(path)]
    videos = len(media) - len(photos)
    if videos:
        log.info("%s: passed over %d %s", folder, videos, "video" if videos == 1 else "videos")
    return photos


def find_media(folder: Path) -> list[Path]:
    """Return the pictures and videos under `folder`, with one picture for each shot."""
    return _media_among(find_files(folder), folder)


def _media_among(files: Iterable[Path], folder: Path) -> list[Path]:
    """Return the pictures and videos, without any RAW file that has a developed picture beside it."""
    media = []
    unsupported = []
    for path in files:
        if is_image(path) or is_video(path):
            media.append(path)
        elif _UNSUPPORTED_PICTURE.fullmatch(path.suffix):
            unsupported.append(path)
    readable_shots = {_shot(path) for path in media if is_image(path)}
    _warn_of_unsupported([path for path in unsupported if _shot(path) not in readable_shots], folder)
    developed_shots = {_shot(path) for path in media if is_image(path) and not is_raw(path)}
    return [path for path in media if not (is_raw(path) and _shot(path) in developed_shots)]


def _warn_of_unsupported(pictures: list[Path], folder: Path) -> None:
    if not pictures:
        return
    suffixes = Counter(path.suffix.lower() for path in pictures)
    kinds = ", ".join(f"{count} {suffix}" for suffix, count in suffixes.most_common())
    log.warning(
        "%s: passed over pictures of a kind that is not read (%s); export them as JPEG or PNG", folder, kinds
    )


def _shot(path: Path) -> tuple[Path, str]:
    """Return what the files of one shot share, such as `IMG_1.CR2` and `IMG_1.JPG`: the folder and stem."""
    return path.parent, path.stem.lower()


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    """Return a folder's entries without hidden ones and junk, in reverse order of name."""
    with os.scandir(folder) as entries:
        kept = [each for each in entries if not is_passed_over(each.name)]
    return sorted(kept, key=lambda entry: entry.name, reverse=True)
