"""The training loop: a budget of time or steps, progress, and checkpoints that a killed run goes on from."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch.utils.data import DataLoader

from seewhy.people.training.crops import Batch, Crops
from seewhy.people.training.learner import TrainingModule
from seewhy.people.training.optimiser import Optimisers
from seewhy.runtime.atomic import atomic_write
from seewhy.runtime.errors import SeewhyError, log
from seewhy.runtime.threads import thread_count

_REPORTS = 20
_MOST_STEPS_BETWEEN_REPORTS = 100
_SECONDS_BETWEEN_CHECKPOINTS = 60


@dataclass(frozen=True)
class Budget:
    """Train for so many seconds or, if `steps` is set, for so many steps, which repeats exactly."""

    seconds: float
    steps: int | None = None

    def done(self, seconds: float, steps: int) -> float:
        return steps / self.steps if self.steps else seconds / self.seconds


@dataclass(frozen=True)
class Checkpoint:
    """A file that holds a run's state. `run` tells it from the checkpoint of other data or settings."""

    path: Path
    run: str

    def save(self, learner: TrainingModule, optimisers: Optimisers, done: float, steps: int) -> None:
        tensors = {f"learner/{name}": value for name, value in learner.state_dict().items()}
        tensors |= {f"optimisers/{name}": value for name, value in optimisers.state().items()}
        stored = {name: value.cpu().contiguous() for name, value in tensors.items()}
        with atomic_write(self.path) as temporary:
            temporary.write_bytes(save(stored, {"run": self.run, "done": str(done), "steps": str(steps)}))

    def load(self, learner: TrainingModule, optimisers: Optimisers) -> tuple[float, int]:
        """Restore the state, if it is this run's, and return the share done and the steps taken."""
        if not self.path.exists():
            return 0, 0
        groups: dict[str, dict[str, torch.Tensor]] = {}
        try:
            with safe_open(self.path, "pt") as stored:
                facts = stored.metadata() or {}
                for key in stored.keys() if facts.get("run") == self.run else ():
                    group, name = key.split("/", 1)
                    groups.setdefault(group, {})[name] = stored.get_tensor(key).clone()
        except SafetensorError as error:
            raise SeewhyError(f"{self.path}: is not a checkpoint; move it away to start afresh") from error
        if not groups:
            log.warning("%s belongs to other data or settings; starting afresh", self.path)
            return 0, 0
        learner.load_state_dict(groups["learner"])
        optimisers.restore(groups["optimisers"])
        log.info("going on from %s, %.0f%% done", self.path, 100 * float(facts["done"]))
        return float(facts["done"]), int(facts["steps"])


def _batches(crops: Crops, first: int, device: torch.device) -> Iterator[Batch]:
    """Batches on the device. A CPU needs its cores to learn; an accelerator is fed by worker processes."""
    if device.type == "cpu":
        return (crops[step] for step in count(first))
    loader = DataLoader(crops, None, sampler=range(first, 2**62), num_workers=thread_count())
    return (batch.to(device) for batch in loader)


def fit(learner: TrainingModule, crops: Crops, budget: Budget, checkpoint: Checkpoint | None) -> int:
    """Train on the learner's device until the budget is spent, and return the number of steps."""
    optimisers = learner.optimisers()
    done, steps = checkpoint.load(learner, optimisers) if checkpoint else (0, 0)
    done = budget.done(done * budget.seconds, steps)
    torch.backends.cudnn.benchmark = True
    saved = time.monotonic()
    started = saved - done * budget.seconds
    batches = _batches(crops, steps, learner.device)
    losses = []
    while done < 1:
        torch.manual_seed(hash((crops.seed, steps)))  # so that a run that goes on is the run that was killed
        losses.append(learner.step(next(batches), optimisers, steps, done))
        steps += 1
        before = done
        done = budget.done(time.monotonic() - started, steps)
        is_due = int(done * _REPORTS) > int(before * _REPORTS) or steps % _MOST_STEPS_BETWEEN_REPORTS == 0
        if is_due or time.monotonic() - saved > _SECONDS_BETWEEN_CHECKPOINTS:
            if not (loss := float(torch.stack(losses).mean())) < float("inf"):
                raise SeewhyError("training diverged; try another --seed")
            if is_due:
                log.info("training: %3.0f%%, step %d, loss %.3f", 100 * min(done, 1), steps, loss)
                losses.clear()
            if checkpoint:
                checkpoint.save(learner, optimisers, min(done, 1), steps)
            saved = time.monotonic()
    return steps
