"""A YAML file, loaded safely. Scalars stay text, since only the caller knows their type."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar

import yaml

from llmdrift.errors import UsageError
from llmdrift.tables import limits
from llmdrift.tables.text import text_of

_STANDARD = "tag:yaml.org,2002:"
_UNQUOTED = "!unquoted"
_TAGS = (_UNQUOTED, *(_STANDARD + name for name in ("str", "seq", "map", "merge")))
_INDENT = re.compile(r"^[\t\xa0][\t\xa0 ]*", re.MULTILINE)


class Unquoted(str):
    """A scalar without quotes, which may stand for a number, a boolean or null."""


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """YAML's own rules would read `no` as false and `007` as 7."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}


_Loader.add_implicit_resolver(_STANDARD + "merge", re.compile("<<$"), ["<"])
_Loader.add_implicit_resolver(_UNQUOTED, re.compile(""), None)
_Loader.add_constructor(_UNQUOTED, lambda _, node: Unquoted(node.value))
_Loader.add_constructor(_STANDARD + "merge", lambda _, node: node.value)  # `<<` as a value


class YamlFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        text = _with_plain_spaces(text_of(path, limits.YAML_BYTES))
        try:
            documents = [node for node in yaml.compose_all(text, _Loader) if node.value != ""]
            if len(documents) != 1:
                raise UsageError(f"{path} holds {len(documents)} YAML documents. Keep one.")
            self._root: yaml.Node = documents[0]
            self._check_nodes()
            self.content: Any = _Loader("").construct_document(self._root)
        except RecursionError:
            raise limits.too_deep(str(path)) from None
        except yaml.MarkedYAMLError as error:
            raise _syntax_error(path, text, error) from error
        except yaml.YAMLError as error:
            raise UsageError(f"{path} holds a character that YAML forbids: {error}") from error

    def locate(self, steps: Sequence[str | int]) -> tuple[str, list[str]]:
        """The file and line of a value, for a message, and those of the steps that exist."""
        node, taken = self._root, []
        for step in steps:
            if isinstance(node, yaml.MappingNode):
                children = {key.value: value for key, value in node.value}
            else:
                children = dict(enumerate(_children(node)))
            if step in children:
                node = children[step]
                taken.append(str(step))
        return self._place(node), taken

    def _place(self, node: yaml.Node) -> str:
        return f"{self.path}, line {node.start_mark.line + 1}"

    def _check_nodes(self) -> None:
        """Goes level by level, with aliases spelled out, before any value is built."""
        level, allowed = [self._root], limits.YAML_VALUES
        for _ in range(limits.NESTING + 1):
            if not level:
                return
            if (allowed := allowed - len(level)) < 0:
                raise limits.exceeded(self.path, limits.YAML_VALUES, "values", "Use a table.")
            for node in dict.fromkeys(level):
                self._check_node(node)
            level = list(islice((c for node in level for c in _children(node)), allowed + 1))
        raise limits.too_deep(str(self.path))

    def _check_node(self, node: yaml.Node) -> None:
        if node.tag not in _TAGS:
            raise UsageError(
                f"{self._place(node)}: tags such as {node.tag} are not supported. Remove it."
            )
        seen = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if not isinstance(key, yaml.ScalarNode):
                raise UsageError(f"{self._place(key)}: put quotes around text that starts with {{.")
            if key.value in seen:
                raise UsageError(f"{self._place(key)}: '{key.value}' stands twice. Keep one.")
            seen.add(key.value)


def _children(node: yaml.Node) -> Iterator[yaml.Node]:
    if isinstance(node, yaml.MappingNode):
        return (child for pair in node.value for child in pair)
    return iter(node.value if isinstance(node, yaml.SequenceNode) else ())


def _with_plain_spaces(text: str) -> str:
    """Replaces the no-break spaces of a web page, and tabs if the file has no other indent."""
    text = re.sub(r"(?m)^([ \t-]*\w+:)\xa0", r"\1 ", text)
    if re.search(r"^ ", text, re.MULTILINE):
        return text
    return _INDENT.sub(lambda indent: indent[0].replace("\xa0", " ").replace("\t", "  "), text)


def _syntax_error(path: Path, text: str, error: yaml.MarkedYAMLError) -> UsageError:
    at, problem = error.problem_mark.line if error.problem_mark else 0, str(error.problem)
    if "nesting" in problem:  # the parser has a limit of its own
        return limits.too_deep(f"{path}, line {at + 1},")
    line = "".join(text.split("\n")[at : at + 1])
    if "alias" in problem:
        fix = "Put quotes around text that starts with *."
    elif re.match(r" *\t", line):
        fix = "Indent with spaces, not tabs."
    elif line.startswith("```"):
        fix = "Delete the lines of ``` around it."
    elif "\xa0" in text:
        fix = "The file holds no-break spaces, as copied from a web page: retype them."
    else:
        fix = "Check the indent, and put quotes around text that starts with { or [ or holds ': '."
    return UsageError(f"{path}, line {at + 1}: not valid YAML ({problem}). {fix}")
