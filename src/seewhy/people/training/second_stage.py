"""Training the switchable layers: generative pre-training, and losses on scores, boxes, occlusion and switch.

In the shapes, w counts the windows and L the classes.
"""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy, one_hot
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from seewhy.people.network.architecture import CELL, Architecture, Window
from seewhy.people.training.candidates import TrainingWindows
from seewhy.people.training.network import SwitchableDeepNetwork, WindowOutputs, moved
from seewhy.people.training.overlap import generalised_iou, iou
from seewhy.srbm import MeanField

#: A window's target score rises from 0 to 1 between these IoUs with a label, either side of the usual 0.5.
_IOU_OF_ZERO = 0.35
_IOU_OF_ONE = 0.7
#: From this IoU on, a box is to be moved onto its label.
_MOVABLE_IOU = 0.35
#: The width over the height of a person's box in the Caltech protocol.
_PROTOCOL_ASPECT = 0.41
#: The target of a cell's mask where a thing is in plain view.
_MASK_OPEN = 0.65
#: The target where it is covered.
_MASK_SHUT = 0.2
#: A covered cell has this much more weight in the mask's loss, since such cells are few.
_COVERED_CELL_WEIGHT = 4
#: The step by which the switches' biases move towards even use of the components.
_BALANCING_RATE = 0.05

# The weights of the losses, where that of the scores is 1.
_BOX_WEIGHT = 2.0
_COVER_WEIGHT = 0.3
_MASK_WEIGHT = 0.5
_SWITCH_WEIGHT = 0.02


def pretrain(network: SwitchableDeepNetwork, features: Tensor, labels: Tensor) -> None:
    """Fit each switchable layer to its part of the windows' `features`, as a generative model."""
    for layer in network.part_layers.values():
        layer.fit(layer.inputs(features), labels, epochs=6, seed=int(torch.randint(2**31, ())))
        with torch.no_grad():  # each layer has learned the whole logit, and is to give a share of it
            layer.U.div_(len(network.parts))
            layer.d.div_(len(network.parts))


def target_scores(shape: Architecture, windows: TrainingWindows, moves: Tensor) -> Tensor:
    """Return the label vectors y (w, L): in its label's class, how well each moved box fits, from 0 to 1."""
    boxes = moved(windows.boxes, moves.detach())
    true_boxes = windows.true_boxes
    if not shape.window.box_width:  # then a window does not show how wide its box was
        boxes = _at_protocol_aspect(boxes)
        true_boxes = _at_protocol_aspect(true_boxes)
    fit = ((iou(boxes, true_boxes) - _IOU_OF_ZERO) / (_IOU_OF_ONE - _IOU_OF_ZERO)).clamp(0, 1)
    return fit[:, None] * one_hot(windows.labels, len(shape.classes))


def detection_loss(shape: Architecture, windows: TrainingWindows, logits: Tensor, moves: Tensor) -> Tensor:
    """Return the loss on the windows' logits (w, L) and on the moves of their boxes (w, 4)."""
    entropies = cross_entropy(logits, target_scores(shape, windows, moves), reduction="none")
    score_loss = _weighted_mean(entropies.sum(1), windows.known.float())
    if not shape.refines:
        return score_loss
    overlaps = iou(windows.boxes, windows.true_boxes)
    is_movable = windows.known & (overlaps >= _MOVABLE_IOU)
    box_losses = 1 - generalised_iou(moved(windows.boxes, moves), windows.true_boxes)
    return score_loss + _BOX_WEIGHT * _weighted_mean(box_losses, overlaps * is_movable)


def switchable_loss(
    network: SwitchableDeepNetwork, windows: TrainingWindows, outputs: WindowOutputs
) -> Tensor:
    """Return the whole loss of the switchable layers. It also takes a step towards balancing the switches."""
    loss = detection_loss(network.shape, windows, outputs.shares.sum(1), outputs.moves)
    if network.shape.refines:
        loss = loss + _occlusion_loss(network.shape, windows, outputs)
    switches = torch.stack([field.switch for field in outputs.fields], 1)  # (w, parts, components)
    _balance_switches(network, switches, windows.known)
    return loss + _SWITCH_WEIGHT * _switch_loss(switches, windows.known)


