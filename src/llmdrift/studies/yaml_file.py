"""Reads a study or a suite from YAML. A mistake names its line, its field and the nearest fix."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from llmdrift.errors import UsageError, suggest
from llmdrift.studies.registry import STUDIES, extendable
from llmdrift.studies.spec import RUNNER_FORMAT, Generation, StudySpec, Suite
from llmdrift.tables import limits
from llmdrift.tables.text import text_of
from llmdrift.tables.yaml_text import Node, read_yaml

Trail = tuple[str | int, ...]
Kind = TypeVar("Kind", bound=BaseModel)

_NULLS = ("", "~", "null", "Null", "NULL")
_MAY_BE_BLANK = ("description", "citation", "slices", "generation", "paper", "checks", "gate")
_JSON_FIELDS = ("extra", "tools", "tool_choice", "response_schema")
_INTEGER = re.compile(r"-?(?:0|[1-9][0-9]{0,18})")
_FLOAT = re.compile(r"-?(?:0|[1-9][0-9]{0,18}|(?=\.[0-9]))(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,2})?")


def read_declaration(path: Path) -> StudySpec | Suite:
    root = Node(_with_inherited(path, ()), path, line=1)
    fields = {"name": path.stem, **_plain(root, ())}
    if isinstance(fields.get("format"), int) and fields["format"] > RUNNER_FORMAT:
        raise UsageError(
            f"{path} has format {fields['format']}, and this llmdrift reads format "
            f"{RUNNER_FORMAT}. Upgrade llmdrift."
        )
    if "studies" in fields:
        return _validated(Suite, fields, root)
    for name, check in _checks_in(fields):
        from llmdrift.studies.checks import Check

        if isinstance(schema := check.get("json_schema"), str) and not schema.startswith("{"):
            check["json_schema"] = _schema_in(_node_at(root, ("checks", name, "json_schema"))[0])
        _validated(Check, check, root, ("checks", name))
    return _validated(StudySpec, fields, root)


def _validated(kind: type[Kind], fields: Any, root: Node, within: Trail = ()) -> Kind:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        # A misspelt field also shows as a missing one; of a union's errors, the deepest is meant.
        first = max(error.errors(), key=lambda e: (e["type"] == "extra_forbidden", len(e["loc"])))
        raise UsageError(_explain(root, kind, first, within)) from error


def _checks_in(fields: Mapping[str, Any]) -> list[tuple[str, dict[str, Any]]]:
    checks = fields.get("checks")
    named = checks.items() if isinstance(checks, dict) else ()
    return [(name, check) for name, check in named if isinstance(check, dict)]


def _schema_in(node: Node) -> Any:
    """It becomes part of the study, so a stored run is scored alike once the file has changed."""
    path = node.path.parent / str(node.value)
    try:
        return json.loads(text_of(path, limits.YAML_BYTES))
    except (ValueError, OSError, RecursionError) as error:
        where = f"{node.path}, line {node.line}"
        raise UsageError(f"{where}: `json_schema` should name a JSON file. {error}") from None


def _with_inherited(path: Path, heirs: tuple[Path, ...]) -> dict[str, Node]:
    """The file's fields, over those of the file or built-in study that it `extends`."""
    fields = read_yaml(path).value
    if not isinstance(fields, dict):
        raise UsageError(f"{path} should hold fields, one on a line, as in `dataset: prompts.csv`.")
    if (extends := fields.pop("extends", None)) is None:
        return fields
    base = _base_path(extends)
    if base in heirs or len(heirs) > limits.NESTING:
        raise UsageError(f"{path}, line {extends.line}: `extends` leads back to this file.")
    inherited = _with_inherited(base, (*heirs, base))
    inherited.pop("name", None)
    if (dataset := inherited.get("dataset")) and (base.parent / str(dataset.value)).is_file():
        inherited["dataset"] = replace(dataset, value=str(base.parent / str(dataset.value)))
    return inherited | fields


def _base_path(extends: Node) -> Path:
    name = extends.value if isinstance(extends.value, str) else ""
    if (beside := extends.path.parent / name).is_file():
        return beside.resolve()
    if (path := extendable(name)) is None:
        raise UsageError(
            f"{extends.path}, line {extends.line}: `extends` should name a YAML file or a built-in "
            f"study, and '{name}' is neither. {suggest(name, STUDIES.names())}"
        )
    return path


