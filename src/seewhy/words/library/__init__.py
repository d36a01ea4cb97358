"""A searchable library of photos in one SQLite file. Internal but for `PhotoLibrary`.

A search by word starts cold through this package, so whatever needs a model is imported where it is used.
"""

import os
import threading
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from seewhy.runtime.database import encode_path, scalar
from seewhy.runtime.errors import BadFile, SeewhyError, log
from seewhy.runtime.mapping import using_scheduler
from seewhy.runtime.pretrained import using_weights, weights_folder
from seewhy.words.library import browsing, corrections
from seewhy.words.library.browsing import Entry, Overview, Results, Scope, Shelf
from seewhy.words.library.corrections import Tag, Verdict
from seewhy.words.library.database import Database, library_of
from seewhy.words.library.search import NoPhotosYet, NoSuchPhoto, Searcher, Snapshot
from seewhy.words.text.lexicon import UnknownWord

if TYPE_CHECKING:
    from seewhy.media.images import ImageSource
    from seewhy.words.library.asking import Question, Unnamed
    from seewhy.words.library.duplicates import Group
    from seewhy.words.library.exporting import Exported, Prediction
    from seewhy.words.library.indexing import Changed
    from seewhy.words.model import WordsModel
    from seewhy.words.tagging.where import Place

__all__ = ["Entry", "NoPhotosYet", "NoSuchPhoto", "PhotoLibrary", "Scope", "UnknownWord", "Verdict"]

_Path = str | os.PathLike[str]
#: A photo of a library: its file, relative to the library's folder, or its id.
_Photo = str | int


class _Pair(NamedTuple):
    file: str
    score: float


class Match(_Pair):
    """A pair of a `file`, relative to the library's `folder`, and a `score`. A video's also has a `time`."""

    time: float | None = None


