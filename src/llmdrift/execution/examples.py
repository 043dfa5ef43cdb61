"""Takes the example of use out of a program: the code that follows the function and tries it."""

import ast
import re
from collections.abc import Sequence

from llmdrift.answers.readers.code import parse_python

_OF_A_SCRIPT = {"input", "print", "exit", "quit", "open", "stdin", "argv", "__name__"}
_OF_A_TEST = {"unittest", "doctest", "pytest"}
_DEFINITIONS = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_MOST_LINES_CUT = 40


def without_examples(code: str, entry_point: str) -> str:
    r"""The other lines keep their numbers. What the function needs stays, wherever it stands.

    >>> without_examples("def g(n): return K * n\nK = 2\nn = int(input())\nprint(g(n))", "g")
    'def g(n): return K * n\nK = 2'
    """
    name, (lines, body) = entry_point.partition(".")[0], _parsed_part(code)
    defining = [at for at, statement in enumerate(body) if name in _defined(statement)]
    unparsed = "\n".join(code.split("\n")[len(lines) :])
    if not defining or re.search(rf"^(def|class) {name}\b", unparsed, re.MULTILINE):
        return code.rstrip()
    needed, of_examples = _needed(body, name), {name, *_OF_A_SCRIPT, *_OF_A_TEST}
    for statement in body[defining[0] + 1 :]:
        defined = _defined(statement)
        if of_examples & _mentioned(statement) and not defined & needed:
            of_examples |= _mentioned(statement, ast.Store) - needed | defined
            first = min(
                part.lineno for part in [statement, *getattr(statement, "decorator_list", ())]
            )
            for line in range(first - 1, statement.end_lineno or first):
                lines[line] = ""
    return "\n".join(lines).rstrip()


def _parsed_part(code: str) -> tuple[list[str], list[ast.stmt]]:
    """An example may be no Python: `>>> g(2)`, `Output: 4 (twice 2)`, or a line that is cut off."""
    lines = code.split("\n")
    starts = [at for at, line in enumerate(lines) if line[:1].strip()]
    for end in [len(lines), *starts[::-1][:_MOST_LINES_CUT]]:
        if tree := parse_python("\n".join(lines[:end])):
            return lines[:end], tree.body
    return lines, []


def _needed(body: Sequence[ast.stmt], name: str) -> set[str]:
    """`name`, and the global names that it reads, directly or through other definitions."""
    needed, size = {name}, 0
    while size < (size := len(needed)):
        for statement in (statement for statement in body if _defined(statement) & needed):
            arguments = {node.arg for node in ast.walk(statement) if isinstance(node, ast.arg)}
            needed |= _mentioned(statement, ast.Load) - _mentioned(statement, ast.Store) - arguments
    return needed


def _defined(statement: ast.stmt) -> set[str]:
    if isinstance(statement, _DEFINITIONS):
        return {statement.name}
    is_assignment = isinstance(statement, ast.Assign | ast.AnnAssign)
    return _mentioned(statement, ast.Store) if is_assignment else set()


def _mentioned(statement: ast.stmt, use: type[ast.expr_context] = ast.expr_context) -> set[str]:
    """Its variables, attributes and imported names; with `use`, those that it loads or stores."""
    names = set()
    for node in ast.walk(statement):
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, use):
            names.add(node.id if isinstance(node, ast.Name) else node.attr)
        elif isinstance(node, ast.alias) and use is not ast.Load:
            names.add(node.name)
    return names
