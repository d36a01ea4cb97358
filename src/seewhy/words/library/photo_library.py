"""`PhotoLibrary`, the public class of a library. Its methods hand their work to the other modules here.

Each method imports what only it needs. Together, those modules bring in SciPy, Pillow and PyAV, which would
make `words search` several times slower to start.
"""

import os
import threading
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from seewhy.runtime.database import revision
from seewhy.runtime.errors import BadFile, SeewhyError, log
from seewhy.runtime.pretrained import using_weights, weights_folder
from seewhy.words.index import NoModelYet, Tag, labels
from seewhy.words.index.items import MomentVerdict
from seewhy.words.index.search import Evidence
from seewhy.words.library import browsing, files
from seewhy.words.library.browsing import Overview, Results, Shelf
from seewhy.words.library.database import Database
from seewhy.words.library.files import Entry, Scope

if TYPE_CHECKING:
    from seewhy.media.images import ImageSource
    from seewhy.words.library.asking import Question, Unnamed
    from seewhy.words.library.checking import Prediction
    from seewhy.words.library.duplicates import Group
    from seewhy.words.library.exporting import Exported
    from seewhy.words.library.indexing import Changed
    from seewhy.words.model import WordsModel
    from seewhy.words.tagging.where import Place

_Path = str | os.PathLike[str]
#: A photo of a library: its file, relative to the library's folder, or its id.
_Photo = str | int


class _FileAndScore(NamedTuple):
    file: str
    score: float


class Match(_FileAndScore):
    """A pair of a `file`, relative to the library's `folder`, and a `score`. A video's also has a `time`."""

    #: Seconds into the video. It is no third field, so that `for file, score in matches` works.
    time: float | None = None
    #: What made it a match: any of "fact", "tag" and "picture".
    matched: tuple[Evidence, ...] = ()


class Verdict(NamedTuple):
    """The user's verdict that `word` fits a photo or does not. Where `fits` is None, there is none."""

    id: int
    file: str
    word: str
    fits: bool | None


