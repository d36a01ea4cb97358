"""The training loop: a budget of time or steps, progress, and checkpoints from which a killed run resumes."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch.utils.data import DataLoader

from seewhy.people.training.batch import Batch
from seewhy.people.training.crops import Crops
from seewhy.people.training.learner import TrainingModule
from seewhy.people.training.optimiser import Optimisers
from seewhy.runtime.atomic import atomic_write
from seewhy.runtime.errors import SeewhyError, log
from seewhy.runtime.progress import tell_watcher
from seewhy.runtime.threads import thread_count

#: The loss is logged this many times in a run, at even shares of its budget.
_REPORTS = 20
#: It is also logged every so many steps.
_MOST_STEPS_BETWEEN_REPORTS = 100
#: A checkpoint is written with each report, and at least this often.
_SECONDS_BETWEEN_CHECKPOINTS = 60


@dataclass(frozen=True)
class Budget:
    """Train for so many seconds or, if `steps` is set, for so many steps. Only the latter is reproducible."""

    seconds: float
    steps: int | None = None

    def done(self, seconds: float, steps: int) -> float:
        """Return the share of the budget that so many seconds and steps have used."""
        return steps / self.steps if self.steps else seconds / self.seconds


@dataclass(frozen=True)
class Checkpoint:
    """A file that holds a run's state. `run` is a fingerprint of the run's data and settings."""

    path: Path
    run: str

    def save(self, learner: TrainingModule, optimisers: Optimisers, done: float, steps: int) -> None:
        """Write the weights, the optimisers' state, the share of the run that is done and the steps taken."""
        tensors = {f"learner/{name}": value for name, value in learner.state_dict().items()}
        tensors |= {f"optimisers/{name}": value for name, value in optimisers.state().items()}
        stored = {name: value.cpu().contiguous() for name, value in tensors.items()}
        with atomic_write(self.path) as temporary:
            temporary.write_bytes(save(stored, {"run": self.run, "done": str(done), "steps": str(steps)}))

    def load(self, learner: TrainingModule, optimisers: Optimisers) -> tuple[float, int]:
        """Restore the state, if it is this run's, and return the share done and the steps taken."""
        if not self.path.exists():
            return 0, 0
        metadata, groups = self._read()
        if not groups:
            log.warning("%s belongs to other data or settings; starting afresh", self.path)
            return 0, 0
        learner.load_state_dict(groups["learner"])
        optimisers.restore(groups["optimisers"])
        done = float(metadata["done"])
        log.info("going on from %s, %.0f%% done", self.path, 100 * done)
        return done, int(metadata["steps"])

    def _read(self) -> tuple[dict[str, str], dict[str, dict[str, torch.Tensor]]]:
        """Return the metadata and, if the file is this run's, its tensors by group and by name."""
        groups: dict[str, dict[str, torch.Tensor]] = {}
        try:
            with safe_open(self.path, "pt") as stored:
                metadata = stored.metadata() or {}
                keys = stored.keys() if metadata.get("run") == self.run else []
                for key in keys:
                    group, name = key.split("/", 1)
                    groups.setdefault(group, {})[name] = stored.get_tensor(key).clone()
        except SafetensorError as error:
            raise SeewhyError(f"{self.path}: is not a checkpoint; move it away to start afresh") from error
        return metadata, groups


def fit(learner: TrainingModule, crops: Crops, budget: Budget, checkpoint: Checkpoint | None) -> int:
    """Train on the learner's device until the budget is spent, and return the number of steps."""
    optimisers = learner.optimisers()
    done, steps = checkpoint.load(learner, optimisers) if checkpoint else (0, 0)
    done = budget.done(done * budget.seconds, steps)  # the budget may not be that of the run that was killed
    torch.backends.cudnn.benchmark = True
    last_saved = time.monotonic()
    started = last_saved - done * budget.seconds
    batches = _batches(crops, steps, learner.device)
    losses = []
    while done < 1:
        torch.manual_seed(hash((crops.seed, steps)))  # so that a kill changes no step's random numbers
        losses.append(learner.step(next(batches), optimisers, steps, done))
        steps += 1
        done_before = done
        done = min(budget.done(time.monotonic() - started, steps), 1)
        tell_watcher("training", round(1000 * done), 1000)

        passed_a_mark = int(done * _REPORTS) > int(done_before * _REPORTS)
        is_report_due = passed_a_mark or steps % _MOST_STEPS_BETWEEN_REPORTS == 0
        if not is_report_due and time.monotonic() - last_saved <= _SECONDS_BETWEEN_CHECKPOINTS:
            continue
        loss = float(torch.stack(losses).mean())  # only now, since it waits for an accelerator
        if not math.isfinite(loss):
            raise SeewhyError("training diverged; try another --seed")
        if is_report_due:
            log.info("training: %3.0f%%, step %d, loss %.3f", 100 * done, steps, loss)
            losses.clear()
        if checkpoint:
            checkpoint.save(learner, optimisers, done, steps)
        last_saved = time.monotonic()
    return steps


def _batches(crops: Crops, first: int, device: torch.device) -> Iterator[Batch]:
    """Yield the batches from the index `first` on. Only an accelerator leaves cores for worker processes."""
    if device.type == "cpu":
        return (crops[step] for step in count(first))
    loader = DataLoader(crops, batch_size=None, sampler=range(first, 2**62), num_workers=thread_count())
    return (batch.to(device) for batch in loader)
