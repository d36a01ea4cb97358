"""The local page of a library: its routes. docs/page.md names the routes that must last."""

import tempfile
import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from flask import Flask, Response, abort, request, send_file
from PIL import Image

from seewhy.media.images import image_header, open_image
from seewhy.runtime.errors import BadFile, SeewhyError
from seewhy.web.access import Guard
from seewhy.web.serving import json_body, new_app
from seewhy.web.work import Work
from seewhy.words.library import Entry, NoPhotosYet, NoSuchPhoto, PhotoLibrary, Scope, UnknownWord, Verdict

_MAX_UPLOAD_PIXELS = 64_000_000
_UPLOAD_SIDE = 1600
_MAX_PAGE = 50_000
_MAX_GROUPS = 200
_SIDES = {"small": 480, "large": 1600, "full": 8192}

_Answer = dict[str, Any]


def create_app(library: PhotoLibrary, work: Work, guard: Guard) -> Flask:
    app = new_app("library.html", guard)
    searching = _SearchRoutes(library, work)
    judging = _Judging(library, work)
    app.register_error_handler(SeewhyError, _refusal)
    app.get("/api/library")(searching.overview)
    app.get("/api/status")(searching.status)
    app.post("/api/index")(searching.index)
    app.route("/api/search", methods=["GET", "POST"])(searching.search)
    app.get("/api/shelves")(searching.shelves)
    app.get("/api/duplicates")(searching.duplicates)
    app.get("/photos/<int:photo>/<any(small, large, full):size>")(searching.picture)
    app.get("/photos/<int:photo>/heat")(searching.heat)
    app.get("/photos/<int:photo>/video")(searching.video)
    app.route("/api/photos/<int:photo>", methods=["GET", "PATCH"])(judging.photo)
    app.get("/api/verdicts")(judging.corrections)
    app.post("/api/verdicts")(judging.correct)
    app.put("/api/verdicts")(judging.restore)
    app.get("/api/questions")(judging.questions)
    app.get("/api/groups")(judging.groups)
    app.get("/api/export")(judging.export_csv)
    app.get("/api/predictions")(judging.predictions)
    app.post("/api/export")(judging.export_xmp)
    return app


class _SearchRoutes:
    """The routes that find photos and show them."""

    def __init__(self, library: PhotoLibrary, work: Work) -> None:
        self.library = library
        self.work = work
        self._decoding = threading.Lock()

    def overview(self) -> _Answer:
        path = self.library.path.absolute()
        places = {"name": path.name, "path": str(path), "folder": str(self.library.folder)}
        return {
            **self.library.overview()._asdict(),
            **{name: _text(place) for name, place in places.items()},
            "indexes": self.work.index is not None,
        }

    def status(self) -> _Answer:
        status = self.work.status()  # first, so that the revision holds all of a work that has ended
        return status | dict(zip(("photos", "verdicts"), self.library.revision(), strict=True))

    def index(self) -> _Answer:
        if self.work.index is None:
            raise SeewhyError("this page shows a library, not a folder; run `words index`")
        self.work.ask_to_index(prune=request.get_json(silent=True) == {"prune": True})
        return {}

    def search(self) -> _Answer:
        asked = request.args
        start = min(max(0, request.args.get("start", 0, int)), 1 << 40)
        part = slice(start, start + min(max(0, asked.get("count", 60, int)), _MAX_PAGE))
        scope = Scope(asked.get("folder", ""), asked.get("date", ""))
        if "topic" in asked:
            found = self.library.of_topic(asked["topic"], part)
        elif asked.get("order") == "date":
            found = self.library.by_date(scope, part)
        else:
            like, crop = self._example()
            found = self.library.results(
                asked.get("q", ""), like, scope, part, crop=crop, unlikely="all" in asked
            )
        return {**vars(found), "photos": [_listed(photo) for photo in found.photos]}

    def shelves(self) -> _Answer:
        folders, months = (
            [
                {**shelf._asdict(), "name": _text(shelf.name), "cover": _listed(shelf.cover)}
                for shelf in shelves
            ]
            for shelves in self.library.shelves(request.args.get("folder", ""))
        )
        return {"folders": folders, "months": months}

    def duplicates(self) -> _Answer:
        return {
            "groups": [
                {"kind": kind, "photos": list(map(_sized, self.library.entries(files))), "reasons": reasons}
                for files, kind, reasons in self.library.duplicates()
            ]
        }

    def picture(self, photo: int, size: str) -> Response:
        tag = f"{size} {_entry(self.library, photo).content}"
        if request.if_none_match.contains(tag):
            return Response(status=304)
        jpeg, is_as_indexed = self.library.picture(photo, _SIDES[size])
        return Response(jpeg, mimetype="image/jpeg", headers={"ETag": f'"{tag}"'} if is_as_indexed else {})

    def heat(self, photo: int) -> Response:
        return Response(self.library.heat(photo, request.args["word"]), mimetype="image/png")

    def video(self, photo: int) -> Response:
        if _entry(self.library, photo).time is None:
            abort(404, "this is no video")
        path = self.library.file_of(photo)[0].absolute()
        return send_file(path, "video/webm" if path.suffix.lower() in (".webm", ".mkv") else "video/mp4")

    def _example(self) -> tuple[Image.Image | int | None, list[float] | None]:
        """The picture that was sent, or the photo `like` and its part `crop`, in shares of its sides."""
        if request.method == "POST":
            with self._decoding:  # a small file may unpack to a huge picture
                return _upload(request.get_data()), None
        if "like" not in request.args:
            return None, None
        try:
            if "crop" not in request.args:
                return int(request.args["like"]), None
            x1, y1, x2, y2 = map(float, request.args["crop"].split(","))
            return int(request.args["like"]), [x1, y1, x2, y2]
        except ValueError:
            abort(400, "like is a photo's id, and crop is four numbers")


