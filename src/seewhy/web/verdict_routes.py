"""The routes of the photo page that ask for verdicts, store them and export them.

A verdict is the user's answer to whether a word fits a photo: true, false, or null to take an answer back.
`routes.py` gives the addresses.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict

from flask import Response, abort, request

from seewhy.runtime.errors import BadFile, SeewhyError
from seewhy.web.photo_json import (
    Json,
    find_entry,
    photo_json,
    photo_json_with_size,
    photos_json,
    stamp_of,
    valid_text,
)
from seewhy.web.serving import int_argument, json_body
from seewhy.web.work import Work
from seewhy.words.library import Entry, PhotoLibrary, Verdict

# Questions in one answer, unless the request asks for another number.
_DEFAULT_QUESTIONS = 10
# Questions in one answer at most.
_MAX_QUESTIONS = 100
# Groups of similar photos in one answer at most.
_MAX_GROUPS = 200
# Digits of a photo's id at most, which keeps it within SQLite's integers.
_MAX_ID_DIGITS = 11


class VerdictRoutes:
    """The handlers of the routes that teach a library. Each reads Flask's current request."""

    def __init__(self, library: PhotoLibrary, work: Work) -> None:
        self._library = library
        self._work = work

    def photo(self, photo: int) -> Json:
        """Return a photo's details and tags. PATCH first stores the verdict `{"word": ..., "fits": ...}`."""
        if request.method == "PATCH":
            word, fits = _parse_verdict(json_body())
            self._library.correct(photo, word, fits)
            self._work.teaching.ask()
        entry, tags, camera = self._library.details(photo)
        return {
            **photo_json_with_size(entry),
            "date": entry.date,
            "taken": entry.taken,
            "camera": camera,
            "tags": [asdict(tag) for tag in tags],
        }

    def store(self) -> Json:
        """Store one verdict on several photos: `{"photos": [id, ...], "word": ..., "fits": ...}`.

        With a "stamp", the photos must still have that content. The answer's "before" is for `restore`.
        """
        body = json_body()
        if not isinstance(body, dict) or not _is_list_of_ids(body.get("photos")):
            raise SeewhyError("a verdict names its photos by their ids")
        if "stamp" in body:
            self._check_unchanged(body["photos"], body["stamp"])
        word, fits = _parse_verdict(body)
        before = self._library.correct(body["photos"], word, fits)
        self._work.teaching.ask()
        return {"before": [[old.id, old.word, old.fits] for old in before], "verdicts": self._sources(before)}

    def restore(self) -> Json:
        """Undo a call of `store`. The body is what that gave as "before"."""
        body = json_body()
        items = body if isinstance(body, list) else [body]
        verdicts = [_parse_earlier_verdict(item) for item in items]
        self._library.restore(verdicts)
        self._work.teaching.ask()
        return {"verdicts": self._sources(verdicts)}

    def list_verdicts(self) -> Json:
        """Return the photos that have a verdict, by word."""
        by_word = self._entries_by_word(self._library.corrections())
        return {"words": [{"word": word, "photos": photos_json(photos)} for word, photos in by_word.items()]}

    def questions(self) -> Json:
        """Return `count` pairs of a photo and a word to review, for `word` if given, and not in `skip`.

        With `sample`, they are random matches of the word, and "checked" says if enough are answered.
        """
        count = int_argument("count", default=_DEFAULT_QUESTIONS, most=_MAX_QUESTIONS)
        parts = request.args.get("skip", "").split(",")
        skip = [int(part) for part in parts if part.isdecimal() and len(part) <= _MAX_ID_DIGITS]
        self._library.teach()
        word = request.args.get("word", "")
        if "sample" not in request.args:
            return {"questions": _questions_json(self._library.questions(word, count, skip))}
        questions = _questions_json(self._library.sample(word, count, skip))
        is_checked = any(each.precision is not None for each in self._library.predictions(word))
        return {"questions": questions, "checked": is_checked}

    def groups(self) -> Json:
        """Return groups of similar photos that have no name yet, each with a guess at one."""
        groups = self._library.unnamed_groups()[:_MAX_GROUPS]
        return {"groups": [{"photos": photos_json(photos), "guess": guess} for photos, guess in groups]}

    def export_csv(self) -> Response:
        """Return the keywords as CSV. Each `word` adds its predictions, and `predictions` the sure ones."""
        predictions = request.args.getlist("word") or "predictions" in request.args
        return Response(self._library.export_csv(predictions=predictions), mimetype="text/csv")

    def export_xmp(self) -> Json:
        """Write the XMP sidecars. The body's "predictions" is a list of words, or true for the sure ones."""
        match json_body():
            case {"predictions": [*words]} if all(isinstance(word, str) for word in words):
                photos, skipped = self._library.export_xmp(predictions=words)
            case body:
                photos, skipped = self._library.export_xmp(predictions=body == {"predictions": True})
        return {"photos": photos, "skipped": [valid_text(str(error)) for error in skipped]}

    def predictions(self) -> Json:
        """Return how many photos each word is predicted for and how reliably, and what else is to export."""
        self._library.teach()
        words = [{**word._asdict(), "sure": word.is_sure} for word in self._library.predictions()]
        return {"words": words, "unexported": self._library.unexported()}

    def _check_unchanged(self, photos: Sequence[int], stamp: object) -> None:
        """Refuse a verdict on a photo whose file has changed since the user saw it, and index again."""
        if any(self._has_changed(photo, stamp) for photo in photos):
            if self._work.index is not None:
                self._work.ask_to_index()
            abort(409, "This photo has changed since it was shown. Look at it again once it is indexed.")

    def _has_changed(self, photo: int, stamp: object) -> bool:
        """Return whether a photo's entry or its file differs from what was shown with `stamp`."""
        try:
            if stamp_of(find_entry(self._library, photo)) != stamp:
                return True
            _, is_as_indexed = self._library.file_of(photo)
        except BadFile:  # a file that cannot be read has not been replaced
            return False
        return not is_as_indexed

    def _sources(self, verdicts: Sequence[Verdict]) -> list[Json]:
        """Return, for the photo and word of each verdict, where the photo now has that word from."""
        sources = []
        for word, photos in self._entries_by_word(verdicts).items():
            sources += [{"id": photo.id, "word": word, "source": photo.source} for photo in photos]
        return sources

    def _entries_by_word(self, verdicts: Sequence[Verdict]) -> dict[str, list[Entry]]:
        ids_by_word = defaultdict(list)
        for verdict in verdicts:
            ids_by_word[verdict.word].append(verdict.id)
        return {word: self._library.entries(ids, word) for word, ids in ids_by_word.items()}


def _questions_json(questions: Sequence[tuple[Entry, str]]) -> list[Json]:
    return [{"photo": photo_json(photo), "word": word} for photo, word in questions]


def _is_list_of_ids(value: object) -> bool:
    """Return whether a JSON value is a list of integers, which true and false are not."""
    return isinstance(value, list) and all(type(item) is int for item in value)


def _parse_verdict(body: object) -> tuple[str, bool | None]:
    match body:
        case {"word": str(word), "fits": True | False | None as fits}:
            return word, fits
    raise SeewhyError("a verdict is a word, and whether it fits")


def _parse_earlier_verdict(item: object) -> Verdict:
    match item:
        case [int(photo), str(word), True | False | None as fits]:
            return Verdict(photo, "", word, fits)  # the id is enough, without the file's name
    raise SeewhyError("a verdict to put back is a photo's id, a word, and whether it fits")