def _plain(node: Node, trail: Trail) -> Any:
    """Scalars stay text, and pydantic converts those whose field is a number or a boolean."""
    if isinstance(node.value, dict):
        fields = {key: _plain(child, (*trail, key)) for key, child in node.value.items()}
        blank = () if trail else _MAY_BE_BLANK
        return {
            key: value for key, value in fields.items() if value is not None or key not in blank
        }
    if isinstance(node.value, list):
        return [_plain(child, (*trail, at)) for at, child in enumerate(node.value)]
    if not node.bare:
        return node.value
    in_list = isinstance(trail[-1], int)
    if _is_json(trail):
        return _json_scalar(node.value, trail)
    if node.value in _NULLS and not in_list:
        return None
    if trail == ("format",):
        return _typed(node.value)
    # A list among a reader's options holds answers, such as [True, False].
    return _typed(node.value) if _is_option(trail) and not in_list else node.value


def _is_json(trail: Trail) -> bool:
    if trail[0] == "generation":
        return len(trail) > 1 and trail[1] in _JSON_FIELDS
    return trail[0] == "checks" and trail[2:3] == ("json_schema",)


def _json_scalar(text: str, trail: Trail) -> Any:
    """In a schema, `type: null` names a type, and `required: [1]` a property."""
    field = trail[-2] if isinstance(trail[-1], int) else trail[-1]
    if trail[1] != "extra" and field in ("type", "required", "description", "title", "pattern"):
        return text
    return None if text in _NULLS else _typed(text)


def _is_option(trail: Trail) -> bool:
    within = trail[{"prompts": 2, "checks": 2, "paper": 1}.get(str(trail[0]), 0) :]
    return len(within) > 1 and within[0] in ("reader", "metric") and within[1] != "name"


def _typed(text: str) -> Any:
    """For a field of no declared type: as JSON would read it, so `no` and `007` stay text."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _FLOAT.fullmatch(text) else text


def _node_at(root: Node, location: Trail) -> tuple[Node, list[str]]:
    """The nearest that exists, and the way to it."""
    node, trail = root, []
    for step in location:
        children: Any = dict(enumerate(node.value)) if isinstance(node.value, list) else node.value
        if isinstance(children, dict) and step in children:
            node = children[step]
            trail.append(str(step))
    return node, trail


def _explain(root: Node, kind: type[BaseModel], error: Mapping[str, Any], within: Trail) -> str:
    node, trail = _node_at(root, (*within, *error["loc"]))
    if error["type"] == "missing":
        field = ".".join([*trail, error["loc"][-1]])
        return f"{node.path}: the field `{field}` is missing. Add it."
    where, field = f"{node.path}, line {node.line}", ".".join(trail)
    if error["type"] == "extra_forbidden":
        if kind is StudySpec and field in Generation.model_fields:
            return f"{where}: `{field}` belongs under `generation:`, on an indented line."
        valid = _fields_at(kind, error["loc"][:-1]) + ["extends"] * (len(trail) == 1)
        return f"{where}: unknown field `{field}`. {suggest(str(error['loc'][-1]), valid)}"
    if trail == ["checks"] or (trail[:1] == ["checks"] and error["type"] == "dict_type"):
        return f"{where}: `{field}` should name each check, as in `short: {{max_words: 50}}`."
    return f"{where}: `{field}` {problem_of(error)}"


def problem_of(error: Mapping[str, Any]) -> str:
    """One of pydantic's errors, as the rest of a sentence that starts with the field."""
    given = error["input"]
    if given is None:
        return "is empty. Give it a value, or delete the line."
    if error["type"] == "value_error":
        return f"{error['ctx']['error']}."
    if error["type"] == "literal_error":
        valid = re.findall(r"(?!or\b)\b[\w-]+", error["ctx"]["expected"])
        return f"cannot be '{given}'. {suggest(str(given), valid)}"
    if error["type"] == "string_type" and isinstance(given, dict):
        return "should be text. Put quotes around text that starts with { or holds ': '."
    if error["type"] == "list_type" and isinstance(given, str):
        return f"should be a list. Write [{given}]."
    if error["type"] in ("model_type", "dict_type"):
        return "should hold fields, each as `name: value` on an indented line."
    wanted = error["msg"].removeprefix("Input ").partition(", unable")[0]
    return f"{wanted}, not '{given}'." if isinstance(given, str) else f"{wanted}."


def _fields_at(model: type[BaseModel], trail: Trail) -> list[str]:
    steps = iter(trail)
    for step in steps:
        if declared := model.model_fields.get(str(step)):
            model = next(_models_in(declared.annotation), model)
            if get_args(declared.annotation)[:1] == (str,):
                next(steps, None)  # a key of the user's choice, or the name of a union's branch
    return list(model.model_fields)


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
