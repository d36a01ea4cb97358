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
_MATCH_MARGINS = (-0.5, 0.25)
# The doubt in a name, by the mean margin of so many of its best matches. A faint name, as "Pip" is, matches
# by chance. A general one, as "wild bird", has a listed word for a rival. A species scores far higher.
_BEST_MATCHES = 5
_DOUBT_BY_MARGIN = {0.5: 1, 1.2: 0, 4.0: 0, 5.0: 1}
# The mean ranks at which a name in doubt loses all trust, and none. A random match has the rank 0.5.
_TRUST_RANKS = (0.45, 0.5)
# The shares of rejected matches among the judged photos at which it loses none, and all.
_WRONG_SHARES = (0.1, 0.35)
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
    well, since owners also confirm what it has missed. A faint or a very specific name is in doubt. It must
    also pass `_mean_rank`, whose `weights` these are, and its `rejected` (m,) matches count against it.
    """
    if not fits.any():
        return 1.0
    trust = float(np.interp(np.median(margins[fits]), _MATCH_MARGINS, (0, 1)))
    if fold(name) in _listed_words():
        return max(trust, ranking_skill(margins, cosines, fits))
    best_margin = np.sort(margins)[-_BEST_MATCHES:].mean()
    doubt = np.interp(best_margin, list(_DOUBT_BY_MARGIN), list(_DOUBT_BY_MARGIN.values()))
    narrowness = np.interp(_mean_rank(margins, cosines, fits, weights), _TRUST_RANKS, (1, 0))
    wrong_matches = (margins[rejected] >= 0).sum()
    wrong_share = wrong_matches / (wrong_matches + fits.sum())
    narrowness = max(narrowness, np.interp(wrong_share, _WRONG_SHARES, (0, 1)))
    return float(trust * (1 - doubt * narrowness))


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


@cache
def _listed_words() -> frozenset[str]:
    from seewhy.words.open.zero_shot import listed_words  # which imports the encoders

    return frozenset(map(fold, listed_words()))
