"""Which camera a new series belongs to, and what a new camera is called.

Two series are never one camera's if they have different views, or different footage at one time. Otherwise
they are if they have the same name. With one view, they also are if their names differ only in a number, or
if they show the same footage at another size or under a name that has a word of the other's.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, count, islice

from seewhy.logbook.ingest.names import PathName
from seewhy.logbook.ingest.path_reader import NamedFile
from seewhy.logbook.ingest.pictures import compare_footage
from seewhy.logbook.ingest.series import simultaneous_pairs
from seewhy.logbook.ingest.sources import valid_text
from seewhy.logbook.ingest.views import Comparison, compare_views, overall
from seewhy.logbook.store import VisitStore
from seewhy.logbook.store.recordings import Recording
from seewhy.runtime.errors import SeewhyError

#: The footage of at most this many pairs of files is compared.
_PAIRS_COMPARED = 2
_SEPARATORS = "-_. "


@dataclass
class CameraFiles:
    """The series of one camera. `camera` is its id if it is stored, and `name` its name if it is not."""

    series: list[list[NamedFile]]
    camera: int | None = None
    name: str = ""

    @property
    def files(self) -> list[NamedFile]:
        """The files of all its series."""
        return [file for series in self.series for file in series]


def group_series(
    store: VisitStore, new: Iterable[list[NamedFile]], known: Sequence[CameraFiles], rate: float | None
) -> list[CameraFiles]:
    """Put each new series with one of a source's `known` cameras, or with a new one. Returns them all."""
    cameras = list(known)
    for series in sorted(new, key=lambda files: (-files[0].recording.pixels, files[0].name.series)):
        camera = next((each for each in cameras if _belongs(series, each, rate)), None)
        if camera is None:
            cameras.append(CameraFiles([series]))
        else:
            camera.series.append(series)
    for camera in cameras[len(known) :]:
        _name(store, camera, cameras, rate)
    return cameras


def check_mergeable(store: VisitStore, camera: str, into: str) -> None:
    """Refuse to merge a camera with itself, or with one whose files show other pictures at the same time."""
    if camera == into:
        raise SeewhyError(f"{camera}: cannot be merged with itself")
    with store.reading() as tables:
        first, second = (
            [
                NamedFile(each, PathName())
                for each in tables.recordings.of_camera(tables.cameras.named(name).id)
            ]
            for name in (camera, into)
        )
    if _compare_simultaneous(first, second, None) is Comparison.OTHER:
        raise SeewhyError(
            f"{camera} and {into}: show different pictures at the same time, so they are two cameras"
        )


def _belongs(series: list[NamedFile], camera: CameraFiles, rate: float | None) -> bool:
    views = compare_views(_recordings(series), _recordings(camera.files))
    if views is Comparison.OTHER:  # which spares the decoding of their footage
        return False
    footage = _compare_simultaneous(series, camera.files, rate)
    if footage is Comparison.OTHER:
        return False
    name = series[0].name.names[-1:]
    others = [each[0].name.names[-1:] for each in camera.series]
    if name in others or views is not Comparison.SAME:
        return name in others
    has_other_size = all(file.recording.pixels != series[0].recording.pixels for file in camera.files)
    shares_a_word = any(_words(name) & _words(other) for other in others)
    is_other_stream = footage is Comparison.SAME and (has_other_size or shares_a_word)
    return is_other_stream or _unnumbered(name) in map(_unnumbered, others)


def _words(names: Sequence[str]) -> set[str]:
    return set(re.findall(r"[^\W_]+", " ".join(names)))


def _unnumbered(names: Sequence[str]) -> list[str]:
    """Names without the numbers that stand among their words, as in `door-02`. A bare number stays."""
    return [name if name.isdecimal() else re.sub(r"(?<![^\W_])\d[^\W_]*", "", name) for name in names]


def _recordings(files: Iterable[NamedFile]) -> list[Recording]:
    return [file.recording for file in files]


def _compare_simultaneous(
    first: Sequence[NamedFile], second: Sequence[NamedFile], rate: float | None
) -> Comparison:
    """Whether the files of the same time in two lists show the same footage. The latest are compared."""
    paths = {file.recording.path for file in first}
    pairs = [
        (one.recording, other.recording)
        for one, other in simultaneous_pairs([*first, *second])
        if (one.recording.path in paths) != (other.recording.path in paths)
    ]
    return overall({compare_footage(*pair, rate) for pair in pairs[-_PAIRS_COMPARED:]})


def _name(store: VisitStore, camera: CameraFiles, cameras: Sequence[CameraFiles], rate: float | None) -> None:
    """Give a camera its nearest name, after as many of its folders as set it apart from the others.

    A stored camera of that name, from another source, is this one unless their pictures disagree.
    """
    own = _shared_names(camera) or ["camera"]
    rivals = [_shared_names(each) for each in cameras if each is not camera and each.camera is None]
    depths = [
        depth for depth in range(1, len(own) + 1) if all(names[-depth:] != own[-depth:] for names in rivals)
    ]
    names = (valid_text(" ".join(own[-depth:])) for depth in depths)
    numbered = (valid_text(f"{own[-1]} {number}") for number in count(1))
    taken = {each.name for each in cameras}
    for name in chain(names, numbered):
        if name not in taken and _is_free_for(store, name, camera, cameras, rate):
            camera.name = name
            return


def _is_free_for(
    store: VisitStore, name: str, camera: CameraFiles, cameras: Sequence[CameraFiles], rate: float | None
) -> bool:
    files = camera.files
    with store.reading() as tables:
        stored = tables.cameras.find(name)
        if stored is None:
            return True
        recordings = tables.recordings.of_camera(stored.id)
    if any(each.camera == stored.id for each in cameras):
        return False
    paths = {file.recording.path for each in cameras for file in each.files}
    others = [NamedFile(each, PathName()) for each in recordings if each.path not in paths]
    if compare_views(_recordings(files), _recordings(others)) is Comparison.OTHER:
        return False
    return _compare_simultaneous(files, others, rate) is not Comparison.OTHER


def _shared_names(camera: CameraFiles) -> list[str]:
    """The names of a camera's first series, cut down to what its other series have too.

    So `door/main` and `door/sub` have the name `door`, and so have `door_main` and `door_sub`.
    """
    first, *others = (series[0].name.names for series in camera.series)
    shared: list[str] = []
    for name in first:
        beginnings = [name] + [name[:end] for end in range(len(name) - 1, 0, -1) if name[end] in _SEPARATORS]
        common = (each for each in beginnings if all(_has(names, each) for names in others))
        shared += islice(common, 1)
    return shared


def _has(names: Sequence[str], beginning: str) -> bool:
    """Whether one of some names is, or begins with the words of, `beginning`."""
    return any(name.startswith(beginning) and name[len(beginning) :][:1] in _SEPARATORS for name in names)
