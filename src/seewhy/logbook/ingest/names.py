"""The one rule by which a recording's path is read.

A path holds a time, names and variables. The time is the first day and time of day in the file's name, with
its offset; the day may stand in a folder instead. The names are the folders, and the words before the time.
All the rest is variable: numbers, and whatever follows the time. Files whose paths differ in nothing but
times and variables are a series, and `series.py` finds out whether a variable tells cameras apart.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta, timezone
from pathlib import Path
from typing import NamedTuple

from seewhy.media.finding import is_video

CAMERA = "{camera}"
NUMBER = "{number}"
ANYTHING = "*"

_DAY = r"(?<!\d)(?P<Y>20\d\d)[-_./]?(?P<m>[01]\d)[-_./]?(?P<d>[0-3]\d)"
#: A fraction of a second: three digits at once, six after any mark, or up to three after a decimal mark.
_FRACTION = r"[-.,]?(?P<f>(?<=\d)\d{3}|(?<!\d)\d{6}|(?<=[.,])\d{1,3})"
_CLOCK = (
    r"(?P<H>[0-2]\d|\d(?=[-_.:h]))[-_.:h]?(?P<M>[0-5]\d)[-_.:m]?(?P<S>[0-5]\d)"
    rf"(?:{_FRACTION})?(?!\d)(?:[ _\u202f]?(?P<p>[AaPp][Mm])(?![a-zA-Z]))?"
)
#: An offset from UTC. The last lookahead keeps the start of a second time from being taken for one.
OFFSET = (
    r"Z(?![a-z])|(?:UTC|GMT)(?![-+])|(?:UTC|GMT)[-+]\d\d?(?![\d:])"
    r"|(?:UTC|GMT)?(?!-00[34])[-+][01]\d[:_]?(?:00|30|45)(?!\d|[:_]\d\d(?!\d))"
)
_ZONE = rf"(?:[ _]?(?P<z>{OFFSET}))?"
#: Seconds since 1970, up to the year 2033, with any fraction.
EPOCH = r"1\d{9}(?:\d{3}|\d{6})?(?:\.\d+)?"
_FULL_TIME = re.compile(rf"{_DAY}(?:[-_T .,]*| at ){_CLOCK}{_ZONE}")
_TIME_OF_DAY = re.compile(rf"(?<![^\W_]){_CLOCK}{_ZONE}")
_SECONDS = re.compile(rf"(?<!\d)(?P<s>{EPOCH})(?![\dA-Za-z])")
_DAY_FOLDER = re.compile(rf"(?<=/){_DAY}(?!\d)")
_YEARS = range(1971, 2100)
_WORD = re.compile(r"[^\W_]+")
_YEAR = re.compile(r"20\d\d")
#: A variable word of this kind could be a camera's name, as `door` and `ch2` could.
_LIKE_A_NAME = re.compile(r"[^\W\d_]{2,}\d{0,2}")
#: Words that recorders put where a camera's name could stand.
_NO_CAMERA = re.compile(
    r"(?i)(out(put)?|rec(ord(ing)?)?|rec[ms]\w\w|seg(ment)?|vid(eo)?|capture|clip|export|preview|dst"
    r"|event|(md)?alarm|motion|schedule|manual|(main|sub)(stream)?)s?"
)


class Variable(NamedTuple):
    """A part of a path that may differ between the files of one camera."""

    text: str
    place: int  #: in `PathName.template`
    is_word: bool  #: whether it could be a name
    is_before_time: bool


@dataclass
class PathName:
    """What the path of a recording says of it."""

    #: When it began. Without an offset, that is by the camera's own clock.
    time: datetime | None = None
    #: Whether that rests on six digits after other words, which may as well be a counter.
    may_be_counter: bool = False
    #: The day alone, where no time of day is given.
    day: date | None = None
    #: The names that its camera could have, with the nearest to the file last.
    names: list[str] = field(default_factory=list)
    #: Whether the last of those stands in the file's own name.
    has_name_in_file: bool = False
    #: What it has in common with the other files of its series.
    series: str = ""
    variables: list[Variable] = field(default_factory=list)
    #: The pieces of a `--pattern` that reads it, below its source's folder.
    template: list[str] = field(default_factory=list)

    def pattern(self, telling: Iterable[Variable] = ()) -> str:
        """A `--pattern` for its series, in which the `telling` variables are a part of the camera's name.

        It begins with the first folder that has one of those or a part of the time.
        """
        pieces = list(self.template)
        places = [variable.place for variable in telling]
        for place in places:
            pieces[place] = CAMERA
        first = min(places + [place for place, piece in enumerate(pieces) if re.search(r"%\w", piece)] or [0])
        start = max((place + 1 for place in range(first) if pieces[place] == "/"), default=0)
        return re.sub(rf"{CAMERA}(?:[-_. ]*{CAMERA})+", CAMERA, "".join(pieces[start:]))

    def add_name(self, text: str, is_named: bool = True) -> None:
        """Go on with a name, or with a word that names nothing and still sets a series apart."""
        self.series += f"/{text}"
        if is_named:
            self.names.append(text)
        self.template.append(CAMERA if is_named else literal(text))

    def add_variable(self, text: str, is_before_time: bool) -> None:
        """Go on with a variable."""
        is_word = all(_LIKE_A_NAME.fullmatch(word) for word in _WORD.findall(text))
        self.variables.append(Variable(text, len(self.template), is_word, is_before_time))
        self.template.append(ANYTHING)


def read_name(path: Path, folder: Path) -> PathName:
    """Read the absolute path of a recording whose source is, or lies in, `folder`."""
    folders = f"{path.parent.as_posix().rstrip('/')}/"
    day_match = next(reversed(list(_DAY_FOLDER.finditer(folders))), None)
    day_fields = day_match.groupdict() if day_match else {}
    name = PathName()
    time_match = None
    for form in (_FULL_TIME, _SECONDS, _TIME_OF_DAY):
        time_match = form.search(path.stem)
        name.time = time_of(day_fields | time_match.groupdict()) if time_match else None
        if name.time is not None:
            break
    if name.time is None and folders.count("/", day_match.end() if day_match else 0) <= 2:
        name.day = day_of(day_fields)

    _read_folders(name, path, folder, day_match)
    if time_match is None or name.time is None:
        name.template.append(ANYTHING)
    else:
        name.may_be_counter = (
            time_match.re is _TIME_OF_DAY and time_match[0].isdecimal() and time_match.start() > 0
        )
        _read_before_time(name, path.stem[: time_match.start()])
        name.template.append(_with_codes(time_match))
        _read_after_time(name, path.stem[time_match.end() :])
    return name


def time_of(fields: dict[str, str | None]) -> datetime | None:
    """The time that some texts spell, by the letters of their `strftime` codes, if they spell one."""
    seconds = fields.get("s")
    if seconds:
        return datetime.fromtimestamp(int(seconds[:10]), UTC) + _fraction(seconds[10:].replace(".", ""))
    day = day_of(fields)
    hour_text = fields.get("H") or fields.get("I")
    if day is None or hour_text is None:
        return None
    hour = int(hour_text)
    half = fields.get("p")
    if half and hour <= 12:
        hour = hour % 12 + (12 if half.lower() == "pm" else 0)
    with suppress(ValueError):
        minute = int(fields.get("M") or 0)
        second = int(fields.get("S") or 0)
        whole = datetime(day.year, day.month, day.day, hour, minute, second, tzinfo=_offset(fields.get("z")))
        return whole + _fraction(fields.get("f") or "")
    return None


def day_of(fields: dict[str, str | None]) -> date | None:
    """The day that some texts spell, by the letters of their `strftime` codes, if they spell one."""
    given = {code: text for code, text in fields.items() if code in "YymbBdj" and text}
    has_day = "j" in given or ("d" in given and given.keys() & set("mbB"))
    if has_day and given.keys() & set("Yy"):
        with suppress(ValueError):
            day = datetime.strptime(" ".join(given.values()), " ".join(f"%{code}" for code in given)).date()
            return day if day.year in _YEARS else None
    return None


def literal(text: str) -> str:
    """A text as it stands in a `--pattern`."""
    return text.replace("%", "%%")


def _fraction(digits: str) -> timedelta:
    """The part of a second that some digits stand for after a decimal point."""
    return timedelta(seconds=float(f"0.{digits}"))


def _offset(text: str | None) -> timezone | None:
    if not text:
        return None
    digits = re.sub(r"\D", "", text)
    offset = timedelta(hours=int(digits[:2] or 0), minutes=int(digits[2:] or 0))
    return timezone(-offset if "-" in text else offset)


def _read_folders(name: PathName, path: Path, folder: Path, day_match: re.Match[str] | None) -> None:
    """Take each folder for a part of the time, a name or a variable. Below a date, a number is variable."""
    parts = path.parent.parts[1:]
    own = len(folder.parts) - 1  # so many are the source itself, and the folders above it
    coded = (
        _with_codes(day_match, day_match.string).strip("/").split("/")[-len(parts) :] if day_match else parts
    )
    moment = name.time or name.day
    calendar = moment.strftime("%B %b %A %a").lower().split() if moment else []
    is_below_date = False
    for depth, (part, code) in enumerate(zip(parts, coded, strict=True)):
        is_dated = bool(_YEAR.match(part)) or part.lower() in calendar
        if day_match and code != literal(part):
            name.template.append(code)
        elif is_dated:
            name.template.append(ANYTHING)
        elif is_below_date and part[0].isdecimal():
            name.add_variable(part, is_before_time=True)
        else:
            says_nothing = _NO_CAMERA.fullmatch(part) or is_video(Path(f"a.{part}"))  # as in `dav/`
            name.add_name(part, is_named=depth < own or not says_nothing)
        is_below_date = is_below_date or is_dated
        name.template.append("/")
        if depth < own:
            name.template.clear()
            name.series += "".join(f"/{variable.text}" for variable in name.variables)
            name.variables.clear()


def _read_before_time(name: PathName, text: str) -> None:
    """Take the words before the time for one name. A number belongs to it only as in `Camera 2`."""
    words = list(_WORD.finditer(text))
    named: list[re.Match[str]] = []
    for word in words:
        follows_letter = bool(named) and named[-1][0][-1].isalpha() and word.start() - named[-1].end() == 1
        if _NO_CAMERA.fullmatch(word[0]):
            continue
        if not word[0].isdecimal() or (follows_letter and len(word[0]) <= 2):
            named.append(word)
    start, end = (named[0].start(), named[-1].end()) if named else (0, 0)

    done = 0
    for word in words:
        if word.start() < done:
            continue
        name.template.append(literal(text[done : word.start()]))
        done = word.end()
        if start <= word.start() < end:
            name.add_name(text[start:end])
            name.has_name_in_file = True
            done = end
        elif word[0].isdecimal():
            name.add_variable(word[0], is_before_time=True)
        else:
            name.add_name(word[0], is_named=False)
    name.template.append(literal(text[done:]))


def _read_after_time(name: PathName, text: str) -> None:
    """Take each word after the time for a variable, and those that could be a name together for one."""
    word = rf"{_LIKE_A_NAME.pattern}(?![^\W_])"
    done = 0
    for variable in re.finditer(rf"{word}(?:[-_. ]+{word})*|(?P<count>\d+(?=[A-Z]$))|{_WORD.pattern}", text):
        name.template.append(literal(text[done : variable.start()]))
        name.add_variable(variable[0], is_before_time=False)
        if variable["count"]:  # a pattern has to tell it from the letter that follows, as in 001F
            name.template[-1] = NUMBER
        done = variable.end()
    name.template.append(literal(text[done:]))


def _with_codes(match: re.Match[str], whole: str | None = None) -> str:
    """What a match covers, or the `whole` text round it, with a `strftime` code in place of each field."""
    text = match.string
    done, end = (0, len(text)) if whole else match.span()
    coded = ""
    for code, value in match.groupdict().items():
        if value is not None:
            coded += literal(text[done : match.start(code)]) + f"%{code}"
            done = match.end(code)
    return coded + literal(text[done:end])
