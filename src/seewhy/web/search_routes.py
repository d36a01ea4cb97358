"""The routes of the photo page that find photos and show them. `routes.py` gives their addresses."""

import io
import tempfile
import threading
from functools import lru_cache
from pathlib import Path

from flask import Response, abort, request, send_file
from PIL import Image

from seewhy.media.finding import is_raw
from seewhy.media.images import encode_image, image_header, open_image
from seewhy.runtime.errors import BadFile, SeewhyError
from seewhy.web.photo_json import (
    Json,
    find_entry,
    photo_json,
    photo_json_with_size,
    photos_json,
    valid_text,
)
from seewhy.web.serving import int_argument
from seewhy.web.work import Work
from seewhy.words.library import PhotoLibrary, Scope
from seewhy.words.library.browsing import Shelf
from seewhy.words.library.pictures import is_out_of_reach

# An uploaded example with more pixels is refused before it is decoded.
_MAX_UPLOAD_PIXELS = 64_000_000
# The longer side, in pixels, to which an uploaded example is reduced.
_UPLOAD_SIDE = 1600
# Results in one answer, unless the request asks for another number.
_DEFAULT_RESULTS = 60
# Results in one answer at most.
_MAX_RESULTS = 50_000
# The position of the first result at most, which keeps it within SQLite's integers.
_MAX_START = 1 << 40
# The length of a converted clip, in seconds, at most.
_MAX_CLIP_SECONDS = 30
# The second of a video at which a clip starts, at most.
_MAX_CLIP_START = 10**7
# The longer side, in pixels, of each size of picture.
_SIDES = {"small": 480, "large": 1600, "full": 8192}


