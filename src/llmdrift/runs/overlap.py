"""Which items of a study the stored runs hold, and under which ids."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from llmdrift.errors import UsageError
from llmdrift.records import Item
from llmdrift.runs.sides import Side, StoredSide
from llmdrift.store import study_digest
from llmdrift.studies import Study
from llmdrift.terminal import excerpt


@dataclass(frozen=True)
class Overlap:
    study: Study
    """Narrowed to the items that every run holds."""
    lacking: Mapping[Side, Sequence[Item]] = field(default_factory=dict)
    warnings: Mapping[Side, Sequence[str]] = field(default_factory=dict)


def shared_with(study: Study, sides: Sequence[StoredSide]) -> Overlap:
    """Also tells each side which of its ids stand for which items now."""
    lacking: dict[Side, Sequence[Item]] = {}
    warnings: dict[Side, Sequence[str]] = {}
    digest = study_digest(study) if sides else None
    for side in sides:
        if side.part_for(study).digest != digest:
            lacking[side], warnings[side] = _match(study, side)
    if gone := {item.id for items in lacking.values() for item in items}:
        study = study.with_items([item for item in study.items if item.id not in gone])
    if not study.items:
        raise UsageError(f"These runs have no item of {study.name} in common. Pick others.")
    return Overlap(study, lacking, warnings)


def _match(study: Study, side: StoredSide) -> tuple[list[Item], list[str]]:
    """By id where the prompt agrees, else by prompt, else by id if that is just a rewording."""
    stored = side.stored_study(study)
    free = {item.id: item for item in stored.items}
    corrected, unmatched = [], []
    for item in study.items:
        if item.id in free and not _reworded(study, item, stored, free[item.id]):
            corrected += [item.id] * _another_reference(item, free.pop(item.id))
        else:
            unmatched.append(item)
    moved = _by_prompt(study, unmatched, stored, free)
    unmatched = [item for item in unmatched if item.id not in moved]
    reworded = _rewordings(study, unmatched, free)
    lacking = [item for item in unmatched if item.id not in reworded]
    all_new = stored.name != study.name and len(unmatched) == len(study.items)
    if len(lacking) == len(study.items) or all_new:
        raise UsageError(
            f"{side.name} holds {stored.name}, which shares no items with {study.name}. "
            "Pick a run of the same study."
        )
    unused = [key for key in free if key not in reworded]
    side.renamed[study.name] = {**dict.fromkeys(unused), **{old: new for new, old in moved.items()}}
    return lacking, [
        *_counted([item.id for item in lacking], f"are not in {side.name}, and were left out"),
        *_counted(unused, f"are only in {side.name}, and were left out"),
        *_counted(list(moved), f"have another id in {side.name}, and were paired by prompt"),
        *_counted(corrected, f"had another reference in {side.name}, which is not used"),
        *_counted(list(reworded), f"had a different prompt in {side.name}"),
    ]


def _by_prompt(
    study: Study, items: Sequence[Item], stored: Study, free: dict[str, Item]
) -> dict[str, str]:
    """The stored id of each item whose prompt is there. Those ids are taken out of `free`."""
    asked = defaultdict(list)
    for held in reversed(free.values()) if items else ():
        if stored.questions[0].text(held.row):
            asked[_prompts(stored, held)].append(held.id)
    return {i.id: free.pop(ids.pop()).id for i in items if (ids := asked.get(_prompts(study, i)))}


def _rewordings(study: Study, items: Sequence[Item], free: Mapping[str, Item]) -> dict[str, None]:
    """The ids that kept their question. One whose reference changed too was used for another."""
    by_reference = study.spec.metric is None
    return dict.fromkeys(
        item.id
        for item in items
        if item.id in free and not (by_reference and _another_reference(item, free[item.id]))
    )


def _another_reference(item: Item, held: Item) -> bool:
    return None not in (item.reference, held.reference) and item.reference != held.reference


def _reworded(study: Study, item: Item, stored: Study, held: Item) -> bool:
    spec, other = study.spec, stored.spec
    if item.row == held.row and (spec.prompt, spec.prompts) == (other.prompt, other.prompts):
        return False
    # A log may come without its prompts.
    known = all(s.questions[0].text(i.row) for s, i in ((study, item), (stored, held)))
    return known and _prompts(study, item) != _prompts(stored, held)


def _prompts(study: Study, item: Item) -> str:
    return repr([question.messages(item.row) for question in study.questions])


def _counted(ids: Sequence[str], what: str) -> list[str]:
    examples = ", ".join(excerpt(key, 30) for key in ids[:3]) + (", ..." if len(ids) > 3 else "")
    return [f"{len(ids):,} item(s) {what}: {examples}"] if ids else []
