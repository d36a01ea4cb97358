"""How much say the zero-shot score of a word's name, its *prior*, has in the word.

A name can help in two ways. It may mean what the owner means, as "dog" does, and then its matches stand. Or
it may match far more, as the name of a species matches any bird of that colour, and still rank the right
photos first. Most pets' names do neither, and one such as "Robin" matches too much.

In the shapes here, m counts the photos that a word is learned from. `margins` (m,) are the log odds by which
the prior matches each, `cosines` is (m, m), and `fits` (m,) says which are the word's own.
"""

from functools import cache

import numpy as np

from seewhy.words.text.vocabulary import fold

# The margins between which the prior goes from knowing nothing of a photo to having at least a hint of it.
_HINT_MARGINS = (-4.5, -1.5)
# Those between which it goes from missing the word's photos to matching them.
_MATCH_MARGINS = (-0.5, 0.25)

# The median margin of the word's own photos from which its name clearly describes them.
_CLEAR_MARGIN = 0.5
# A name with a capital needs so much more, since "Robin" and "Sky" may be a pet's and fit by chance.
_CAPITAL_MARGIN = 2.6
# A listed word is an everyday one, and needs so much less.
_LISTED_MARGIN = 1.5

# Three signs that a name matches more than the owner means. Each adds to the `_mean_rank` that it must reach.
# It does not clearly describe the word's photos. That goes by how far their margin is above the clear one.
_DOUBT_BY_CLEARNESS = {-0.25: 0.4, 0.25: 0.0}
# It is very specific, as a species is. That goes by the mean margin of so many of its best matches.
_BEST_MATCHES = 5
_DOUBT_BY_BEST_MARGIN = {4.0: 0.0, 5.0: 0.47}
# The owner rejects its matches. That goes by their share among those and the word's own photos.
_DOUBT_BY_WRONG_SHARE = {0.1: 0.0, 0.35: 0.2}
# The ranks, less the doubt, at which a name has no trust, and all.
_TRUST_RANKS = (-0.03, 0.03)

# The nearest other photos that the prior has to tell the word's own from.
_NEIGHBOURS = 50
# The shares of those pairs that it orders rightly, at which its skill is 0, and at which it is 1.
_RANKING_SHARES = (0.5, 0.8)


def trust_in(
    name: str,
    margins: np.ndarray,
    cosines: np.ndarray,
    fits: np.ndarray,
    rejected: np.ndarray,
    weights: np.ndarray,
) -> float:
    """Return the trust, from 0 to 1, that the matches of a `name` are what the owner means.

    The name must match the word's own photos. For a listed word, such as "cup", it is enough to rank them
    well, since owners also confirm what it has missed. The more doubt there is of a name, the more its photos
    must look like a sample of its matches: see `_mean_rank`, whose `weights` these are. `rejected` (m,) says
    which photos were rejected.
    """
    if not fits.any():
        return 1.0
    trust = float(np.interp(np.median(margins[fits]), _MATCH_MARGINS, (0, 1)))
    if _is_listed(name):
        trust = max(trust, ranking_skill(margins, cosines, fits))
    rank = _mean_rank(margins, cosines, fits, weights)
    return trust * float(np.interp(rank - _doubt(name, margins, fits, rejected), _TRUST_RANKS, (0, 1)))


def _doubt(name: str, margins: np.ndarray, fits: np.ndarray, rejected: np.ndarray) -> float:
    """Return the `_mean_rank` that a name must reach for its matches to stand. It is 0 for a plain word."""
    clear_margin = _CLEAR_MARGIN
    if name[:1].isupper():
        clear_margin += _CAPITAL_MARGIN
    if _is_listed(name):
        clear_margin -= _LISTED_MARGIN
    wrong_matches = (margins[rejected] >= 0).sum()
    return (
        _looked_up(_DOUBT_BY_CLEARNESS, np.median(margins[fits]) - clear_margin)
        + _looked_up(_DOUBT_BY_BEST_MARGIN, np.sort(margins)[-_BEST_MATCHES:].mean())
        + _looked_up(_DOUBT_BY_WRONG_SHARE, wrong_matches / (wrong_matches + fits.sum()))
    )


def _looked_up(table: dict[float, float], key: float) -> float:
    """Return a table's value for a key, interpolated between its entries."""
    return float(np.interp(key, list(table), list(table.values())))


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


def ranking_skill(margins: np.ndarray, cosines: np.ndarray, fits: np.ndarray) -> float:
    """Return how well the prior tells the word's photos from their nearest neighbours, from 0 to 1."""
    if fits.all() or not fits.any():
        return 0.0
    nearness = cosines[fits].mean(axis=0)[~fits]
    neighbours = margins[~fits][np.argsort(-nearness)[:_NEIGHBOURS]]
    share = (margins[fits][:, None] > neighbours).mean()
    hint = np.interp(margins[fits], _HINT_MARGINS, (0, 1)).mean()
    return float(hint * np.interp(share, _RANKING_SHARES, (0, 1)))


def _is_listed(name: str) -> bool:
    return fold(name) in _listed_words()


@cache
def _listed_words() -> frozenset[str]:
    from seewhy.words.open.zero_shot import listed_words  # which imports the encoders

    return frozenset(map(fold, listed_words()))
