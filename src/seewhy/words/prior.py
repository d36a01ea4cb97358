"""How much say the zero-shot score of a word's name, its *prior*, has in the word.

A name can help in two ways. It may mean what the owner means, as "dog" does, and then its matches stand. Or
it may match far more, as the name of a species matches any bird of that colour, and still rank the right
photos first. A pet's name does neither.

In the shapes here, m counts the photos that a word is learned from. `margins` (m,) are the log odds by which
the prior matches each, `cosines` is (m, m), and `fits` (m,) says which are the word's own.
"""

from functools import cache

import numpy as np

from seewhy.words.text.vocabulary import fold, has_english

# The margins between which the prior goes from knowing nothing of a photo to having at least a hint of it.
_HINT_MARGINS = (-4.5, -1.5)
# The name is assumed to have been right on more photos than the owner's. For a listed word, which is a common
# one, they are so many for each of the owner's. For any other English name, they are so many in all.
_LISTED_PHOTOS = 30
_ENGLISH_PHOTOS = 1
# The mean ranks of `trust_in` at which trust is 0, and at which it is 1. A random match has the rank 0.5.
_TRUST_RANKS = (0.4, 0.48)
# The nearest other photos that the prior has to tell the word's own from.
_NEIGHBOURS = 50
# The shares of those pairs that it orders rightly, at which its weight is 0, and at which it is the most.
_RANKING_SHARES = (0.5, 0.8)
_MOST_WEIGHT = 0.25


def trust_in(
    name: str, margins: np.ndarray, cosines: np.ndarray, fits: np.ndarray, weights: np.ndarray
) -> float:
    """Return the trust, from 0 to 1, that the matches of a `name` are what the owner means.

    If they are, the word's own photos are a sample of them, and no more like each other than like the other
    matches. So each own photo is ranked among the matches, by how like the other own photos it is. If most
    come first, the owner means something narrower. `weights` (m,) says how many photos each stands for.

    A name that misses the own photos by far means something else, as "daisy" does for a dog.
    """
    if not fits.any():
        return 1.0
    hint = _hint(margins[fits])
    if not hint:
        return 0.0
    to_own = cosines[fits]
    to_other_own = to_own.sum(axis=0) - to_own
    is_ahead = to_other_own > to_other_own[:, fits].diagonal()[:, None]
    matches = weights * (margins >= 0) * ~fits * (fits.sum() > 1)
    # One more match, which is ahead half of the time, decides where there are no others to go by.
    ranks = hint * (is_ahead @ matches + 0.5) / (matches.sum() + 1)
    is_listed = fold(name) in _listed_words()
    assumed = hint * (_LISTED_PHOTOS * len(ranks) if is_listed else _ENGLISH_PHOTOS * has_english(name))
    mean_rank = (ranks.sum() + 0.5 * assumed) / (len(ranks) + assumed)
    return float(np.interp(mean_rank, _TRUST_RANKS, (0, 1)))


def ranking_weight(margins: np.ndarray, cosines: np.ndarray, fits: np.ndarray) -> float:
    """Return the weight of the prior's log odds, by how well it tells the word's photos from the nearest."""
    if fits.all() or not fits.any():
        return 0.0
    nearness = cosines[fits].mean(axis=0)[~fits]
    neighbours = margins[~fits][np.argsort(-nearness)[:_NEIGHBOURS]]
    share = (margins[fits][:, None] > neighbours).mean()
    return _hint(margins[fits]) * float(np.interp(share, _RANKING_SHARES, (0, _MOST_WEIGHT)))


def _hint(own_margins: np.ndarray) -> float:
    """Return how far the prior sees the word in its own photos, from 0 to 1."""
    return float(np.interp(own_margins, _HINT_MARGINS, (0, 1)).mean())


@cache
def _listed_words() -> frozenset[str]:
    from seewhy.words.open.zero_shot import listed_words  # which imports the encoders

    return frozenset(map(fold, listed_words()))
