"""What training returns: the new model, and how it and the old one did on the held-out pictures."""

from collections.abc import Sequence
from dataclasses import dataclass

from seewhy.boxes.evaluation.scoring import Evaluation, evaluate
from seewhy.people.network.model import PeopleModel
from seewhy.people.network.running import Network
from seewhy.people.training.examples import Example
from seewhy.runtime.progress import progress


@dataclass(frozen=True)
class HeldOutScore:
    """How a model did on the held-out pictures, at its own threshold. Model files store these fields."""

    pictures: int
    people: int  #: the labelled boxes, of whatever class
    threshold: float
    misses: int
    false_alarms: int
    miss_rate: float | None  #: the log-average; there is none without labels

    @property
    def mistakes(self) -> int:
        """The misses and the false alarms together."""
        return self.misses + self.false_alarms

    @classmethod
    def of(cls, evaluation: Evaluation, threshold: float) -> "HeldOutScore":
        """Read the counts at one threshold from an evaluation."""
        point = evaluation.at(threshold)
        miss_rate = evaluation.miss_rate if evaluation.people else None
        return cls(point.images, evaluation.people, threshold, point.misses, point.false_alarms, miss_rate)


@dataclass(frozen=True)
class TrainingResult:
    """A new model with its score, and the score of the model that it started from, if there was one."""

    model: PeopleModel
    after: HeldOutScore | None
    before: HeldOutScore | None

    @property
    def is_better(self) -> bool | None:
        """Whether the new model makes fewer mistakes than the old, or None if they were not compared."""
        if self.before is None or self.after is None:
            return None
        return self.after.mistakes < self.before.mistakes

    @property
    def is_worse(self) -> bool:
        """Whether the two models were compared, and the new one makes more mistakes."""
        if self.before is None or self.after is None:
            return False
        return self.after.mistakes > self.before.mistakes


def score(model: PeopleModel, examples: Sequence[Example], min_height: float) -> HeldOutScore:
    """Run a model on labelled pictures, and count its mistakes at its own threshold."""
    network = Network(model)
    found = [
        network.scored_boxes(each.picture, min_height).detections(0) for each in progress(examples, "scoring")
    ]
    evaluation = evaluate([each.truth for each in examples], found, classes=model.architecture.classes)
    return HeldOutScore.of(evaluation, model.threshold)
