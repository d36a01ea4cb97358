"""One run of the sampler: the start, the sweeps, what is refreshed between them, and when to stop."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seewhy.cdbcc import hyper
from seewhy.cdbcc.cluster_sampler import row_side, sample_topics, sample_visual_words, word_side
from seewhy.cdbcc.gaussian_sampler import sample_gaussians
from seewhy.cdbcc.joint import log_joint, posterior_means
from seewhy.cdbcc.merging import merge_gaussians, merge_topics
from seewhy.cdbcc.neighbours import nearest
from seewhy.cdbcc.start import group_by_profile, group_descriptors
from seewhy.cdbcc.state import (
    INFINITE,
    ChainState,
    GammaPrior,
    Observations,
    Partition,
    Priors,
    blocks,
    group_sums,
    renumbered,
)

#: The first k-means has a centre for this many descriptors, within the bounds below.
_DESCRIPTORS_PER_GAUSSIAN = 40
#: It has at least this many centres, if there are descriptors enough.
_LEAST_START_GAUSSIANS = 128
#: It has at most this many, unless K asks for more.
_MOST_START_GAUSSIANS = 2048
#: The number of topics from which L is inferred by default.
_START_TOPICS = 32
#: The number of sweeps over zʷ that end a run.
_CLOSING_SWEEPS = 5


@dataclass(frozen=True)
class ChainSettings:
    """`CDBCC`'s settings, checked.

    `noise` is None where it is to be estimated. `n_gaussians` and `n_topics` are `INFINITE`, which is 0,
    where they are to be inferred.
    """

    n_clusters: int
    n_gaussians: int
    n_topics: int
    corrected: bool
    start_gaussians: int | None
    start_topics: int | None
    sample_gaussians: bool
    topics_last: bool
    noise: float | None
    topic_evidence: float
    max_sweeps: int
    tol: float


class Sweep(NamedTuple):
    """The chain after one sweep."""

    log_joint: float
    n_gaussians: int
    n_topics: int


class Chain:
    """A Markov chain over the assignments of `data`. The descriptors of `extra` only give R₀.

    `spread` (D,) is the diagonal of Σ₀. Making a chain finds its start, and `run` samples from there.
    """

    def __init__(
        self,
        data: Observations,
        extra: Observations | None,
        spread: np.ndarray,
        settings: ChainSettings,
        rng: np.random.Generator,
    ) -> None:
        self.data = data
        self.extra = extra
        self.settings = settings
        self.rng = rng
        self.trace: list[Sweep] = []
        gaussians, noise = self._first_gaussians()
        n_gaussians = settings.n_gaussians or gaussians.max() + 1
        n_words = data.words.shape[1]
        self.state = ChainState(
            gaussians=gaussians,
            visual_words=np.zeros(n_gaussians, np.int64),
            topics=np.arange(n_words),
            extra_counts=np.zeros((n_gaussians, n_words)),
            row_exposures=np.ones(n_gaussians),
            word_exposures=np.ones(n_words),
            anchored=np.zeros(n_gaussians, bool),
        )
        # ζ = V favours visual words of equal size; γ, η and the rates are estimated below.
        self.priors = Priors(
            noise=noise,
            spread=spread,
            gaussians=Partition(settings.n_gaussians, 1.0),
            visual_words=Partition(settings.n_clusters, float(n_gaussians)),
            topics=Partition(n_words, 1.0),
            rates=GammaPrior(1.0, 1.0),
        )

        self._count_extra()
        counts = self._update_exposures()
        self.state.visual_words = group_by_profile(row_side(counts, self.state), settings.n_clusters, rng)
        if not settings.topics_last:
            self._start_topics(counts)
        self._estimate_priors(counts)

    def run(self) -> None:
        """Sweep until the log joint has settled or `max_sweeps` is reached, and then finish the topics."""
        while len(self.trace) < self.settings.max_sweeps and not self.settled():
            self._sweep()
        self._close()

    def settled(self) -> bool:
        """Return whether the last two sweeps together gained less than 2 · `tol` · N · D nats."""
        joints = [step.log_joint for step in self.trace]
        enough = 2 * self.settings.tol * self.data.descriptors.size
        return len(joints) > 2 and max(joints[-2:]) - max(joints[:-2]) < enough

    def mixture(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the Gaussians' posterior means (V, D), and their shares of the descriptors (V,)."""
        weights = self.state.sizes().astype(float)
        if self.settings.n_gaussians != INFINITE:
            weights += self.priors.gaussians.concentration / self.settings.n_gaussians
        return posterior_means(self.data, self.state, self.priors), weights / weights.sum()

    def _sweep(self) -> None:
        """Sample ω, zˣ and zʷ in turn, estimate the hyper-parameters again, and add to the trace."""
        data = self.data
        state = self.state
        if self.settings.sample_gaussians:
            sample_gaussians(data, state, self.priors, self.rng)
            if self.settings.n_gaussians == INFINITE:
                merge_gaussians(data, state, self.priors)
            if self.settings.noise is None:
                noise = hyper.noise_variance(data.descriptors, state.gaussians)
                self.priors = self.priors._replace(noise=noise)
        counts = self._update_exposures()
        sample_visual_words(counts, state, self.priors, self.rng)
        if not self.settings.topics_last:
            self._sweep_topics(counts)
        self._estimate_priors(counts)
        joint = log_joint(data, state, self.priors)
        self.trace.append(Sweep(joint, state.n_gaussians, len(np.unique(state.topics))))

    def _close(self) -> None:
        """With ω held fixed, count R₀ afresh, and sample zˣ once more and zʷ several times."""
        if self.settings.sample_gaussians:
            self._count_extra()
        counts = self._update_exposures()
        sample_visual_words(counts, self.state, self.priors, self.rng)
        if self.settings.topics_last:
            by_visual_word = group_sums(counts, self.state.visual_words)
            weight = hyper.count_weight(by_visual_word, self.settings.topic_evidence)
            counts *= weight
            self.state.row_exposures *= weight
            self._start_topics(counts)
        for _ in range(_CLOSING_SWEEPS):
            self._estimate_priors(counts)
            self._sweep_topics(counts)

    def _sweep_topics(self, counts: np.ndarray) -> None:
        sample_topics(counts, self.state, self.priors, self.rng)
        if self.settings.n_topics == INFINITE:
            merge_topics(counts, self.state, self.priors)

    def _first_gaussians(self) -> tuple[np.ndarray, float]:
        """Return a first ω by k-means, and the noise variance from its residuals.

        Where V is inferred, the variance comes from a finer k-means, which has clusters to spare.
        """
        x = self.data.descriptors
        settings = self.settings
        fine_size = min(len(x) // _DESCRIPTORS_PER_GAUSSIAN, _MOST_START_GAUSSIANS)
        fine_size = max(fine_size, _LEAST_START_GAUSSIANS, 2 * settings.n_clusters)
        fine_size = min(fine_size, len(x) // 6 + 1)  # a group needs a few descriptors to show the noise
        size = settings.n_gaussians or settings.start_gaussians or fine_size
        labels, fine = group_descriptors(x, size, fine_size, self.rng)
        if settings.n_gaussians != INFINITE:
            return labels, settings.noise or hyper.noise_variance(x, labels)
        return renumbered(labels), settings.noise or hyper.noise_variance(x, fine)

    def _start_topics(self, counts: np.ndarray) -> None:
        """Set zʷ by k-means on the words' columns of R."""
        size = self.settings.n_topics or self.settings.start_topics or _START_TOPICS
        labels = group_by_profile(word_side(counts, self.state), size, self.rng)
        self.state.topics = renumbered(labels)
        self.priors = self.priors._replace(topics=Partition(self.settings.n_topics, 1.0))

    def _count_extra(self) -> None:
        """Set R₀ to the words of the extra descriptors, each at its most probable Gaussian."""
        if self.extra is not None:
            means, shares = self.mixture()
            labels = nearest(self.extra.descriptors, means, self.priors.noise * np.log(shares))
            self.state.extra_counts = group_sums(self.extra.words, labels, len(means))

    def _update_exposures(self) -> np.ndarray:
        """Set the exposures to the totals of R, for the next sweep to hold fixed. Returns R."""
        state = self.state
        words = self.data.words
        if not self.settings.corrected:
            return state.counts(self.data)
        # A lone descriptor's Gaussian must stay free to vanish, so it gives up its R₀ and its exposure.
        state.anchored = (state.sizes() > 1) | (self.settings.n_gaussians != INFINITE)
        state.extra_counts[~state.anchored] = 0
        counts = state.counts(self.data)
        state.new_exposure = words.sum() / words.shape[0]
        state.row_exposures = np.where(state.anchored, counts.sum(axis=1), 0).clip(state.new_exposure)
        state.word_exposures = counts.sum(axis=0) / counts.sum()
        return counts

    def _estimate_priors(self, counts: np.ndarray) -> None:
        """Estimate γ, η and the prior of the blocks' rates from the state, given R = `counts`."""
        state = self.state
        priors = self.priors
        gamma = hyper.concentration(state.n_gaussians, len(state.gaussians))
        eta = hyper.concentration(len(np.unique(state.topics)), len(state.topics))
        self.priors = priors._replace(
            gaussians=priors.gaussians._replace(concentration=gamma),
            topics=priors.topics._replace(concentration=eta),
            rates=hyper.block_rates(*blocks(state, counts)),
        )
