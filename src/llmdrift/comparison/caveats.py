"""What a reader should know before trusting a comparison."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from llmdrift.models.decoding import decoding_warning
from llmdrift.notes import Note, Quote, as_note
from llmdrift.runs import Side, StoredSide
from llmdrift.scoring import StudyScores
from llmdrift.scoring.pairs import Pairing
from llmdrift.scoring.scores import error_note
from llmdrift.stats.paired import Clusters
from llmdrift.studies import Study
from llmdrift.terminal import excerpt

OTHER_TEMPLATE = Note(
    "other_template", "The two sides differ in template. That alone can cause a difference."
)


def about_sides(baseline: Side, candidate: Side, study: Study) -> list[str]:
    sides = [(side.spec, side.settings(study)) for side in (baseline, candidate)]
    warnings = [*differing_settings(sides[0][1], sides[1][1]), decoding_warning(*sides)]
    if baseline.version_of(study).spec.prompt != candidate.version_of(study).spec.prompt:
        warnings.append(OTHER_TEMPLATE)
    warnings += differing_settings(*(_few_shot(side, study) for side in (baseline, candidate)))
    return list(filter(None, warnings))


def _few_shot(side: Side, study: Study) -> dict[str, int]:
    spec = side.spec_for(study) if isinstance(side, StoredSide) else study.spec
    return {"few-shot examples": spec.few_shot}


def about_clusters(study: Study, clusters: Clusters | None) -> list[str]:
    if clusters is None or study.spec.cluster:
        return []
    template = (
        "The {items:,} items ask {prompts:,} different prompts, and identical ones count as one. "
        "If they are independent, add --cluster {column}."
    )
    counts = {"items": len(clusters), "prompts": len(set(clusters.tolist()))}
    return [Note("identical_prompts", template, **counts, column=study.spec.id)]


def differing_settings(
    baseline: Mapping[str, Any] | None, candidate: Mapping[str, Any] | None
) -> list[str]:
    if baseline is None or candidate is None:
        return []
    return [
        Note(
            "other_setting",
            "The two sides differ in {name}: {before} against {after}. That alone can cause a "
            "difference.",
            name=name,
            before=_shown(baseline.get(name)),
            after=_shown(candidate.get(name)),
        )
        for name in {**baseline, **candidate}
        if _set(baseline.get(name)) != _set(candidate.get(name))
    ]


def _set(value: Any) -> Any:
    return None if value in ([], {}, ()) else json.loads(json.dumps(value))


def _shown(value: Any) -> str | Quote:
    if _set(value) is None:
        return "unset"
    text = excerpt(json.dumps(value, ensure_ascii=False), 120)
    return text if isinstance(value, int | float) else Quote(text, "setup")


def about_scores(baseline: StudyScores, candidate: StudyScores, pairing: Pairing) -> Iterator[str]:
    yield from dict.fromkeys([*baseline.notes, *candidate.notes])
    of_all = {"total": len(baseline.study.items), "unit": baseline.metric.unit}
    left_out = "{count:,} of {total:,} {unit} were left out"
    if count := pairing.errors:
        yield Note("errors_left_out", left_out + " because of errors.", count=count, **of_all)
    if count := pairing.unscored:
        yield Note("unscored", left_out + ": one side has no score.", count=count, **of_all)
    for side, scores in (("Baseline", baseline), ("Candidate", candidate)):
        for warning in map(as_note, _about_side(scores)):
            yield Note(warning.code, "{side}: {warning}", side=side, warning=warning)
    hosts = [scores.served.get("providers", []) for scores in (baseline, candidate)]
    if len(served := dict.fromkeys([*hosts[0], *hosts[1]])) > 1:
        yield Note(
            "several_providers",
            "Replies came from several providers: {names}. That alone can cause a difference: pin "
            "one with --extra.",
            names=Quote(excerpt(", ".join(served), 200), "setup"),
        )


def _about_side(scores: StudyScores) -> Iterator[str]:
    for reason, count in scores.errors:
        yield error_note(reason, count, width=200)
    yield from scores.warnings
    if len(models := scores.served["models"]) > 1:
        names = Quote(excerpt(", ".join(models), 200), "setup")
        yield Note("several_models", "replies came from several models: {names}.", names=names)
