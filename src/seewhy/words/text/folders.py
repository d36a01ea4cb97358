"""Telling the folders that a person named from those that a camera, a phone or a program did."""

import re

# What data sets, cameras and Google Takeout call their folders, whatever is in the pictures.
_GENERIC_FOLDER = re.compile(
    r"(?i:images?|imgs?|photos?|pictures?|jpe?gs?|raw|dcim|train|val|valid|validation|test|takeout"
    r"|google (photos|foto\S*)|untitled(\(\d+\))?"
    r"|(photos|foto\S*) (from|von|de|del|da|van|uit|från|fra) \d{4})|\d{3}[A-Z_\d]{5}"
)


def is_generic(name: str, parent: str) -> bool:
    """Return whether a folder's name says nothing of its pictures. `parent` names the folder above it."""
    is_camera_roll = (parent.lower(), name.lower()) == ("dcim", "camera")
    return is_camera_roll or bool(_GENERIC_FOLDER.fullmatch(name))
