"""What a model is a version of, and where it stands among the other versions."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import cache

from llmdrift.privacy import public_name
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
    apart: str = ""
    """Parts two families of one name, as a folder does. It is never shown."""

    @property
    def key(self) -> tuple[str, str]:
        """`GPT4` and `gpt-4` are one family."""
        spelt = re.sub(r"[_ ]", "-", self.family.casefold())
        return re.sub(r"(?<=[a-z])-(?=\d)", "", spelt), self.apart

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
    found = {}
    for spec, own in by_model.items():
        said = zip(own, _carried(own, "family"), _carried(own, "released"), strict=True)
        for run, family, released in said:
            lineage = lineage_of(spec, family, released)
            if precision := precision_of(run):
                family = f"{lineage.family} in {precision}"
                lineage = replace(lineage, family=family)
            found[run.id] = lineage
    return found


def precision_of(run: RunRecord) -> str | None:
    """It belongs to the model: as a setting, it would part local from hosted models."""
    dtype = run.facts.get("dtype", "float32")
    return None if dtype == "float32" else str(dtype)


def _carried(runs: Iterable[RunRecord], tag: str) -> Iterator[str | None]:
    given = [run.options.get(tag) for run in runs]
    last = next(filter(None, given), None)
    for each in given:
        yield (last := each or last)


def _without_date(name: str) -> tuple[str, str | None]:
    for pattern in _DATES:
        for found in pattern.finditer(name):
            if _NUMBER.match(name[: found.end()], _start_of_word(name, found.start())):
                continue  # checkpoint-2405 is a step
            year, month, day = map(found.groupdict().get, ("year", "month", "day"))
            with suppress(ValueError):
                when = date(2000 + int(year or 0) % 100, int(month or 0), int(day or 1)).isoformat()
                return name[: found.start()] + name[found.end() :], when if day else when[:7]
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
    return {name: day for each in recorded for name, day in each.models.items()}
