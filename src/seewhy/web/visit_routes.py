"""The routes of a logbook's page that list, show and judge visits."""

import io
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict
from itertools import chain, islice

import numpy as np
from flask import Response, request, send_file

from seewhy.logbook import showing
from seewhy.logbook.counts import VISIT_COLUMNS, Row, csv_lines, with_class_column
from seewhy.logbook.listing import VisitFilter, VisitTotal, visit_ids, visit_total
from seewhy.logbook.store import Tables
from seewhy.logbook.watching import Watch
from seewhy.people.network.running import Network
from seewhy.runtime.errors import SeewhyError
from seewhy.web.logbook_requests import (
    Answer,
    asked_classes,
    csv_response,
    drawn_path,
    jpeg_response,
    json_field,
)
from seewhy.web.pages import jpeg_uri
from seewhy.web.serving import int_argument, json_body

#: A list shows this many visits, until more are asked for.
_LISTED_VISITS = 120
#: It never shows more than this many.
_MOST_LISTED = 100_000
#: A download reads this many visits in one transaction.
_VISITS_AT_ONCE = 1000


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
            first = list(islice(rows, 1))
            return csv_response(
                csv_lines(chain(first, rows), with_class_column(VISIT_COLUMNS, first)), "visits"
            )
        visits = list(rows)
        with self._store.reading() as tables:
            visits = [row | {"portrait": _has_portrait(tables, row["id"])} for row in visits]
        return {
            "visits": visits,
            "total": total.visits,
            "exact": total.is_exact,
            "undecided": len(undecided),
            "coverage": self._queries.with_gaps(wanted),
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

    def details(self, visit: int) -> Answer:
        """All that the page shows of one visit, but for its pictures."""
        (row,) = self._queries.visit_rows({visit: None})
        with self._store.reading() as tables:
            row["wrong"] = bool(tables.visits.get(visit).is_wrong)
            row["portrait"] = _has_portrait(tables, visit)
            row["path"] = drawn_path(tables, visit)
        row["clip"] = bool(showing.recordings_of(self._store, visit))
        row["tags"] = [asdict(tag) for tag in self._logbook.words.taught_tags(visit)]
        return row

    def judge(self, visit: int) -> Answer:
        """Store `{"wrong": ...}` or `{"word": ..., "fits": true, false or null}`, and answer as `details`."""
        (row,) = self._queries.visit_rows({visit: None})
        body = json_body()
        if isinstance(body, dict) and "wrong" in body:
            self._logbook.set_wrong(visit, json_field(body, "wrong", bool))
        else:
            self._logbook.teach(visit, json_field(body, "word", str), json_field(body, "fits", bool | None))
        self._watch.reconsider(row["camera"])
        return self.details(visit)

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


def _has_portrait(tables: Tables, visit: int) -> bool:
    return tables.portraits.stored_at(visit) is not None
