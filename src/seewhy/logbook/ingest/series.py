"""Whether the files of one series are of one camera. What differs between files of the same time tells."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import islice
from shlex import quote

from seewhy.logbook.ingest.path_reader import NamedFile
from seewhy.logbook.ingest.pictures import are_simultaneous, is_same_footage
from seewhy.logbook.store.watched import JOINT_SECONDS

#: A variable with more values than this counts files, and not cameras.
_MOST_CAMERAS = 128
#: The pictures of at most this many pairs of files are compared.
_PAIRS_COMPARED = 8


def simultaneous_pairs(files: Sequence[NamedFile]) -> Iterator[tuple[NamedFile, NamedFile]]:
    """The pairs among some files that are of the same time, the earliest first."""
    open_files: list[NamedFile] = []
    for file in sorted(files, key=lambda each: each.recording.start):
        open_files = [each for each in open_files if each.recording.end > file.recording.start]
        yield from ((each, file) for each in open_files if are_simultaneous(each.recording, file.recording))
        open_files.append(file)


def telling_pattern(files: Sequence[NamedFile], rate: float | None, only_new: bool) -> str | None:
    """The pattern that parts a series into cameras, if one variable parts files that disagree at one time.

    With `only_new`, two files that both have a camera already are not compared again.
    """
    pairs = (
        (first, second)
        for first, second in simultaneous_pairs(files)
        if _differing(first, second)
        and (None in (first.recording.camera, second.recording.camera) or not only_new)
    )
    for first, second in islice(pairs, _PAIRS_COMPARED):
        if is_same_footage(first.recording, second.recording, rate) is not False:
            continue
        variables = first.name.variables
        place = min(
            _differing(first, second),
            key=lambda each: (len(_values(files, each)), not variables[each].is_word),
        )
        count = len(_values(files, place))
        starts = [file.recording.start for file in files]
        is_credible = (
            count < len(files) or variables[place].is_word or max(starts) - min(starts) <= JOINT_SECONDS
        )
        if count <= _MOST_CAMERAS and is_credible:
            return first.name.pattern(variables[place])
    return None


def doubt(files: Sequence[NamedFile]) -> str | None:
    """What the owner must say before a series can be taken for one camera's, if anything.

    A word after the time may be a camera or a kind of event, and a number before it that comes again and
    again may be a camera or a counter. Only files of the same time would tell.
    """
    first = files[0].name
    times = [file.name.time for file in files if file.name.time is not None]
    counted = [file.name for file in files if "%S-*" in file.name.pattern()]
    if counted and any((time.utcoffset() or timedelta()) < timedelta() for time in times):
        pattern = quote(counted[0].pattern())
        return (
            f"is of files that end in a counter or in an offset; if it is a counter, give --pattern {pattern}"
        )

    parted = {place for pair in simultaneous_pairs(files) for place in _differing(*pair)}
    for place, variable in enumerate(first.variables):
        values = _values(files, place)
        if place in parted or not 1 < len(values) <= _MOST_CAMERAS or _is_part_of_time(files, place):
            continue
        if variable.is_before_time:
            is_doubtful = len(values) <= len(files) / 2
        else:
            are_words = all(each.is_word for file in files for each in file.name.variables[place : place + 1])
            is_doubtful = are_words and not first.has_name_in_file
        if is_doubtful:
            some = ", ".join(sorted(values)[:3])
            return (
                f"is of files that differ in {some}; if those are cameras, give --pattern "
                f"{quote(first.pattern(variable))}, and if not, put NAME= before the folder"
            )
    return None


def _differing(first: NamedFile, second: NamedFile) -> list[int]:
    """The places of the variables in which two files differ."""
    pairs = zip(first.name.variables, second.name.variables, strict=False)
    return [place for place, (one, other) in enumerate(pairs) if one.text != other.text]


def _values(files: Sequence[NamedFile], place: int) -> set[str]:
    return {variable.text for file in files for variable in file.name.variables[place : place + 1]}


def _is_part_of_time(files: Sequence[NamedFile], place: int) -> bool:
    """Whether a variable only repeats the month, day, hour or minute, as a folder `08hour` does."""
    texts = [
        (variable.text, file.name.time)
        for file in files
        for variable in file.name.variables[place : place + 1]
        if file.name.time is not None
    ]
    return bool(texts) and any(
        all(text.zfill(2).startswith(time.strftime(code)) for text, time in texts)
        for code in ("%m", "%d", "%H", "%M")
    )
