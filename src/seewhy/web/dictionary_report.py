"""The page of `words learn --report`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from seewhy.cdbcc.state import group_sums
from seewhy.web.pages import figure_uri, picture_uri, write_page
from seewhy.words.dictionary.encoding import Learned
from seewhy.words.dictionary.portraits import VisualWordPortrait, portraits, topic_words, word_counts

_MOST_PORTRAITS = 3  # for each text word
_MOST_LINES = 64  # between blocks, along either side
_MOST_CELLS = 400  # along either side of the picture of R; neighbours are summed to fit


def write_dictionary_report(
    path: Path,
    learned: Learned,
    photos: Sequence[Path],
) -> None:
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
        blocks=figure_uri(_blocks(learned)) if dictionary.words else None,
        trace=figure_uri(_trace(trace)) if trace else None,
    )


def _by_word(shown: Sequence[VisualWordPortrait]) -> dict[str, list[VisualWordPortrait]]:
    """For each text word, the visual words that tell most of it."""
    found = dict[str, list[VisualWordPortrait]]()
    pairs = [(word, share, each) for each in shown for word, share in each.words]
    for word, _, portrait in sorted(pairs, key=lambda pair: (pair[0].casefold(), -pair[1])):
        found.setdefault(word, []).append(portrait)
    return {word: own[:_MOST_PORTRAITS] for word, own in found.items()}


def _blocks(learned: Learned) -> Figure:
    """R over the counts that its totals alone would give. Visual words follow their strongest topics."""
    counts = word_counts(learned)
    rows = learned.dictionary.visual_words
    topics = learned.dictionary.topics
    strongest = _enrichment(group_sums(group_sums(counts, rows).T, topics).T).argmax(axis=1)
    row_order = np.lexsort((rows, strongest[rows]))
    word_order = np.argsort(topics, kind="stable")
    cells = _summed_to_fit(_summed_to_fit(counts[row_order][:, word_order]).T).T

    figure = Figure(figsize=(10, 6))
    axes = figure.subplots()
    extent = (0, len(topics), len(rows), 0)
    shown = np.log2(_enrichment(cells).clip(1))
    picture = axes.imshow(shown, cmap="Blues", aspect="auto", interpolation="nearest", extent=extent)
    for line, labels in ((axes.axhline, rows[row_order]), (axes.axvline, topics[word_order])):
        edges = (np.flatnonzero(np.diff(labels)) + 1).tolist()
        for edge in edges if len(edges) <= _MOST_LINES else ():
            line(edge, color="0.6", linewidth=0.3)
    axes.set(xlabel="text words, by topic", ylabel="Gaussians, by visual word")
    figure.colorbar(picture, label="log₂ of count ÷ expected count")
    return figure


def _enrichment(counts: np.ndarray) -> np.ndarray:
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0) / max(counts.sum(), 1))
    return counts / (expected + 1)


def _summed_to_fit(counts: np.ndarray) -> np.ndarray:
    return group_sums(counts, np.arange(len(counts)) * min(_MOST_CELLS, len(counts)) // len(counts))


def _trace(trace: Mapping[str, Sequence[float]]) -> Figure:
    figure = Figure(figsize=(10, 2.8), layout="constrained")
    titles = {"log_joint": "log joint", "n_gaussians": "Gaussians"}
    for axes, (name, title) in zip(figure.subplots(1, len(titles)), titles.items(), strict=True):
        axes.plot(np.arange(len(trace[name])) + 1, trace[name], marker=".")
        axes.set(title=title, xlabel="sweep")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(5, integer=True))
        axes.spines[["top", "right"]].set_visible(False)
    return figure
