"""What an item offers the model beside its prompt: tools, a tool choice and a response schema."""

import json
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from llmdrift.errors import UsageError
from llmdrift.records import Item
from llmdrift.studies.study import Study
from llmdrift.tables import columns
from llmdrift.terminal import excerpt

_MODES = ("auto", "none", "required")


class Tooling(NamedTuple):
    """The fields of `Settings` with the same names, in OpenAI's shape."""

    tools: tuple[Mapping[str, Any], ...] = ()
    tool_choice: str | Mapping[str, Any] | None = None
    response_schema: Mapping[str, Any] | None = None

    @property
    def forced_tool(self) -> str | None:
        function = isinstance(self.tool_choice, Mapping) and self.tool_choice.get("function")
        return function.get("name") if isinstance(function, Mapping) else None


class StudyTooling:
    """Each item's tooling: the study's `generation`, overridden by the row's filled cells."""

    def __init__(self, study: Study) -> None:
        self._name = study.name
        spec = study.spec
        declared = {name: getattr(spec.generation, name) for name in Tooling._fields}
        self._default = self._with(Tooling(), declared, "generation")
        templates = repr((spec.prompt, spec.prompts))
        self.columns = {
            field: column
            for field in Tooling._fields
            for column in columns.named([field], study.columns)
            if f"{{{column}}}" not in templates  # then it is part of the prompt's text
        }
        self.plain_column: str | None = None
        """A column `tools` that holds ordinary words, such as "hammer, saw", and is not sent."""
        if (column := self.columns.get("tools")) and _is_plain(study, column):
            self.plain_column = self.columns.pop("tools")

    def of(self, item: Item) -> Tooling:
        if not self.columns:
            return self._checked(self._default, "generation")
        cells = {name: item.row.get(column) for name, column in self.columns.items()}
        place = f"item {item.id}"
        return self._checked(self._with(self._default, cells, place), place)

    def _with(self, tooling: Tooling, given: Mapping[str, Any], place: str) -> Tooling:
        changes = {}
        for name, value in given.items():
            if value is None or (isinstance(value, str) and not value.strip()):
                continue
            try:
                is_text = isinstance(value, str)
                changes[name] = _from_text(name, value) if is_text else _READERS[name](value)
            except (ValueError, RecursionError) as error:
                raise UsageError(f"{self._name}, {place}: `{name}` {error}.") from None
        return tooling._replace(**changes)

    def _checked(self, tooling: Tooling, place: str) -> Tooling:
        if tooling.tool_choice is None:
            return tooling
        if not tooling.tools:  # servers refuse a choice without tools
            if tooling.tool_choice not in ("auto", "none"):
                raise UsageError(f"{self._name}, {place}: `tool_choice` needs `tools`. Add them.")
            return tooling._replace(tool_choice=None)
        offered = [tool["function"]["name"] for tool in tooling.tools if "function" in tool]
        if tooling.forced_tool and tooling.forced_tool not in offered:
            raise UsageError(
                f"{self._name}, {place}: `tool_choice` is '{excerpt(tooling.forced_tool, 40)}'. "
                f"Write {', '.join(_MODES)} or a tool on offer: {excerpt(', '.join(offered), 120)}."
            )
        return tooling


def _is_plain(study: Study, column: str) -> bool:
    cells = [cell for item in study.items if (cell := item.row.get(column))]
    return bool(cells) and not any("{" in str(cell) or cell == "[]" for cell in cells)


@lru_cache(maxsize=64)
def _from_text(name: str, text: str) -> Any:
    """Cached, since a spreadsheet mostly holds the same JSON text in every row."""
    if name == "tool_choice" and "{" not in text:
        return _tool_choice(text.strip())
    try:
        value = json.loads(text)
    except ValueError as error:
        raise ValueError(f"is not valid JSON: {error}") from None
    return _READERS[name](value)


def _tools(value: Any) -> tuple[Mapping[str, Any], ...]:
    return tuple(map(_tool, value if isinstance(value, list | tuple) else [value]))


def _tool(tool: Any) -> Mapping[str, Any]:
    """A bare function, as other APIs take it, is wrapped. A provider's own tool passes through."""
    if isinstance(tool, Mapping):
        if tool.get("type") not in (None, "function"):
            return tool
        bare = {"parameters" if k == "input_schema" else k: v for k, v in tool.items()}
        bare.pop("type", None)
        function = tool.get("function", bare)
        if isinstance(function, Mapping) and isinstance(function.get("name"), str):
            return {
                **(tool if "function" in tool else {}),
                "type": "function",
                "function": function,
            }
    raise ValueError(
        'must be a list of {"type": "function", "function": {"name": ..., "parameters": SCHEMA}}, '
        f"not {excerpt(str(tool), 60)}. If the column is other data, rename it"
    )


def _tool_choice(value: Any) -> str | Mapping[str, Any]:
    if isinstance(value, Mapping) and "name" in value:
        value = value["name"]
    if isinstance(value, Mapping) or value in _MODES:
        return value  # type: ignore[no-any-return]
    if not isinstance(value, str):
        raise ValueError(f"must be {', '.join(_MODES)} or a tool's name")
    return {"type": "function", "function": {"name": value}}


def _response_schema(value: Any) -> Mapping[str, Any]:
    """OpenAI's `response_format` is unwrapped: as a schema, it would let anything pass."""
    for wrapper in ("json_schema", "schema"):
        if isinstance(value, Mapping) and isinstance(value.get(wrapper), Mapping):
            value = value[wrapper]
    if not isinstance(value, Mapping):
        raise ValueError('must be a JSON Schema, such as {"type": "object", "properties": {...}}')
    return value


_READERS: Mapping[str, Callable[[Any], Any]] = {
    "tools": _tools,
    "tool_choice": _tool_choice,
    "response_schema": _response_schema,
}