class _Judging:
    """The routes that ask for verdicts, store them and hand them on."""

    def __init__(self, library: PhotoLibrary, work: Work) -> None:
        self.library = library
        self.work = work

    def photo(self, photo: int) -> _Answer:
        """A photo's tags; with PATCH, after a verdict `{"word": ..., "fits": true, false or null}`."""
        if request.method == "PATCH":
            self.library.correct(photo, *_verdict(json_body()))
            self.work.teaching.ask()
        entry, tags, camera = self.library.details(photo)
        return {
            **_sized(entry),
            "date": entry.date,
            "taken": entry.taken,
            "camera": camera,
            "tags": list(map(asdict, tags)),
        }

    def correct(self) -> _Answer:
        match json_body():
            case {"photos": [*photos]} as body if all(type(photo) is int for photo in photos):
                if isinstance(body, dict) and "stamp" in body:
                    self._check_seen(photos, body["stamp"])
                before = self.library.correct(photos, *_verdict(body))
                return {"before": [[old.id, old.word, old.fits] for old in before], **self._judged(before)}
        raise SeewhyError("a verdict names its photos by their ids")

    def restore(self) -> _Answer:
        """Takes what `correct` gave as `before`."""
        body = json_body()
        verdicts = list(map(_old_verdict, body if isinstance(body, list) else [body]))
        self.library.restore(verdicts)
        return self._judged(verdicts)

    def corrections(self) -> _Answer:
        by_word = self._by_word(self.library.corrections())
        return {
            "words": [{"word": word, "photos": list(map(_listed, found))} for word, found in by_word.items()]
        }

    def questions(self) -> _Answer:
        count = min(max(request.args.get("count", 10, int), 0), 100)
        skip = [
            int(part)
            for part in request.args.get("skip", "").split(",")
            if part.isdecimal() and len(part) < 12
        ]
        self.library.teach()
        found = self.library.questions(request.args.get("word"), count, skip)
        return {"questions": [{"photo": _listed(photo), "word": word} for photo, word in found]}

    def groups(self) -> _Answer:
        groups = self.library.unnamed_groups()[:_MAX_GROUPS]
        return {
            "groups": [{"photos": list(map(_listed, photos)), "guess": guess} for photos, guess in groups]
        }

    def export_csv(self) -> Response:
        predictions = request.args.getlist("word") or "predictions" in request.args
        return Response(self.library.export_csv(predictions=predictions), mimetype="text/csv")

    def export_xmp(self) -> _Answer:
        match json_body():
            case {"predictions": [*words]} if all(isinstance(word, str) for word in words):
                photos, skipped = self.library.export_xmp(predictions=words)
            case body:
                photos, skipped = self.library.export_xmp(predictions=body == {"predictions": True})
        return {"photos": photos, "skipped": [_text(str(error)) for error in skipped]}

    def predictions(self) -> _Answer:
        self.library.teach()
        found = [{**each._asdict(), "sure": each.is_sure} for each in self.library.predictions()]
        return {"words": found, "verdicts": len(self.library.corrections())}

    def _check_seen(self, photos: Sequence[int], stamp: object) -> None:
        """A verdict is on the picture that was seen, so it is refused if the file has changed since."""
        for photo in photos:
            with suppress(BadFile):
                if _listed(_entry(self.library, photo))["stamp"] == stamp and self.library.file_of(photo)[1]:
                    continue
                if self.work.index:
                    self.work.ask_to_index()
                abort(409, "This photo has changed since it was shown. Look at it again once it is indexed.")

    def _judged(self, verdicts: Sequence[Verdict]) -> _Answer:
        """Who now says of each of these words that it fits its photo."""
        self.work.teaching.ask()
        by_word = self._by_word(verdicts).items()
        return {
            "verdicts": [
                {"id": p.id, "word": word, "source": p.source} for word, photos in by_word for p in photos
            ]
        }

    def _by_word(self, verdicts: Sequence[Verdict]) -> dict[str, list[Entry]]:
        photos = defaultdict(list)
        for verdict in verdicts:
            photos[verdict.word].append(verdict.id)
        return {word: self.library.entries(ids, word) for word, ids in photos.items()}


