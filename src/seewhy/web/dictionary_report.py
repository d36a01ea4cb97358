"""The page of `words learn --report`: example patches of visual words, the co-clustering, and its sampler."""

from collections.abc import Mapping, Sequence
from itertools import chain, zip_longest
from operator import itemgetter
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from PIL import Image

from seewhy.cdbcc.state import block_totals, group_sums
from seewhy.web.pages import figure_uri, picture_uri, write_page
from seewhy.words.dictionary.encoding import Learned
from seewhy.words.dictionary.portraits import VisualWordPortrait, portraits, topic_words, word_counts

# Patches that are shown for each text word.
_MOST_PATCHES = 3
# Lines between the blocks of the count matrix, along either side. If there are more, none is drawn.
_MOST_LINES = 64
# Cells along either side of the picture of the count matrix. Neighbours are summed to fit.
_MOST_CELLS = 400


def write_dictionary_report(path: Path, learned: Learned, photos: Sequence[Path]) -> None:
    """Write a self-contained page about a dictionary, with patches from the `photos` it was learned on."""
    dictionary = learned.dictionary
    trace = dictionary.summary.get("trace")
    shown = portraits(learned, photos)
    write_page(
        path,
        "dictionary.html",
        dictionary=dictionary,
        summary=dictionary.summary,
        portraits=shown,
        by_word=_by_word(shown),
        picture_uri=picture_uri,
        topics=topic_words(learned) if trace else [],
        blocks=figure_uri(_plot_blocks(learned)) if dictionary.words else None,
        trace=figure_uri(_plot_trace(trace)) if trace else None,
    )


def _by_word(shown: Sequence[VisualWordPortrait]) -> dict[str, list[tuple[int, Image.Image]]]:
    """Return for each text word, alphabetically, a few patches with the numbers of their visual words.

    They come in turn from the visual words in which it has the largest share, and from photos that have it.
    """
    candidates: dict[str, list[tuple[float, list[tuple[int, Image.Image]]]]] = {}
    for portrait in shown:
        for word, share in portrait.words:
            pairs = zip(portrait.patches, portrait.patch_words, strict=True)
            patches = [(portrait.number, patch) for patch, words in pairs if word in words]
            if patches:
                candidates.setdefault(word, []).append((share, patches))
    by_word = {}
    for word in sorted(candidates, key=str.casefold):
        largest_first = sorted(candidates[word], key=itemgetter(0), reverse=True)
        in_turn = chain.from_iterable(zip_longest(*(patches for _, patches in largest_first)))
        by_word[word] = [each for each in in_turn if each][:_MOST_PATCHES]
    return by_word


def _plot_blocks(learned: Learned) -> Figure:
    """Plot the paper's matrix R, the counts of each Gaussian with each text word, sorted into its blocks.

    A cell shows its count over the count that chance would give. Visual words follow their strongest topics.
    """
    counts = word_counts(learned)  # (Gaussians, text words)
    visual_words = learned.dictionary.visual_words  # of each Gaussian
    topics = learned.dictionary.topics  # of each text word
    block_counts = block_totals(counts, visual_words, topics)  # (visual words, topics)
    strongest_topic = _enrichment(block_counts).argmax(axis=1)
    row_order = np.lexsort((visual_words, strongest_topic[visual_words]))
    word_order = np.argsort(topics, kind="stable")
    sorted_counts = counts[row_order][:, word_order]
    cells = _summed_to_fit(_summed_to_fit(sorted_counts).T).T

    figure = Figure(figsize=(10, 6))
    axes = figure.subplots()
    extent = (0, len(topics), len(visual_words), 0)
    shown = np.log2(_enrichment(cells).clip(1))
    picture = axes.imshow(shown, cmap="Blues", aspect="auto", interpolation="nearest", extent=extent)
    for edge in _block_edges(visual_words[row_order]):
        axes.axhline(edge, color="0.6", linewidth=0.3)
    for edge in _block_edges(topics[word_order]):
        axes.axvline(edge, color="0.6", linewidth=0.3)
    axes.set(xlabel="text words, by topic", ylabel="Gaussians, by visual word")
    figure.colorbar(picture, label="log₂ of count ÷ expected count")
    return figure


def _block_edges(labels: np.ndarray) -> list[int]:
    """Return the positions at which `labels` change, or none if they are too many to draw."""
    edges = (np.flatnonzero(np.diff(labels)) + 1).tolist()
    return edges if len(edges) <= _MOST_LINES else []


def _enrichment(counts: np.ndarray) -> np.ndarray:
    """Return count / (expected + 1) for each cell of a matrix, expected from its row and column totals."""
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0) / max(counts.sum(), 1))
    return counts / (expected + 1)


def _summed_to_fit(counts: np.ndarray) -> np.ndarray:
    """Return a matrix with neighbouring rows summed, so that it has `_MOST_CELLS` rows at most."""
    rows = len(counts)
    return group_sums(counts, np.arange(rows) * min(_MOST_CELLS, rows) // rows)


def _plot_trace(trace: Mapping[str, Sequence[float]]) -> Figure:
    """Plot the log joint probability and the number of Gaussians after each sweep of the sampler."""
    figure = Figure(figsize=(10, 2.8), layout="constrained")
    titles = {"log_joint": "log joint", "n_gaussians": "Gaussians"}
    for axes, (name, title) in zip(figure.subplots(1, len(titles)), titles.items(), strict=True):
        axes.plot(np.arange(len(trace[name])) + 1, trace[name], marker=".")
        axes.set(title=title, xlabel="sweep")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(5, integer=True))
        axes.spines[["top", "right"]].set_visible(False)
    return figure
