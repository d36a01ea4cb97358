"""Matching a name that is written in a file to the picture that it refers to.

Labels, detections and captions name pictures as they lay on another machine. One rule matches them all:

1. Names are compared without regard to the kind of slash, letter case, spacing or Unicode composition.
2. The candidates are the pictures with the name's stem. A picture's or video's suffix is no part of a stem.
3. Those whose paths end in the most of the name's folders win. Among them, the same file name wins, and
   failing that the same suffix.
4. If several are left, the name is ambiguous. All are returned, for the caller to report; none is guessed.
5. A picture that several names claim belongs to the one that fits it best by step 3, and in a tie to none.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar
from unicodedata import normalize

from seewhy.media.finding import is_image, is_video

T = TypeVar("T")


def normal_form(name: str) -> str:
    """Return a name with forward slashes, single spaces, folded case and composed accents."""
    folded = normalize("NFC", normalize("NFD", name).casefold())
    return " ".join(folded.replace("\\", "/").split())


def stem(name: str) -> str:
    """Return a name in normal form, without its folders and without a picture's or video's suffix."""
    return _parse(name).stem


@lru_cache(256)
def is_media_suffix(suffix: str) -> bool:
    """Tell whether a suffix, such as ".JPG", is that of a picture or a video."""
    path = Path("name" + suffix)
    return is_image(path) or is_video(path)


def common_prefix_length(first: Iterable[str], second: Iterable[str]) -> int:
    """Count the items at the start of two sequences that are equal."""
    count = 0
    for one, other in zip(first, second, strict=False):
        if one != other:
            break
        count += 1
    return count


def best_by(items: Sequence[T], key: Callable[[T], Any]) -> list[T]:
    """Return all the items that have the greatest key, in their order."""
    if len(items) < 2:
        return list(items)
    keys = [key(item) for item in items]
    greatest = max(keys)
    return [item for item, own in zip(items, keys, strict=True) if own == greatest]


def best_claim(path: str, names: Sequence[str]) -> str | None:
    """Return the one of `names` that fits the picture at `path` best, or None in a tie."""

    def fit(name: str) -> tuple[int, bool, bool]:
        written = _parse(name)
        picture = _parse(path)
        shared_folders = common_prefix_length(written.folders, picture.folders)
        return shared_folders, written.file_name == picture.file_name, written.suffix == picture.suffix

    best = best_by(list(set(names)), fit)
    return best[0] if len(best) == 1 else None


class NameIndex(Generic[T]):
    """An index of pictures, in which written names are looked up by the rule of this module.

    `pictures` are pairs of a path and the value to return for it. With `strict_folders`, one path must be
    the end of the other: `b/1.jpg` then finds `1.jpg` and `a/b/1.jpg`, but never `a/1.jpg`.
    """

    def __init__(self, pictures: Iterable[tuple[str, T]], *, strict_folders: bool = False) -> None:
        self._strict_folders = strict_folders
        self._by_stem: dict[str, _Namesakes[T]] = defaultdict(lambda: _Namesakes([], depth=0))
        for path, value in pictures:
            name = _parse(path)
            self._by_stem[name.stem].entries.append(_Entry(name, value))

    def find(
        self,
        name: str,
        *,
        accept: Callable[[T], bool] | None = None,
        prefer: Callable[[T], Any] | None = None,
    ) -> Sequence[T]:
        """Return the pictures that fit `name` best: one, none, or several if the name is ambiguous.

        `accept` and `prefer` bring in what the caller knows besides the name, such as where the file that
        holds it lies. Of the pictures that share the most folders with the name, `accept` rules some out,
        and the key `prefer` ranks the rest, the greatest first. Both are called for each of those pictures;
        without them, the time of a look-up does not grow with the number of pictures.
        """
        written = _parse(name)
        group = self._sharing_most_folders(written)
        if group is None:
            return []
        if not accept and not prefer:
            return group.spelled_most_like(written)
        entries = group.entries
        if accept:
            entries = [entry for entry in entries if accept(entry.value)]
        if prefer:
            entries = best_by(entries, lambda entry: prefer(entry.value))
        return _Namesakes(entries, group.depth).spelled_most_like(written)

    def _sharing_most_folders(self, written: "_Name") -> "_Namesakes[T] | None":
        """Return the pictures of the name's stem whose paths end in the most of its folders."""
        if written.stem not in self._by_stem:
            return None
        groups = [self._by_stem[written.stem]]
        for folder in written.folders:
            last = groups[-1]
            if len(last.entries) == 1 or folder not in last.by_next_folder:
                break
            groups.append(last.by_next_folder[folder])
        if not self._strict_folders:
            return groups[-1]
        for group in reversed(groups):
            agreeing = group.without_other_folders(written)
            if agreeing:
                return agreeing
        return None


