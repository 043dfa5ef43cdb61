"""How a dataset script declares a benchmark for detectors. Nothing here downloads.

The script's folder holds a `families.toml`, and a module `catalogue` that sets `BENCHMARK`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache

from llmdrift.content import content_dir, import_content
from llmdrift.sources import Source

ANSWER_MARK = " Answer:"
"""Separates the question from the answer, in a domain whose task is `answer`."""


@dataclass(frozen=True)
class Version:
    name: str
    role: str
    """`base`, `later` (these two make up EMG), `extra` or `repeat`."""
    files: Mapping[str, Source | None]
    """By domain. None stands for texts that the user added."""
    repeat_of: str | None = None
    aliases: tuple[str, ...] = ()

    def has_name(self, name: str) -> bool:
        return name.lower() in (spelling.lower() for spelling in (self.name, *self.aliases))


@dataclass(frozen=True)
class Family:
    name: str
    pathway: str
    versions: tuple[Version, ...]
    """The base first."""
    expected_domains: tuple[str, ...] = ()
    """Domains that the family should have. A missing file of one is reported."""

    @property
    def base(self) -> Version:
        return self.versions[0]

    @property
    def domains(self) -> list[str]:
        present = (domain for version in self.versions for domain in version.files)
        return list(dict.fromkeys([*self.expected_domains, *present]))


@dataclass(frozen=True)
class Domain:
    task: str
    """`continue`, `answer` or `paraphrase`."""
    prompt: str
    """With `{}` for the part of the human text that the model is shown."""
    aliases: tuple[str, ...] = ()
    sensitive: bool = False


@dataclass(frozen=True)
class Published:
    """The figures that the benchmark's authors printed."""

    auroc: Mapping[tuple[str, str, str], Mapping[str | None, float]]
    """By detector, family and version, and then by domain. Under None is the mean of all."""
    emg: Mapping[tuple[str, str], float]
    """By detector and family."""
    caveat: str


@dataclass(frozen=True)
class Benchmark:
    title: str
    families: Mapping[str, Family]
    domains: Mapping[str, Domain]
    defaults: Mapping[str, tuple[str, ...]]
    """The families that serve each purpose unless the user names others."""
    published: Callable[[], Published]


@cache
def benchmark() -> Benchmark:
    folder = min(content_dir("datasets_scripts").glob("*/families.toml")).parent
    declared: Benchmark = import_content("datasets_scripts", f"{folder.name}.catalogue").BENCHMARK
    return declared
