"""Running an ONNX graph on the CPU. No other module imports ONNX Runtime."""

import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from seewhy.runtime.threads import thread_count

# The package's __init__ has switched telemetry off before the import. This does so on Windows too, and for
# a program that imported ONNX Runtime before us.
onnxruntime.disable_telemetry_events()


class Session:
    """A graph that any thread may run, on as many threads as that caller's `thread_count` allows.

    ONNX Runtime fixes the count when it loads a graph, so the graph is loaded once for each count in use.
    `graph` returns the model's bytes or its path. It is called at each load, which spares keeping the bytes.
    """

    def __init__(self, graph: Callable[[], bytes | Path]) -> None:
        self._graph = graph
        self._loaded: dict[int, onnxruntime.InferenceSession] = {}
        self._loading = threading.Lock()

    def run(self, outputs: Sequence[str] | None, inputs: Mapping[str, np.ndarray]) -> list[np.ndarray]:
        """Run the graph on `inputs`, by name, and return the named `outputs`, or all of them for None."""
        return self._session().run(outputs, inputs)

    def get_inputs(self) -> Sequence[Any]:
        """Return the graph's inputs, each with a `name`, a `shape` and a `type`."""
        return self._session().get_inputs()

    def get_outputs(self) -> Sequence[Any]:
        """Return the graph's outputs, each with a `name`, a `shape` and a `type`."""
        return self._session().get_outputs()

    def metadata(self) -> dict[str, str]:
        """Return the keys and values that the graph's maker has stored in it."""
        return self._session().get_modelmeta().custom_metadata_map

    def _session(self) -> onnxruntime.InferenceSession:
        threads = thread_count()
        with self._loading:
            if threads not in self._loaded:
                self._loaded[threads] = _load(self._graph(), threads)
            return self._loaded[threads]


def _load(graph: bytes | Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # fatal only: errors are raised, and warnings are for a graph's maker
    # Idle threads would otherwise spin between calls, on the cores that the next step needs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # On an emulated Arm processor with SME, KleidiAI's int8 kernels gave noise.
    options.add_session_config_entry("mlas.disable_kleidiai", "1")
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
