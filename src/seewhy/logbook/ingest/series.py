"""Whether the files of one series are of one camera, and if not, which of their variables tell them apart."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import combinations, islice
from shlex import quote
from string import ascii_letters

from seewhy.logbook.ingest.path_reader import NamedFile
from seewhy.logbook.ingest.pictures import are_simultaneous, compare_footage
from seewhy.logbook.ingest.views import Comparison, compare_views
from seewhy.logbook.store.recordings import Recording
from seewhy.logbook.store.watched import JOINT_SECONDS

#: A variable with more values than this counts files, and not cameras.
_MOST_CAMERAS = 128
#: The pictures of at most this many pairs of files are compared.
_PAIRS_COMPARED = 4
#: Up to this many files that each have a number and a view of their own may as well be cameras.
_FEW_FILES = 4


def simultaneous_pairs(files: Sequence[NamedFile]) -> Iterator[tuple[NamedFile, NamedFile]]:
    """The pairs among some files that are of the same time, the earliest first."""
    open_files: list[NamedFile] = []
    for file in sorted(files, key=lambda each: each.recording.start):
        open_files = [each for each in open_files if each.recording.end > file.recording.start]
        yield from ((each, file) for each in open_files if are_simultaneous(each.recording, file.recording))
        open_files.append(file)


def counter_pattern(files: Sequence[NamedFile]) -> str | None:
    """The pattern for a series that ends in a counter, if some of its values were read as offsets."""
    times = [file.name.time for file in files if file.name.time is not None]
    if any((time.utcoffset() or timedelta()) < timedelta() for time in times):
        return next((file.name.pattern() for file in files if "%S-*" in file.name.pattern()), None)
    return None


def telling_pattern(files: Sequence[NamedFile], rate: float | None, only_new: bool) -> str | None:
    """The pattern that parts a series into cameras, if it is surely of several.

    A variable tells if its values come again and have different views or cameras, or if it parts files that
    disagree at one time. With `only_new`, two files that both have a camera already are not compared again.
    """
    telling = {place for place in _possible_names(files) if _recurs(files, place) and _parts(files, place)}
    starts = [file.recording.start for file in files]
    begin_together = max(starts) - min(starts) <= JOINT_SECONDS
    pairs = (
        (first, second)
        for first, second in simultaneous_pairs(files)
        if None in (first.recording.camera, second.recording.camera) or not only_new
    )
    unparted = (pair for pair in pairs if _differing(*pair) and not _differing(*pair) & telling)
    for first, second in islice(unparted, _PAIRS_COMPARED):
        if compare_footage(first.recording, second.recording, rate) is not Comparison.OTHER:
            continue
        is_word = [variable.is_word for variable in first.name.variables]
        has_letters = [not variable.text.isdecimal() for variable in first.name.variables]
        counts = {place: len(_by_value(files, place)) for place in sorted(_differing(first, second))}
        place = min(counts, key=lambda each: (counts[each], not is_word[each], not has_letters[each]))
        if counts[place] <= _MOST_CAMERAS and (_recurs(files, place) or is_word[place] or begin_together):
            telling.add(place)
    if not telling:
        return None
    fullest = max((file.name for file in files), key=lambda name: len(name.variables))
    return fullest.pattern([fullest.variables[place] for place in telling])


def doubt(files: Sequence[NamedFile]) -> str | None:
    """What the owner must say before a series can be taken for one camera's, if anything.

    A word after the time may be a camera or a kind of event, and a number before it may be a camera or a
    counter.
    """
    name = files[0].name
    parted = {place for pair in simultaneous_pairs(files) for place in _differing(*pair)}
    for place in _possible_names(files):
        values = _by_value(files, place)
        if place in parted:  # files of the same time have shown that it tells nothing
            continue
        if len(files) <= _FEW_FILES and _parts(files, place):
            is_doubtful = True
        elif name.variables[place].is_before_time:
            is_doubtful = len(values) <= len(files) / 2
        else:
            is_doubtful = not name.has_name_in_file
        if is_doubtful:
            pattern = quote(name.pattern([name.variables[place]]))
            return (
                f"is of files that differ in {', '.join(sorted(values)[:3])}; if those are cameras, give "
                f"--pattern {pattern}, and if not, put NAME= before the folder"
            )
    return None


def _possible_names(files: Sequence[NamedFile]) -> Iterator[int]:
    """The places of the variables that could name cameras: words, and numbers before the time."""
    for place in range(min(len(file.name.variables) for file in files)):
        variables = [file.name.variables[place] for file in files]
        could_name = all(each.is_word or each.is_before_time for each in variables)
        if (
            could_name
            and 1 < len(_by_value(files, place)) <= _MOST_CAMERAS
            and not _repeats_time(files, place)
        ):
            yield place


def _recurs(files: Sequence[NamedFile], place: int) -> bool:
    return len(_by_value(files, place)) < len(files)


def _parts(files: Sequence[NamedFile], place: int) -> bool:
    """Whether the values of a variable are of different cameras already, or have different views."""
    groups = list(_by_value(files, place).values())
    cameras = [{each.camera for each in group} - {None} for group in groups]
    known = [each for each in cameras if each]
    if len(known) > 1 and len(set().union(*known)) == sum(map(len, known)):
        return True
    verdicts = {compare_views(*pair) for pair in combinations(groups, 2)}
    return Comparison.OTHER in verdicts and Comparison.SAME not in verdicts


def _differing(first: NamedFile, second: NamedFile) -> set[int]:
    """The places of the variables in which two files differ."""
    pairs = zip(first.name.variables, second.name.variables, strict=False)
    return {place for place, (one, other) in enumerate(pairs) if one.text != other.text}


def _by_value(files: Sequence[NamedFile], place: int) -> dict[str, list[Recording]]:
    groups = defaultdict(list)
    for recording, name in files:
        for variable in name.variables[place : place + 1]:
            groups[variable.text].append(recording)
    return groups


def _repeats_time(files: Sequence[NamedFile], place: int) -> bool:
    """Whether a variable only repeats the month, day, hour or minute, as a folder `08hour` does."""
    numbers = [
        (name.variables[place].text.rstrip(ascii_letters).zfill(2), name.time)
        for _, name in files
        if name.time is not None
    ]
    codes = ("%m", "%d", "%H", "%M")
    return bool(numbers) and any(all(text == time.strftime(code) for text, time in numbers) for code in codes)
