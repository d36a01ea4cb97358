"""Boxes from `where`: the hot regions of a phrase's heat map. They need no detector that knows the thing.

A small thing covers only a few patches. So the hottest small areas are cut out and described again, and their
regions are taken from that closer view.
"""

import math

import numpy as np
from PIL import Image
from scipy import ndimage

from seewhy.boxes.geometry import areas, as_boxes, covered, grown
from seewhy.naming.namer import HeatMaps, Namer
from seewhy.words.tagging.heat import relative_heat
from seewhy.words.tagging.instances import find_instances
from seewhy.words.vectors import unit

#: A view or an area whose margins are all below this does not show the phrase.
_LEAST_MARGIN = -2.0
#: The relative heat from which an area is worth a closer view.
_HOT = 0.55
#: The most closer views of one picture, for each phrase.
_MOST_WINDOWS = 4
#: A window with more than this share of the picture's area would show nothing new.
_LARGEST_WINDOW = 0.4
#: A window reaches this share of its area's shorter side beyond it, and at least `_LEAST_CONTEXT` patches.
_CONTEXT = 0.2
_LEAST_CONTEXT = 1.5
#: Two windows become one if that has at most this many times their area, or at most `_SMALL_WINDOW` patches.
_WORTH_JOINING = 1.2
_SMALL_WINDOW = 144
#: The side at which a square window is described, in pixels.
_WINDOW_SIDE = 280
#: A window's patches take their margins from the like patches of the whole picture. A patch's weight falls by
#: a factor of e over this fall in cosine.
_SIMILARITY_SPAN = 0.1
#: The heat at a region's edge. It suits a thing that covers many patches, as a small one does in its window.
_EDGE_HEAT = 0.42
#: A region with this share of its box in a window is taken from the window.
_IN_WINDOW = 0.9


def find_regions(namer: Namer, whole: HeatMaps, phrase: int) -> np.ndarray:
    """Return the regions (n, 4) of the phrase with this number in a picture, whose `whole` view is given."""
    margins = whole.margins[phrase]
    windows = closer_windows(margins, whole.picture.size)
    of_whole = _regions_of(whole.picture, whole.patches, margins)
    regions = [of_whole[covered(of_whole, windows).max(axis=1, initial=0) < _IN_WINDOW]]
    for window in windows:
        picture = whole.picture.crop(tuple(window.tolist()))
        aspect = min(max(picture.size) / min(picture.size), 2)
        patches = namer.patches(picture, round(_WINDOW_SIDE * math.sqrt(aspect)))
        of_window = _regions_of(picture, patches, _carried_over(margins, whole.patches, patches))
        regions.append(of_window + np.tile(window[:2], 2))
    return np.concatenate(regions)


def closer_windows(margins: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Return the windows (n, 4) round the hottest small areas of `margins`, in a picture of `size` pixels."""
    rows, columns = margins.shape
    numbers, count = ndimage.label((relative_heat(margins) >= _HOT) & (margins >= _LEAST_MARGIN))
    extents = ndimage.find_objects(numbers)
    peaks = np.array([margins[numbers == number].max() for number in range(1, count + 1)])
    windows: list[np.ndarray] = []  # in patches
    for index in np.argsort(-peaks):
        down, across = extents[index]
        window = _window_round(np.array([across.start, down.start, across.stop, down.stop], float))
        _add_window(windows, window.clip(0, (columns, rows, columns, rows)))
    shares = as_boxes(windows[:_MOST_WINDOWS]) / (columns, rows, columns, rows)
    pixels = (shares[areas(shares) < _LARGEST_WINDOW] * np.tile(size, 2)).round()
    return pixels[areas(pixels) > 0]


def _window_round(box: np.ndarray) -> np.ndarray:
    """Return a box (4,) with its surroundings, at most twice as long as it is wide. Both are in patches."""
    sides = box[2:] - box[:2]
    wanted = sides + 2 * max(_CONTEXT * sides.min(), _LEAST_CONTEXT)
    wanted = wanted.clip(min=wanted.max() / 2)
    return grown(box, (wanted - sides) / 2)


def _add_window(windows: list[np.ndarray], new: np.ndarray) -> None:
    """Join a `new` window with the first of the `windows` that is near enough, or else append it."""
    for index, old in enumerate(windows):
        both = np.concatenate([np.minimum(old, new)[:2], np.maximum(old, new)[2:]])
        if areas(both) <= max(_WORTH_JOINING * float(areas(old) + areas(new)), _SMALL_WINDOW):
            windows[index] = both
            return
    windows.append(new)


def _carried_over(margins: np.ndarray, patches: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Give each of the `others` (rows, columns, D) the mean of the `margins` of the `patches` like it."""
    known = patches.reshape(margins.size, -1)
    centre = known.mean(axis=0)
    cosines = unit(others - centre) @ unit(known - centre).T
    weights = np.exp((cosines - 1) / np.float32(_SIMILARITY_SPAN))
    return weights @ margins.ravel() / weights.sum(axis=-1)


def _regions_of(picture: Image.Image, patches: np.ndarray, margins: np.ndarray) -> np.ndarray:
    """Return the regions (n, 4) of `margins` (rows, columns) over a picture with these `patches`."""
    if margins.max() < _LEAST_MARGIN:
        return as_boxes([])
    instances = find_instances(relative_heat(margins), patches, picture, _EDGE_HEAT)
    return as_boxes([instance.box for instance in instances]) * np.tile(picture.size, 2)
