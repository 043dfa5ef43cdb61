"""Scores a user's texts, and judges each against human reference texts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from llmdrift.detectors.benchmark import benchmark
from llmdrift.detectors.data.cleaning import normalize
from llmdrift.detectors.data.pairs import Pair
from llmdrift.detectors.data.selection import source_texts
from llmdrift.detectors.data.split import is_unseen
from llmdrift.detectors.detector import Detector
from llmdrift.detectors.engine.context import DetectorContext, ModelCache
from llmdrift.detectors.options import DetectorOptions, Selection, TextOptions
from llmdrift.detectors.scoring import (
    Training,
    check_models,
    score_unique,
    settings_of,
    training_for,
)
from llmdrift.detectors.texts.calibration import (
    LEAST_WORDS,
    Calibration,
    Reading,
    check_enough,
    like_the_references,
    of_length,
)
from llmdrift.detectors.texts.reading import Text, read_texts
from llmdrift.detectors.texts.result import Judged, TextDetection
from llmdrift.errors import UsageError
from llmdrift.models.local import launch

_FOR_FAMILIES = ("family", "version", "limit", "sample", "drop_identical", "noise_floor")


@dataclass(frozen=True)
class _References:
    pairs: Sequence[Pair]
    """Only their human texts are used."""
    own: bool
    """The user's are like the texts to judge, so both are scored whole."""


def judge_texts(
    texts: Sequence[Text],
    detectors: Mapping[str, Detector],
    selection: Selection,
    options: DetectorOptions,
    judging: TextOptions,
) -> TextDetection:
    for name in _FOR_FAMILIES:
        if getattr(selection, name):
            flag = name.replace("_", "-")
            raise UsageError(f"--{flag} selects the benchmark's texts. Leave it out, or the files.")
    for name, detector in detectors.items():
        check_models(name, detector, options)
    if selection.clean:
        texts = [Text(each.name, normalize(each.text), each.label) for each in texts]
    references = launch.from_first(lambda: _references(selection, judging))
    described = ", ".join(judging.calibration) or " ".join(
        [f"{benchmark().title}'s", *selection.domain]
    )
    result = TextDetection(judging.fpr, described, references.own, options.seed)
    model_cache: ModelCache = {}
    for name, detector in detectors.items():
        resolved = detector.resolve(options)
        training = Training({}, [])
        if detector.trains(resolved):
            # As under --sample, the pairs are drawn at random. The rest are the references.
            drawn = Selection(tuple(benchmark().families), sample=1, seed=options.seed, clean=True)
            training = training_for([], resolved, drawn)
        context = DetectorContext(resolved, training.pairs, model_cache)
        result.texts += _judged(name, detector, context, texts, references, judging.fpr)
        result.settings[name] = settings_of(detector, context) | training.settings
    return result


def _references(selection: Selection, judging: TextOptions) -> _References:
    if not judging.calibration:
        pairs = source_texts([], selection.domain)
        return _References([Pair(*p.source, normalize(p.human), "") for p in pairs], own=False)
    if selection.domain:
        raise UsageError("--domain and --calibration both choose the reference texts. Pass one.")
    read = read_texts(judging.calibration, judging.text_column)
    texts = (each.text for each in read if each.label != "machine" and _long_enough(each.text))
    unique = dict.fromkeys(map(normalize, texts) if selection.clean else texts)
    return _References([Pair("", at, text, "") for at, text in enumerate(unique)], own=True)


def _long_enough(text: str) -> bool:
    return len(normalize(text).split()) >= LEAST_WORDS


def _judged(
    name: str,
    detector: Detector,
    context: DetectorContext,
    texts: Sequence[Text],
    references: _References,
    fpr: float,
) -> list[Judged]:
    fresh = is_unseen(references.pairs, context.training)
    humans = [pair.human for pair, unseen in zip(references.pairs, fresh, strict=True) if unseen]
    readings = {
        each.text: Reading([each.text]) if references.own else like_the_references(each.text)
        for each in texts
        if _long_enough(each.text)
    }
    by_length = {
        n: of_length(humans, n) for n in dict.fromkeys(r.length for r in readings.values())
    }
    for length, found in by_length.items():
        check_enough(len(found), fpr, length)
    wanted = [each.text for each in texts if each.text.strip()]
    wanted += [passage for reading in readings.values() for passage in reading.passages]
    wanted += [text for found in by_length.values() for text in found]
    scores = score_unique(detector, context, wanted) if wanted else {}
    calibrations = {n: Calibration(map(scores.get, found)) for n, found in by_length.items()}
    for length, calibration in calibrations.items():
        check_enough(len(calibration), fpr, length)

    def judged(each: Text) -> Judged:
        reading = readings.get(each.text, Reading([]))
        cut = reading.truncated or not context.truncated.isdisjoint([each.text, *reading.passages])
        head = (name, each.name, each.label, len(each.text.split()), scores.get(each.text), cut)
        parts = [score for passage in reading.passages if (score := scores[passage]) is not None]
        if not parts:
            return Judged(*head, "unscorable" if reading.passages else "too short")
        calibration, score = calibrations[reading.length], fmean(parts)
        threshold = calibration.threshold(fpr)
        verdict = "flagged" if score > threshold else "not flagged"
        return Judged(
            *head, verdict, calibration.p_value(score), score, threshold, len(calibration)
        )

    return list(map(judged, texts))