class PhotoLibrary:
    """Opens a library that `PhotoLibrary.index` or `seewhy words index` made.

    It sees what other processes write to the file, and threads may share it.
    """

    def __init__(self, path: _Path, *, weights: _Path | None = None) -> None:
        self.path = Path(path)
        self._weights = weights_folder(weights)
        with using_weights(weights):
            self._database = Database(self.path)
        self._index = self._database.index
        self._teaching = threading.Lock()

    # Indexing

    @classmethod
    def index(
        cls,
        model: _Path | None,
        photos: _Path,
        path: _Path,
        *,
        prune: bool = False,
        scheduler: str | None = None,
        weights: _Path | None = None,
        sources: Sequence[str] = (),
        leave_out: Sequence[str] = (),
    ) -> Self:
        """Make the library at `path`, or bring it up to date with the folder `photos`, and open it.

        Without a `model`, a library keeps the one that it has, or learns one with an open vocabulary.
        Only with `prune` are photos dropped when so many are missing that a drive seems not to be mounted.
        `sources` and `leave_out` choose among the photos' own words, as the commands' options do.
        """
        from seewhy.runtime.mapping import using_scheduler
        from seewhy.words.library.indexing import IndexOptions, make_library

        options = IndexOptions(prune, sources, leave_out)
        with using_weights(weights), using_scheduler(scheduler):
            make_library(_as_path(model), Path(photos), Path(path), options)
        return cls(path, weights=weights)

    @classmethod
    def of_folder(cls, photos: _Path, path: _Path | None = None, *, weights: _Path | None = None) -> Self:
        """Open a folder's library at once, empty if it is new, for `update` to fill.

        Without `path`, it lies among the user's application data, under a name that only this folder gets.
        It is found again after the folder has been renamed.
        """
        from seewhy.words.library.locating import library_of

        return cls(library_of(Path(photos), _as_path(path)), weights=weights)

    def update(
        self,
        photos: _Path,
        model: _Path | None = None,
        *,
        sources: Sequence[str] = (),
        leave_out: Sequence[str] = (),
        prune: bool = False,
    ) -> "Changed":
        """Bring the open library up to date with `photos`, as `index` does. Threads see the photos arrive."""
        from seewhy.words.library.indexing import IndexOptions, read_folder, update_library

        options = IndexOptions(prune, sources, leave_out)
        with using_weights(self._weights):
            collection = read_folder(Path(photos), self.path, options)
            return update_library(_as_path(model), collection, self.path, options)

    # Searching

    def search(
        self,
        query: str = "",
        *,
        like: "ImageSource | None" = None,
        crop: Sequence[float] | None = None,
        top: int | None = None,
    ) -> list[Match]:
        """Return the photos that match `query`, or are `like` a picture or its box `crop` (xyxy), best first.

        The list stops at the last real match, unless `top` asks for that many whatever their scores.
        """
        if like is None and (crop is not None or not query.strip()):
            raise SeewhyError(
                "a crop needs an example photo" if crop else "give words to search for, or an example"
            )
        if top is not None and top < 1:
            raise SeewhyError(f"top is {top}; ask for 1 photo or more")
        example = None
        if like is not None:
            from seewhy.words.library.pictures import vector_of

            example = vector_of(self._database, like, crop)
        ranking = self._index.search(query, example, slice(top), trust_all=top is not None)
        for word in ranking.withheld:
            log.info("%r is too weak to predict, so only its tagged photos count; --top ranks the rest", word)
        for note in self._index.explain(query).notes:
            log.info("%s", note)

        with self._database.transaction() as sql:
            locations = files.locations(sql, list(ranking.scores))
        matches = []
        for moment, score in ranking.scores.items():
            if moment in locations:  # unless another process has just dropped it
                match = Match(locations[moment].file, score)
                match.time = locations[moment].time
                match.matched = ranking.matched[moment]
                matches.append(match)
        return matches

    def tags(self, file: _Photo) -> dict[str, float]:
        """Return a photo's words, surest first: 1 for its own and confirmed ones, less for predictions."""
        (photo,) = self._ids([file])
        with self._index.snapshot() as state:
            found = labels.moment_tags(state, photo)
        return {tag.word: tag.probability for tag in found if tag.source != "rejected"}

    def where(self, picture: "ImageSource", word: str) -> "Place":
        """Return where any picture shows a word, which may be one that the library was taught."""
        from seewhy.words.library.pictures import locator

        return locator(self._database, word)(picture)

    def model(self) -> "WordsModel":
        """Return the library's model with all that it was taught."""
        return self._index.taught_model()

    def answered(self, query: str) -> dict[str, str]:
        """Return what scores each word of a query: the owner's "tags", or the zero-shot "stock" model."""
        return self._index.answerers(query)

    def duplicates(self) -> "list[Group]":
        """Return the groups of copies, each with its best first, and the bursts. Nothing is deleted."""
        from seewhy.words.library.duplicates import duplicates_in

        return duplicates_in(self._database)

    @property
    def folder(self) -> Path:
        """Where the photos are."""
        return self._database.folder()

    @property
    def words(self) -> list[str]:
        """Every word that can be searched for: the model's, the photos' own and those added."""
        return sorted(self.overview().words)

    def __len__(self) -> int:
        return self.overview().photos

    # Correcting, teaching and exporting

    def correct(self, file: _Photo | Sequence[_Photo], word: str, fits: bool | None) -> list[Verdict]:
        """Store that a word fits one photo or many, or does not. None takes the verdict back.

        `word` may be new, or several with commas between. Returns what it replaced, for `restore`.
        """
        photos = self._ids([file] if isinstance(file, str | int) else file)
        return self._with_files(self._index.label(photos, word, fits))

    def restore(self, verdicts: Sequence[Verdict]) -> None:
        """Undo a `correct`, given what it returned."""
        self._index.restore(MomentVerdict(old.id, old.word, old.fits) for old in verdicts)

    def corrections(self) -> list[Verdict]:
        """Return the verdicts on the library's photos and videos, the latest first."""
        with self._index.snapshot() as state:
            verdicts = labels.item_verdicts(state)
        return self._with_files(verdicts)

    def teach(self) -> list[str]:
        """Let the verdicts on each word count for similar photos too. Returns the words that this changed."""
        with self._teaching:
            self._database.start_teaching()
            return self._index.teach()

    def questions(
        self, word: str | None = None, count: int = 10, skip: Collection[int] = ()
    ) -> "list[Question]":
        """Return what to ask the owner next, on one word or on any, but not about the ids in `skip`."""
        from seewhy.words.library.asking import questions

        return questions(self._index, word, count, skip)

    def unnamed_groups(self) -> "list[Unnamed]":
        """Return groups of similar photos that have none of the owner's words yet, the largest first."""
        from seewhy.words.library.asking import unnamed_groups

        return unnamed_groups(self._index)

    def predictions(self, word: str | None = None) -> "list[Prediction]":
        """Return each word that is predicted for any photo, or `word`, with its precision and `is_sure`."""
        from seewhy.words.library.checking import preview

        return preview(self._index, word)

    def sample(self, word: str, count: int = 10, skip: Collection[int] = ()) -> "list[Question]":
        """Return questions on a word's matches, drawn at random. The verdicts on them give its precision."""
        from seewhy.words.library.checking import draw_sample

        return draw_sample(self._database, word, count, skip)

    def unexported(self) -> int:
        """Return how many photos' sidecars `export_xmp` would change, without any predictions."""
        from seewhy.words.library.exporting import count_unexported

        return count_unexported(self._database)

    def export_xmp(self, *, predictions: bool | Collection[str] = False) -> "Exported":
        """Write the verdicts into sidecars as the owner's keywords.

        `predictions` are words to add as machine-made. True stands for those that are sure.
        """
        from seewhy.words.library.exporting import chosen_words, write_sidecars

        return write_sidecars(self._database, chosen_words(self._index, predictions))

    def export_csv(self, path: _Path | None = None, *, predictions: bool | Collection[str] = False) -> bytes:
        """Return every photo's keywords as a CSV table, which also goes to `path` if given.

        `predictions` is as in `export_xmp`.
        """
        from seewhy.words.library.exporting import chosen_words, write_table

        return write_table(self._database, _as_path(path), chosen_words(self._index, predictions))

    # For the web page

    def overview(self) -> Overview:
        """Return how many photos the library has, its words and its topics."""
        with suppress(NoModelYet), self._index.snapshot() as state:
            return browsing.overview(state)
        return Overview()

    def revision(self) -> tuple[int, int]:
        """Return two numbers that change when others write to the library, and when this object does."""
        with self._database.transaction() as sql:
            return revision(sql)

    def warm_up(self) -> None:
        """Load the search vectors now, so that the first search by example need not wait for them."""
        with self._index.snapshot() as state:
            state.vectors()

    def results(
        self,
        query: str,
        like: "ImageSource | int | None",
        scope: Scope,
        part: slice,
        *,
        crop: Sequence[float] | None = None,
        unlikely: bool = False,
    ) -> Results:
        """Return a `part` of a search's results, which with `unlikely` go on past the last match.

        `like` may be a photo's id, with a `crop` in shares of its sides.
        """
        example = None
        if like is not None:
            from seewhy.words.library.pictures import example_of

            example = example_of(self._database, like, crop)
        with self._database.transaction() as sql:
            among = files.within(sql, scope)
        ranking = self._index.search(query, example, part, trust_all=unlikely, among=among)
        explanation = self._index.explain(query)
        with self._index.snapshot() as state:
            return browsing.results_of(state, ranking, explanation)

    def by_date(self, scope: Scope, part: slice) -> Results:
        """Return a `part` of the photos within a scope, the latest first."""
        with self._index.snapshot() as state:
            return browsing.by_date(state, scope, part)

    def of_topic(self, word: str, part: slice) -> Results:
        """Return a `part` of the photos of the topic that `word` is in, the most typical first."""
        with self._index.snapshot() as state:
            return browsing.of_topic(state, word, part)

    def shelves(self, folder: str = "") -> tuple[list[Shelf], list[Shelf]]:
        """Return the folders directly within a folder of the library, and the months of its photos."""
        with self._index.snapshot() as state:
            return browsing.shelves(state, folder)

    def entries(self, photos: Sequence[_Photo], word: str | None = None) -> list[Entry]:
        """Return the entries of some photos. With `word`, each has the `source` of that word for it."""
        ids = self._ids(photos)
        with self._index.snapshot() as state:
            return browsing.entries(state, ids, word)

    def details(self, photo: int) -> tuple[Entry, list[Tag], list[str]]:
        """Return a photo's entry; its tags, the rejected ones too; and what its file says of the camera."""
        from seewhy.words.library.details import read_camera

        with self._index.snapshot() as state:
            tags = labels.moment_tags(state, photo)
            (entry,) = browsing.entries(state, [photo])
        try:
            return entry, tags, read_camera(self.folder / entry.file)
        except BadFile:  # a video, or a file that is gone
            return entry, tags, []

    def picture(self, photo: int, side: int) -> tuple[bytes, bool]:
        """Return a JPEG of at most `side` pixels, and whether the file still holds what was indexed."""
        from seewhy.words.library.pictures import picture

        return picture(self._database, photo, side)

    def file_of(self, photo: int) -> tuple[Path, bool]:
        """Return a photo's file, and whether that still holds what was indexed."""
        from seewhy.words.library.pictures import find_file

        return find_file(self._database, photo)

    def heat(self, photo: int, word: str) -> bytes:
        """Return a PNG to lay over a photo, which leaves bright where the model sees `word`."""
        from seewhy.words.library.pictures import heat

        return heat(self._database, photo, word)

    def close(self) -> None:
        """Close the library's file."""
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def _ids(self, photos: Sequence[_Photo]) -> list[int]:
        """Return the id of each photo. Raises `SeewhyError` for a file that is not in the library."""
        ids = []
        with self._index.snapshot() as state:
            for photo in photos:
                found = photo if isinstance(photo, int) else files.id_of(state.sql, photo)
                if found is None:
                    raise SeewhyError(f"{photo}: is not in {self.path}; name it as a search does")
                ids.append(found)
        return ids

    def _with_files(self, verdicts: Sequence[MomentVerdict]) -> list[Verdict]:
        """Name the file of each of the index's verdicts."""
        with self._database.transaction() as sql:
            locations = files.locations(sql, [verdict.moment for verdict in verdicts])
        return [
            Verdict(moment, locations[moment].file, word, fits)
            for moment, word, fits in verdicts
            if moment in locations
        ]


def _as_path(path: _Path | None) -> Path | None:
    return None if path is None else Path(path)
