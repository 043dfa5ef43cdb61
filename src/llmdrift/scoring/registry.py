"""Turns a metric's name and settings into a metric."""

from collections.abc import Mapping
from typing import Any

from llmdrift.content import content_dir, import_content
from llmdrift.errors import unknown
from llmdrift.options import ScoringOptions
from llmdrift.scoring.metric import Metric
from llmdrift.scoring.usage import USAGE_METRICS


def metric_names() -> list[str]:
    folders = (path.parent.name for path in content_dir("metrics").glob("*/adapter.py"))
    return sorted([*folders, *USAGE_METRICS])


def get_metric(name: str) -> type[Metric]:
    kind = name.partition(":")[0].replace("-", "_")
    if kind not in metric_names():
        raise unknown("metric", name, metric_names())
    return USAGE_METRICS.get(kind) or import_content("metrics", f"{kind}.adapter").METRIC


def make_metric(name: str, settings: Mapping[str, Any], options: ScoringOptions) -> Metric:
    """What follows a colon in `name`, as in `py:module:function`, is the setting `target`."""
    target = name.partition(":")[2]
    return get_metric(name)({**settings, "target": target} if target else settings, options)
