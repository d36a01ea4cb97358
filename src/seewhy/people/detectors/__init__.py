"""Whatever turns pictures into `Detections`: our network, saved boxes, and other makers' detectors."""
