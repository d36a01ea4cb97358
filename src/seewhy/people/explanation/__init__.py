"""Why each box scored as it did.

`attribution` works that out for a box, `drawing` draws it, and `picture` does both for a whole picture.
"""

from seewhy.people.explanation.attribution import BoxExplanation, Component
from seewhy.people.explanation.drawing import spread, with_saliency
from seewhy.people.explanation.picture import Explanation, explain, picture_at

__all__ = ["BoxExplanation", "Component", "Explanation", "explain", "picture_at", "spread", "with_saliency"]
