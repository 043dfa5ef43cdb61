"""`llmdrift reproduce becel`: checks the metric and the sets, and shows the paper's tables."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from llmdrift.content import import_content
from llmdrift.figures import Table
from llmdrift.reproduce import Check, Reproduction, status_of
from llmdrift.scoring.scorer import Scorer
from llmdrift.sources import get_dataset
from llmdrift.store import open_store

from ..becel.examples import Example, additive_triples, pairs, transitive_triples
from ..becel.published import SET_SIZES, TABLES, Column, PublishedTable

Measured = dict[str, Mapping[str, Any]]
"""The metric's result, by study."""

# By file: the rule, how to read it, τ, and the conditioned rate with its denominator.
_EXAMPLES: dict[str, tuple[str, Callable[[str], Example], float | None, tuple[float, int] | None]]
_EXAMPLES = {
    "mrpc-semantic": ("semantic", pairs, 0.05, None),
    "mrpc-negational": ("negation", partial(pairs, gold="yes"), 0.86, (0.842697, 89)),
    "snli-symmetric": ("symmetric", partial(pairs, gold="contradiction"), 0.04, (0.010417, 96)),
    "ag_news-additive": ("additive", additive_triples, None, (0.053191, 94)),
    "snli-transitive": ("transitive", transitive_triples, None, (0.023148, 2160)),
    "wic-transitive": ("transitive", transitive_triples, None, (0.477720, 1930)),
}
_DECIMALS = 6
_NOTE = (
    "Percent; lower is better. A measured cell gives its number of pairs in brackets, and * if the "
    "model nearly always gave one answer. Published rows are copied from the paper and cannot be "
    "recomputed: ChatGPT's replies and its 200-pair samples were not released. "
    "RoBERTa's row of Table 4 and Electra's SNLI figure in Table 6 are missing from this copy."
)


def reproduce() -> Reproduction:
    stored = _stored_runs()
    return Reproduction(
        "becel",
        "Consistency Analysis of ChatGPT (Jang and Lukasiewicz, 2023), on BECEL",
        [*_example_checks(), *_size_checks()],
        [_table(table, stored) for table in TABLES],
    )


def _example_checks() -> Iterator[Check]:
    scoring = import_content("metrics", "inconsistency.scoring")
    for name, (rule, read, tau, conditioned) in _EXAMPLES.items():
        judge = scoring.Rule(rule, {"not entailment": ("neutral", "contradiction")}).judge
        result = scoring.summarize([judge(*each) for each in read(name)])
        if tau is not None:
            yield _check("example predictions", "τ", name, tau, result.tau.value, _DECIMALS)
        if conditioned is not None:
            rate, n = conditioned
            yield _check("example predictions", "τ_C", name, rate, result.tau_c.value, _DECIMALS)
            yield _check("example predictions", "pairs in τ_C", name, n, result.tau_c.n)


def _size_checks() -> Iterator[Check]:
    for name, size in SET_SIZES.items():
        yield _check("Table 1", "pairs", name, size, len(get_dataset(name).rows()))


def _check(
    study: str, measure: str, subject: str, expected: float, found: float | None, decimals: int = 0
) -> Check:
    status = status_of(expected, found, tolerance=0.5 * 10**-decimals)
    return Check(study, measure, subject, expected, found, status, decimals=decimals)


def _stored_runs() -> dict[str, Measured]:
    """The runs that hold any of the tables' studies, newest first, under a name for their row."""
    wanted = {column.study for table in TABLES for column in table.columns}
    runs: dict[str, Measured] = {}
    with open_store() as store:
        for run in store.runs():
            name = f"{run.model} (run {run.label or run.id})"
            measured = runs[f"{run.model} (run {run.id})" if name in runs else name] = {}
            for part in store.parts(run.id):
                if part.name in wanted:
                    scores = Scorer(store.study(part)).score(dict(store.replies(part)), run.repeats)
                    if result := scores.summary.details.get("consistency"):
                        measured[part.name] = result
    return runs


def _table(table: PublishedTable, stored: Mapping[str, Measured]) -> Table:
    rows = [
        [model, "published", *("-" if value is None else str(value) for value in values)]
        for model, values in table.rows.items()
    ]
    for name, measured in stored.items():
        cells = [_cell(column, measured) for column in table.columns]
        if set(cells) != {"-"}:
            rows.append([name, "measured", *cells])
    header = ["Model", "Source", *(column.heading for column in table.columns)]
    return Table(table.title, header, rows, _NOTE if table is TABLES[-1] else "")


def _cell(column: Column, measured: Measured) -> str:
    # Every SNLI result carries its two-class form, so SNLI-2C needs no run of its own.
    three_classes = measured.get(column.study.replace("snli2c", "snli"), {})
    result = measured.get(column.study) or three_classes.get("merged")
    if result is None:
        return "-"
    value, n = result[column.measure], result[f"{column.measure}_n"]
    flag = "*" if result["constant_answer"] else ""
    return "none (0)" if value is None else f"{100 * value:.1f}{flag} ({n})"
