"""Reads a study or a suite from YAML. A mistake names its line, its field and the nearest fix."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from llmdrift.errors import UsageError, suggest
from llmdrift.studies.registry import STUDIES, extendable
from llmdrift.studies.spec import RUNNER_FORMAT, Generation, StudySpec, Suite
from llmdrift.tables import limits
from llmdrift.tables.text import text_of
from llmdrift.tables.yaml_text import Unquoted, YamlFile

Trail = tuple[str | int, ...]
"""The keys and list positions that lead to a value."""
Model = TypeVar("Model", bound=BaseModel)

_NULLS = ("", "~", "null", "Null", "NULL")
_MAY_BE_BLANK = ("description", "citation", "slices", "generation", "paper", "checks", "gate")
_JSON_FIELDS = ("extra", "tools", "tool_choice", "response_schema")
_INTEGER = re.compile(r"-?(?:0|[1-9][0-9]{0,18})")
_FLOAT = re.compile(r"-?(?:0|[1-9][0-9]{0,18}|(?=\.[0-9]))(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,2})?")


def read_declaration(path: Path) -> StudySpec | Suite:
    source = _Source(path)
    fields = {"name": path.stem, **_typed(source.fields, ())}
    if isinstance(fields.get("format"), int) and fields["format"] > RUNNER_FORMAT:
        raise UsageError(
            f"{path} has format {fields['format']}, and this llmdrift reads format "
            f"{RUNNER_FORMAT}. Upgrade llmdrift."
        )
    if "studies" in fields:
        return source.validated(Suite, fields)
    checks = fields.get("checks")
    for name, check in checks.items() if isinstance(checks, dict) else ():
        from llmdrift.studies.checks import Check

        schema = check.get("json_schema") if isinstance(check, dict) else None
        if isinstance(schema, str) and not schema.startswith("{"):
            check["json_schema"] = source.schema(name, schema)
        source.validated(Check, check, ("checks", name))
    return source.validated(StudySpec, fields)


class _Source:
    """A file's fields, over those of the file or built-in study that it `extends`."""

    def __init__(self, path: Path, extended_by: tuple[Path, ...] = ()) -> None:
        self._file = YamlFile(path)
        if not isinstance(self._file.content, dict):
            raise UsageError(
                f"{path} should hold fields, one on a line, as in `dataset: prompts.csv`."
            )
        self.fields: dict[str, Any] = self._file.content
        self._file_of = dict.fromkeys(self.fields, self._file)
        if "extends" in self.fields:
            self._inherit(self._base_path(self.fields.pop("extends")), extended_by)

    def _base_path(self, extends: Any) -> Path:
        name = extends if isinstance(extends, str) else ""
        if (beside := self._file.path.parent / name).is_file():
            return beside.resolve()
        if (path := extendable(name)) is None:
            raise UsageError(
                f"{self._locate(('extends',))[0]}: `extends` should name a YAML file or a built-in "
                f"study, and '{name}' is neither. {suggest(name, STUDIES.names())}"
            )
        return path

    def _inherit(self, path: Path, extended_by: tuple[Path, ...]) -> None:
        if path in extended_by or len(extended_by) > limits.NESTING:
            raise UsageError(f"{self._locate(('extends',))[0]}: `extends` leads back to this file.")
        base = _Source(path, (*extended_by, path))
        base.fields.pop("name", None)
        if (dataset := path.parent / str(base.fields.get("dataset", ""))).is_file():
            base.fields["dataset"] = str(dataset)
        self.fields = base.fields | self.fields
        self._file_of = base._file_of | self._file_of

    def _locate(self, trail: Trail) -> tuple[str, list[str]]:
        return self._file_of.get(str(trail[0]), self._file).locate(trail)

    def schema(self, check: str, name: str) -> Any:
        """The schema goes into the study, so that editing its file never rescores a stored run."""
        try:
            return json.loads(
                text_of(self._file_of["checks"].path.parent / name, limits.YAML_BYTES)
            )
        except (ValueError, OSError, RecursionError) as error:
            where, _ = self._locate(("checks", check, "json_schema"))
            raise UsageError(f"{where}: `json_schema` should name a JSON file. {error}") from None

    def validated(self, model: type[Model], fields: Any, within: Trail = ()) -> Model:
        try:
            return model.model_validate(fields)
        except ValidationError as invalid:
            # A misspelt field also shows as a missing one. Of a union's errors, take the deepest.
            error = max(
                invalid.errors(), key=lambda e: (e["type"] == "extra_forbidden", len(e["loc"]))
            )
            raise UsageError(self._explain(model, error, within)) from invalid

    def _explain(self, model: type[BaseModel], error: Mapping[str, Any], within: Trail) -> str:
        where, trail = self._locate((*within, *error["loc"]))
        field = ".".join(trail)
        if error["type"] == "missing":
            field = ".".join([*trail, error["loc"][-1]])
            return f"{where if trail else self._file.path}: the field `{field}` is missing. Add it."
        if error["type"] == "extra_forbidden":
            if model is StudySpec and field in Generation.model_fields:
                return f"{where}: `{field}` belongs under `generation:`, on an indented line."
            valid = _fields_at(model, error["loc"][:-1]) + ["extends"] * (len(trail) == 1)
            return f"{where}: unknown field `{field}`. {suggest(str(error['loc'][-1]), valid)}"
        if trail == ["checks"] or (trail[:1] == ["checks"] and error["type"] == "model_type"):
            return f"{where}: `{field}` should name each check, as in `short: {{max_words: 50}}`."
        return f"{where}: `{field}` {problem_of(error)}"


def _typed(value: Any, trail: Trail) -> Any:
    """Types the scalars whose field declares no type. Pydantic converts the others from text."""
    if isinstance(value, dict):
        fields = {str(key): _typed(child, (*trail, key)) for key, child in value.items()}
        optional = () if trail else _MAY_BE_BLANK
        return {key: v for key, v in fields.items() if v is not None or key not in optional}
    if isinstance(value, list):
        return [_typed(child, (*trail, at)) for at, child in enumerate(value)]
    if not isinstance(value, Unquoted):
        return value
    text = str(value)
    if _is_json(trail):
        return _json_scalar(text, trail)
    if isinstance(trail[-1], int):  # such a list holds names or answers, as [True, False] does
        return text
    if text in _NULLS:
        return None
    return _number_or_boolean(text) if trail == ("format",) or _is_option(trail) else text


def _is_json(trail: Trail) -> bool:
    if trail[0] == "generation":
        return len(trail) > 1 and trail[1] in _JSON_FIELDS
    return trail[0] == "checks" and trail[2:3] == ("json_schema",)


def _json_scalar(text: str, trail: Trail) -> Any:
    """In a schema, `type: null` names a type, and `required: [1]` a property."""
    field = trail[-2] if isinstance(trail[-1], int) else trail[-1]
    if trail[1] != "extra" and field in ("type", "required", "description", "title", "pattern"):
        return text
    return None if text in _NULLS else _number_or_boolean(text)


def _is_option(trail: Trail) -> bool:
    """Whether the value is an option of a reader or a metric."""
    within = trail[{"prompts": 2, "checks": 2, "paper": 1}.get(str(trail[0]), 0) :]
    return len(within) > 1 and within[0] in ("reader", "metric") and within[1] != "name"


def _number_or_boolean(text: str) -> Any:
    """Reads the text as JSON would, so `no` and `007` stay text."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _FLOAT.fullmatch(text) else text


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
