"""Detectors of machine text, measured across a model's versions (EvoBench, Yu et al., 2025).

`data` holds the texts, `methods` one file for each detector, `engine` the models and their stored
measurements, `strategies` the paper's two ways to make a detector last, and `texts` the verdict on
a user's own files.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from llmdrift.detectors.api import score_texts as score_texts


def __getattr__(name: str) -> Any:
    """Imports `score_texts` on first use, so that listing the detectors does not load numpy."""
    if name != "score_texts":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from llmdrift.detectors import api

    return api.score_texts
