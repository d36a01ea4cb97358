"""Telling scenery from people, by how the place of a candidate box changes over a camera's samples."""

import statistics
from collections.abc import Iterator, Sequence
from enum import Enum, auto

from seewhy.boxes.geometry import covered, iou
from seewhy.people.camera.samples import Sample, SampleBox, same_scene, time_span

#: Two views that are at least this similar show the same object, though perhaps in another pose.
SAME_OBJECT = 0.45
#: Two views that are at least this similar show that nothing has moved.
_UNMOVED = 0.85
#: Their shading must then correlate by this much too.
_SAME_SHADING = 0.8
#: From this IoU on, a box of another sample is the candidate itself, and nobody in front of it.
_SAME_BOX = 0.7
#: Another box that covers this share of a candidate explains why its view has changed a little.
_TOUCHING = 0.05
#: Boxes that cover this share of a candidate between them explain why it cannot be seen at all.
_HIDING = 0.3
#: Scenery is unmoved in this share of the samples in which nobody hides it.
_UNMOVED_SHARE = 0.7
#: It must be unmoved in at least this many samples.
_FEWEST_UNMOVED = 3
#: The quick test compares at most this many samples.
_QUICK_SAMPLES = 6
#: The test for swaying compares at most this many samples.
_SWAY_SAMPLES = 40
#: In this many seconds, someone who walks has left their box.
_STEP_SECONDS = 1.0
#: The least sway of a person, in hundredths of a box's width. Noise gives about 0.3, and people 0.8 to 2.
_PERSON_SWAY = 0.8
#: What keeps one pose for this many seconds is no person, even if it seems to sway.
_LONGEST_STANDING_SECONDS = 300


class _Presence(Enum):
    """What another sample shows at the place of a candidate."""

    UNMOVED = auto()
    MOVED = auto()  # the same object, in another pose
    HIDDEN = auto()  # someone is in front of it
    GONE = auto()


def is_passing(box: SampleBox, samples: Sequence[Sample]) -> bool:
    """Return whether something else is at the box's place both a second before and a second after."""
    time = box.sample.time
    earlier = [sample for sample in samples if sample.time <= time - _STEP_SECONDS]
    later = [sample for sample in samples if sample.time >= time + _STEP_SECONDS]
    neighbours = same_scene(box.sample, earlier[-1:] + later[:1])
    if not neighbours:
        return False
    view = box.view()
    return all(view.similarity(box.view_in(sample)) < SAME_OBJECT for sample in neighbours)


def may_be_scenery(box: SampleBox, samples: Sequence[Sample]) -> bool:
    """Return whether the box is unmoved in any of a few samples that lie far from it in time.

    This quick test rules out nearly all people, so that few boxes need `unmoved_samples`.
    """
    far_seconds = time_span(samples) / 4
    far = [sample for sample in samples if abs(sample.time - box.sample.time) >= far_seconds]
    probes = far[:: 1 + len(far) // _QUICK_SAMPLES]
    view = box.view()
    return any(view.similarity(box.view_in(sample)) >= _UNMOVED for sample in probes)


def unmoved_samples(box: SampleBox, samples: Sequence[Sample], least_score: float) -> list[Sample]:
    """Return the samples in which the box's object is unmoved, or none if it arrives, leaves or moves much.

    Candidates that score `least_score` or more count as people who may hide it.
    """
    presences = list(_presences(box, samples, least_score))
    unmoved = [sample for sample, each in zip(samples, presences, strict=True) if each is _Presence.UNMOVED]
    visible = [each for each in presences if each is not _Presence.HIDDEN]
    if len(unmoved) < max(_FEWEST_UNMOVED, _UNMOVED_SHARE * len(visible)):
        return []
    arrives_or_leaves = _Presence.GONE in (visible[0], visible[-1])
    if arrives_or_leaves or time_span(unmoved) < time_span(samples) / 2:
        return []
    return unmoved


def sways(box: SampleBox, unmoved: Sequence[Sample]) -> bool:
    """Return whether the box's object sways, as even a person who stands still for a whole video does."""
    if time_span(unmoved) >= _LONGEST_STANDING_SECONDS:
        return False
    views = [box.view_in(sample) for sample in unmoved[:: 1 + len(unmoved) // _SWAY_SAMPLES]]
    half_later = views[len(views) // 2 :]  # each view is compared with one half the footage later
    amounts = [view.sway(later) for view, later in zip(views, half_later, strict=False)]
    return statistics.median(amounts) >= _PERSON_SWAY


def _presences(box: SampleBox, samples: Sequence[Sample], least_score: float) -> Iterator[_Presence]:
    """Yield what each sample shows at the box's place."""
    view = box.view()
    place = box.relative_xyxy[None]
    for sample in samples:
        other_view = box.view_in(sample)
        similarity = view.similarity(other_view)
        people = sample.xyxy[sample.scores >= least_score]
        cover = covered(place, people)[0]
        # Shading counts too: behind a fence, the edges are much the same whether someone is there or not.
        if similarity >= _UNMOVED and view.shading_correlation(other_view) >= _SAME_SHADING:
            yield _Presence.UNMOVED
        elif similarity >= SAME_OBJECT:
            is_itself = iou(place, people)[0] >= _SAME_BOX
            is_touched = (cover[~is_itself] > _TOUCHING).any()
            yield _Presence.HIDDEN if is_touched else _Presence.MOVED
        else:
            yield _Presence.HIDDEN if cover.sum() > _HIDING else _Presence.GONE
