"""A mark's counts in words, figures and tables. The camera's page and the report both show these."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from itertools import groupby

from seewhy.logbook.comparing import ClassCounts, MarkCounts, WeekChange, traffic
from seewhy.logbook.counts import Row, duration_text, watched_text
from seewhy.logbook.times import DAY, HOUR, day_name
from seewhy.people.wording import UNKNOWN, plural
from seewhy.web.count_chart import Chart, count_chart

#: What each figure of a row is called, in the order in which they are shown.
_LABELS = {
    "in": "in",
    "out": "out",
    "entered": "entered",
    "most": "most at once",
    "mean_seconds": "mean stay",
    "undecided": "undecided",
}
#: A sentence names at most this many gaps.
_LISTED_GAPS = 4
#: A change is given in per cent from this count on, and below it as a difference.
_FEWEST_FOR_PER_CENT = 20

#: The filter of the page's list of visits, as the parameters of its address.
Visits = dict[str, str]


@dataclass(frozen=True)
class Figure:
    """One number. `of` is the same for everyone, where words chose among the visits."""

    key: str
    number: str
    label: str
    visits: Visits
    of: str = ""


@dataclass(frozen=True)
class ClassFigures:
    """What one class did at a mark in all. If it was not watched, it has no `figures`, and `note` says so."""

    name: str
    figures: list[Figure]
    change: str  #: since a week before
    note: str


@dataclass(frozen=True)
class Card:
    """A mark's totals."""

    name: str
    title: str
    is_line: bool
    classes: list[ClassFigures]
    unknown: Figure | None  #: the things that moved and that no detector explained, if that is known
    partial: str  #: how much of the time was watched, if some of it was and some was not
    accuracy: str  #: what a check of this count has shown, if one holds


@dataclass(frozen=True)
class Period:
    """A column of a chart, and a row of its table."""

    label: str
    watched: str
    figures: list[Figure]
    week_before: str
    visits: Visits


@dataclass(frozen=True)
class Cell:
    """An hour of a week. `level` is its share of the busiest, and `unwatched` a share of its time."""

    hour: int  #: of the day
    text: str
    level: float
    unwatched: float
    visits: Visits


@dataclass(frozen=True)
class CountsOverTime:
    """A mark's counts over time."""

    chart: Chart
    periods: list[Period]
    grid: list[tuple[str, list[Cell]]]  #: a row for each day, if there are several


def card_of(counts: MarkCounts, words: str) -> Card:
    """The totals at a mark. `words` is the query that they were counted by."""
    totals = [each.total for each in counts.classes]
    accuracies = [(row, row["accuracy"]["text"]) for row in totals if row.get("accuracy")]
    least = counts.least_watched
    return Card(
        name=counts.mark.name,
        title=counts.mark.name if counts.mark.corners else "Whole picture",
        is_line=counts.mark.is_line,
        classes=[_class_figures(each, words) for each in counts.classes],
        unknown=_unknown(totals),
        partial=f"Watched for {watched_text(least)}" if least["watched"] and least["unwatched"] else "",
        accuracy="; ".join(f"{row['class']}: {text}" if totals[1:] else text for row, text in accuracies),
    )


def details_of(counts: MarkCounts, words: str, zone: tzinfo | None) -> CountsOverTime:
    """The chart, the table and the busy hours of a mark."""
    first = counts.classes[0]
    has_days = _seconds_in(first.total) > DAY + HOUR
    has_unknown = any(each.total.get(UNKNOWN) for each in counts.classes)
    periods = []
    for place, row in enumerate(first.periods):
        rows = [each.periods[place] for each in counts.classes]
        figures = [figure for each in rows for figure in _figures(each, words, with_class=len(rows) > 1)]
        if has_unknown:
            figures.append(_unknown(rows) or Figure(UNKNOWN, "", UNKNOWN, {}))
        before = _week_before_text([each.week_before[place] for each in counts.classes])
        label = _period_name(row, has_days)
        periods.append(Period(label, _watched(rows), figures, before, _visits_of_all(rows, words)))
    return CountsOverTime(count_chart(counts, zone), periods, _grid(counts, words) if has_days else [])


def watched_sentence(row: Row) -> str:
    """Say how much of a row's time was watched, and name its gaps: the longest, if there are many."""
    has_days = _seconds_in(row) > DAY + HOUR
    longest = sorted(row["gaps"], key=lambda gap: -gap["seconds"])[:_LISTED_GAPS]
    parts = [f"Watched for {watched_text(row)}" if row["watched"] else "Nothing was watched"]
    for gap in row["gaps"]:
        if gap in longest and gap["seconds"] < _seconds_in(row):
            parts.append(_gap_words(gap, has_days))
    others = len(row["gaps"]) - len(longest)
    if others:
        parts.append(f"and {others} shorter {'gap' if others == 1 else 'gaps'}")
    return "; ".join(parts) + "."


def span_name(start: float, end: float, zone: tzinfo | None) -> str:
    """An hour, a day or some days, in words."""
    first = datetime.fromtimestamp(start, zone)
    last = datetime.fromtimestamp(end - 1, zone)
    if end - start <= HOUR:
        return f"{day_name(first)}, {first:%H:%M} to {datetime.fromtimestamp(end, zone):%H:%M}"
    return day_name(first) if first.date() == last.date() else f"{day_name(first)} to {day_name(last)}"


