"""Running an ONNX graph on the CPU."""

import onnxruntime

from seewhy.runtime.threads import thread_count


def open_session(graph: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count()
    # Idle threads would otherwise spin between calls, on the cores that the next step needs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # On an emulated Arm processor with SME, KleidiAI's int8 kernels gave noise.
    options.add_session_config_entry("mlas.disable_kleidiai", "1")
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
