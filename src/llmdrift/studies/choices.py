"""Multiple-choice items whose options are scored by their log-likelihood."""

from llmdrift.answers.references import accepted_answers
from llmdrift.errors import UsageError
from llmdrift.records import Row
from llmdrift.studies.spec import Choice, StudySpec
from llmdrift.studies.study import Study
from llmdrift.studies.template import as_text
from llmdrift.terminal import excerpt

_METRIC = "log-likelihood"


def scores_choices(spec: StudySpec) -> bool:
    """Whether a model is asked for the likelihood of each option, in place of a reply."""
    return spec.metric is not None and spec.metric.name.replace("_", "-") == _METRIC


def continuations_of(spec: StudySpec, row: Row) -> tuple[str, ...]:
    options = row.get(spec.choices) if spec.choices and scores_choices(spec) else None
    return tuple(map(as_text, options)) if isinstance(options, list | tuple) else ()


def right_options(spec: StudySpec, row: Row) -> list[int]:
    """The positions of the options whose text the reference gives."""
    texts = [option.strip() for option in continuations_of(spec, row)]
    reference = as_text(row.get(spec.reference or "")).strip()
    right = [reference] if reference in texts else [*map(str.strip, accepted_answers(reference))]
    return [at for at, text in enumerate(texts) if text in right]


def with_right_choices(study: Study) -> Study:
    """Checks that each item has options and a right one. The exact reader then reads the pick."""
    spec = study.spec
    if not scores_choices(spec):
        return study
    if spec.choices is None or spec.reference is None or spec.prompts:
        raise UsageError(
            f"{_METRIC} needs one prompt for each item, a column 'choices' that lists its "
            f"options, and a reference. {study.name} has: {', '.join(study.columns)}."
        )
    for item in study.items:
        options = continuations_of(spec, item.row)
        if len(options) < 2 or not all(map(str.strip, options)):
            raise UsageError(
                f"Item {item.id} of {study.name} needs two or more options, none empty. "
                'Write them as a list, such as ["Paris", "Rome"].'
            )
        if not right_options(spec, item.row):
            raise UsageError(
                f"The reference '{excerpt(item.reference or '', 60)}' of item {item.id} names none "
                "of its options. Give every reference as its option's text, letter or position."
            )
    return study.with_spec(reader=Choice(name="exact"))