class SearchRoutes:
    """The handlers of the routes that search and browse a library. Each reads Flask's current request."""

    def __init__(self, library: PhotoLibrary, work: Work) -> None:
        self._library = library
        self._work = work
        self._decoding = threading.Lock()

    def overview(self) -> Json:
        """Return what the library holds, where it lies, and whether this server indexes its folder."""
        path = self._library.path.absolute()
        return {
            **self._library.overview()._asdict(),
            "name": valid_text(path.name),
            "path": valid_text(str(path)),
            "folder": valid_text(str(self._library.folder)),
            "indexes": self._work.index is not None,
        }

    def status(self) -> Json:
        """Return the state of the background tasks, and two numbers that change when the library does."""
        status = self._work.status()  # first, so that the revisions hold all that a finished task has stored
        photos, verdicts = self._library.revision()
        return {**status, "photos": photos, "verdicts": verdicts}

    def index(self) -> Json:
        """Begin to index the folder again. The body `{"prune": true}` drops missing photos, however many."""
        if self._work.index is None:
            raise SeewhyError("this page shows a library, not a folder; run `words index`")
        self._work.ask_to_index(prune=request.get_json(silent=True) == {"prune": True})
        return {}

    def search(self) -> Json:
        """Return `count` results from `start`: of a `topic`, by date, or for a query `q` and an example."""
        arguments = request.args
        start = int_argument("start", default=0, most=_MAX_START)
        count = int_argument("count", default=_DEFAULT_RESULTS, most=_MAX_RESULTS)
        part = slice(start, start + count)
        scope = Scope(arguments.get("folder", ""), arguments.get("date", ""))
        if "topic" in arguments:
            found = self._library.of_topic(arguments["topic"], part)
        elif arguments.get("order") == "date":
            found = self._library.by_date(scope, part)
        else:
            like, crop = self._example()
            query = arguments.get("q", "")
            found = self._library.results(query, like, scope, part, crop=crop, unlikely="all" in arguments)
        return {**vars(found), "photos": photos_json(found.photos)}

    def shelves(self) -> Json:
        """Return the sub-folders and the months of the photos in `folder`, each with a cover photo."""
        folders, months = self._library.shelves(request.args.get("folder", ""))
        return {
            "folders": [_shelf_json(shelf) for shelf in folders],
            "months": [_shelf_json(shelf) for shelf in months],
        }

    def duplicates(self) -> Json:
        """Return the groups of copies and of bursts."""
        groups = []
        for group in self._library.duplicates():
            photos = [photo_json_with_size(entry) for entry in self._library.entries(group.files)]
            groups.append({"kind": group.kind, "photos": photos, "reasons": group.reasons})
        return {"groups": groups}

    def picture(self, photo: int, size: str) -> Response:
        """Return a photo as a JPEG. A browser may keep it for as long as the file holds what was indexed."""
        etag = f"{size} {find_entry(self._library, photo).content}"
        jpeg, is_as_indexed = self._library.picture(photo, _SIDES[size])
        if is_as_indexed and request.if_none_match.contains(etag):
            return Response(status=304)
        headers = {"ETag": f'"{etag}"'} if is_as_indexed else {}
        return Response(jpeg, mimetype="image/jpeg", headers=headers)

    def file_state(self, photo: int) -> Json:
        """Return whether a photo's file "is_gone" and, if it has changed since indexing, its "version"."""
        try:
            path, is_as_indexed = self._library.file_of(photo)
            return {"is_gone": False, "version": None if is_as_indexed else str(path.stat().st_mtime_ns)}
        except (BadFile, OSError):
            return {"is_gone": not is_out_of_reach(self._library.folder), "version": None}

    def heat(self, photo: int) -> Response:
        """Return the heat map of `word` in a photo as a PNG."""
        return Response(self._library.heat(photo, request.args["word"]), mimetype="image/png")

    def video(self, photo: int) -> Response:
        """Return the file of the video with this id."""
        path = self._video_file(photo)
        media_type = "video/webm" if path.suffix.lower() in (".webm", ".mkv") else "video/mp4"
        return send_file(path, media_type)

    def clip(self, photo: int) -> Response:
        """Return so many `seconds` of a video from `start`, as an MP4 that any browser plays."""
        start = request.args.get("start", 0.0, float)
        seconds = int_argument("seconds", default=_MAX_CLIP_SECONDS, most=_MAX_CLIP_SECONDS)
        if not 0 <= start <= _MAX_CLIP_START:
            abort(400, "start is a number of seconds into the video")
        path = self._video_file(photo)
        return send_file(io.BytesIO(_clip(path, path.stat().st_mtime_ns, start, seconds)), "video/mp4")

    def example(self) -> Response:
        """Return the posted picture as a JPEG, for a browser that cannot read it. `name` is its file's."""
        return Response(encode_image(self._uploaded(), "JPEG", quality=95), mimetype="image/jpeg")

    def _video_file(self, photo: int) -> Path:
        if find_entry(self._library, photo).time is None:
            abort(404, "this is no video")
        path, _ = self._library.file_of(photo)
        return path.absolute()

    def _uploaded(self) -> Image.Image:
        with self._decoding:  # one at a time, since a small file may unpack to a huge picture
            return _decode_upload(request.get_data(), request.args.get("name", "the example"))

    def _example(self) -> tuple[Image.Image | int | None, list[float] | None]:
        """Return the example of a search, if any, and the box of it to use, as xyxy in shares of its sides.

        The example is the picture that was posted, or the id in `like`. The box is `crop`, or None for all.
        """
        if request.method == "POST":
            return self._uploaded(), None
        if "like" not in request.args:
            return None, None
        try:
            photo = int(request.args["like"])
            if "crop" not in request.args:
                return photo, None
            x1, y1, x2, y2 = map(float, request.args["crop"].split(","))
        except ValueError:
            abort(400, "like is a photo's id, and crop is four numbers")
        return photo, [x1, y1, x2, y2]


def _shelf_json(shelf: Shelf) -> Json:
    """Return a folder or a month of the library as JSON."""
    return {**shelf._asdict(), "name": valid_text(shelf.name), "cover": photo_json(shelf.cover)}


@lru_cache(maxsize=8)
def _clip(path: Path, _modified: int, start: float, seconds: float) -> bytes:
    """Convert a part of a video once, since a browser asks for one clip in several ranges of bytes."""
    from seewhy.media.clips import excerpt  # a page of photos need not wait for FFmpeg

    return excerpt(path, start, seconds)


def _decode_upload(data: bytes, name: str) -> Image.Image:
    """Return an uploaded picture, through the one image loader, which reads only files."""
    suffix = Path(name).suffix if is_raw(Path(name)) else ""  # only a RAW file is told by its name
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"example{suffix}")
        path.write_bytes(data)
        try:
            header = image_header(path)
            if header.width * header.height > _MAX_UPLOAD_PIXELS:
                megapixels = _MAX_UPLOAD_PIXELS // 10**6
                abort(400, f"the example has more than {megapixels} megapixels; make it smaller")
            return open_image(path, _UPLOAD_SIDE)
        except BadFile as error:
            raise BadFile(name, error.cause) from error
