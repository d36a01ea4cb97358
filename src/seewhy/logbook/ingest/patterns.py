"""`--pattern`: how a path is read where the rule of `names.py` does not do, and which pattern to suggest."""

import re
from dataclasses import replace
from datetime import UTC
from itertools import product
from pathlib import Path

from seewhy.logbook.ingest.names import (
    ANYTHING,
    CAMERA,
    EPOCH,
    NUMBER,
    OFFSET,
    PathName,
    day_of,
    literal,
    read_name,
    time_of,
)
from seewhy.media.finding import is_video
from seewhy.runtime.errors import SeewhyError

_CODES = {
    "Y": r"\d{4}",
    "y": r"\d\d",
    "m": r"\d\d?",
    "d": r"\d\d?",
    "j": r"\d{3}",
    "b": r"[^\W\d_]{3}",
    "B": r"[^\W\d_]+",
    "a": r"[^\W\d_]{3}",
    "A": r"[^\W\d_]+",
    "H": r"\d\d?",
    "I": r"\d\d?",
    "M": r"\d\d?",
    "S": r"\d\d?",
    "f": r"\d{1,9}",
    "p": r"[AaPp][Mm]",
    "z": OFFSET,
    "Z": r"[A-Z]{1,5}",
    "s": EPOCH,
}
_SHORTHANDS = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%R": "%H:%M"}
#: The orders in which the fields of a time are tried, for a suggestion.
_ORDERS = ("YmdHMS", "dmYHMS", "mdYHMS", "ymdHMS", "dmyHMS", "mdyHMS")


class NamePattern:
    """`strftime`'s codes, `{camera}`, `{number}` and `*`, for the end of a path without its suffix."""

    def __init__(self, text: str, is_utc: bool = False) -> None:
        self.text = text
        self._is_utc = is_utc
        self._groups: list[str] = []  # the code of each, or CAMERA
        spelled_out = re.sub(r"%.", lambda code: _SHORTHANDS.get(code[0], code[0]), text.replace("\\", "/"))
        if is_video(Path(spelled_out)):  # the suffix was typed too
            spelled_out = spelled_out.rpartition(".")[0]
        tokens = re.findall(r"%.?|\{\w*\}|.", spelled_out.removeprefix("./").lstrip("/"), re.DOTALL)
        self._regex = re.compile("/" + "".join(map(self._expression, tokens)) + "$")

    def read(self, path: Path, folder: Path) -> PathName | None:
        """What the absolute path of a file in `folder` says, or None if it does not fit the pattern."""
        text = path.with_suffix("").as_posix()
        found = self._regex.search(text)
        if found is None:
            return None
        groups = list(zip(self._groups, found.groups(), strict=True))
        fields = {
            code: value for code, value in reversed(groups) if code != CAMERA
        }  # the first of each holds
        time = time_of(fields)
        if time is None and fields.keys() & set("HIs"):
            return None
        if time is not None and self._is_utc:
            time = time.replace(tzinfo=UTC)

        above = read_name(Path(text[: found.start()] or "/", "_"), folder)
        camera = " ".join(dict.fromkeys(value for code, value in groups if code == CAMERA))
        name = PathName(time, day=day_of(fields), names=above.names, series=above.series)
        if camera:
            name.add_name(camera)
            name.template.clear()
        return name

    def _expression(self, token: str) -> str:
        if token == ANYTHING:
            return "[^/]*?"
        if token == NUMBER:
            return r"\d+"
        if token == CAMERA:
            self._groups.append(CAMERA)
            return "([^/]+)"
        if token[0] == "%" and token[1:] in _CODES:
            self._groups.append(token[1])
            return f"({_CODES[token[1]]})"
        if token == "%" or (len(token) > 1 and token != "%%"):
            codes = " ".join(f"%{code}" for code in _CODES)
            raise SeewhyError(
                f"--pattern {self.text}: {token} is not known; use {CAMERA}, {NUMBER}, * and {codes}"
            )
        return re.escape(token[0])


#: Two recorders spread the time over their folders, or leave it out, in ways that no name could tell.
_RECORDERS = (
    NamePattern(f"%Y-%m-%d/%H/{CAMERA}/%M.%S", is_utc=True),  # Frigate
    NamePattern("%y/%m/%d/%H/%M/%S/*-video*"),  # ZoneMinder's deep scheme,
    NamePattern("%Y-%m-%d/*/*-video*"),  # and its medium one
)


def read_path(path: Path, folder: Path, pattern: NamePattern | None) -> PathName:
    """Read a path by its source's pattern, by a known recorder's, or else by the rule."""
    by_rule = read_name(path, folder)
    given = pattern.read(path, folder) if pattern else None
    if given is not None:
        return given if given.time or given.day else replace(given, time=by_rule.time, day=by_rule.day)
    known = (recorder.read(path, folder) for recorder in _RECORDERS)
    return next((name for name in known if name and (name.time or name.day)), by_rule)


def guess_patterns(path: Path, folder: Path) -> list[NamePattern]:
    """The patterns by which the numbers in a path spell a time, where the rule finds none."""
    pieces = re.split(r"(\d+)", path.relative_to(folder).with_suffix("").as_posix())
    for years in ("Y", "y"):
        guesses = []
        for first, order in product(range(1, len(pieces), 2), _ORDERS):
            text = _spelling(pieces, first, order) if years in order else None
            if text is not None and NamePattern(text).read(path, folder):
                guesses.append(NamePattern(text))
        if guesses:
            return guesses
    return []


def _spelling(pieces: list[str], first: int, order: str) -> str | None:
    """A pattern whose fields fill a path's numbers from the piece `first` on, at least to the minute."""
    coded = ""
    codes = list(order)
    last = first
    for last in range(first, len(pieces), 2):
        digits = pieces[last].zfill(2)
        fields = ""
        left = list(codes)
        while digits and left and len(digits) >= (4 if left[0] == "Y" else 2):
            if left[0] == "Y" and not digits.startswith("20"):
                return None
            digits = digits[4 if left[0] == "Y" else 2 :]
            fields += f"%{left.pop(0)}"
        if digits:
            last -= 2
            break
        coded += (literal(pieces[last - 1]) if coded else "") + fields
        codes = left
    if len(codes) > 1:
        return None
    before = re.sub(r"[^/]*[^\W_]", CAMERA, "".join(pieces[:first]))
    after = "".join(pieces[last + 1 :])
    half = re.match(r"(\W?)[AaPp][Mm]\b", after)
    if half:
        coded += f"{half[1]}%p"
        after = after[half.end() :]
    return before + coded + re.sub(r"[^/]+", ANYTHING, after)
