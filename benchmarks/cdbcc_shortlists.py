"""What the samplers' shortlists leave out: how often a sweep without them draws a cluster outside them."""

from copy import copy, deepcopy
from pathlib import Path
from unittest.mock import patch

import click
import numpy as np

from seewhy.cdbcc import cluster_sampler, gaussian_sampler
from seewhy.cdbcc.chain import Chain
from seewhy.cdbcc.neighbours import Shortlist
from seewhy.cdbcc.state import Partition
from seewhy.words.collection.reading import read_collection
from seewhy.words.dictionary.learning import Recipe, learn_dictionary

#: For ω, "without" is this: weighing all of 2,000 Gaussians for every descriptor would take far too long.
WIDE = Shortlist(length=100, margin=80.0)


def outside(before: np.ndarray, after: np.ndarray, shortlist: np.ndarray, known: int) -> str:
    """Format the share of draws that are neither the item's own cluster, nor listed, nor newly founded."""
    missed = (after != before) & (after < known) & ~(shortlist == after[:, None]).any(axis=1)
    return f"{100 * missed.mean():.2f}% ({100 * np.mean(after != before):.0f}% move)"


def omega(chain: Chain) -> str:
    """Sweep over ω with wide shortlists, and format the share of draws outside the usual ones."""
    data = chain.data
    state = chain.state
    priors = chain.priors
    before = state.gaussians.copy()
    known = state.n_gaussians
    shortlist = gaussian_sampler.near_gaussians(data, state, priors)
    gaussian_sampler.sample_gaussians(data, state, priors, chain.rng, WIDE)
    return outside(before, state.gaussians, shortlist, known)


def clusters(chain: Chain, side: cluster_sampler.Side, labels: np.ndarray, prior: Partition) -> str:
    """Sweep over zˣ or zʷ without shortlists, and format the share of draws outside the usual ones.

    The number of clusters is held, so that their labels stay comparable.
    """
    size = prior.size or labels.max() + 1
    rates = chain.priors.rates
    shortlist = cluster_sampler.near_clusters(side, labels, size, rates)
    everything = Shortlist(size, np.inf)
    after = cluster_sampler.sample_side(side, labels, prior._replace(size=size), rates, chain.rng, everything)
    return outside(labels, after, shortlist, size)


def close_and_measure(chain: Chain, close=Chain._close) -> None:
    """Stand in for `Chain._close`, and print a row of the table.

    ω and zˣ are measured as the last full sweep left them, and zʷ after its own sweeps, on a scaled-down R.
    """
    before = copy(chain)
    before.state = deepcopy(chain.state)
    close(chain)
    rows = cluster_sampler.row_side(before.state.counts(chain.data), before.state)
    zx = clusters(before, rows, before.state.visual_words, before.priors.visual_words)
    counts = chain.state.counts(chain.data)
    words = cluster_sampler.word_side(counts * chain.state.row_exposures.sum() / counts.sum(), chain.state)
    zw = clusters(chain, words, chain.state.topics, chain.priors.topics)
    print(f"{omega(before)} | {zx} | {zw} |", flush=True)


@click.command(help=__doc__)
@click.option("--data", type=Path, default="../shared/data")
def main(data: Path) -> None:
    photos = read_collection(data / "words/corel5k/train").photos[::4]
    print("| K=256 | ω | zˣ | zʷ |\n|---|---|---|---|")
    for descriptor in ("dinov2", "sift"):
        print(f"| {descriptor} | ", end="")
        with patch.object(Chain, "_close", close_and_measure):
            learn_dictionary([p.path for p in photos], [p.words for p in photos], Recipe(256, descriptor))


if __name__ == "__main__":
    main()
