"""Training detectors, the only part of `people` that needs PyTorch."""
