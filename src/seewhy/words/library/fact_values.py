"""Dates and ratings as people type them: "July 2019", "2018..2020", "five stars" or ">=4"."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple, TypeVar

from seewhy.runtime.errors import SeewhyError
from seewhy.words.collection.annotations import MAX_RATING, REJECTED_RATING

T = TypeVar("T")

_MONTHS = (
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
)
#: The first month of each season, as it is north of the equator.
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_MONTHS_OF_SEASON = 3
#: The years in which a photo may have been taken.
_YEARS = range(1826, 2100)
_LEAP_YEAR = 2000
#: As text, this sorts after every date and time that begins as it does.
_END = "~"

_YEAR = r"(?P<year>\d{4})"
_MONTH_NAME = r"(?P<month>[a-z]{3,9})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_DATE_FORMS = [
    rf"{_YEAR}(?:[-/.:_](?P<month>\d\d?)(?:[-/.:_](?P<day>\d\d?))?)?",
    rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)",
    rf"{_YEAR}年(?:(?P<month>\d\d?)月(?:(?P<day>\d\d?)日)?)?",
    rf"(?P<month>\d\d?)[-/.]{_YEAR}",
    rf"(?P<day>\d\d?)[-/.](?P<month>\d\d?)[-/.]{_YEAR}",
    rf"(?P<month>\d\d?)[-/](?P<day>\d\d?)[-/]{_YEAR}",
    rf"(?:{_DAY} (?:of )?)?{_MONTH_NAME}(?:,? (?:of )?{_YEAR})?",
    rf"{_MONTH_NAME} {_DAY}(?:,? {_YEAR})?",
    rf"{_YEAR} {_MONTH_NAME}",
]

_SEASON = re.compile(rf"(?P<season>{'|'.join(_SEASONS)}) (?:of )?{_YEAR}")

_NUMBERS = {"zero": 0, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5}
_STARS = re.compile(r"[ -]?stars?\b|(?<=\d)[★⭐*]")
_STAR_SIGNS = re.compile(r"[★⭐]+")

#: The ways to write a span of dates or ratings. `after` and `before` lie outside it, and the others within.
_SPAN_FORMS = [
    r"(?:>=|≥|since |at least )(?P<first>.+)",
    r"(?:<=|≤|until |at most |up to )(?P<last>.+)",
    r"(?:>|after |more than |over )(?P<after>.+)",
    r"(?:<|before |less than |fewer than |under )(?P<before>.+)",
    r"(?P<first>.+?)(?:\+|\.\.| or (?:more|better|later)| and up)",
    r"(?:\.\.)(?P<last>.+)",
    r"(?P<last>.+?) or (?:less|fewer|earlier)",
    r"between (?P<first>.+?) and (?P<last>.+)",
    r"(?P<first>.+?)(?:\.\.|–| - | to | until )(?P<last>.+)",
    r"(?P<first>.+?)-(?P<last>.+)",
]


class Span(NamedTuple):
    """The stored values that some text stands for, as `ranges` that include their ends."""

    label: str
    ranges: tuple[tuple[str, str], ...] | tuple[tuple[int, int], ...]


class _Period(NamedTuple):
    """A year, a month or a day. Without a year, it is that month or day of every year."""

    year: int | None
    month: int | None
    day: int | None

    @property
    def label(self) -> str:
        """The period in words, such as "4 July 2019"."""
        parts = [self.day, self.month and _MONTHS[self.month - 1], self.year]
        return " ".join(str(part) for part in parts if part)

    @property
    def prefix(self) -> str:
        """What the stored dates within a period of one year begin with."""
        return "-".join(f"{part:02}" for part in self if part)


def parse_dates(text: str) -> Span | None:
    """Return the dates that text stands for, or None. Raises `SeewhyError` if they are ambiguous."""
    text = text.lower()
    period = _period(text)
    if period:
        years = [period.year] if period.year else _YEARS
        prefixes = [period._replace(year=year).prefix for year in years]
        return Span(period.label, tuple((prefix, prefix + _END) for prefix in prefixes))
    ends = _ends(text, _period)
    if ends.keys() == {"first", "last"} and not ends["first"].year:  # as in "June to August 2019"
        ends["first"] = ends["first"]._replace(year=ends["last"].year)
    if not ends or not all(period.year for period in ends.values()):
        return None
    low = ""
    high = _END
    for end, period in ends.items():
        if end in ("first", "after"):
            low = period.prefix + _END if end == "after" else period.prefix
        else:  # no stored date is as short as a prefix
            high = period.prefix if end == "before" else period.prefix + _END
    if low > high:
        return None
    words = {
        "first": "from",
        "last": "to" if "first" in ends else "until",
        "after": "after",
        "before": "before",
    }
    return Span(" ".join(f"{words[end]} {period.label}" for end, period in ends.items()), ((low, high),))


def parse_season(text: str) -> Span | None:
    """Return the dates of a season such as "summer 2019", or None. A year has a winter at either end."""
    match = _SEASON.fullmatch(text.lower())
    if not match or int(match["year"]) not in _YEARS:
        return None
    first = _SEASONS[match["season"]]
    years_later, last = divmod(first + _MONTHS_OF_SEASON - 1, len(_MONTHS))
    year = int(match["year"])
    ranges = tuple(
        (_Period(start, first, None).prefix, _Period(start + years_later, last, None).prefix + _END)
        for start in range(year - years_later, year + 1)
    )
    return Span(f"{match['season']} {year}, {_MONTHS[first - 1]} to {_MONTHS[last - 1]}", ranges)


def _recent_periods() -> dict[str, _Period]:
    """Return the periods that are named by how long ago they were."""
    today = date.today()
    yesterday = today - timedelta(days=1)
    last_month = today - timedelta(days=today.day)
    return {
        "today": _Period(today.year, today.month, today.day),
        "yesterday": _Period(yesterday.year, yesterday.month, yesterday.day),
        "this month": _Period(today.year, today.month, None),
        "last month": _Period(last_month.year, last_month.month, None),
        "this year": _Period(today.year, None, None),
        "last year": _Period(today.year - 1, None, None),
    }


def _period(text: str) -> _Period | None:
    """Return the year, the month or the day that text in lower case names."""
    recent = _recent_periods().get(text)
    if recent:
        return recent
    periods = set()
    for form in _DATE_FORMS:
        match = re.fullmatch(form, text)
        if match:
            with suppress(ValueError):
                periods.add(_checked_period(**match.groupdict()))
    if len(periods) > 1:
        first, second = sorted(periods)
        raise SeewhyError(
            f"{text} could be {first.label} or {second.label}; write {first.prefix} or {second.prefix}"
        )
    return periods.pop() if periods else None


def _checked_period(year: str | None, month: str | None, day: str | None = None) -> _Period:
    """Return a period from its parts, or raise `ValueError`. A month alone must be written in full."""
    if month and not month.isdigit():
        names = [name.lower() for name in _MONTHS]
        short = [name[:3] for name in names] if year or day else []
        month = str((names + short).index("sep" if month == "sept" else month) % len(names) + 1)
    period = _Period(*(None if part is None else int(part) for part in (year, month, day)))
    if 0 in period or (period.year and period.year not in _YEARS):
        raise ValueError("no such date")
    date(period.year or _LEAP_YEAR, period.month or 1, period.day or 1)
    return period


def mentions_stars(text: str) -> bool:
    """Return whether text has the word "star" or its sign, without which a number is no rating."""
    return bool(_STARS.search(text.lower()) or _STAR_SIGNS.search(text))


def parse_ratings(text: str) -> Span | None:
    """Return the ratings that text stands for, or None. A photo without a rating has 0."""
    text = _STARS.sub("", text.lower().replace("\ufe0f", ""))  # that character makes a sign an emoji
    if text in ("rejected", str(REJECTED_RATING)):
        return Span("rejected", ((REJECTED_RATING, REJECTED_RATING),))
    either = [_rating(part) for part in text.split(" or ")]
    if len(either) == 2 and either[0] is not None and either[1] == either[0] + 1:
        text = text.replace(" or ", " to ")
    rating = _rating(text)
    ends = _ends(text, _rating) if rating is None else {"first": rating, "last": rating}
    low = ends["after"] + 1 if "after" in ends else ends.get("first", 0)
    high = ends["before"] - 1 if "before" in ends else ends.get("last", MAX_RATING)
    if not ends or low > high:
        return None
    label = f"{low} to {high} stars" if low < high else f"{low} {'star' if low == 1 else 'stars'}"
    return Span(label, ((low, high),))


def _rating(text: str) -> int | None:
    if _STAR_SIGNS.fullmatch(text):
        text = str(len(text))
    rating = int(text) if re.fullmatch("[0-9]", text) else _NUMBERS.get(text)
    return rating if rating is not None and rating <= MAX_RATING else None


def _ends(text: str, parse: Callable[[str], T | None]) -> dict[str, T]:
    """Return the ends of a span by their names in `_SPAN_FORMS`, or none if the text is no span."""
    for form in _SPAN_FORMS:
        match = re.fullmatch(form, text)
        if match:
            parsed = {end: parse(part.strip()) for end, part in match.groupdict().items()}
            ends = {end: value for end, value in parsed.items() if value is not None}
            if len(ends) == len(parsed):
                return ends
    return {}
