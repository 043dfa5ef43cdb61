"""Runs detectors over files of pairs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from llmdrift.detectors.data.pairs import Pair, TextFile
from llmdrift.detectors.data.selection import named_domains, select_families
from llmdrift.detectors.data.split import training_pairs, unseen
from llmdrift.detectors.detector import PRESETS, Detector
from llmdrift.detectors.engine.context import DetectorContext, ModelCache
from llmdrift.detectors.options import EVERYTHING, DetectorOptions, Selection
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
    truncated: set[str]
    settings: dict[str, Any]


class Training(NamedTuple):
    settings: dict[str, Any]
    pairs: list[Pair]


def score_files(
    detectors: Mapping[str, Detector],
    files: Sequence[TextFile],
    options: DetectorOptions,
    selection: Selection = EVERYTHING,
) -> list[Scored]:
    for name, detector in detectors.items():
        check_models(name, detector, options)
    model_cache: ModelCache = {}
    scored = {}
    for name in sorted(detectors, key=lambda name: _run_order(detectors[name], options)):
        detector = detectors[name]
        if detector.trains(resolved := detector.resolve(options)):
            training_settings, training = training_for(files, resolved, selection)
            scored[name] = run(
                name, detector, unseen(files, training), options, training, model_cache
            )
            scored[name].settings.update(training_settings)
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


def _run_order(detector: Detector, options: DetectorOptions) -> tuple[bool, str, bool]:
    """Groups detectors by scorer, so that each model loads once.

    Detectors with a sampler go first, because their pass also serves the detectors without one.
    """
    resolved = detector.resolve(options)
    roles = detector.roles(resolved)
    return "scorer" not in roles, str(resolved.scorer), "sampler" not in roles


def training_for(
    files: Sequence[TextFile], options: DetectorOptions, selection: Selection = EVERYTHING
) -> Training:
    """The base versions' pairs to train on, sampled and cleaned as `selection` says."""

    def read() -> Training:
        named = options.train_family or tuple(dict.fromkeys(f.family.name for f in files))
        families = select_families(Selection(named or selection.family))
        scored = list(dict.fromkeys(file.domain for file in files))
        if domains := named_domains(options.train_domain, families):
            families = [family for family in families if family.base.files.keys() & domains]
        most = options.train_pairs or PRESETS[options.preset]["train_pairs"]
        pairs = training_pairs(families, domains or scored, most, selection, scored or None)
        settings = {"train_family": [family.name for family in families], "train_pairs": most}
        return Training(settings | ({"train_domain": domains} if domains else {}), pairs)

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
    return Scored(name, files, scores, context.truncated, settings_of(detector, context))


def score_unique(
    detector: Detector, context: DetectorContext, texts: Sequence[str]
) -> dict[str, float | None]:
    context.release_all_but(detector.roles(context.options))
    unique = list(dict.fromkeys(texts))
    return {
        text: float(score) if score is not None and math.isfinite(score) else None
        for text, score in zip(unique, detector.score(context, unique), strict=True)
    }


def settings_of(detector: Detector, context: DetectorContext) -> dict[str, Any]:
    given = {name: getattr(context.options, name) for name in detector.uses}
    models = {role: context.identity(role) for role in detector.roles(context.options)}
    settings = {**given, **models, "dtype": context.dtype if models else None}
    settings["reconstruction"] = detector.reconstruction or None
    return {name: value for name, value in settings.items() if value is not None}


def reconstruction_note(detector: str) -> str:
    return (
        f"{detector} is a reconstruction from summaries of its paper. Its figures may differ from "
        "those of the authors' method."
    )
