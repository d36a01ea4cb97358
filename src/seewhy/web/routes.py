"""The application of the photo page: its table of routes, and its errors as JSON.

docs/page.md names the routes that must last.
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

    searching = SearchRoutes(library, work)
    app.get("/api/library")(searching.overview)
    app.get("/api/status")(searching.status)
    app.post("/api/index")(searching.index)
    app.route("/api/search", methods=["GET", "POST"])(searching.search)
    app.get("/api/shelves")(searching.shelves)
    app.get("/api/duplicates")(searching.duplicates)
    app.get("/photos/<int:photo>/<any(small, large, full):size>")(searching.picture)
    app.get("/photos/<int:photo>/heat")(searching.heat)
    app.get("/photos/<int:photo>/video")(searching.video)

    judging = VerdictRoutes(library, work)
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
