"""Runs detectors over files of pairs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from llmdrift.detectors.data import Pair, TextFile, get_family, select_families
from llmdrift.detectors.data.split import training_pairs, unseen
from llmdrift.detectors.detector import Detector
from llmdrift.detectors.engine.context import DetectorContext, ModelCache
from llmdrift.detectors.options import DetectorOptions, Selection
from llmdrift.errors import UsageError
from llmdrift.models.local import launch
from llmdrift.models.local.devices import check_device_name, require_local_extra


@dataclass(frozen=True)
class Scored:
    """One detector's scores."""

    detector: str
    files: Sequence[TextFile]
    scores: Mapping[str, float | None]
    """By text. None is unscorable."""
    cut: set[str]
    settings: dict[str, Any]


def score_files(
    detectors: Mapping[str, Detector], files: Sequence[TextFile], options: DetectorOptions
) -> list[Scored]:
    for name, detector in detectors.items():
        check_models(name, detector, options)
    model_cache: ModelCache = {}
    scored = {}
    for name in sorted(detectors, key=lambda name: _turn(detectors[name], options)):
        detector = detectors[name]
        if detector.trains(detector.resolve(options)):
            families, training = training_for(files, options)
            scored[name] = run(
                name, detector, unseen(files, training), options, training, model_cache
            )
            scored[name].settings.update(train_family=families, train_pairs=options.train_pairs)
        else:
            scored[name] = run(name, detector, files, options, model_cache=model_cache)
    return [scored[name] for name in detectors]


def check_models(name: str, detector: Detector, options: DetectorOptions) -> None:
    """Refuses a bad name or a missing library before any detector's pass is paid for."""
    check_device_name(options.device)
    context = DetectorContext(detector.resolve(options))
    for role in detector.roles(context.options):
        require_local_extra(f"The detector {name}")
        context.checkpoint(role)


def _turn(detector: Detector, options: DetectorOptions) -> tuple[bool, str, bool]:
    """Detectors of one scorer are neighbours. A pass with a sampler also serves those without."""
    resolved = detector.resolve(options)
    roles = detector.roles(resolved)
    return "scorer" not in roles, str(resolved.scorer), "sampler" not in roles


def training_for(
    files: Sequence[TextFile], options: DetectorOptions
) -> tuple[list[str], list[Pair]]:
    """The families whose base versions teach, and their pairs."""

    def read() -> tuple[list[str], list[Pair]]:
        if options.train_family:
            families = select_families(Selection(options.train_family))
        else:
            families = [get_family(name) for name in dict.fromkeys(f.family.name for f in files)]
        domains = list(dict.fromkeys(file.domain for file in files))
        pairs = training_pairs(families, domains, options.train_pairs)
        return [family.name for family in families], pairs

    return launch.from_first(read)


def run(
    name: str,
    detector: Detector,
    files: Sequence[TextFile],
    options: DetectorOptions,
    training: Sequence[Pair] = (),
    model_cache: ModelCache | None = None,
) -> Scored:
    context = DetectorContext(
        detector.resolve(options), training, {} if model_cache is None else model_cache
    )
    pairs = [pair for file in files for pair in file.pairs]
    if not pairs:
        raise UsageError(
            f"No pair is left for {name} to score. Raise --limit, or lower --train-pairs."
        )
    texts = [text for pair in pairs for text in (pair.human, pair.machine)]
    scores = score_unique(detector, context, texts)
    return Scored(name, files, scores, context.truncated, _settings(detector, context))


def score_unique(
    detector: Detector, context: DetectorContext, texts: Sequence[str]
) -> dict[str, float | None]:
    context.release_all_but(detector.roles(context.options))
    unique = list(dict.fromkeys(texts))
    return {
        text: float(score) if score is not None and math.isfinite(score) else None
        for text, score in zip(unique, detector.score(context, unique), strict=True)
    }


def _settings(detector: Detector, context: DetectorContext) -> dict[str, Any]:
    given = {name: getattr(context.options, name) for name in detector.uses}
    models = {role: context.identity(role) for role in detector.roles(context.options)}
    settings = {**given, **models, "dtype": context.dtype if models else None}
    return {name: value for name, value in settings.items() if value is not None}
