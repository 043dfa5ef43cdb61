"""Reads the declaration of the families, and pins each file by commit and checksum."""

import csv
import tomllib
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from llmdrift.detectors.benchmark import Benchmark, Domain, Family, Published, Version
from llmdrift.sources import Source

REPO = "happy-Moer/EvoBench"
FORK = "innerfirexy/EvoBench"
COMMIT = "4c866cd211499744d21d34cbf2f32594064047c0"
CREDIT = (
    "Xiao Yu, Yi Yu, Dongrui Liu, Kejiang Chen, Weiming Zhang, Nenghai Yu and Jing Shao, "
    '"EvoBench: Towards Real-world LLM-Generated Text Detection Benchmarking for Evolving Large '
    'Language Models", 2025.'
)
SETTINGS = (
    "The paper scores with GPT-J-6B and GPT-Neo-2.7B, so its figures are not comparable with those "
    "of a smaller scorer."
)

_FOLDER = Path(__file__).parent
_DECLARED = tomllib.loads((_FOLDER / "families.toml").read_text("utf-8"))
_DOMAINS = {
    name: Domain(**{**declared, "aliases": tuple(declared.get("aliases", ()))})
    for name, declared in _DECLARED["domains"].items()
}


def table(number: int) -> list[dict[str, str]]:
    """One of the paper's tables, as printed."""
    lines = (_FOLDER / f"table_{number}.csv").read_text("utf-8").splitlines()
    return list(csv.DictReader(lines))


def _published() -> Published:
    auroc = {
        (row["detector"], row["family"], row["version"]): {
            None: float(row["auroc"]),
            **{domain: float(row[domain]) for domain in _DOMAINS},
        }
        for row in table(1)
    }
    emg = {(row["detector"], name): float(row[name]) for row in table(2) for name in list(row)[1:]}
    return Published(auroc, emg, SETTINGS)


def _family(name: str, declared: Mapping[str, Any]) -> Family:
    repeats = declared.get("repeats", {})
    roles = {
        declared["base"]: "base",
        **dict.fromkeys(declared["later"], "later"),
        **dict.fromkeys(declared.get("extra", ()), "extra"),
        **dict.fromkeys(repeats, "repeat"),
    }
    versions = []
    for version, role in roles.items():
        aliases = (_DECLARED["spellings"][version],) if version in _DECLARED["spellings"] else ()
        files = _sources(declared["folders"], (version, *aliases))
        versions.append(Version(version, role, files, repeats.get(version), aliases))
    return Family(name, declared["pathway"], tuple(versions), tuple(_DOMAINS))


def _sources(folders: Sequence[str], spellings: Sequence[str]) -> dict[str, Source]:
    """A version's file for each domain that has one."""
    paths = (
        (domain, f"{folder}/{domain}_{name}.raw_data.json")
        for domain in _DOMAINS
        for folder in folders
        for name in spellings
    )
    checksums = _checksums()
    return {
        domain: Source(REPO, COMMIT, path, f"sha256:{checksums[path]}", (FORK,))
        for domain, path in paths
        if path in checksums
    }


@cache
def _checksums() -> dict[str, str]:
    """Lists the texts alone. The repository's `args` folders hold credentials: never add them."""
    lines = (_FOLDER / "files.sha256").read_text("utf-8").splitlines()
    return {path: digest for digest, path in (line.split("  ", 1) for line in lines)}


BENCHMARK = Benchmark(
    "EvoBench",
    {name: _family(name, declared) for name, declared in _DECLARED["families"].items()},
    _DOMAINS,
    {purpose: tuple(names) for purpose, names in _DECLARED["defaults"].items()},
    _published,
)
