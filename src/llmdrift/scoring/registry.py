"""Turns a metric's name and settings into a metric."""

from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

from llmdrift.content import content_dir, import_content
from llmdrift.options import ScoringOptions
from llmdrift.registry import Loaders, Registry, subclass_of
from llmdrift.scoring.metric import Metric
from llmdrift.scoring.usage import USAGE_METRICS


@cache
def _built_in() -> Loaders:
    def load(name: str) -> Any:
        return USAGE_METRICS.get(name) or import_content("metrics", f"{name}.adapter").METRIC

    folders = (path.parent.name for path in content_dir("metrics").glob("*/adapter.py"))
    return {name: partial(load, name) for name in (*folders, *USAGE_METRICS)}


METRICS: Registry[type[Metric]] = Registry(
    "metrics", "metric", _built_in, "a subclass of llmdrift.scoring.Metric", subclass_of(Metric)
)


def metric_names() -> list[str]:
    return METRICS.names()


def get_metric(name: str) -> type[Metric]:
    return _resolved(name, None)[0]


def make_metric(
    name: str, settings: Mapping[str, Any], options: ScoringOptions, folder: Path | None = None
) -> Metric:
    """What follows a colon in `name`, as in `py:module:function`, is the setting `target`.

    `folder` is where `py:` looks.
    """
    kind, target = _resolved(name, folder)
    metric = kind({**settings, "target": target} if target else settings, options)
    metric.folder = folder
    return metric


def _resolved(name: str, folder: Path | None) -> tuple[type[Metric], str | None]:
    """A built-in metric is named like its folder, and may be written with hyphens."""
    kind, colon, target = name.partition(":")
    if "-" in kind and (underscored := kind.replace("-", "_")) in _built_in():
        name = underscored + colon + target
    return METRICS.resolve(name, folder)
