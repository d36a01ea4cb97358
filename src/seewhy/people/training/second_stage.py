"""Teaching the switchable layers: generative pre-training, then scores, boxes, cover and an even switch."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from seewhy.people.network.architecture import CELL, Architecture
from seewhy.people.training.candidates import TrainingWindows
from seewhy.people.training.losses import generalised_iou, overlaps
from seewhy.people.training.network import SwitchableDeepNetwork, Verdicts, moved

#: A window's wanted score rises from 0 to 1 between these overlaps with a person, about the protocol's 0.5.
_RAMP = (0.35, 0.7)
#: From this overlap on, a box is to be moved onto its person.
_MOVABLE = 0.35
#: What a cell's mask is drawn towards where a person is in plain view, and where they are covered.
_MASK_OPEN, _MASK_SHUT = 0.65, 0.2
_BOX_WEIGHT = 2.0
_COVER_WEIGHT = 0.3
_MASK_WEIGHT = 0.5
_SWITCH_WEIGHT = 0.02
_EVENING_RATE = 0.05


def pretrain(network: SwitchableDeepNetwork, features: Tensor, labels: Tensor) -> None:
    """Fit each layer to its part of the windows' `features`, as a generative model."""
    for layer in network.part_layers.values():
        layer.fit(layer.inputs(features), labels, epochs=6, seed=int(torch.randint(2**31, ())))
        with torch.no_grad():  # each layer has learned the whole logit, and is to give a share of it
            layer.U.div_(len(network.parts))
            layer.d.div_(len(network.parts))


def wanted_scores(shape: Architecture, found: TrainingWindows, moves: Tensor) -> Tensor:
    """From 0 to 1 (w,), by how well each box fits its person once it is moved."""
    boxes = moved(found.boxes, moves.detach())
    people = found.people
    if not shape.window.person_width:  # then a window does not show how wide its box was
        boxes = _at_protocol_shape(boxes)
        people = _at_protocol_shape(people)
    return ((overlaps(boxes, people)[0] - _RAMP[0]) / (_RAMP[1] - _RAMP[0])).clamp(0, 1)


def answer_loss(shape: Architecture, found: TrainingWindows, logits: Tensor, moves: Tensor) -> Tensor:
    """The loss on the windows' logits (w,) and moves (w, 4)."""
    wrong = cross_entropy(logits, wanted_scores(shape, found, moves), reduction="none")
    loss = _mean(wrong, found.known.float())
    if not shape.refines:
        return loss
    iou = overlaps(found.boxes, found.people)[0]
    misfit = 1 - generalised_iou(moved(found.boxes, moves), found.people)
    return loss + _BOX_WEIGHT * _mean(misfit, iou * (found.known & (iou >= _MOVABLE)))


def switchable_loss(network: SwitchableDeepNetwork, found: TrainingWindows, verdicts: Verdicts) -> Tensor:
    """All that the switchable layers are asked to learn."""
    loss = answer_loss(network.shape, found, verdicts.shares.sum(1), verdicts.moves)
    if network.shape.refines:
        loss = loss + _cover_loss(network.shape, found, verdicts)
    return loss + _SWITCH_WEIGHT * _switch_loss(network, found, verdicts)


def _cover_loss(shape: Architecture, found: TrainingWindows, verdicts: Verdicts) -> Tensor:
    """On people's windows, each part is to say how much of it is covered, and its mask is to shut there."""
    people = (overlaps(found.boxes, found.people)[0] >= 0.5).float()
    window = shape.window
    body = found.cover.new_zeros(window.grid)
    top = (window.height - window.person_height) // (2 * CELL)
    left = (window.width - (window.person_width or window.width)) // (2 * CELL)
    body[top : len(body) - top, left : body.shape[1] - left] = 1
    losses = []
    for (_, first, last), logits, field in zip(shape.parts, verdicts.covered.T, verdicts.fields, strict=True):
        cover = found.cover[:, first:last]
        cells = body[first:last]
        share = (cover * cells).sum((1, 2)) / cells.sum()
        losses.append(_COVER_WEIGHT * _mean(cross_entropy(logits, share, reduction="none"), people))
        if shape.mask_steps:
            masks = field.mask.unflatten(2, (*cells.shape, -1)).mean(4)
            mask = (masks * field.switch.detach()[..., None, None]).sum(1).clamp(1e-4, 1 - 1e-4)
            wrong = binary_cross_entropy(
                mask, _MASK_OPEN + (_MASK_SHUT - _MASK_OPEN) * cover, reduction="none"
            )
            # Covered cells are few, and would be outvoted.
            losses.append(_MASK_WEIGHT * _mean(wrong, people[:, None, None] * (cells + 4 * cover)))
    return torch.stack(losses).sum() / len(shape.parts)


def _switch_loss(network: SwitchableDeepNetwork, found: TrainingWindows, verdicts: Verdicts) -> Tensor:
    """Least when the switches are decided and all components are used, by people or by clutter.

    This also nudges the switches' biases towards even use, which a gradient cannot do: an unused component
    has none.
    """
    switches = torch.stack([field.switch for field in verdicts.fields], 1)  # (w, parts, components)
    weighted = found.known[:, None, None] * switches
    with torch.no_grad():
        for layer, use in zip(network.part_layers.values(), weighted.sum(0).log1p(), strict=True):
            layer.switch_bias.sub_(_EVENING_RATE * layer.temperature * (use - use.mean()))
    weighted = weighted / found.known.sum().clamp(min=1)
    usage = weighted.sum(0)
    doubt = -(weighted * (switches + 1e-6).log()).sum(0)
    evenness = -usage * (usage + 1e-6).log()
    return (doubt - 2 * evenness).sum(1).mean()


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)


def _at_protocol_shape(boxes: Tensor) -> Tensor:
    x1, y1, x2, y2 = boxes.unbind(-1)
    centre = (x1 + x2) / 2
    half = (y2 - y1) * 0.205
    return torch.stack([centre - half, y1, centre + half, y2], -1)
