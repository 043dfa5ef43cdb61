"""Evidence of changes that the score cannot show: in the answers, their fields and their text."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

from llmdrift.comparison.causes import Cause
from llmdrift.comparison.result import StudyComparison
from llmdrift.comparison.texts import compare_texts
from llmdrift.decision import Evidence, Measure
from llmdrift.fields.compare import NOT_ALIKE, compare_fields
from llmdrift.stats import paired
from llmdrift.stats.tests import Design
from llmdrift.text.records import TextComparison


def with_behaviour(study: StudyComparison, design: Design, margin: float) -> StudyComparison:
    """Fields are tested wherever there are any. Without references, so are answers and text.

    `design` has a cluster for each of the study's pairs. `margin` is a share of the items.
    """
    study = replace(study, find_texts=cache(partial(compare_texts, study.pairs, design, margin)))
    sides = study.baseline_scores, study.candidate_scores
    if fields := compare_fields(sides, study.pairs, design, margin):
        flags = [Cause("content", note, p_value=p_value) for note, p_value in fields.clear_moves]
        study = replace(study, by_field=fields, warnings=[*study.warnings, *fields.warnings])
        return _with_tests(study, [fields.evidence], flags)
    if not study.baseline_scores.study.open_ended:
        return study
    mismatch, tests, flags = study.mismatch, [], []
    assert mismatch
    if mismatch.noise_floor is not None:
        flags.append(Cause("content", mismatch.beside_noise(), p_value=mismatch.p_value))
        # Where no two replies to an item agree, this test cannot reach alpha.
        if mismatch.rate < 1 or mismatch.noise_floor < 1:
            tests.append(_test("answers", mismatch.p_value))
    if study.reads_whole_replies or mismatch.rate > margin:
        assert study.texts
        return _with_tests(study, [text_evidence(study, study.texts), *tests], flags)
    # The reader finds the same answers. Around them, only length and layout count.
    p_values = {flag.kind: flag.p_value for flag in study.causes}
    tests += [_test(kind, p_values.get(kind, 1.0)) for kind in ("format", "verbosity")]
    return _with_tests(study, tests, flags)


def text_evidence(study: StudyComparison, texts: TextComparison) -> Evidence:
    """Where a reader picks out the answer, the wording around it need not be shown alike."""
    if study.reads_whole_replies:
        return texts.evidence()
    assert study.mismatch
    evidence = replace(texts.evidence(), caveats=())
    return evidence.doubted(NOT_ALIKE) if study.mismatch.rate > texts.moved_margin else evidence


def _test(name: str, p_value: float | None) -> Evidence:
    return Evidence(measure=Measure(name, "neither"), kind="behaviour", p_value=p_value)


def _with_tests(
    study: StudyComparison, tests: Sequence[Evidence], flags: Sequence[Cause]
) -> StudyComparison:
    """They share the score's alpha. A score that too few items moved on leaves it all to them."""
    score, *others = study.evidence
    assert score.estimate
    moves = score.estimate.regressed + score.estimate.improved
    if moves < paired.fewest_moves(study.options.alpha) and any(
        t.p_value is not None for t in tests
    ):
        score = replace(score, alpha_share=0)
    return replace(study, evidence=[score, *tests, *others], causes=[*flags, *study.causes])
