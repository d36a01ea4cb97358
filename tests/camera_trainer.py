"""A stand-in for the training of *Improve this camera*. The training's process imports it from here."""

import json
import os
import tempfile

from receivers import eventually
from street import street

from seewhy import SeewhyError
from seewhy.people.network.model import PeopleModel
from seewhy.people.training.camera import CameraResult
from seewhy.people.training.results import HeldOutScore
from seewhy.runtime.progress import tell_watcher

BEFORE = HeldOutScore(pictures=8, people=12, threshold=0.5, misses=9, false_alarms=0, miss_rate=0.7)
AFTER = HeldOutScore(pictures=8, people=12, threshold=0.5, misses=2, false_alarms=1, miss_rate=0.2)


def stand_in(here, job, _folder):
    """Note how it was called in the folder `here`, and wait until a file there says how to end."""
    job.start.save(here / "start.seewhy")
    tell_watcher("training", 250, 1000)
    call = {
        "footage": [job.address] if job.address else list(map(str, job.recordings)),
        "min_height": job.min_height,
        "process": os.getpid(),
        "scratch": tempfile.mkdtemp(),
    }
    (here / "call.part").write_text(json.dumps(call))
    (here / "call.part").rename(here / "call.json")
    eventually((here / "answer").exists, 300)
    answer = (here / "answer").read_text()
    (here / "answer").unlink()
    if answer:
        raise MemoryError if answer == "crash" else SeewhyError(answer)
    return CameraResult(PeopleModel.load(here / "taught.seewhy"), AFTER, BEFORE, [], street()[0], None)
