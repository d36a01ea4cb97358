"""What a model was trained from, and the terms that the makers of each thing state.

A model file holds these words as they were when it was trained. They are a record, and no legal advice.
"""

from collections.abc import Iterable
from typing import NamedTuple

from seewhy.runtime.errors import log


class TrainingSource(NamedTuple):
    """Weights, a teacher or pictures that a model has learned from."""

    name: str
    terms: str  #: as its makers state them
    non_commercial: bool = False  #: whether those terms allow only non-commercial use


#: The weights that a new network starts from.
IMAGENET = TrainingSource("ResNet-18 (timm/resnet18.a1_in1k), which was trained on ImageNet", "Apache-2.0")
#: The pictures of the shipped models.
RESEARCH_DATA = TrainingSource(
    "the research data of seewhy's fast and accurate, which their model cards list",
    "much of it is for non-commercial research only",
    non_commercial=True,
)
#: All that is known of most files of formats 1 and 2.
UNRECORDED = TrainingSource(
    "a model of format 1 or 2, which does not record what it was trained from", "not known"
)

DETR = TrainingSource("DETR (facebook/detr-resnet-50)", "Apache-2.0")
SIGLIP = TrainingSource("SigLIP 2, by Google", "Apache-2.0")
DINOV2 = TrainingSource("DINOv2, by Meta", "Apache-2.0")


def supplied(what: str) -> TrainingSource:
    """Return the origin for pictures or a teacher that the user supplied, whose terms seewhy cannot know."""
    return TrainingSource(what, "not known: supplied by whoever trained the model")


def distinct(origins: Iterable[TrainingSource]) -> tuple[TrainingSource, ...]:
    """Return the origins in their order, each once."""
    return tuple(dict.fromkeys(origins))


def note_terms(origins: Iterable[TrainingSource]) -> None:
    """Log that weights are non-commercial, if they are, and how to get others. A command prints it once."""
    if any(origin.non_commercial for origin in origins):
        log.info(
            "these weights learned from non-commercial research data; for a detector of your own, run: "
            "seewhy people train --footage VIDEO --from imagenet -o FILE",
            extra={"once": True},
        )
