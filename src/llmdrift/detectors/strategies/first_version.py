"""The second strategy: train with a family's first version. Gives the paper's Table 4 layout."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from llmdrift.detectors import render
from llmdrift.detectors.data import Pair, TextFile, select_families
from llmdrift.detectors.data.split import unseen
from llmdrift.detectors.estimates import FamilyEstimates, difference, reported
from llmdrift.detectors.options import DetectorOptions, Selection
from llmdrift.detectors.registry import get_detector
from llmdrift.detectors.scoring import ModelCache, check_models, run, training_for
from llmdrift.detectors.strategies.later import AVERAGE, later_files
from llmdrift.errors import UsageError
from llmdrift.models.local import launch

FAMILIES = ("gpt-4o", "gpt-4", "claude-sonnet")
DETECTOR = "text-fluoroscopy"
# The paper starts from HC3, which is ChatGPT's. This family's base is a chat model of that time.
ORIGINAL = ("fine-tuning",)


def compare_training(
    selection: Selection, options: DetectorOptions, spec: str = DETECTOR
) -> dict[str, Any]:
    """Trains on `options.train_family`, and then on that plus each family's own base version."""
    name, detector = get_detector(spec)
    if not detector.trains(detector.resolve(options)):
        raise UsageError(
            f"{name} is not trained here. Choose text-fluoroscopy, fused, or imbd with no adapter."
        )
    check_models(name, detector, options)
    files, notes = later_files(replace(selection, family=selection.family or FAMILIES))
    teachers = options.train_family or ORIGINAL
    model_cache: ModelCache = {}
    rows: list[dict[str, Any]] = []
    for family in dict.fromkeys(file.family.name for file in files):
        own = [file for file in files if file.family.name == family]
        original, first = _training_sets(own, teachers, options)
        tested = unseen(own, [*original, *first])
        before, after = (
            FamilyEstimates(
                run(name, detector, tested, options, pairs, model_cache), family, options.seed
            )
            for pairs in (original, [*original, *first])
        )
        rows += _rows(before, after)
    return {"detector": name, "original": list(teachers), "rows": rows, "notes": notes}


def _training_sets(
    files: Sequence[TextFile], teachers: tuple[str, ...], options: DetectorOptions
) -> tuple[list[Pair], list[Pair]]:
    """The pairs without the family's base version, and the pairs of that version."""
    family = files[0].family
    named = launch.from_first(lambda: select_families(Selection(teachers)))
    others = tuple(each.name for each in named if each.base.name != family.base.name)
    if not others:
        raise UsageError(
            f"The training data would already be {family.base.name}, the first version of "
            f"{family.name}. Name another --train-family."
        )
    return (
        training_for(files, replace(options, train_family=others))[1],
        training_for(files, replace(options, train_family=(family.name,)))[1],
    )


def _rows(before: FamilyEstimates, after: FamilyEstimates) -> Iterator[dict[str, Any]]:
    for label, versions in {
        **{each: [each] for each in before.later},
        AVERAGE: before.later,
    }.items():
        without, added = before.mean_auroc(versions), after.mean_auroc(versions)
        yield {
            "family": before.family.name,
            "version": label,
            "n": sum(len(file.pairs) for file in before.files if file.version.name in versions),
            **reported("without", without, "without_ci"),
            **reported("with", added, "with_ci"),
            **reported("change", difference(added, without), "change_ci"),
        }


def as_text(result: Mapping[str, Any]) -> str:
    header = ["family", "version", "pairs", "original data", "with first version", "change, points"]
    lines = [
        [
            row["family"],
            row["version"],
            str(row["n"]),
            render.figure(row["without"]),
            render.figure(row["with"]),
            render.points(row["change"], row["change_ci"]),
        ]
        for row in result["rows"]
    ]
    title = f"AUROC of {result['detector']} on later versions and unseen source texts"
    original = f"The original data is the base version of {', '.join(result['original'])}."
    table = render.table(title, [header, *lines], text_columns=2)
    return "\n\n".join([table, *render.paragraphs([original, *result["notes"]])])