def _refusal(error: SeewhyError) -> tuple[_Answer, int]:
    if isinstance(error, UnknownWord):
        return {"error": _text(str(error)), "unknown": error.typed, "nearest": error.nearest}, 400
    if isinstance(error, NoPhotosYet):
        return {"error": "Photos appear here as they are indexed."}, 409
    status = 404 if isinstance(error, NoSuchPhoto) else 422 if isinstance(error, BadFile) else 400
    return {"error": _text(str(error))}, status


def _verdict(body: object) -> tuple[str, bool | None]:
    match body:
        case {"word": str(word), "fits": True | False | None as fits}:
            return word, fits
    raise SeewhyError("a verdict is a word, and whether it fits")


def _old_verdict(item: object) -> Verdict:
    match item:
        case [int(photo), str(word), True | False | None as fits]:
            return Verdict(photo, "", word, fits)
    raise SeewhyError("a verdict to put back is a photo's id, a word, and whether it fits")


def _upload(data: bytes) -> Image.Image:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "example")
        path.write_bytes(data)
        try:
            header = image_header(path)
            if header.width * header.height > _MAX_UPLOAD_PIXELS:
                abort(
                    400,
                    f"the example has more than {_MAX_UPLOAD_PIXELS // 10**6} megapixels; make it smaller",
                )
            return open_image(path, _UPLOAD_SIDE)
        except BadFile as error:
            raise BadFile("the example", error.cause) from error


def _entry(library: PhotoLibrary, photo: int) -> Entry:
    for entry in library.entries([photo]):
        return entry
    raise NoSuchPhoto(f"the library has no photo {photo}")


def _listed(photo: Entry) -> _Answer:
    """`shape` is width over height, and `stamp` changes with the content."""
    shape = round(photo.width / photo.height, 2) if photo.width and photo.height else 1.33
    fields = {"score": photo.score, "source": photo.source, "date": photo.date[:10]}
    fields |= {} if photo.time is None else {"time": photo.time}
    return {"id": photo.id, "file": _text(photo.file), "shape": shape, "stamp": photo.content[:8], **fields}


def _sized(photo: Entry) -> _Answer:
    return {**_listed(photo), "width": photo.width, "height": photo.height, "bytes": photo.bytes}


def _text(name: str) -> str:
    """A file name as a browser can show it, even if it is not UTF-8."""
    return name.encode("utf-8", "surrogateescape").decode("utf-8", "replace")
