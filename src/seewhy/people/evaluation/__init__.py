"""Comparing files of detections against labels. The protocol itself is in `seewhy.people.scoring`."""
