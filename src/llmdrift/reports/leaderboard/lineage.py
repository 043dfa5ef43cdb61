"""What a model is a version of, and where it stands among the other versions."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import cache

from llmdrift.privacy import distinct_names, public_name
from llmdrift.sources import all_datasets
from llmdrift.store import RunRecord

_KIND = re.compile(r"^[a-z][\w-]+:")
_EXTENSION = re.compile(r"\.(?:csv|tsv|jsonl?|ndjson|parquet|xlsx|eval|gguf)(?:\.gz)?$")
_START, _END = r"(?:^|[-_.@:/ ]|(?<=[a-z]))", r"(?![a-z\d])"
_YEAR, _MONTH, _DAY = r"(?P<year>20\d\d)", r"(?P<month>0[1-9]|1[0-2])", r"(?P<day>[0-3]\d)"
_DATES = [
    re.compile(pattern + _END, re.IGNORECASE)
    for pattern in (
        rf"{_START}{_YEAR}[-_.]?{_MONTH}[-_.]?{_DAY}(?:T[\d:-]+Z?)?",
        rf"{_START}{_YEAR}[-_.]{_MONTH}(?![-_.]\d\d{_END})",
        rf"(?<!\d\d)[-_]{_MONTH}-{_YEAR}",  # command-r-08-2024
        rf"[-_](?P<year>2[3-9]){_MONTH}",  # mistral-large-2407
    )
]
_WITHOUT_YEAR = re.compile(rf"[-_]{_MONTH}-?{_DAY}{_END}", re.IGNORECASE)
_NUMBER = re.compile(
    r"(?:^|[-_.@:/ ])(?:(?:global[-_])?(?:step|checkpoint|ckpt|epoch|iter)[-_]?|v|(?=00\d$))"
    rf"(\d+(?:\.\d+)*){_END}",
    re.IGNORECASE,
)
_STAGE = re.compile(r"[-_](?:preview|latest|exp)$")


@dataclass(frozen=True)
class Lineage:
    family: str
    version: str
    """Runs of one family that share it are runs of one version."""
    released: str | None = None
    """An ISO date, or a year and month."""
    number: tuple[int, ...] = ()
    """A training step, or the digits of `v1.2`."""
    folder: str = ""
    """Separates two families that have one name. It is never shown."""

    @property
    def key(self) -> tuple[str, str]:
        """`GPT4` and `gpt-4` are one family."""
        spelt = re.sub(r"[_ ]", "-", self.family.casefold())
        return re.sub(r"(?<=[a-z])-(?=\d)", "", spelt), self.folder

    def precedes(self, other: "Lineage") -> bool:
        """False also where the order is not known."""
        if self.key != other.key:
            return False
        if self.released and other.released and self.released != other.released:
            return self.released < other.released
        return bool(self.number and other.number) and self.number < other.number


def lineage_of(spec: str, family: str | None = None, released: str | None = None) -> Lineage:
    """From `--family` and `--released` where they are given, and else from the name."""
    public = public_name(spec)
    version = _EXTENSION.sub("", _KIND.sub("", public))
    name, dated = _without_date(version)
    # The number of a training step may look like a day and month.
    number = _NUMBER.search(name)
    name = name[: number.start()] + name[number.end() :] if number else name
    name = name if dated else _WITHOUT_YEAR.sub("", name)
    name = _STAGE.sub("", name.partition("@")[0] if public.startswith("hf:") else name)
    derived = name.strip("-_.@:/ ") or _unnamed(public)
    # Every training run has a `checkpoint-500`, and many folders a `replies.csv`.
    folder = "" if dated or family or "/" in public else _folder(spec)
    return Lineage(
        _KIND.sub("", public_name(family)) if family else derived,
        f"{version} {released}" if released else version,
        released or dated or _recorded_dates().get(version),
        tuple(map(int, number[1].split("."))) if number else (),
        folder,
    )


def lineages_of(runs: Sequence[RunRecord]) -> dict[str, Lineage]:
    """By run id. `runs` are oldest first.

    A run without `--family` or `--released` takes what was last said about the same model.
    """
    by_model = defaultdict(list)
    for run in runs:
        by_model[run.model].append(run)
    lineages = {}
    for spec, own in by_model.items():
        said = zip(own, _carried(own, "family"), _carried(own, "released"), strict=True)
        for run, family, released in said:
            lineage = lineage_of(spec, family, released)
            if precision := _precision_of(run):
                family = f"{lineage.family} in {precision}"
                lineage = replace(lineage, family=family)
            lineages[run.id] = lineage
    return lineages


def names_of(runs: Sequence[RunRecord], lineages: Mapping[str, Lineage]) -> dict[str, str]:
    """By run id. If one name served several models, their family or date is added to it."""
    public, served = distinct_names(run.model for run in runs), defaultdict(set)
    for run in runs:
        served[run.model, _precision_of(run)].add(lineages[run.id])

    def name_of(run: RunRecord) -> str:
        lineage, precision = lineages[run.id], _precision_of(run)
        name = public[run.model] + (f" in {precision}" if precision else "")
        namesakes = served[run.model, precision]
        distinct = (
            getattr(lineage, part)
            for part in ("family", "released")
            if len({getattr(other, part) for other in namesakes}) > 1
        )
        return f"{name} ({', '.join(filter(None, distinct))})" if len(namesakes) > 1 else name

    return {run.id: name_of(run) for run in runs}


def _precision_of(run: RunRecord) -> str | None:
    """Part of the model's name. As a setting, it would give local models their own column."""
    dtype = run.facts.get("dtype", "float32")
    return None if dtype == "float32" else str(dtype)


def _carried(runs: Iterable[RunRecord], tag: str) -> Iterator[str | None]:
    given = [run.options.get(tag) for run in runs]
    last = next(filter(None, given), None)
    for value in given:
        yield (last := value or last)


def _without_date(name: str) -> tuple[str, str | None]:
    for pattern in _DATES:
        for match in pattern.finditer(name):
            if _NUMBER.match(name[: match.end()], _start_of_word(name, match.start())):
                continue  # checkpoint-2405 is a step
            year, month, day = map(match.groupdict().get, ("year", "month", "day"))
            with suppress(ValueError):
                when = date(2000 + int(year or 0) % 100, int(month or 0), int(day or 1)).isoformat()
                return name[: match.start()] + name[match.end() :], when if day else when[:7]
    return name, None


def _start_of_word(name: str, end: int) -> int:
    word = re.search(r"[-_.@:/ ]?[a-z]{2,}$", name[:end], re.IGNORECASE)
    return word.start() if word else len(name)


def _unnamed(public: str) -> str:
    """For `file:2024-05-13.csv` and `hf:checkpoint-500`."""
    return "checkpoints" if public.startswith("hf:") else "replies"


def _folder(spec: str) -> str:
    return re.split(r"@\w+://", spec)[0].replace("\\", "/").rstrip("/").rpartition("/")[0]


@cache
def _recorded_dates() -> dict[str, str]:
    """They give the year of a name such as `gpt-4-0613`, wherever it is served."""
    recorded = (dataset.recorded for dataset in all_datasets().values() if dataset.recorded)
    return {name: day for source in recorded for name, day in source.models.items()}
