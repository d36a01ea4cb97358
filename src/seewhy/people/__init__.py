"""Pedestrian detection. Internal: the public name is ``seewhy.PeopleDetector``."""
