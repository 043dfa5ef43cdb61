"""Detectors of machine text, measured across a model's versions (EvoBench, Yu et al., 2025).

`data` holds the texts, `methods` one file for each detector, `engine` the models and their stored
measurements, `strategies` the paper's two ways to make a detector last, and `texts` the verdict on
a user's own files.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from llmdrift.detectors.api import detect as detect
    from llmdrift.detectors.api import detect_files as detect_files
    from llmdrift.detectors.api import score_texts as score_texts
    from llmdrift.detectors.history import stored_results as stored_results
    from llmdrift.detectors.registry import detector_names as detector_names
    from llmdrift.detectors.registry import detector_summaries as detector_summaries
    from llmdrift.detectors.results import Detection as Detection
    from llmdrift.detectors.texts.result import TextDetection as TextDetection

# Imported on first use, so that listing the detectors does not pay for numpy.
_HOMES = {
    "Detection": "results",
    "TextDetection": "texts.result",
    "detect": "api",
    "detect_files": "api",
    "detector_names": "registry",
    "detector_summaries": "registry",
    "score_texts": "api",
    "stored_results": "history",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
