"""`--help`, with the flags grouped by topic."""

from collections import defaultdict
from typing import Any

from typer.core import TyperCommand


class GroupedHelp(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        topics = defaultdict(list)
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                usual = "Arguments" if parameter.param_type_name == "argument" else "Options"
                topics[getattr(parameter, "rich_help_panel", None) or usual].append(record)
        for topic, records in topics.items():
            with formatter.section(topic):
                formatter.write_dl(records)