class _Name(NamedTuple):
    """The parts of a path. All but `file_name` are in normal form."""

    folders: tuple[str, ...]  #: the innermost first
    stem: str
    suffix: str  #: "" unless it is a picture's or a video's
    file_name: str  #: in its own letter case


def _parse(name: str) -> _Name:
    folder, _, file_name = name.replace("\\", "/").rpartition("/")
    folded = normal_form(file_name)
    base, _, extension = folded.rpartition(".")
    suffix = f".{extension}" if base and is_media_suffix(f".{extension}") else ""
    return _Name(_parse_folders(folder), folded.removesuffix(suffix), suffix, normalize("NFC", file_name))


@lru_cache(4096)  # so that the pictures of one folder share one tuple
def _parse_folders(folder: str) -> tuple[str, ...]:
    return tuple(part for part in reversed(normal_form(folder).split("/")) if part not in ("", "."))


class _Entry(NamedTuple, Generic[T]):
    """One picture of an index."""

    name: _Name
    value: T


class _Namesakes(Generic[T]):
    """Pictures with the same stem and the same last `depth` folders: a node of a trie of reversed paths.

    A node is split only when a look-up reaches it, so a stem that is unique costs nothing more.
    """

    def __init__(self, entries: list[_Entry[T]], depth: int) -> None:
        self.entries = entries
        self.depth = depth

    @cached_property
    def by_next_folder(self) -> "dict[str | None, _Namesakes[T]]":
        """The pictures by their next folder outwards, which is None where the path has no more."""
        groups = defaultdict(list)
        for entry in self.entries:
            folders = entry.name.folders
            groups[folders[self.depth] if self.depth < len(folders) else None].append(entry)
        return {folder: _Namesakes(entries, self.depth + 1) for folder, entries in groups.items()}

    def without_other_folders(self, written: _Name) -> "_Namesakes[T] | None":
        """Keep the pictures whose path is the end of `written` or ends in it. Return None if none is."""
        if len(self.entries) == 1:
            folders = self.entries[0].name.folders
            shorter = min(len(folders), len(written.folders))
            return self if folders[:shorter] == written.folders[:shorter] else None
        if self.depth == len(written.folders):
            return self
        return self.by_next_folder.get(None)

    def spelled_most_like(self, written: _Name) -> Sequence[T]:
        """Return the pictures with the same file name; or else with the same suffix; or else all."""
        if len(self.entries) <= 1:
            return [entry.value for entry in self.entries]
        return (
            self._by_file_name.get(written.file_name) or self._by_suffix.get(written.suffix) or self._values
        )

    @cached_property
    def _values(self) -> list[T]:
        return [entry.value for entry in self.entries]

    @cached_property
    def _by_file_name(self) -> dict[str, list[T]]:
        return self._values_by(lambda name: name.file_name)

    @cached_property
    def _by_suffix(self) -> dict[str, list[T]]:
        return self._values_by(lambda name: name.suffix)

    def _values_by(self, key: Callable[[_Name], str]) -> dict[str, list[T]]:
        groups = defaultdict(list)
        for entry in self.entries:
            groups[key(entry.name)].append(entry.value)
        return groups
