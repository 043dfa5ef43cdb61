"""From two sides' scores to differences and causes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from llmdrift.comparison import caveats, shifts
from llmdrift.comparison.behaviour import with_behaviour
from llmdrift.comparison.causes import attribute, largest_first, parts_of
from llmdrift.comparison.differences import mismatch_of, with_holm
from llmdrift.comparison.field_rules import with_shared_rules
from llmdrift.comparison.findings import Cause
from llmdrift.comparison.losses import Unpaired
from llmdrift.comparison.measures import Measures
from llmdrift.comparison.pair_scores import summary_of_pairs
from llmdrift.comparison.pairs import Pair, pair_up
from llmdrift.comparison.result import StudyComparison
from llmdrift.options import VerdictOptions
from llmdrift.scoring import StudyScores


def compare_scores(
    baseline: StudyScores,
    candidate: StudyScores,
    options: VerdictOptions,
    warnings: Sequence[str] = (),
    seed: int = 0,
    unpaired: Unpaired | None = None,
) -> StudyComparison:
    """Both sides are scored on one study. The verdict is given by `with_verdicts`."""
    baseline, candidate = with_shared_rules(baseline, candidate)
    pairing, summary = pair_up(baseline, candidate), summary_of_pairs(baseline, candidate)
    pairs, measures = (
        pairing.pairs,
        Measures(baseline, candidate, options, seed, unpaired or Unpaired()),
    )
    result = StudyComparison(
        baseline,
        candidate,
        pairs,
        pairing.errors,
        pairing.unscored,
        warnings=[
            *warnings,
            *caveats.about_scores(baseline, candidate, pairing),
            *summary.warnings,
        ],
        pair_summary=summary,
        unpaired=measures.unpaired,
        options=options,
    )
    if not pairs:
        return result
    main, further = measures.compare(measures.main), list(map(measures.compare, measures.further()))
    also = [each.difference for each in further if each.kind == "also" and each.difference]
    lengths = shifts.mean_lengths(pairs)
    cause_of = attribute(pairs, baseline, candidate)
    result = replace(
        result,
        main=main,
        difference=main.difference,
        slices=main.slices,
        measures=[each for each in further if each.kind != "also" or each.measure.gates],
        also=with_holm(also),
        mismatch=mismatch_of(pairs, seed),
        mean_length=(sum(lengths[0]) / len(pairs), sum(lengths[1]) / len(pairs)),
        cause_of=cause_of,
        flags=list(shifts.constant_answers(pairs, baseline, main)),
        doubts=[summary.blind] if summary.blind else [],
        warnings=[*result.warnings, *caveats.about_clusters(baseline.study, measures.clusters)],
    )
    if main.measure.distance:  # only the baseline replied, so there are no replies to set apart
        ci = main.difference and list(main.difference.ci)  # it has --alpha and the clusters
        details = {key: {**entry, "ci": ci} for key, entry in summary.details.items()}
        result = replace(result, pair_summary=replace(summary, details=details))
        return replace(result, mismatch=None, mean_length=None, cause_of={}, flags=[])
    found = list(_shifts(pairs, baseline, lengths))
    result, beyond = with_behaviour(result, measures, found)
    clear = [s for s in (*beyond, *found) if s.p_value is not None and s.p_value <= options.alpha]
    return replace(result, causes=largest_first(parts_of(pairs, cause_of, baseline.better), clear))


def _shifts(
    pairs: Sequence[Pair], baseline: StudyScores, lengths: tuple[list[float], list[float]]
) -> Iterator[Cause]:
    study = baseline.study
    found = [shifts.verbosity(*lengths), shifts.layout_shift(pairs, study.open_ended)]
    if not baseline.metric.answers_are_verdicts:
        found.insert(0, shifts.answer_bias(pairs, study.spec.sensitive))
    return filter(None, found)
