"""Vision models that you train on your own pictures, and that show why they answer as they do."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from seewhy.boxes.detections import Detections
    from seewhy.boxes.evaluation.comparison import evaluate_people
    from seewhy.detector import PeopleDetector
    from seewhy.logbook.logbook import Logbook
    from seewhy.people.tracking.tracker import Tracker
    from seewhy.runtime.errors import SeewhyError
    from seewhy.web.counts_report import write_counts_report
    from seewhy.words.dictionary.estimator import VisualDictionary
    from seewhy.words.library import PhotoLibrary
    from seewhy.words.tagger import PhotoTagger

__all__ = [
    "Detections",
    "Logbook",
    "PeopleDetector",
    "PhotoLibrary",
    "PhotoTagger",
    "SeewhyError",
    "Tracker",
    "VisualDictionary",
    "evaluate_people",
    "write_counts_report",
]

# Each name is imported on first use, so that detecting people loads no library that only words need.
_MODULE_OF = {
    "Detections": "seewhy.boxes.detections",
    "Logbook": "seewhy.logbook.logbook",
    "PeopleDetector": "seewhy.detector",
    "PhotoLibrary": "seewhy.words.library",
    "PhotoTagger": "seewhy.words.tagger",
    "SeewhyError": "seewhy.runtime.errors",
    "Tracker": "seewhy.people.tracking.tracker",
    "VisualDictionary": "seewhy.words.dictionary.estimator",
    "evaluate_people": "seewhy.boxes.evaluation.comparison",
    "write_counts_report": "seewhy.web.counts_report",
}


def __getattr__(name: str) -> Any:
    """Import a public name from its module."""
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'seewhy' has no attribute {name!r}")
    return getattr(import_module(_MODULE_OF[name]), name)