def _gap_words(gap: Row, with_days: bool) -> str:
    start = datetime.fromisoformat(gap["start"])
    end = datetime.fromisoformat(gap["end"])
    first_day = f"{_short_day(start)} " if with_days else ""
    last_day = f"{_short_day(end)} " if with_days and end.date() != start.date() else ""
    return f"{gap['why']} from {first_day}{start:%H:%M:%S} to {last_day}{end:%H:%M:%S}"


def _short_day(moment: datetime) -> str:
    return f"{moment:%a} {moment.day} {moment:%b}"


def _class_figures(counts: ClassCounts, words: str) -> ClassFigures:
    row = counts.total
    if not row["watched"]:
        return ClassFigures(plural(counts.name), [], "", watched_text(row).capitalize())
    shown = [
        figure
        for figure in _figures(row, words, counts.everyone)
        if figure.number and (figure.key != "undecided" or row["undecided"])
    ]
    now, before, seconds = counts.comparison
    note = f"{now:,} against {before:,}, in the {duration_text(seconds)} that were watched both times"
    return ClassFigures(plural(counts.name), shown, _change(counts.comparison), note if seconds else "")


def _change(comparison: WeekChange) -> str:
    now, before, seconds = comparison
    if not seconds:
        return ""
    amount = abs(now - before)
    unit = ""
    if before >= _FEWEST_FOR_PER_CENT:
        amount = round(100 * amount / before)
        unit = "%"
    if not amount:
        return "as a week before"
    return f"{amount:,}{unit} {'more' if now > before else 'fewer'} than a week before"


def _figures(row: Row, words: str, everyone: Row | None = None, with_class: bool = False) -> list[Figure]:
    """A row's figures. One that is not known has no number."""
    figures = []
    for key, label in _LABELS.items():
        if key not in row:
            continue
        visits = _visits(row, words)
        if key in ("in", "out"):
            visits["direction"] = key
        elif key == "undecided":
            visits["undecided"] = ""
        is_split = everyone is not None and key in ("in", "out", "entered")
        of = _number(everyone, key) if everyone and is_split else ""
        named = f"{row['class']} {label}" if with_class else label
        figures.append(Figure(key, _number(row, key), named, visits, of))
    return figures


def _number(row: Row, key: str) -> str:
    if row[key] is None:
        return ""
    return duration_text(row[key]) if key == "mean_seconds" else f"{row[key]:,}"


def _unknown(rows: Sequence[Row]) -> Figure | None:
    """The unknown of one period. They belong to no class, so each class's row has the same number."""
    row = next((each for each in rows if each.get(UNKNOWN) is not None), None)
    if row is None:
        return None
    return Figure(UNKNOWN, _number(row, UNKNOWN), UNKNOWN, _visits(row, "") | {"class": UNKNOWN})


def _visits(row: Row, words: str) -> Visits:
    visits = {"camera": row["camera"], "mark": row["name"], "from": row["start"], "to": row["end"]}
    if "class" in row:
        visits["class"] = row["class"]
    if words:
        visits["words"] = words
    return visits


def _visits_of_all(rows: Sequence[Row], words: str) -> Visits:
    """The visits of some classes' rows of one period."""
    visits = _visits(rows[0], words)
    if len(rows) > 1:
        del visits["class"]
    return visits


def _watched(rows: Sequence[Row]) -> str:
    """How much of one period was watched for the class that was watched least."""
    row = min(rows, key=lambda each: each["watched"])
    return watched_text(row) if row["watched"] or row["gaps"] else "still to come"


def _week_before_text(rows: Sequence[Row | None]) -> str:
    watched = [row for row in rows if row and row["watched"]]
    if not watched:
        return "not watched"
    keys = [key for key in ("in", "out", "entered", "undecided") if key in watched[0]]
    sums = {key: sum(row[key] for row in watched) for key in keys}
    text = ", ".join(f"{number:,} {key}" for key, number in sums.items() if number or key != "undecided")
    return f"{text}, in {_watched(watched)}" if any(row["unwatched"] for row in watched) else text


def _period_name(row: Row, with_day: bool) -> str:
    start = datetime.fromisoformat(row["start"])
    day = _short_day(start)
    if _seconds_in(row) > HOUR:
        return day
    hours = f"{start:%H:%M}\N{EN DASH}{datetime.fromisoformat(row['end']):%H:%M}"
    return f"{day}, {hours}" if with_day else hours


def _grid(counts: MarkCounts, words: str) -> list[tuple[str, list[Cell]]]:
    hours = list(zip(*(each.fine for each in counts.classes), strict=True))
    peak = max(1, *(sum(map(traffic, rows)) for rows in hours))
    unit = "crossings" if counts.mark.is_line else "stays"

    def cell(rows: Sequence[Row]) -> Cell:
        number = sum(map(traffic, rows))
        known = f"{unit}: {number:,}, in " if all(row["watched"] for row in rows) else ""
        text = f"{_period_name(rows[0], with_day=True)}, {known}{_watched(rows)}"
        unwatched = 1 - min(row["watched"] for row in rows) / _seconds_in(rows[0])
        hour = datetime.fromisoformat(rows[0]["start"]).hour
        return Cell(hour, text, round(number / peak, 3), round(unwatched, 3), _visits_of_all(rows, words))

    past = [rows for rows in hours if rows[0]["watched"] or rows[0]["gaps"]]
    days = groupby(past, lambda rows: format(datetime.fromisoformat(rows[0]["start"]), "%a"))
    return [(day, [cell(rows) for rows in of_day]) for day, of_day in days]


def _seconds_in(row: Row) -> float:
    return (datetime.fromisoformat(row["end"]) - datetime.fromisoformat(row["start"])).total_seconds()
