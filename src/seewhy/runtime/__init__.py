"""What every command needs: errors, safe writes, model files, threads, progress, parallel maps. Internal."""

import os

# ONNX Runtime and the Hugging Face client send telemetry, unless these are set before they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
