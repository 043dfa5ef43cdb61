"""`--help`, with the flags grouped by topic. The command reference is made from the same rows."""

import re
from typing import Any

from typer.core import TyperCommand

OUTPUT = "Output"
"""The topic of flags that only say what is printed or written."""

_PLACEHOLDERS = {"int": "N", "float": "X", "path": "PATH"}
_MOST_CHOICE_CHARACTERS = 16  # longer lists would push every description off its line


class GroupedHelp(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = [param for param in self.params if param.param_type_name == "argument"]
        return [*map(_in_usage, arguments), "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        for topic, rows in topics(self, ctx).items():
            with formatter.section(topic):
                formatter.write_dl(rows)


def topics(command: Any, ctx: Any) -> dict[str, list[tuple[str, str]]]:
    """Each heading's rows, as (flag, description)."""
    by_topic: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
    for parameter in command.get_params(ctx):
        if parameter.param_type_name == "argument":
            if parameter.help:  # the command's own text describes the others
                by_topic["Arguments"].append((_name(parameter), parameter.help))
        elif record := parameter.get_help_record(ctx):
            topic = getattr(parameter, "rich_help_panel", None) or "Options"
            by_topic.setdefault(topic, []).append(_plain(*record))
    return {topic: rows for topic, rows in by_topic.items() if rows}


def _name(argument: Any) -> str:
    return str(argument.metavar or argument.name.upper()).strip("[].")


def _in_usage(argument: Any) -> str:
    name = _name(argument) + ("" if argument.nargs == 1 else "...")
    return name if argument.required else f"[{name}]"


def _plain(flag: str, description: str) -> tuple[str, str]:
    """Typer shows a value's Python type, as in `<list[float]>`."""
    flag = re.sub(r"<(?:list\[)?(\w+).*>", lambda kind: _PLACEHOLDERS.get(kind[1], "TEXT"), flag)
    name, _, value = flag.rpartition(" ")
    if "|" in value and len(value) > _MOST_CHOICE_CHARACTERS:
        text, mark, default = description.partition("  [")
        choices = value.replace("|", ", ")
        return f"{name} CHOICE", f"{text} One of: {choices}.{mark}{default}"
    return flag, description
