"""Learning a model for an index that was given none: one with an open vocabulary, from its own pictures."""

import io
from collections.abc import Sequence

from seewhy.media.images import ImageSource
from seewhy.words.dictionary.clustering import Recipe
from seewhy.words.index.models import ModelCopy
from seewhy.words.model_file import model_to_file
from seewhy.words.open.learning import learn_open

#: The way to learn a dictionary that is quickest, for a first model of a few pictures.
QUICK_METHOD = "kmeans"
#: Patches that the dictionary is learned from.
_SAMPLED_PATCHES = 30_000
#: The dictionary has at most so many visual words for each picture.
_VISUAL_WORDS_PER_PICTURE = 4


def learn_model(pictures: Sequence[ImageSource], tags: Sequence[Sequence[str]], method: str) -> ModelCopy:
    """Learn a model from pictures and the tags of each. `method` names how its dictionary is clustered."""
    size = min(Recipe.size, _VISUAL_WORDS_PER_PICTURE * len(pictures))
    recipe = Recipe(size=size, method=method, sample_size=_SAMPLED_PATCHES)
    no_rejections = [() for _ in pictures]
    model, _ = learn_open(pictures, tags, no_rejections, recipe)
    file = io.BytesIO()
    model_to_file(model).write(file)
    return ModelCopy(model, file.getvalue())
