"""The `open` detector: boxes are proposed, and SigLIP 2 names the best of them.

A box's score is its quality, the chance that it fits one thing, times the chance that its name is right.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageOps
from scipy.special import expit, logit

from seewhy.boxes.classes import COCO_BY_ID, class_key
from seewhy.boxes.detections import Detections
from seewhy.boxes.geometry import as_boxes, suppress
from seewhy.media.frames import Frame
from seewhy.naming.namer import HeatMaps, Namer
from seewhy.naming.proposals import SURE, Basis, Proposal, distinct, from_heat, overlooked
from seewhy.naming.quality import Guesses
from seewhy.naming.regions import find_regions
from seewhy.people.detectors.base import MIN_HEIGHT, Detector
from seewhy.people.detectors.detr import Detr
from seewhy.people.detectors.general import Candidates, is_large

#: The default least score.
THRESHOLD = 0.2
#: The least score of a box that a student learns.
_LABEL_THRESHOLD = 0.33

#: A box of a lower quality is not named, and is reported as all but rejected.
_LEAST_NAMED_QUALITY = 0.08
#: The most boxes of each phrase's heat map that are named in one picture.
_MOST_NAMED = 4
#: The most boxes that are named in one picture though the heat map says nothing of them.
_MOST_OVERLOOKED = 2
#: The log odds that a name is right, for each unit of its box's margin.
_NAME_SLOPE = 1.5
#: The margin that is assumed for a box that is too poor to be named.
_UNNAMED_MARGIN = -1.0
#: Where a phrase is one of DETR's classes, a box of that class nears the threshold at this score of DETR's.
_DETR_THRESHOLD = 0.8
#: The least margin of such a box for that phrase. Another phrase must do better to take the box.
_LABEL_MARGIN = 1.5


class OpenDetector(Detector):
    """Finds whatever the phrases in `classes` name. Its weights are downloaded on first use."""

    threshold = THRESHOLD
    min_height = 25

    def __init__(self, classes: Sequence[str]) -> None:
        self.classes = tuple(classes)
        self.namer = Namer(classes)
        self._detr = Detr()
        phrase_of_key = {class_key(phrase): number for number, phrase in enumerate(classes)}
        self._phrase_of_label = [phrase_of_key.get(name) for name in COCO_BY_ID]
        self._knows_all = set(phrase_of_key) <= set(COCO_BY_ID)

    @property
    def label_threshold(self) -> float:
        """It is higher than `threshold`, since many of the boxes between the two are parts or groups."""
        return _LABEL_THRESHOLD

    def __reduce__(self) -> tuple[Any, ...]:
        return OpenDetector, (self.classes,)

    def find(self, frame: Frame, threshold: float, min_height: float) -> Detections:
        """Return the boxes that score `threshold` or more, each with its likeliest class, best first.

        At a threshold of 0, the proposals that were rejected are among them. `min_height` applies to a box's
        longer side.
        """
        picture = frame.image
        objects = self.objects(picture, min_height)
        proposals = distinct(self.labelled(objects) + self.surveyed(picture, objects, min_height))
        return self.scored(proposals, self._margins(picture, proposals), threshold)

    def for_video(self, threshold: float) -> Detector:
        """Return a detector that names each thing of a video a few times, and then follows it."""
        from seewhy.naming.video import VideoDetector  # which is built on this class

        return VideoDetector(self, threshold)

    def objects(self, picture: Image.Image, min_height: float) -> Candidates:
        """Return DETR's boxes of any class and any score, without duplicates, best first."""
        # DETR is not made to look closer than it does for people, since the heat map has the small things.
        found = self._detr.candidates(picture, max(min_height, MIN_HEIGHT))
        found = found._replace(xyxy=found.xyxy.clip(0, np.tile(picture.size, 2)))
        found = found.selected(is_large(found.xyxy, min_height))
        return found.selected(suppress(found.xyxy, found.scores, self._detr.nms_iou))

    def labelled(self, objects: Candidates) -> list[Proposal]:
        """Return those of DETR's `objects` that it calls by one of the phrases itself."""
        proposals = []
        for box, score, label in zip(*objects, strict=True):
            phrase = self._phrase_of_label[label]
            quality = expit(logit(score) - logit(_DETR_THRESHOLD) + logit(THRESHOLD))
            if phrase is not None and quality >= _LEAST_NAMED_QUALITY:
                proposals.append(Proposal(box, quality, Basis.LABEL, phrase, score))
        return proposals

    def objects_upside_down(self, picture: Image.Image, min_height: float) -> Candidates:
        """Return the `objects` of the picture turned upside down, in the pixels of the upright one.

        DETR has learned to take for background whatever COCO's photos show and do not label, such as a
        bollard or a bin. Upside down, it does not know them for that, and draws boxes round them.
        """
        found = self.objects(ImageOps.flip(picture), min_height)
        left, top, right, bottom = found.xyxy.T
        turned_back = np.column_stack([left, picture.height - bottom, right, picture.height - top])
        return found._replace(xyxy=turned_back)

    def guesses(self, view: HeatMaps, objects: Candidates, min_height: float) -> list[Guesses]:
        """Return the boxes that may fit each phrase in a picture, whose `view` and `objects` are given."""
        all_regions = [find_regions(self.namer, view, phrase) for phrase in range(len(self.classes))]
        upside_down = Candidates.none()
        if any(len(regions) for regions in all_regions):  # or else the picture shows none of the phrases
            upside_down = self.objects_upside_down(view.picture, min_height)
        return [Guesses(objects, upside_down, each[is_large(each, min_height)]) for each in all_regions]

    def surveyed(self, picture: Image.Image, objects: Candidates, min_height: float) -> list[Proposal]:
        """Make each phrase's heat map, and return its regions and DETR's boxes as it rates them."""
        view = self.namer.view(picture)
        proposals = []
        for phrase, guesses in enumerate(self.guesses(view, objects, min_height)):
            proposals += from_heat(guesses, view.margins[phrase], picture.size, phrase)
        proposals = [
            each for each in proposals if each.objectness >= SURE or each.quality >= _LEAST_NAMED_QUALITY
        ]
        return proposals + overlooked(objects, view.margins, picture.size)[:_MOST_OVERLOOKED]

    def scored(self, proposals: Sequence[Proposal], margins: np.ndarray, threshold: float) -> Detections:
        """Return the proposals that reach `threshold`, best first, given their `margins` (n, phrases)."""
        named = []
        for proposal, given in zip(proposals, margins, strict=True):
            least = _LABEL_MARGIN if proposal.basis is Basis.LABEL else -np.inf
            row = np.maximum(given, self._only(proposal.phrase, least))
            score = proposal.quality * expit(_NAME_SLOPE * row.max())
            named.append(proposal._replace(quality=score, phrase=int(row.argmax())))
        kept = [each for each in distinct(named) if each.quality >= threshold]
        kept.sort(key=lambda each: -each.quality)
        return Detections(
            as_boxes([each.box for each in kept]),
            np.array([each.quality for each in kept]),
            class_name=np.take(self.classes, np.array([each.phrase for each in kept], int)),
        )

    def needs_naming(self, proposal: Proposal) -> bool:
        """Return whether a proposal's name is in doubt. DETR's own is, if it may take a raccoon for a cat."""
        return proposal.basis is not Basis.LABEL or not self._knows_all

    def _only(self, phrase: int | None, margin: float) -> np.ndarray:
        """Return the margins (phrases,) of a box that can show only this phrase."""
        return np.where(np.arange(len(self.classes)) == phrase, margin, -np.inf)

    def _margins(self, picture: Image.Image, proposals: Sequence[Proposal]) -> np.ndarray:
        """Name the proposals, which come best first, and return their margins (n, phrases).

        Naming takes long. So of a heat map's many good boxes, the later ones get the median of the first.
        """
        named: dict[int, list[float]] = {phrase: [] for phrase in range(len(self.classes))}
        rows = []
        for proposal in proposals:
            phrase = proposal.phrase
            if phrase is None:
                rows.append(self.namer.name(picture, proposal.box))
            elif proposal.quality < _LEAST_NAMED_QUALITY or not self.needs_naming(proposal):
                rows.append(self._only(phrase, _UNNAMED_MARGIN))
            elif len(named[phrase]) < _MOST_NAMED:
                rows.append(self.namer.name(picture, proposal.box))
                named[phrase].append(rows[-1][phrase])
            else:
                rows.append(self._only(phrase, float(np.median(named[phrase]))))
        return np.reshape(rows, (len(proposals), len(self.classes)))
