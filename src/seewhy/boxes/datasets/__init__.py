"""Reading truth and detections. `formats` has one module for each format."""
