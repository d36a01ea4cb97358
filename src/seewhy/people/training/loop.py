"""The training loop: a time budget, progress, and checkpoints that a killed run goes on from."""

import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor
from torch.utils.data import DataLoader

from seewhy.people.training.crops import Batch, Crops
from seewhy.people.training.learner import Learner
from seewhy.runtime.atomic import atomic_write
from seewhy.runtime.errors import SeewhyError, log
from seewhy.runtime.threads import thread_count

_REPORTS = 20
_REMEMBERED_BATCHES = 40
_SECONDS_BETWEEN_CHECKPOINTS = 60


@dataclass(frozen=True)
class Budget:
    """Train for so many seconds or, if `steps` is set, for so many steps, which repeats exactly."""

    seconds: float
    steps: int | None = None

    def done(self, seconds: float, steps: int) -> float:
        return steps / self.steps if self.steps else seconds / max(self.seconds, 1e-3)


@dataclass(frozen=True)
class Checkpoint:
    """A file that holds a run's state. `run` tells it from the checkpoint of other data or settings."""

    path: Path
    run: str

    def save(self, learner: Learner, optimiser: torch.optim.Optimizer, done: float, steps: int) -> None:
        tensors = {f"learner/{name}": value for name, value in learner.state_dict().items()}
        for index, state in optimiser.state_dict()["state"].items():
            tensors |= {f"{index}/{name}": value for name, value in state.items()}
        stored = {name: value.cpu().contiguous() for name, value in tensors.items()}
        with atomic_write(self.path) as temporary:
            temporary.write_bytes(save(stored, {"run": self.run, "done": str(done), "steps": str(steps)}))

    def load(self, learner: Learner, optimiser: torch.optim.Optimizer) -> tuple[float, int]:
        """Restore the state, if it is this run's, and return the share done and the steps taken."""
        if not self.path.exists():
            return 0, 0
        groups: dict[str, dict[str, Tensor]] = {}
        try:
            with safe_open(self.path, "pt") as stored:
                facts = stored.metadata() or {}
                for key in stored.keys() if facts.get("run") == self.run else ():
                    group, name = key.split("/", 1)
                    groups.setdefault(group, {})[name] = stored.get_tensor(key)
        except SafetensorError as error:
            raise SeewhyError(f"{self.path}: is not a checkpoint; move it away to start afresh") from error
        if not groups:
            log.warning("%s belongs to other data or settings; starting afresh", self.path)
            return 0, 0
        learner.load_state_dict(groups.pop("learner"))
        state = {int(index): tensors for index, tensors in groups.items()}
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
        log.info("going on from %s, %.0f%% done", self.path, 100 * float(facts["done"]))
        return float(facts["done"]), int(facts["steps"])


def _batches(crops: Crops, device: torch.device) -> Iterator[Batch]:
    """Batches on the device.

    A CPU needs its cores to learn. An accelerator is fed by worker processes, and is still faster than they
    are, so it sees each batch again later: mirrored, then as it was, each time in other colours.
    """
    if device.type == "cpu":
        yield from crops
        return
    recent: deque[Batch] = deque(maxlen=_REMEMBERED_BATCHES)
    for batch in DataLoader(
        crops, batch_size=None, num_workers=thread_count(), pin_memory=device.type == "cuda"
    ):
        recent.append(batch.to(device))
        yield from (recent[-1], recent[len(recent) // 2].mirrored(), recent[0])


def fit(learner: Learner, crops: Crops, budget: Budget, checkpoint: Checkpoint | None) -> int:
    """Train on the learner's device until the budget is spent, and return the number of steps."""
    optimiser = learner.optimiser()
    done, steps = checkpoint.load(learner, optimiser) if checkpoint else (0, 0)
    crops.seed += steps  # or a run that goes on would see its first crops again
    learner.begin(done)
    torch.backends.cudnn.benchmark = True
    saved = time.monotonic()
    started = saved - done * budget.seconds
    losses = []
    for batch in _batches(crops, learner.device):
        losses.append(learner.step(batch, optimiser, done))
        steps += 1
        before, done = done, budget.done(time.monotonic() - started, steps)
        learner.pretrain_if_due(done)
        is_due = int(done * _REPORTS) > int(before * _REPORTS)
        if is_due:
            loss = float(torch.stack(losses).mean())
            if not loss < float("inf"):
                raise SeewhyError("training diverged; try another --seed")
            log.info("training: %3.0f%%, step %d, loss %.3f", 100 * min(done, 1), steps, loss)
            losses.clear()
        if done >= 1:
            break
        if checkpoint and (is_due or time.monotonic() - saved > _SECONDS_BETWEEN_CHECKPOINTS):
            checkpoint.save(learner, optimiser, done, steps)
            saved = time.monotonic()
    return steps
