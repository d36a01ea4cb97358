"""Training detectors, the only part of `people` that needs PyTorch. `job.py` is the way in."""