class PhotoLibrary:
    """Opens a library that `PhotoLibrary.index` or `seewhy words index` made.

    It sees what other processes write to the file, and threads may share it.
    """

    def __init__(self, path: _Path, *, weights: _Path | None = None) -> None:
        self.path = Path(path)
        self._weights = weights_folder(weights)
        self._database = Database(self.path)
        with using_weights(weights):
            self._searcher = Searcher(self._database)
        self._teaching = threading.Lock()

    # Making it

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
        from seewhy.words.library.indexing import Indexing, make_library

        how = Indexing(prune, sources, leave_out)
        with using_weights(weights), using_scheduler(scheduler):
            make_library(_as_path(model), Path(photos), Path(path), how)
        return cls(path, weights=weights)

    @classmethod
    def of_folder(cls, photos: _Path, path: _Path | None = None, *, weights: _Path | None = None) -> Self:
        """Open a folder's library at once, empty if it is new, for `update` to fill.

        Without `path`, it lies among the user's application data, under a name that only this folder gets.
        """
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
        """`index` for a library that is open. Other threads see the photos arrive."""
        from seewhy.words.library.indexing import Indexing, update_library

        how = Indexing(prune, sources=sources, leave_out=leave_out)
        with using_weights(self._weights):
            return update_library(_as_path(model), Path(photos), self.path, how)

    # Searching it

    def search(
        self,
        query: str = "",
        *,
        like: "ImageSource | None" = None,
        crop: Sequence[float] | None = None,
        top: int | None = None,
    ) -> list[Match]:
        """The photos that match `query`, or look `like` a picture or its box `crop` (xyxy), best first.

        The list stops at the last real match, unless `top` asks for that many whatever their scores.
        """
        if like is None and (crop is not None or not query.strip()):
            raise SeewhyError(
                "a crop needs an example photo" if crop else "give words to search for, or an example"
            )
        if top is not None and top < 1:
            raise SeewhyError(f"top is {top}; ask for 1 photo or more")
        example = None if like is None else self._searcher.example(like, crop)
        ranking = self._searcher.search(query, example, count=top, trust_all=top is not None)
        for word in ranking.withheld:
            log.info("%r is too weak to predict, so only its tagged photos count; --top ranks the rest", word)
        matches = [Match(file, score) for _, file, score, _ in ranking.photos]
        for match, (*_, time) in zip(matches, ranking.photos, strict=True):
            match.time = time
        return matches

    def tags(self, file: _Photo) -> dict[str, float]:
        """The words of a photo, surest first: 1 for its own and confirmed ones, less for predictions."""
        with self._searcher.snapshot() as state:
            found = corrections.tags_of(state, self._id(state, file))
        return {tag.word: tag.probability for tag in found if tag.source != "rejected"}

    def where(self, picture: "ImageSource", word: str) -> "Place":
        """Where any picture shows a word, which may be one that the library was taught."""
        from seewhy.words.library.locating import locate

        return locate(self._searcher, picture, word)

    def model(self) -> "WordsModel":
        """The library's model with all that it was taught."""
        from seewhy.words.library.teaching import taught_model

        return taught_model(self._searcher)

    def answered(self, query: str) -> dict[str, str]:
        """Who answers for each word of a query: the owner's "tags", or the "stock" model."""
        return self.results(query, None, Scope(), slice(0, 0)).answered

    def duplicates(self) -> "list[Group]":
        """The groups of copies, each with its best first, and the bursts. Nothing is deleted."""
        from seewhy.words.library.duplicates import duplicates_in

        return duplicates_in(self._searcher)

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

    # Correcting and teaching it

    def correct(self, file: _Photo | Sequence[_Photo], word: str, fits: bool | None) -> list[Verdict]:
        """Store that a word fits one photo or many, or does not. None takes the verdict back.

        `word` may be new, or several with commas between. Returns what it replaced, for `restore`.
        """
        with self._searcher.snapshot(write=True) as state:
            files = [file] if isinstance(file, str | int) else file
            photos = list(dict.fromkeys(self._id(state, each) for each in files))
            return corrections.correct(state, photos, word, fits)

    def restore(self, verdicts: Sequence[Verdict]) -> None:
        """Undo a `correct`, given what it returned."""
        with self._searcher.snapshot(write=True) as state:
            corrections.restore(state, verdicts)

    def corrections(self) -> list[Verdict]:
        """The verdicts on the library's photos, the latest first."""
        with self._searcher.snapshot() as state:
            return corrections.read_all(state)

    def teach(self) -> list[str]:
        """Let the verdicts on each word count for similar photos too. Returns the words that this changed."""
        from seewhy.words.library.teaching import teach

        with self._teaching:
            return teach(self._searcher)

    def questions(
        self, word: str | None = None, count: int = 10, skip: Collection[int] = ()
    ) -> "list[Question]":
        """What to ask next, of one word or of any, to teach the most. `skip` holds photos' ids."""
        from seewhy.words.library.asking import questions

        return questions(self._searcher, word, count, skip)

    def unnamed_groups(self) -> "list[Unnamed]":
        """Groups of like photos that have none of the owner's words yet, the largest first."""
        from seewhy.words.library.asking import unnamed_groups

        return unnamed_groups(self._searcher)

    def predictions(self) -> "list[Prediction]":
        """Each word that the model gives any photo, with its measured precision, and whether it `is_sure`."""
        from seewhy.words.library.exporting import preview

        return preview(self._searcher)

    def export_xmp(self, *, predictions: bool | Collection[str] = False) -> "Exported":
        """Write the verdicts into sidecars as the owner's keywords.

        `predictions` are words to add as machine-made. True stands for those that are sure.
        """
        from seewhy.words.library.exporting import write_sidecars

        return write_sidecars(self._searcher, self._predicted_words(predictions))

    def export_csv(self, path: _Path | None = None, *, predictions: bool | Collection[str] = False) -> bytes:
        """The same keywords as a table, which also goes to `path` if given."""
        from seewhy.words.library.exporting import write_table

        return write_table(self._searcher, _as_path(path), self._predicted_words(predictions))

    def _predicted_words(self, asked: bool | Collection[str]) -> list[str] | None:
        if isinstance(asked, bool):
            return [each.word for each in self.predictions() if each.is_sure] if asked else None
        with self._searcher.snapshot() as state:
            lexicon = state.lexicon()
        for word in (words := [asked] if isinstance(asked, str) else asked):
            if not lexicon.find(word):
                raise lexicon.unknown(word)
        return [lexicon.find(word) or word for word in words]

    # What the page shows of it

    def overview(self) -> Overview:
        with suppress(NoPhotosYet), self._searcher.snapshot() as state:
            return browsing.overview(state)
        return Overview()

    def revision(self) -> tuple[int, int]:
        """Two numbers that change when anyone else writes to the library, and when this object does."""
        with self._database.transaction() as sql:
            scalar(sql, "SELECT count(*) FROM settings")
            return scalar(sql, "PRAGMA data_version"), sql.total_changes

    def warm_up(self) -> None:
        """Do now what the first search by example would wait for."""
        self._searcher.load_vectors()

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
        """A `part` of a search's results. `like` may be a photo's id, with a `crop` in shares of it."""
        example = None
        if like is not None:
            from seewhy.words.library.pictures import example_of

            example = example_of(self._searcher, like, crop)
        with self._searcher.snapshot() as state:
            among = scope.photos(state)
        ranking = self._searcher.search(query, example, part.start, part.stop - part.start, unlikely, among)
        with self._searcher.snapshot() as state:
            return browsing.results_of(state, ranking)

    def by_date(self, scope: Scope, part: slice) -> Results:
        with self._searcher.snapshot() as state:
            return browsing.by_date(state, scope, part)

    def of_topic(self, word: str, part: slice) -> Results:
        with self._searcher.snapshot() as state:
            return browsing.of_topic(self._searcher, state, word, part)

    def shelves(self, folder: str = "") -> tuple[list[Shelf], list[Shelf]]:
        """The folders directly within a folder of the library, and the months of its photos."""
        with self._searcher.snapshot() as state:
            return browsing.shelves(state, folder)

    def entries(self, photos: Sequence[_Photo], word: str | None = None) -> list[Entry]:
        """Each with who says that `word` fits it."""
        with self._searcher.snapshot() as state:
            return browsing.entries(state, [self._id(state, photo) for photo in photos], word)

    def details(self, photo: int) -> tuple[Entry, list[Tag], list[str]]:
        """A photo's entry; its tags, the rejected ones too; and what its file says of the camera."""
        from seewhy.words.library.details import read_camera

        with self._searcher.snapshot() as state:
            tags = corrections.tags_of(state, photo)
            (entry,) = browsing.entries(state, [photo])
        with suppress(BadFile):  # as a video is
            return entry, tags, read_camera(self.folder / entry.file)
        return entry, tags, []

    def picture(self, photo: int, side: int) -> tuple[bytes, bool]:
        """A JPEG of at most `side` pixels, and whether the file still holds what was indexed."""
        from seewhy.words.library.pictures import picture

        return picture(self._searcher, photo, side)

    def file_of(self, photo: int) -> tuple[Path, bool]:
        """Its file, and whether that still holds what was indexed."""
        from seewhy.words.library.pictures import find_file

        return find_file(self._searcher, photo)

    def heat(self, photo: int, word: str) -> bytes:
        """A PNG to lay over the photo, which leaves bright where the model sees `word`."""
        from seewhy.words.library.pictures import heat

        return heat(self._searcher, photo, word)

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def _id(self, state: Snapshot, file: _Photo) -> int:
        if isinstance(file, int):
            return file
        if photo := scalar(state.sql, "SELECT id FROM photos WHERE path = ?", encode_path(file)):
            return photo
        raise SeewhyError(f"{file}: is not in {self.path}; name it as a search does")


def _as_path(path: _Path | None) -> Path | None:
    return None if path is None else Path(path)
