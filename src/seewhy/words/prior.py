"""How much say the zero-shot score of a word's name, its *prior*, has in the word.

A name can help in two ways. It may mean what the owner means, as "dog" does, and then its matches stand. Or
it may match far more, as the name of a species matches any bird of that colour, and still rank the right
photos first. A pet's name does neither.

In the shapes here, m counts the photos that a word is learned from. `margins` (m,) are the log odds by which
the prior matches each, `cosines` is (m, m), and `fits` (m,) says which are the word's own.
"""

from functools import cache

import numpy as np

from seewhy.words.text.vocabulary import fold

# The margins between which the prior goes from knowing nothing of a photo to having at least a hint of it.
_HINT_MARGINS = (-4.5, -1.5)
# Those between which it goes from missing the word's photos to matching them.
_MATCH_MARGINS = (-1.0, 0.0)
# A phrase with such margins is taken to be as specific as the name of a species. General ones stay below.
_SPECIFIC_MARGIN = 5.0
# The mean ranks at which trust is 0, and at which it is 1. A random match has the rank 0.5.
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

    A name in lower case describes, and is trusted if it fits the word's own photos. For a listed word, a hint
    is enough. A proper or a specific name must also pass `_mean_rank`, whose `weights` these are.
    """
    if not fits.any():
        return 1.0
    is_description = name == name.lower()
    if is_description and fold(name) in _listed_words():
        return _hint(margins[fits])
    own_margin = np.median(margins[fits])
    trust = np.interp(own_margin, _MATCH_MARGINS, (0, 1))
    if trust and (not is_description or own_margin >= _SPECIFIC_MARGIN):
        trust *= np.interp(_mean_rank(margins, cosines, fits, weights), _TRUST_RANKS, (0, 1))
    return float(trust)


def _mean_rank(margins: np.ndarray, cosines: np.ndarray, fits: np.ndarray, weights: np.ndarray) -> float:
    """Return the mean share of the prior's matches that are more like the own photos than each of those is.

    It is about 0.5 if the own photos are a sample of the matches, and less if the owner means something
    narrower. `weights` (m,) says how many photos each stands for.
    """
    to_own = cosines[fits]
    to_other_own = to_own.sum(axis=0) - to_own
    is_ahead = to_other_own > to_other_own[:, fits].diagonal()[:, None]
    matches = weights * (margins >= 0) * ~fits * (fits.sum() > 1)
    # One more match, which is ahead half of the time, decides where there are no others to go by.
    ranks = (is_ahead @ matches + 0.5) / (matches.sum() + 1)
    return float((ranks.sum() + 0.5) / (len(ranks) + 1))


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
