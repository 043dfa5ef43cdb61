"""Finds a detector by its name, or makes one from a user's function or classifier."""

from collections.abc import Callable, Sequence
from typing import Any

from llmdrift.detectors import methods
from llmdrift.detectors.detector import Detector, Scores
from llmdrift.errors import MeasurementError, UsageError, suggest
from llmdrift.redaction import redact
from llmdrift.registry import Registry, modules_that_set

OwnDetector = Callable[[list[str]], Any]

DETECTORS: Registry[Detector | OwnDetector] = Registry(
    "detectors",
    "detector",
    modules_that_set(methods, "DETECTOR"),
    "a function of a list of texts, or a llmdrift.detectors.detector.Detector",
    lambda value: isinstance(value, Detector) or callable(value),
)


def detector_names() -> list[str]:
    return DETECTORS.names()


def get_detector(spec: str | OwnDetector) -> tuple[str, Detector]:
    """The name to show, and the detector."""
    if callable(spec):
        name = getattr(spec, "__name__", type(spec).__name__)
        return name, _from_function(name, spec)
    if spec.startswith("py:"):
        return spec, _named(spec)
    if spec.startswith("hf:"):
        from llmdrift.detectors.methods._classifier import classifier

        return spec, classifier("A classifier of the user's choice.", spec, fixed=True)
    name = spec.lower() if spec.lower() in DETECTORS else spec
    if name not in DETECTORS:
        raise UsageError(
            f"Unknown detector '{spec}'. {suggest(spec, detector_names())} "
            "Your own is py:module:function, or hf:REPO for a classifier."
        )
    return name, _named(name)


def _named(name: str) -> Detector:
    declared = DETECTORS.get(name)
    return declared if isinstance(declared, Detector) else _from_function(name, declared)


def _from_function(name: str, function: OwnDetector) -> Detector:
    def score(_: Any, texts: Sequence[str]) -> Scores:
        try:
            returned = function(list(texts))
        except Exception as error:
            cause = redact(f"{type(error).__name__}: {error}")
            raise MeasurementError(f"The detector {name} failed: {cause}") from error
        try:
            scores = [None if value is None else float(value) for value in returned]
        except (TypeError, ValueError):
            scores = []
        if len(scores) != len(texts):
            raise UsageError(
                f"The detector {name} must take a list of texts and return one number for each, "
                f"or None where it cannot score. It did not, for {len(texts)} texts."
            )
        return scores

    return Detector("A function of the user's.", score, uses=())
