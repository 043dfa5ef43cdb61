"""What a reader should know before trusting a comparison."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from llmdrift.comparison.pairs import Pairing
from llmdrift.models.decoding import decoding_warning
from llmdrift.runs import Side, StoredSide
from llmdrift.scoring import StudyScores
from llmdrift.stats.paired import Clusters
from llmdrift.studies import Study
from llmdrift.terminal import excerpt


def about_sides(baseline: Side, candidate: Side, study: Study) -> list[str]:
    sides = [(side.spec, side.settings(study)) for side in (baseline, candidate)]
    warnings = [*differing_settings(sides[0][1], sides[1][1]), decoding_warning(*sides)]
    if baseline.version_of(study).spec.prompt != candidate.version_of(study).spec.prompt:
        warnings.append("The two sides differ in template. That alone can cause a difference.")
    warnings += differing_settings(*(_few_shot(side, study) for side in (baseline, candidate)))
    return list(filter(None, warnings))


def _few_shot(side: Side, study: Study) -> dict[str, int]:
    spec = side.spec_for(study) if isinstance(side, StoredSide) else study.spec
    return {"few-shot examples": spec.few_shot}


def about_clusters(study: Study, clusters: Clusters | None) -> list[str]:
    if clusters is None or study.spec.cluster:
        return []
    return [
        f"The {len(clusters):,} items ask {len(set(clusters.tolist())):,} different prompts, and "
        f"identical ones count as one. If they are independent, add --cluster {study.spec.id}."
    ]


def differing_settings(
    baseline: Mapping[str, Any] | None, candidate: Mapping[str, Any] | None
) -> list[str]:
    if baseline is None or candidate is None:
        return []
    return [
        f"The two sides differ in {name}: {_shown(baseline.get(name))} against "
        f"{_shown(candidate.get(name))}. That alone can cause a difference."
        for name in {**baseline, **candidate}
        if _set(baseline.get(name)) != _set(candidate.get(name))
    ]


def _set(value: Any) -> Any:
    return None if value in ([], {}, ()) else json.loads(json.dumps(value))


def _shown(value: Any) -> str:
    return "unset" if _set(value) is None else excerpt(json.dumps(value, ensure_ascii=False), 120)


def about_scores(baseline: StudyScores, candidate: StudyScores, pairing: Pairing) -> Iterator[str]:
    total, unit = len(baseline.study.items), baseline.metric.unit
    yield from dict.fromkeys([*baseline.notes, *candidate.notes])
    if pairing.errors:
        yield f"{pairing.errors:,} of {total:,} {unit} were left out because of errors."
    if pairing.unscored:
        yield f"{pairing.unscored:,} of {total:,} {unit} were left out: one side has no score."
    for side, scores in (("Baseline", baseline), ("Candidate", candidate)):
        for reason, count in scores.errors:
            yield f"{side}: {count:,} × {excerpt(reason, 200)}"
        for warning in scores.warnings:
            yield f"{side}: {warning}"
        if len(models := scores.served["models"]) > 1:
            yield f"{side}: replies came from several models: {excerpt(', '.join(models), 200)}."
    hosts = [scores.served.get("providers", []) for scores in (baseline, candidate)]
    if len(served := dict.fromkeys([*hosts[0], *hosts[1]])) > 1:
        yield (
            f"Replies came from several providers: {excerpt(', '.join(served), 200)}. That alone "
            "can cause a difference: pin one with --extra."
        )
