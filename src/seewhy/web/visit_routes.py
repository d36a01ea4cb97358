"""The routes of a logbook's page that list, show and judge visits."""

import io
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict
from datetime import datetime, tzinfo
from itertools import chain, islice

import numpy as np
from flask import Response, request, send_file

from seewhy.logbook import showing
from seewhy.logbook.counts import VISIT_COLUMNS, Row, csv_lines, duration_text, with_class_column
from seewhy.logbook.listing import VisitFilter, VisitTotal, visit_ids, visit_total
from seewhy.logbook.repeats import repeats_of
from seewhy.logbook.store import Tables
from seewhy.logbook.store.events import StoredEvent
from seewhy.logbook.watching import Watch
from seewhy.people.events.rule import EventKind
from seewhy.people.network.running import Network
from seewhy.people.wording import singular
from seewhy.runtime.errors import SeewhyError
from seewhy.web.count_cards import watched_sentence
from seewhy.web.logbook_requests import (
    Answer,
    asked_classes,
    csv_response,
    drawn_path,
    jpeg_response,
    json_field,
    json_ids,
)
from seewhy.web.pages import jpeg_uri
from seewhy.web.serving import int_argument, json_body

#: A list shows this many visits, until more are asked for.
_LISTED_VISITS = 120
#: It never shows more than this many.
_MOST_LISTED = 100_000
#: A download reads this many visits in one transaction.
_VISITS_AT_ONCE = 1000
#: Of a false alarm's other visits, this many are shown.
_SHOWN_REPEATS = 60
#: How a download names each parameter that filtered it.
_FILTERS = {
    "q": "found by {}",
    "words": "only {}",
    "undecided": "undecided",
    "wrong": "false alarms",
    "class": "class {}",
    "camera": "camera {}",
    "mark": "at {}",
    "direction": "going {}",
    "from": "from {}",
    "to": "to {}",
}


