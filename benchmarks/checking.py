"""How often the interval of *Check this count* holds the truth, and how wide it is.

    python benchmarks/checking.py [--data ../shared/data/people] [--lines 200] [--trials 400]

Each video is indexed at default settings, and counted at random lines. The owner is simulated: a counted
crossing is right if a true one goes the same way within a second, and the rest are false or missed.

The videos last under a minute, so there are two kinds of row. "One line" cuts the video into stretches of
four seconds, checks half of them, and takes the truth from all. The other rows are of longer cameras, which
have the stretches of twenty random lines, each many times over, and then empty ones if they are quiet.
"""

import argparse
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from counting import random_marks, true_crossings, true_paths
from scipy.optimize import linear_sum_assignment

from seewhy import Logbook
from seewhy.logbook.checking.accuracy import Tally, estimate_accuracy
from seewhy.logbook.checking.checks import LineCheck
from seewhy.logbook.checking.sampling import ROUND, choose_stretches, cut_into_stretches, find_still
from seewhy.logbook.store.events import CameraMark
from seewhy.media.video import video_header
from seewhy.people.marks import Marks

#: The footage begins so many seconds after 1970 began.
START = 1_800_000_000
SAME_CROSSING_SECONDS = 1
SHORT_STRETCH_SECONDS = 4
LINES_IN_A_CAMERA = 20
REPEATS = 50
EMPTY = Tally(0, 0, 0, True)
UNSEEN = Tally(0, 0, 1, True)


def mistakes(counted: np.ndarray, true: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The times of the false and the missed crossings. A given row has a time and a direction."""
    fits = np.abs(counted[:, None, 0] - true[:, 0]) <= SAME_CROSSING_SECONDS
    fits &= counted[:, None, 1] == true[:, 1]
    rows, columns = linear_sum_assignment(fits, maximize=True)
    is_pair = fits[rows, columns]
    return np.delete(counted[:, 0], rows[is_pair]), np.delete(true[:, 0], columns[is_pair])


def checked_lines(folder: Path, count: int, scratch: Path) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each random line, the rows of `Tally` of all its short stretches, and of all its usual ones."""
    header = video_header(folder / "video.mp4")
    size = (header.width, header.height)
    paths = true_paths(folder / "gt.txt", header.rate)
    _, lines = random_marks(np.concatenate([points for _, points in paths]), np.array(size), count, seed=0)
    logbook = Logbook.index(folder / "video.mp4", scratch / folder.name, clock=START, keep=0)
    with logbook, logbook.store.reading() as tables:
        (camera,) = tables.cameras.all()
        start, end = tables.watched.extent(camera.id)
        short = list(
            pairwise(np.linspace(start, end, max(2, round((end - start) / SHORT_STRETCH_SECONDS)) + 1))
        )
        for line in Marks.parse(lines=lines).placed(size, size).lines:
            mark = CameraMark(line.name, lines[line.name].tolist())
            counted = np.reshape(LineCheck(tables, camera, mark, "person").counted((start, end)), (-1, 2))
            true = [
                (START + time, way == "in") for path in paths for time, way in true_crossings(*path, line)
            ]
            kinds = [counted[:, 0], *mistakes(counted, np.reshape(true, (-1, 2)))]
            tallies = []
            for spans in short, cut_into_stretches([(start, end)]):
                numbers = [np.histogram(times, np.unique(spans))[0] for times in kinds]
                tallies.append(np.column_stack([*numbers, find_still(tables, camera, mark, spans)]))
            yield tallies[0], tallies[1]


def one_line(lines: Sequence[tuple], random: np.random.Generator) -> tuple[np.ndarray, int]:
    """The short stretches of a random line, and how many of them are checked."""
    stretches, _ = lines[random.integers(len(lines))]
    return stretches, len(stretches) // 2


def long_camera(
    lines: Sequence[tuple], random: np.random.Generator, rounds: int = 1, quiet: float = 0, unseen: float = 0
) -> tuple[np.ndarray, int]:
    """The stretches of a camera that is empty for a share `quiet` of its time, and how many are checked.

    A share `unseen` of its crossings lie in that time, since they were neither detected nor seen to move.
    """
    chosen = random.integers(len(lines), size=LINES_IN_A_CAMERA)
    busy = np.tile(np.concatenate([lines[each][1] for each in chosen]), (REPEATS, 1))
    added = np.tile(EMPTY, (round(len(busy) * quiet / (1 - quiet)), 1))
    added[: round(busy[:, 0].sum() * unseen / (1 - unseen))] = UNSEEN
    return np.concatenate([busy, added]), rounds * ROUND


def simulate(camera, lines: Sequence[tuple], trials: int) -> str:
    """The percent of checks whose interval held the truth, and the interval's median width in points."""
    random = np.random.default_rng(0)
    holds = []
    widths = []
    for _ in range(trials):
        stretches, count = camera(lines, random)
        counted, false, missed, _ = stretches.sum(axis=0)
        is_still = stretches[:, 3] == 1
        accuracy = estimate_accuracy(stretches[choose_stretches(is_still, count, random)], is_still.mean())
        if accuracy is not None:
            holds.append(accuracy.low <= (counted - false) / (counted + missed) <= accuracy.high)
            widths.append(accuracy.high - accuracy.low)
    return f"{100 * np.mean(holds):.0f}; {100 * np.median(widths):.0f}"


CAMERAS = {
    "one line, half of the video": one_line,
    "a busy camera, five minutes": long_camera,
    "the same, twenty minutes": partial(long_camera, rounds=4),
    "a camera that is empty 95% of the time, five minutes": partial(long_camera, quiet=0.95),
    "the same, with 5% of its crossings not even seen to move": partial(long_camera, quiet=0.95, unseen=0.05),
    "the same, with 25%": partial(long_camera, quiet=0.95, unseen=0.25),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data/people"))
    parser.add_argument("--sets", nargs="+", default=["pets-test", "pets-train", "adl-train"])
    parser.add_argument("--lines", type=int, default=200)
    parser.add_argument("--trials", type=int, default=400)
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        sets = [
            list(checked_lines(arguments.data / each, arguments.lines, Path(scratch)))
            for each in arguments.sets
        ]
    print(f"| held the truth, %; median width, points | {' | '.join(arguments.sets)} |")
    print(f"|---|{'---|' * len(sets)}")
    for name, camera in CAMERAS.items():
        print(f"| {name} | {' | '.join(simulate(camera, lines, arguments.trials) for lines in sets)} |")
    totals = [sum(stretches.sum(axis=0) for _, stretches in lines) for lines in sets]
    cells = [f"{100 * (counted - false) / (counted + missed):.0f}" for counted, false, missed, _ in totals]
    print(f"| the truth at all lines: % right | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
