"""The application of the photo page: its table of routes, and its errors as JSON.

docs/python.md names the routes that must last.
"""

from flask import Flask

from seewhy.runtime.errors import BadFile, SeewhyError
from seewhy.web.access import Guard
from seewhy.web.photo_json import Json, valid_text
from seewhy.web.search_routes import SearchRoutes
from seewhy.web.serving import new_app
from seewhy.web.verdict_routes import VerdictRoutes
from seewhy.web.work import Work
from seewhy.words.library import NoPhotosYet, NoSuchPhoto, PhotoLibrary, UnknownWord


def create_app(library: PhotoLibrary, work: Work, guard: Guard) -> Flask:
    """Return the Flask application that serves the page of `library`."""
    app = new_app("library.html", guard)
    app.register_error_handler(SeewhyError, _error_response)

    search = SearchRoutes(library, work)
    app.get("/api/library")(search.overview)
    app.get("/api/status")(search.status)
    app.post("/api/index")(search.index)
    app.route("/api/search", methods=["GET", "POST"])(search.search)
    app.post("/api/example")(search.example)
    app.get("/api/shelves")(search.shelves)
    app.get("/api/duplicates")(search.duplicates)
    app.get("/photos/<int:photo>/<any(small, large, full):size>")(search.picture)
    app.get("/photos/<int:photo>/heat")(search.heat)
    app.get("/photos/<int:photo>/video")(search.video)
    app.get("/photos/<int:photo>/clip")(search.clip)
    app.get("/api/photos/<int:photo>/file")(search.file_state)

    verdicts = VerdictRoutes(library, work)
    app.route("/api/photos/<int:photo>", methods=["GET", "PATCH"])(verdicts.photo)
    app.get("/api/verdicts")(verdicts.list_verdicts)
    app.post("/api/verdicts")(verdicts.store)
    app.put("/api/verdicts")(verdicts.restore)
    app.get("/api/questions")(verdicts.questions)
    app.get("/api/groups")(verdicts.groups)
    app.get("/api/export")(verdicts.export_csv)
    app.get("/api/predictions")(verdicts.predictions)
    app.post("/api/export")(verdicts.export_xmp)
    return app


def _error_response(error: SeewhyError) -> tuple[Json, int]:
    """Return the JSON and the HTTP status for an error of the library."""
    message = valid_text(str(error))
    if isinstance(error, UnknownWord):
        return {"error": message, "unknown": error.typed, "nearest": error.nearest}, 400
    if isinstance(error, NoPhotosYet):
        return {"error": "Photos appear here as they are indexed."}, 409
    if isinstance(error, NoSuchPhoto):
        return {"error": message}, 404
    if isinstance(error, BadFile):
        return {"error": message}, 422
    return {"error": message}, 400
