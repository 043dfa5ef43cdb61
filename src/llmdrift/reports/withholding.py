"""A study's result without the text of its items, which can turn up in more places than those."""

from dataclasses import replace

from llmdrift.comparison import Cause, StudyComparison
from llmdrift.terminal import excerpt

_NO_QUOTE = "One answer became much more or less common."


def without_quotes(study: StudyComparison) -> StudyComparison:
    """Drops what quotes a prompt or reply: a favourite answer, an error, a slice by prompt."""
    runner = study.baseline_scores.study.runner
    templates = repr((runner.prompt, runner.prompts))
    return replace(
        without_reasons(study),
        texts=study.texts and study.texts.without_quotes(),
        causes=[_unquoted(cause) for cause in study.causes],
        slices=[each for each in study.slices if f"{{{each.column}}}" not in templates],
    )


def without_reasons(study: StudyComparison) -> StudyComparison:
    """A server's error may repeat the prompt."""
    return replace(study, warnings=[_without_reason(each, study) for each in study.warnings])


def shown(study: StudyComparison, show_sensitive: bool) -> StudyComparison:
    return without_quotes(study) if study.sensitive and not show_sensitive else study


def _unquoted(cause: Cause) -> Cause:
    quotes = cause.kind == "answer_bias" and '"' in cause.summary
    return replace(cause, summary=_NO_QUOTE) if quotes else cause


def _without_reason(warning: str, study: StudyComparison) -> str:
    for reason, _ in (*study.baseline_scores.errors, *study.candidate_scores.errors):
        if warning.endswith(said := f" × {excerpt(reason, 200)}"):
            return f"{warning.removesuffix(said)} × an error whose text is hidden"
    return warning
