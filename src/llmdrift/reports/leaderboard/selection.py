"""Which stored runs a site shows."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from llmdrift.store import RunRecord, Store


def selected_runs(store: Store, names: Sequence[str]) -> set[str]:
    """The ids of every run that a name fits. A name that fits none is a usage error."""
    runs, chosen = store.runs(), set[str]()
    for name in (each.removeprefix("run:") for each in names):
        fitting = {run.id for run in runs if any(_fits(each, name) for each in _names_of(run))}
        chosen |= fitting or {store.find_run(name).id}
    return chosen


def _fits(text: str, name: str) -> bool:
    return text == name or fnmatchcase(text, name)


def _names_of(run: RunRecord) -> list[str]:
    """A comparison's runs also answer to the `--label` that it was given."""
    role = "".join(f"-{run.options[tag]}" for tag in ("side", "position") if tag in run.options)
    labels = [run.label, run.label.removesuffix(role)] if run.label else []
    return [run.id, run.model, run.model.partition("@http")[0], *labels]
