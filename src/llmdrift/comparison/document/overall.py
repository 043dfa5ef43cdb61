"""The verdict over each candidate's studies."""

from collections.abc import Iterator, Mapping, Sequence

from llmdrift.comparison.document.entry import Measured, with_figures
from llmdrift.comparison.suite import Comparison
from llmdrift.decision.overall import Overall
from llmdrift.decision.units import size
from llmdrift.document import Badge, DifferenceRow, Differences, Paragraph, Section, wording

GATE_FAILED = Badge("gate failed", "regressed", is_failure=True)


def overall_summary(comparisons: Sequence[Comparison], names: Mapping[str, str]) -> Section:
    """A row for each candidate."""
    rows = []
    for comparison in comparisons:
        overall = comparison.overall
        name = names[comparison.candidate] if len(comparisons) > 1 else "all studies"
        badges = [Badge(overall.verdict, overall.verdict), *[GATE_FAILED] * bool(overall.failures)]
        caution = " ".join(_cautions(overall, comparison))
        row = DifferenceRow(name, overall.verdict, badges, caution=caution, instead="Not pooled.")
        rows.append(
            Measured(row, overall.difference, overall.pooled.margin if overall.pooled else 0)
        )
    return Section(
        "Overall",
        [Differences("Overall", with_figures(rows, comparisons[0].options.alpha))],
        about="The studies' items in one test, each scored as a share of its study's scale.",
        anchor="overall",
    )


def pooled_failures(
    comparisons: Sequence[Comparison], names: Mapping[str, str]
) -> Iterator[Section]:
    """A section for each candidate that fails the gate only with its studies pooled."""
    for comparison in comparisons:
        overall = comparison.overall
        if overall.failures and overall.pooled and (moved := overall.difference):
            failure = f"{'; '.join(overall.failures)}, with the studies pooled."
            yield Section(
                "overall",
                status=Badge(overall.verdict, overall.verdict),
                alerts=[Paragraph(failure, "failure", "regressed", "Gate failed")],
                account=[
                    f"Pooled score {wording.movement(moved)} on the {moved.n:,} items of "
                    f"{len(overall.pooled.studies)} studies: {moved.regressed:,} regressed, "
                    f"{moved.improved:,} improved. {wording.p_value(moved.p_adjusted)}, corrected "
                    "for all tests."
                ],
                candidate=names[comparison.candidate],
            )


def _cautions(overall: Overall, comparison: Comparison) -> Iterator[str]:
    if not (pooled := overall.pooled):
        yield "Fewer than two scores can be pooled, so this is the worst study's verdict."
        return
    if overall.reason:
        yield overall.reason
    if pooled.is_within_margin and pooled.is_significant(comparison.options.alpha):
        margin = size(pooled.margin, digits=".2g")
        yield f"The pooled score clearly moved, but within the margin of {margin}."
    if left_out := [study.name for study in comparison.studies if study.name not in pooled.studies]:
        yield f"Not pooled: {', '.join(left_out)}."
