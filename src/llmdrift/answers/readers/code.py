"""The answer is a Python program, taken out of its fences and the prose around it."""

import ast
import re
import textwrap
import warnings
from collections.abc import Iterator

from llmdrift.answers.base import NO_ANSWER, Reader
from llmdrift.answers.reasoning import final_text
from llmdrift.records import Reading

_FENCE = re.compile(r"(?P<indent>[ \t]*)(?P<mark>`{3,}|~{3,})[ \t]*(?P<rest>.*)")
_FENCE_AFTER_TEXT = re.compile(r"(?<=[^\s`])[ \t]?(```(?:python[23]?|py)?)[ \t]*$", re.I | re.M)
_LANGUAGE = re.compile(r"(python[23]?|py3?)\b[ \t]*", re.IGNORECASE)
_DEFINES = re.compile(r"^(?:class|def) (\w+)", re.MULTILINE)
_OPENS_CODE = re.compile(
    r"(?:class \w+ ?[:(]|def \w+ ?\(|import [\w.]+(?:$|,| as |;| +#)|from [\w.]+ import |@\w"
    r"|return )"
)
_ASSIGNS = re.compile(r"[\w.]+(?:, ?\w+)* ?= ?\S")
_CONTINUES_CODE = re.compile(
    r"[\s#)\]}\"']|$|(?:if|elif|else|for|while|try|except|finally|with)\b[^:]*:"
    r"|(?:return|assert|del|raise|print)\b|[\w.]+(?:[(\[]|: ?\S+ ?=| ?[-+*/|&]?=)"
)
_IMPORT = re.compile(r"(?:import|from) ")
_LONGEST_PARSED = 100_000


class Code(Reader):
    """Parses to tell code from prose, and runs nothing. Broken code is an answer too."""

    def read(self, reply: str, *, prompt: str = "", truncated: bool = False) -> Reading:
        if _DEFINES.search(reply) and _parses(reply):
            return Reading(reply)
        text = final_text(reply).replace("\r\n", "\n").lstrip("\ufeff")
        code = _program(_python_blocks(text)) or _unfenced(text)
        if not code:
            return NO_ANSWER
        return Reading(
            code, as_asked=code.rstrip() == reply.replace("\r\n", "\n").lstrip("\n").rstrip()
        )


def parse_python(source: str) -> ast.Module | None:
    """The syntax tree, or None if `source` is not Python.

    Never call this from a worker thread: in Python 3.11, two parses at once raise SystemError.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _parses(text: str) -> bool:
    return len(text) <= _LONGEST_PARSED and parse_python(text) is not None


def _opens_code(line: str) -> bool:
    """An equals sign alone does not make a sentence code."""
    if _ASSIGNS.match(line):
        return line.rstrip().endswith(tuple("([{")) or _parses(line)
    return bool(_OPENS_CODE.match(line))


def _python_blocks(text: str) -> list[str]:
    """The fenced blocks that are marked as Python or not marked."""
    blocks = []
    for info, body in _fenced(_FENCE_AFTER_TEXT.sub(r"\n\1", text)):
        if language := _LANGUAGE.match(info):
            info = info[language.end() :]
        if _DEFINES.match(info) or _IMPORT.match(info):
            body = f"{info}\n{body}"  # the code starts on the fence's own line
        elif info and not language:
            continue
        blocks.append(textwrap.dedent(body).strip("\n"))
    return [block for block in blocks if block.strip()]


def _fenced(text: str) -> Iterator[tuple[str, str]]:
    """What follows each opening fence on its line, and the block. The last may be unclosed."""
    opening: re.Match[str] | None = None
    body: list[str] = []
    for line in text.split("\n"):
        fence = _FENCE.fullmatch(line)
        if opening is None:
            opening, body = fence, []
        elif fence and _closes(fence, opening):
            yield opening["rest"].strip(), "\n".join(body)
            opening = None
        else:
            body.append(line)
    if opening:
        yield opening["rest"].strip(), "\n".join(body)


def _closes(fence: re.Match[str], opening: re.Match[str]) -> bool:
    """A fence that is indented further is part of the code, such as of a docstring."""
    nested = len(fence["indent"]) >= len(opening["indent"]) + 4
    return fence["mark"].startswith(opening["mark"]) and not nested


def _program(blocks: list[str]) -> str:
    """The blocks that define or import something, so not the usage examples and their output.

    They are joined in order, so a later version of a definition replaces an earlier one.
    """
    defining = [block for block in blocks if _DEFINES.search(block)]
    if not defining:
        return max(filter(_has_code, blocks), key=len, default="")
    defining = list(filter(_parses, defining)) or defining  # so not the pseudocode
    latest = {name: block for block in defining for name in _DEFINES.findall(block)}
    needed = set(latest.values())
    return "\n\n".join(block for block in blocks if block in needed or _only_imports(block))


def _has_code(block: str) -> bool:
    return any(map(_opens_code, block.split("\n")))


def _only_imports(block: str) -> bool:
    lines = [line for line in block.split("\n") if line.strip() and not line.startswith("#")]
    return all(map(_IMPORT.match, lines))


def _unfenced(text: str) -> str:
    """From the first line that opens code, up to the prose after it."""
    lines = text.split("\n")
    start = next((at for at, line in enumerate(lines) if _opens_code(line.lstrip())), None)
    if start is None:
        return ""
    while start and (lines[start - 1].startswith("#") or not lines[start - 1].strip()):
        start -= 1
    margin = next(line[: -len(line.lstrip())] for line in lines[start:] if line.strip())
    kept, in_string = [], False
    for line in lines[start:]:
        bare = line.removeprefix(margin)
        if not (in_string or _opens_code(bare) or _CONTINUES_CODE.match(bare)):
            break
        in_string ^= bool((line.count('"""') + line.count("'''")) % 2)
        kept.append(bare)
    return "\n".join(kept).strip("\n")


READER = Code
