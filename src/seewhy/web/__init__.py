"""The HTML reports, and the local pages of a photo library and of a logbook. Internal."""
