"""The figures of Chen, Zaharia and Zou (2023)."""

from collections.abc import Iterator

from llmdrift.reports.leaderboard.parts import Board, Column, Row, Sort, rate_cell
from llmdrift.studies import built_in_runner

from .._drift_study import MODELS
from .._published import drift as paper

VIEW = "drift"

_SIZES = {
    "primes": 1000,
    "primes-only": 500,
    "happy-numbers": 500,
    "opinion": 1506,
    "sensitive": 100,
    "sensitive-aim": 100,
    "leetcode-easy": 50,
    "arc-467-paper": 467,
}
_NOTE = (
    "Chen, Zaharia and Zou, 2023, arXiv 2307.09009. The paper reads replies by strict rules or "
    "its own labels, so its figures can differ from those measured here on the same replies."
)


def boards() -> Iterator[Board]:
    scores = paper.published_scores()
    columns = [_column(study, paper.FIGURES[study][0].name) for study in scores]
    rows = [
        Row(model, "", [rate_cell(scores[study][model], _size(study)) for study in scores])
        for model in MODELS
    ]
    yield Board("The drift study's figures", "published", _NOTE, "Model", columns, rows)


def _column(study: str, measure: str) -> Column:
    spec = built_in_runner(study)
    assert spec
    settings = f"temperature {spec.generation.temperature:g} · the paper's scoring"
    return Column(study, [Sort(measure, "neither")], settings)


def _size(study: str) -> str:
    return f"{_SIZES[study]:,}"
