"""Changes that the score cannot show: in the answers themselves, their fields and their text."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

from llmdrift.comparison.fields import compare_fields
from llmdrift.comparison.findings import Cause, Mismatch, Signal
from llmdrift.comparison.measures import Measures
from llmdrift.comparison.result import StudyComparison
from llmdrift.comparison.texts import TextComparison, compare_texts
from llmdrift.scoring import Measure
from llmdrift.stats import paired

_NOT_ALIKE = "The answers differ, and nothing shows that they are alike."


def with_behaviour(
    study: StudyComparison, measures: Measures, shifts: Sequence[Cause]
) -> tuple[StudyComparison, list[Cause]]:
    """The study with its signals and doubts, and the flags that they raise."""
    mismatch = study.mismatch
    assert mismatch
    sides = study.baseline_scores, study.candidate_scores
    test = measures.test_of(Measure("field")).only(measures.paired_positions)
    fields = compare_fields(study.pairs, *sides, test)
    how = test.alpha, test.seed, paired_clusters(measures), measures.rate_margin
    find_texts = cache(partial(compare_texts, study.pairs, *how))
    study = replace(study, find_texts=find_texts)
    if fields:
        study = replace(
            study,
            fields=fields.fields,
            warnings=[*study.warnings, *fields.warnings],
            doubts=[*study.doubts, *filter(None, [fields.doubt(measures.rate_margin, test.alpha)])],
        )
        known = [] if fields.p_value is None else [fields.p_value]
        signals = [Signal("fields", p_value, fields.direction) for p_value in known]
        return _with_signals(study, signals), list(fields.causes)
    if not study.baseline_scores.study.open_ended:
        return study, []
    flags = list(_beyond_noise(mismatch))
    # Where no two replies to an item agree, that test cannot reach alpha, and gets no share of it.
    comparable = mismatch.rate < 1 or mismatch.noise_floor != 1
    signals = [Signal("answers", each.p_value or 0) for each in flags if comparable]
    if not study.reads_whole_replies and mismatch.rate <= measures.rate_margin:
        # The reader finds the same answers. Around them, only length and layout count.
        p_values = {each.kind: each.p_value or 0 for each in shifts}
        signals += [Signal(kind, p_values.get(kind, 1)) for kind in ("format", "verbosity")]
        return _with_signals(study, signals), flags
    return decided_by_texts(study, find_texts(), signals), flags


def paired_clusters(measures: Measures) -> list[int] | None:
    clusters = measures.clusters
    return None if clusters is None else clusters[measures.paired_positions].tolist()


def decided_by_texts(
    study: StudyComparison, texts: TextComparison, others: Sequence[Signal] = ()
) -> StudyComparison:
    """With nothing to score against, the text is a way to change. This replaces earlier texts."""
    earlier = study.texts and _doubt(study, study.texts)
    doubts = [*(each for each in study.doubts if each != earlier), _doubt(study, texts)]
    study = replace(
        study, find_texts=lambda: texts, texts_decide=True, doubts=list(filter(None, doubts))
    )
    return _with_signals(study, [Signal("text", texts.p_value), *others])


def _doubt(study: StudyComparison, texts: TextComparison) -> str | None:
    """Where a reader picks out the answer, the wording around it need not be shown alike."""
    if study.reads_whole_replies:
        return None if texts.within_margin else texts.doubt or _NOT_ALIKE
    return _NOT_ALIKE if study.mismatch and study.mismatch.rate > texts.moved_margin else None


def _with_signals(study: StudyComparison, signals: Sequence[Signal]) -> StudyComparison:
    """Bonferroni over the ways to see a change. The score counts if enough items moved on it."""
    if not signals or (found := study.difference) is None:
        return study
    moves = found.regressed + found.improved
    own = [Signal(found.name, found.p_value)] * (moves >= paired.fewest_moves(study.options.alpha))
    tests = len(own) + len(signals)
    corrected = [replace(each, p_value=min(1.0, tests * each.p_value)) for each in (*own, *signals)]
    p_value = min(each.p_value for each in corrected)
    name = ", ".join(each.name for each in corrected)
    difference = replace(found, p_value=p_value, p_adjusted=p_value, test=name)
    return replace(study, difference=difference, signals=corrected[len(own) :])


def _beyond_noise(mismatch: Mismatch) -> Iterator[Cause]:
    if mismatch.noise_floor is not None:
        summary = (
            f"Answers differ on {mismatch.rate:.0%} of items, while each model differs from itself "
            f"on {mismatch.noise_floor:.0%}."
        )
        yield Cause("content", summary, p_value=mismatch.p_value)