def _occlusion_loss(shape: Architecture, windows: TrainingWindows, outputs: WindowOutputs) -> Tensor:
    """Return the loss that teaches each part how much of it is covered, and to mask that out."""
    is_true = (iou(windows.boxes, windows.true_boxes) >= 0.5).float()
    body = _body_cells(shape.window).to(windows.cover)
    losses = []
    for part, logits, field in zip(shape.parts, outputs.covered.T, outputs.fields, strict=True):
        cover = windows.cover[:, part.rows, part.columns]
        cells = body[part.rows, part.columns]
        covered_share = (cover * cells).sum((1, 2)) / cells.sum()
        entropies = cross_entropy(logits, covered_share, reduction="none")
        losses.append(_COVER_WEIGHT * _weighted_mean(entropies, is_true))
        if shape.mask_steps:
            losses.append(_MASK_WEIGHT * _mask_loss(field, cover, cells, is_true))
    return torch.stack(losses).sum() / len(shape.parts)


def _mask_loss(field: MeanField, cover: Tensor, cells: Tensor, is_true: Tensor) -> Tensor:
    """Return one part's mask loss: open on the body's `cells` (rows, columns), and shut under `cover`."""
    masks = field.mask.unflatten(2, (*cells.shape, -1)).mean(4)  # (w, components, rows, columns)
    mask = (masks * field.switch.detach()[..., None, None]).sum(1).clamp(1e-4, 1 - 1e-4)
    target = _MASK_OPEN + (_MASK_SHUT - _MASK_OPEN) * cover
    entropies = binary_cross_entropy(mask, target, reduction="none")
    return _weighted_mean(entropies, is_true[:, None, None] * (cells + _COVERED_CELL_WEIGHT * cover))


def _body_cells(window: Window) -> Tensor:
    """Return a grid (rows, columns) that is 1 on the box in the middle of a window, and 0 in its margin."""
    rows, columns = window.grid
    top = (window.height - window.box_height) // (2 * CELL)
    left = (window.width - (window.box_width or window.width)) // (2 * CELL)
    body = torch.zeros(rows, columns)
    body[top : rows - top, left : columns - left] = 1
    return body


@torch.no_grad()
def _balance_switches(network: SwitchableDeepNetwork, switches: Tensor, known: Tensor) -> None:
    """Nudge the switches' biases towards even use. A gradient cannot, since an unused component has none."""
    log_usage = (known[:, None, None] * switches).sum(0).log1p()  # (parts, components)
    for layer, usage in zip(network.part_layers.values(), log_usage, strict=True):
        layer.switch_bias.sub_(_BALANCING_RATE * layer.temperature * (usage - usage.mean()))


def _switch_loss(switches: Tensor, known: Tensor) -> Tensor:
    """Return a loss that is least when each window picks one component, and all components are used."""
    weighted = known[:, None, None] * switches / known.sum().clamp(min=1)
    usage = weighted.sum(0)
    mean_entropy = -(weighted * (switches + 1e-6).log()).sum(0)
    entropy_of_mean = -usage * (usage + 1e-6).log()
    return (mean_entropy - 2 * entropy_of_mean).sum(1).mean()


def _weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)


def _at_protocol_aspect(boxes: Tensor) -> Tensor:
    """Return the boxes with their heights and centres, but the Caltech protocol's width."""
    x1, y1, x2, y2 = boxes.unbind(-1)
    centre = (x1 + x2) / 2
    half_width = (y2 - y1) * (_PROTOCOL_ASPECT / 2)
    return torch.stack([centre - half_width, y1, centre + half_width, y2], -1)
