"""Where people went: their paths on the floor, and a heat map of where they stood."""

import numpy as np

from seewhy.boxes.geometry import feet
from seewhy.logbook.store import Tables
from seewhy.media.sampling import subsample

#: A heat map is drawn from at most this many visits, spread evenly over those that it is of.
HEAT_MAP_VISITS = 2000
#: A step counts for at most this many seconds of standing, since a longer pause is time out of sight.
_LONGEST_STEP_SECONDS = 1


def floor_path(tables: Tables, visit: int, points: int) -> np.ndarray:
    """Where a visit's feet were, (n, 2) in shares of the picture, at up to `points` steps."""
    places = feet(tables.visits.path(visit)[:, 1:])
    return places[np.linspace(0, len(places) - 1, min(points, len(places))).astype(int)]


def heat_map(tables: Tables, visits: list[int], cells: int) -> np.ndarray:
    """The seconds for which some visits' feet were in each cell of a (cells, cells) grid over the picture."""
    seconds = np.zeros((cells, cells))
    for visit in subsample(visits, HEAT_MAP_VISITS):
        path = tables.visits.path(visit)
        times = path[:, 0]
        columns, rows = (feet(path[:, 1:]) * cells).astype(int).clip(0, cells - 1).T
        np.add.at(seconds, (rows, columns), np.diff(times, append=times[-1:]).clip(max=_LONGEST_STEP_SECONDS))
    return seconds


def box_at(path: np.ndarray, time: float) -> list[float]:
    """The box of a path at a time, interpolated between its steps. Each of those is a time and a box."""
    return [float(np.interp(time, path[:, 0], side)) for side in path[:, 1:].T]
