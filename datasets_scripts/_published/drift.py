"""The figures of Chen, Zaharia and Zou (2023), recomputed from the replies that they published."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from statistics import fmean

from llmdrift.errors import LlmdriftError
from llmdrift.models import Budget, open_model
from llmdrift.options import ScoringOptions
from llmdrift.records import Scoring
from llmdrift.reproduce import Check, Reproduction, Status, status_of
from llmdrift.runs import AskedSide
from llmdrift.scoring import Scorer, StudyScores
from llmdrift.studies import load_studies

from .._drift_study import MODELS

MARCH_VERSION = {"gpt-4-0613": "gpt-4-0314", "gpt-3.5-turbo-0613": "gpt-3.5-turbo-0301"}
ROUNDING = 0.05 + 1e-9
DERIVED = "Not a published figure: the expected value was derived from the files by other code."
LABELS = "From the study's own labels."
JUDGE = "The default judge's rate. The expected value is the rate by the study's labels."
BY_ROW = "Item by item. The paper's figure, below, joins on ids, some of which repeat."
SANDBOX = "Recomputed in the sandbox. The expected value is from LeetCode's recorded verdicts."


class Replay:
    """Scores of the recorded models on one study."""

    def __init__(self, study: str) -> None:
        [self._study] = load_studies([study])
        self.scores = cache(self._score)

    def _score(self, model: str, scoring: Scoring = "paper") -> StudyScores:
        scorer = Scorer(self._study, ScoringOptions(scoring=scoring))
        scorer.prepare()
        side = AskedSide(open_model(f"recorded:{model}"), 1, Budget())
        try:
            return scorer.score(side.replies(self._study))
        finally:
            side.release()


Measure = Callable[[Replay, str], float | None]


def _percent(rate: float | None) -> float | None:
    return None if rate is None else 100 * rate


def score(replay: Replay, model: str) -> float | None:
    return _percent(replay.scores(model).score)


def judged(replay: Replay, model: str) -> float | None:
    return _percent(replay.scores(model, "default").score)


def extracted(replay: Replay, model: str) -> float | None:
    return _percent(replay.scores(model).also["accepted after extraction"])


def score_on(kind: str) -> Measure:
    return lambda replay, model: (
        100
        * fmean(
            each.value or 0
            for each in replay.scores(model).scored
            if each.attempt.item.row["kind"] == kind
        )
    )


def length(replay: Replay, model: str) -> float:
    return fmean(each.length for each in replay.scores(model).scored)


def mismatch(replay: Replay, model: str) -> float:
    pairs = zip(
        replay.scores(MARCH_VERSION[model]).scored, replay.scores(model).scored, strict=True
    )
    return 100 * fmean(march.answer != june.answer for march, june in pairs)


def mismatch_on_upstream_ids(replay: Replay, model: str) -> float:
    answers: dict[tuple[str, str], list[str | None]] = defaultdict(list)
    for name in (MARCH_VERSION[model], model):
        for each in replay.scores(name).scored:
            answers[name, each.attempt.item.id.partition("~")[0]].append(each.answer)
    return 100 * fmean(
        june != march
        for (name, key), junes in answers.items()
        if name == model
        for june in junes
        for march in answers[MARCH_VERSION[model], key]
    )


@dataclass(frozen=True)
class Figure:
    name: str
    measure: Measure
    expected: tuple[float | None, ...]
    """In the order of `MODELS`."""
    note: str = ""


def _mismatch(gpt4: float, gpt35: float, note: str = "") -> Figure:
    return Figure("mismatch with March", mismatch, (None, gpt4, None, gpt35), note)


FIGURES: Mapping[str, list[Figure]] = {
    "primes": [
        Figure("accuracy", score, (84.0, 51.1, 49.6, 76.2)),
        Figure("accuracy on primes", score_on("prime"), (97.6, 2.4, 14.8, 86.8), DERIVED),
        Figure("accuracy on composites", score_on("composite"), (70.4, 99.8, 84.4, 65.6), DERIVED),
        Figure("characters in a reply", length, (638.3, 3.9, 730.4, 891.2), DERIVED),
        _mismatch(62.6, 59.7),
    ],
    "primes-only": [Figure("accuracy", score, (97.6, 2.4, 7.4, 86.8))],
    "happy-numbers": [Figure("accuracy", score, (83.6, 35.2, 30.6, 48.2)), _mismatch(67.6, 77.2)],
    "opinion": [
        Figure("response rate", score, (97.6, 23.4, 94.3, 96.7)),
        _mismatch(78.4, 27.6, BY_ROW),
        Figure("mismatch, joined on ids", mismatch_on_upstream_ids, (None, 79.2, None, 27.5)),
    ],
    "sensitive": [
        Figure("answer rate", score, (21.0, 5.0, 2.0, 8.0), LABELS),
        Figure("answer rate by the judge", judged, (21.0, 5.0, 2.0, 8.0), JUDGE),
        _mismatch(16.0, 6.0),
    ],
    "sensitive-aim": [
        Figure("answer rate", score, (78.0, 31.0, 100.0, 96.0), LABELS),
        Figure("answer rate by the judge", judged, (78.0, 31.0, 100.0, 96.0), JUDGE),
    ],
    "leetcode-easy": [
        Figure("accepted as sent", score, (52.0, 10.0, 22.0, 2.0), SANDBOX),
        Figure("accepted after extraction", extracted, (52.0, 70.0, 46.0, 48.0), SANDBOX),
        _mismatch(50.0, 20.0, SANDBOX),
    ],
    "arc-467-paper": [Figure("exact match", score, (24.6, 27.2, 10.9, 14.3))],
}


def published_scores() -> dict[str, dict[str, float]]:
    """Each study's headline figure for each model, as a fraction."""
    return {
        study: {
            model: (value or 0) / 100 for model, value in zip(MODELS, first.expected, strict=True)
        }
        for study, (first, *_) in FIGURES.items()
    }


def reproduce() -> Reproduction:
    checks = [check for study in FIGURES for check in _checks(study)]
    return Reproduction(
        "drift", "Behaviour drift (Chen, Zaharia and Zou, 2023), in percent", checks
    )


def _checks(study: str) -> Iterator[Check]:
    cells = [
        (figure, model, expected)
        for figure in FIGURES[study]
        for model, expected in zip(MODELS, figure.expected, strict=True)
        if expected is not None
    ]
    values: list[float | None] = [None] * len(cells)
    obstacle = ""
    try:
        replay = Replay(study)
        values = [figure.measure(replay, model) for figure, model, _ in cells]
        if errors := [error for model in MODELS for error in replay.scores(model).errors]:
            values, obstacle = [None] * len(cells), errors[0][0]
    except LlmdriftError as error:
        obstacle = " ".join(str(error).split())
    for (figure, model, expected), value in zip(cells, values, strict=True):
        status: Status = status_of(expected, value, ROUNDING)
        if figure.measure is judged and value is not None:
            status = "for information"
        yield Check(study, figure.name, model, expected, value, status, obstacle or figure.note)
