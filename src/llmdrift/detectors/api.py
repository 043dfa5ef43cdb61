"""`llmdrift.detect`, which takes the command's flags as keywords."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import Any, TypeVar

from llmdrift.detectors.data import select
from llmdrift.detectors.data.editing import well_formed
from llmdrift.detectors.detector import Detector
from llmdrift.detectors.engine.context import DetectorContext
from llmdrift.detectors.history import store_result
from llmdrift.detectors.options import DetectorOptions, Selection
from llmdrift.detectors.registry import OwnDetector, get_detector
from llmdrift.detectors.results import Detection, summarize
from llmdrift.detectors.scoring import check_models, score_files, score_unique, training_for
from llmdrift.errors import MeasurementError, UsageError, unknown
from llmdrift.models.local import launch
from llmdrift.options import OptionGroup

Group = TypeVar("Group", bound=OptionGroup)
DetectorSpec = str | OwnDetector

DEFAULT_DETECTOR = "fast-detectgpt"


def detect(
    family: str | Sequence[str],
    detector: DetectorSpec | Sequence[DetectorSpec] = DEFAULT_DETECTOR,
    **options: Any,
) -> Detection:
    """Scores detectors across the versions of a family, or of `"all"`.

    A detector is a name, `hf:REPO` for a classifier, or a function from texts to scores.
    """
    _check_keywords(options, Selection, DetectorOptions)
    specs = [detector] if isinstance(detector, str) or callable(detector) else detector
    selection = _group(Selection, {**options, "family": family})
    return run_detection(selection, specs, _group(DetectorOptions, options))


def run_detection(
    selection: Selection, specs: Sequence[DetectorSpec], options: DetectorOptions
) -> Detection:
    detectors = named(specs or [DEFAULT_DETECTOR])
    files, notes = launch.from_first(lambda: select(selection))
    result = summarize(selection, score_files(detectors, files, options), notes, options.seed)
    if all(cell["auroc"] is None for cell in result.cells):
        raise MeasurementError(
            "There is no AUROC: no file has both a human and a machine text that could be scored. "
            "Use longer texts, or another detector."
        )
    if launch.is_first():
        store_result(result.to_dict())
    return result


def score_texts(
    texts: Iterable[str], detector: str = DEFAULT_DETECTOR, **options: Any
) -> list[float | None]:
    """A score for each text, higher for machine, or None if it is unscorable.

    A detector that trains needs `train_family`.
    """
    _check_keywords(options, DetectorOptions)
    if isinstance(texts, str):
        raise UsageError("Pass a list of texts, not one text.")
    name, found = get_detector(detector)
    resolved = found.resolve(_group(DetectorOptions, options))
    check_models(name, found, resolved)
    if found.trains(resolved) and not resolved.train_family:
        raise UsageError(f"{name} is trained on a base version. Pass train_family, such as 'all'.")
    training = training_for([], resolved)[1] if found.trains(resolved) else []
    cleaned = [well_formed(text) for text in texts]
    scores = score_unique(found, DetectorContext(resolved, training), cleaned)
    return [scores[text] for text in cleaned]


def named(specs: Sequence[DetectorSpec]) -> dict[str, Detector]:
    """Two functions of one name, such as lambdas, are numbered."""
    detectors: dict[str, Detector] = {}
    for spec in specs:
        name, detector = get_detector(spec)
        taken = callable(spec) and name in detectors
        detectors[f"{name} {len(detectors) + 1}" if taken else name] = detector
    return detectors


def _check_keywords(given: dict[str, Any], *groups: type[OptionGroup]) -> None:
    valid = [declared.name for group in groups for declared in fields(group)]
    for name in given.keys() - valid:
        raise unknown("option", name, valid)


def _group(kind: type[Group], given: dict[str, Any]) -> Group:
    values = {}
    for declared in fields(kind):
        if (value := given.get(declared.name)) is None:
            continue
        if declared.default == ():
            value = (value,) if isinstance(value, str) else tuple(value)
        values[declared.name] = value
    return kind(**values)
