"""Which models a library is indexed with: the one that the owner gives, or those that it learns itself."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from seewhy.media.finding import is_video
from seewhy.media.images import ImageSource, open_image
from seewhy.media.sampling import frame_at
from seewhy.runtime.errors import BadFile, SeewhyError
from seewhy.runtime.mapping import map_files
from seewhy.runtime.progress import phase
from seewhy.words.collection.reading import Collection, Photo
from seewhy.words.dictionary.clustering import Recipe
from seewhy.words.encoders.encoder import LONG_SIDE
from seewhy.words.index import models
from seewhy.words.index.learning import QUICK_METHOD, learn_model
from seewhy.words.index.models import ModelCopy
from seewhy.words.library.database import Database
from seewhy.words.model_file import model_from_bytes
from seewhy.words.text.vocabulary import fold

#: Photos that a first, quick model is learned from.
_FIRST_PHOTOS = 24
#: A folder with fewer photos than this needs no quick model.
_LEARNED_AT_ONCE = 100
#: Photos with tags that a library learns its model from, at most.
_TAGGED_PHOTOS = 5000
#: Photos without tags that it learns from, at most.
_UNTAGGED_PHOTOS = 1000
#: A library learns again once it has so many times the photos to learn from.
_PHOTO_GROWTH = 2
#: It also learns again once those photos have more than so many times the tags.
_TAG_GROWTH = 1.2


@dataclass(frozen=True)
class Stage:
    """A pass of indexing with one model."""

    copy: ModelCopy
    #: The names of the only new photos that it adds. None stands for all.
    only: frozenset[str] | None = None
    #: What its progress is shown as, if it is one of several steps.
    name: str = ""

    def takes(self, photo: Photo) -> bool:
        """Return whether this pass adds a photo that is new to the library."""
        return self.only is None or photo.name in self.only


def load_copy(path: Path) -> ModelCopy:
    """Load a model with the bytes of its file, which is read once in case `learn` replaces it meanwhile."""
    try:
        file = path.read_bytes()
    except OSError as error:
        raise BadFile(path, f"{error.strerror}; name a seewhy words model") from error
    return ModelCopy(model_from_bytes(file, path), file)


def own_stages(database: Database, collection: Collection) -> Iterator[Stage]:
    """Yield the stages of indexing where no model is given. Each is learned once the one before has run.

    A library keeps its model, unless it has outgrown it. A new one starts with a quick model of a few
    photos, which makes the others searchable as they come. The final model reuses the cached encodings.
    """
    tagged = [photo for photo in collection.photos if photo.tags]
    untagged = [photo for photo in collection.photos if not photo.tags]
    sample = _even_sample(tagged, _TAGGED_PHOTOS) + _even_sample(untagged, _UNTAGGED_PHOTOS)
    with database.transaction() as sql:
        copy = models.load_newest(sql, database.path)
    if copy is not None and not _is_outgrown(copy, sample):
        yield Stage(copy)
        return
    if not sample:
        raise SeewhyError(f"{collection.root}: holds no photos; name a folder of photos")

    needs_quick_model = copy is None and len(sample) >= _LEARNED_AT_ONCE
    steps = 4 if needs_quick_model else 2 if copy is None else 3
    if needs_quick_model:
        with phase(f"step 1 of {steps}: a quick model"):
            copy = _learn(_even_sample(sample, _FIRST_PHOTOS), QUICK_METHOD)
    if copy is not None:
        # Videos wait for the final model, since the encodings of their frames are not cached.
        stills = [photo for photo in sample if not is_video(photo.path)]
        names = frozenset(photo.name for photo in stills or sample)
        yield Stage(copy, names, f"step {steps - 2} of {steps}: a first index")
    with phase(f"step {steps - 1} of {steps}: the model"):
        copy = _learn(sample)
    yield Stage(copy, name=f"step {steps} of {steps}: the index")


def _is_outgrown(copy: ModelCopy, photos: Sequence[Photo]) -> bool:
    """Return whether a library should learn a model again from `photos`. One that it was given is kept."""
    if not copy.learned_from:
        return False
    if len(photos) >= _PHOTO_GROWTH * copy.learned_from:
        return True
    if _count_tags(photos) > _TAG_GROWTH * copy.learned_tags:
        return True
    # A model must also stop predicting a word that now only names a folder.
    tags = {fold(word) for photo in photos for word in photo.tags}
    folders = {fold(word) for photo in photos for word in photo.folders} - tags
    return any(fold(word) in folders for word in copy.model.dictionary.words)


def _learn(photos: Sequence[Photo], method: str = Recipe.method) -> ModelCopy:
    """Learn a model from the readable `photos`, and note how many photos and tags there were."""
    readable = list(map_files(_picture, photos))
    copy = learn_model([picture for _, picture in readable], [photo.tags for photo, _ in readable], method)
    return copy._replace(learned_from=len(photos), learned_tags=_count_tags(photos))


def _picture(photo: Photo) -> ImageSource:
    """Return a photo's file, or a video's first frame."""
    return open_image(frame_at(photo.path, 0).image, 2 * LONG_SIDE) if is_video(photo.path) else photo.path


def _count_tags(photos: Sequence[Photo]) -> int:
    return sum(len(photo.tags) for photo in photos)


def _even_sample(photos: Sequence[Photo], most: int) -> list[Photo]:
    """Return at most `most` photos, evenly from all over the list."""
    count = min(most, len(photos))
    return [photos[place * len(photos) // count] for place in range(count)]