class VisitRoutes:
    """The routes of the visits."""

    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._logbook = watch.logbook
        self._store = watch.logbook.store
        self._queries = watch.logbook.queries

    def want_words(self) -> Answer:
        """Turn words on or off, by `{"wanted": true or false}`."""
        if json_field(json_body(), "wanted", bool):
            self._logbook.want_words()
        else:
            self._logbook.words.turn_off()
        return {}

    def listed(self) -> Answer | Response:
        """The first `count` visits, or all as `csv`: the latest first, or the best for `q`.

        `words` filters. With `undecided`, the visits are those that `words` and `q` cannot judge.
        """
        asked = request.args
        wanted = VisitFilter(
            camera=asked.get("camera") or None,
            start=asked.get("from") or None,
            end=asked.get("to") or None,
            mark=asked.get("mark"),
            direction=asked.get("direction"),
            classes=asked_classes(),
            wrong="wrong" in asked,
        )
        count = None if asked.get("csv") else int_argument("count", _LISTED_VISITS, _MOST_LISTED)
        words = asked.get("words", "").strip()
        query = asked.get("q", "").strip()
        with self._store.reading() as tables:
            ids = visit_ids(tables, wanted, None if words or query else count, latest_first=True)
            total = visit_total(tables, wanted)

        scores: Mapping[int, float] = {}
        undecided = ids[:0]
        if words or query:
            matching, undecided, scores = self._judged(ids, words, query)
            ids = undecided if "undecided" in asked else matching
            total = VisitTotal(len(ids))
        rows = self._rows(ids[:count], scores)
        if asked.get("csv"):
            return _visits_csv(rows)
        visits = self._with_portraits(rows)
        if query:
            verdicts = self._logbook.words.verdicts([row["id"] for row in visits], query)
            visits = [row | {"fits": verdicts.get(row["id"])} for row in visits]
        coverage = self._queries.with_gaps(wanted)
        return {
            "visits": visits,
            "total": total.visits,
            "exact": total.is_exact,
            "undecided": len(undecided),
            "coverage": {camera: watched_sentence(row) for camera, row in coverage.items()},
        }

    def _judged(
        self, ids: np.ndarray, words: str, query: str
    ) -> tuple[np.ndarray, np.ndarray, dict[int, float]]:
        """The visits that match both `words` and `query`, those that may, and the scores for `query`."""
        scores = {}
        is_sure = np.ones(len(ids), bool)
        is_possible = np.ones(len(ids), bool)
        for text in filter(None, [words, query]):
            judgement = self._logbook.words.judge(text, ids)
            matches = np.isin(ids, judgement.matching)
            is_sure &= matches
            is_possible &= matches | np.isin(ids, judgement.undecided)
        matching = ids[is_sure]
        if query:
            scores = judgement.scores
            matching = judgement.matching[np.isin(judgement.matching, matching)]
        return matching, ids[is_possible & ~is_sure], scores

    def _rows(self, ids: np.ndarray, scores: Mapping[int, float]) -> Iterator[Row]:
        for start in range(0, len(ids), _VISITS_AT_ONCE):
            batch = ids[start : start + _VISITS_AT_ONCE].tolist()
            yield from self._queries.visit_rows({visit: scores.get(visit) for visit in batch})

    def _with_portraits(self, rows: Iterable[Row]) -> list[Row]:
        listed = list(rows)
        with self._store.reading() as tables:
            return [row | {"portrait": _has_portrait(tables, row["id"])} for row in listed]

    def details(self, visit: int) -> Answer:
        """All that the page shows of one visit, but for its pictures."""
        (row,) = self._queries.visit_rows({visit: None})
        with self._store.reading() as tables:
            stored = tables.visits.get(visit)
            zone = tables.cameras.get(stored.camera).zone
            row["noun"] = _with_article(singular(stored.class_name))
            row["wrong"] = bool(stored.is_wrong)
            row["events"] = [_event_text(*each, zone) for each in tables.events.of_visit(visit)]
            row["portrait"] = _has_portrait(tables, visit)
            row["path"] = drawn_path(tables, visit)
        row["clip"] = bool(showing.recordings_of(self._store, visit))
        row["tags"] = [asdict(tag) for tag in self._logbook.words.taught_tags(visit)]
        return row

    def judge(self, visit: int) -> Answer:
        """Store `{"wrong": ...}` or `{"word": ..., "fits": true, false or null}`, and answer as `details`.

        `wrong` holds for the visits in `"repeats": [...]` too.
        """
        (row,) = self._queries.visit_rows({visit: None})
        body = json_body()
        if isinstance(body, dict) and "wrong" in body:
            is_wrong = json_field(body, "wrong", bool)
            repeats = json_ids(body, "repeats") if "repeats" in body else []
            self._logbook.set_wrong([visit, *repeats], is_wrong)
        else:
            self._logbook.teach(visit, json_field(body, "word", str), json_field(body, "fits", bool | None))
        self._watch.reconsider(row["camera"])
        return self.details(visit)

    def repeats(self, visit: int) -> Answer:
        """The `ids` of the other visits that seem to show the same standing thing, and the latest in full."""
        ids = repeats_of(self._store, visit)
        rows = self._queries.visit_rows(dict.fromkeys(ids[:_SHOWN_REPEATS]))
        return {"ids": ids, "visits": self._with_portraits(rows)}

    def portrait(self, visit: int) -> Response:
        """A visit's portrait. With `word`, it is bright where that word is."""
        word = request.args.get("word")
        if word:
            return jpeg_response(showing.portrait_with_word(self._logbook, visit, word))
        return jpeg_response(showing.portrait(self._store, visit))

    def why(self, visit: int) -> Answer:
        """A sentence on why the detector took a visit for what it is, with a picture if it can explain it."""
        (row,) = self._queries.visit_rows({visit: None})
        with suppress(SeewhyError):  # the portrait is gone, or this run's model is not the camera's
            detector = self._watch.setup.detector(self._store, row["camera"])
            if isinstance(detector, Network):
                why = showing.why(detector, showing.portrait(self._store, visit))
                if why is not None:
                    return {"sentence": why.sentence, "picture": jpeg_uri(why.jpeg)}
        return {"sentence": f"The detector's best score for it was {row['score']:.0%}."}

    def clip(self, visit: int) -> Response:
        """A visit as a short video."""
        return send_file(io.BytesIO(showing.clip(self._store, visit)), "video/mp4")


def _visits_csv(rows: Iterator[Row]) -> Response:
    """The download of a list. If that is filtered, its name and its last column say how."""
    parts = [text.format(request.args[key]) for key, text in _FILTERS.items() if _is_asked(key)]
    described = {"filter": "; ".join(parts)} if parts else {}
    first = list(islice(rows, 1))
    columns = [*with_class_column(VISIT_COLUMNS, first), *described]
    lines = csv_lines((row | described for row in chain(first, rows)), columns)
    return csv_response(lines, " ".join(["visits", *parts]))


def _is_asked(key: str) -> bool:
    """Whether the request filters by a key of `_FILTERS`. Those that take no value need only be there."""
    return bool(request.args.get(key, "").strip()) if "{}" in _FILTERS[key] else key in request.args


def _event_text(mark: str, event: StoredEvent, zone: tzinfo | None) -> tuple[str, str]:
    """When a visit did what at a line or a zone, such as "08:00:04" and "in at gate"."""
    clock = format(datetime.fromtimestamp(event.time, zone), "%H:%M:%S")
    if event.kind in (EventKind.IN, EventKind.OUT):
        return clock, f"{EventKind(event.kind).name.lower()} at {mark}"
    return clock, f"{duration_text(round(event.seconds, 1))} in {mark}"


def _with_article(noun: str) -> str:
    return f"an {noun}" if noun.lower().startswith(tuple("aeiou")) else f"a {noun}"


def _has_portrait(tables: Tables, visit: int) -> bool:
    return tables.portraits.stored_at(visit) is not None
