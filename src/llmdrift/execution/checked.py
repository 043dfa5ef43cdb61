"""Problems in HumanEval's format: a function's stub, and a test that defines `check(candidate)`."""

import re
import textwrap
from dataclasses import dataclass
from itertools import takewhile

from llmdrift.answers.readers.code import parse_python
from llmdrift.errors import UsageError


@dataclass(frozen=True)
class CheckFunction:
    """Only `of` parses code, so the judge's threads can share an instance."""

    source: str
    stub: str = ""
    """The prompt, where it is code that a reply may continue."""
    helpers: str = ""
    """The stub as a whole program. The test and the reply may both use what it defines."""

    @classmethod
    def of(cls, source: object, prompt: object, entry_point: str) -> "CheckFunction":
        if not isinstance(source, str) or not _defines(source, "check"):
            raise UsageError("'test' must be Python code that defines check(candidate).")
        if isinstance(prompt, str) and _defines(helpers := _completed(prompt), entry_point):
            return cls(source, prompt, helpers)
        return cls(source)

    def as_sent(self, reply: str) -> str:
        return self.stub + reply

    def extracted(self, reply: str, code: str | None, entry_point: str) -> str | None:
        """A whole function goes after the stub. A body goes into it, up to where it ends."""
        if not self.stub:
            return code
        if code and re.search(rf"^def {re.escape(entry_point)}\b", code, re.MULTILINE):
            future = re.findall(r"^from __future__ .*\n", code, re.MULTILINE)
            return "".join([*future, self.helpers, "\n", code.replace("".join(future), "", 1)])
        if reply.lstrip("\n").startswith((" ", "\t")) and "```" not in reply.lstrip()[:3]:
            lines = reply.splitlines(keepends=True)
            return self.stub + "".join(takewhile(lambda line: line[0].isspace(), lines))
        return code and f"{self.stub}\n{textwrap.indent(code, '    ')}"


def _completed(stub: str) -> str:
    """A stub may end with its signature."""
    return stub if parse_python(stub) else f"{stub.rstrip()}\n    pass\n"


def _defines(source: str, name: str) -> bool:
    tree = parse_python(source)
    return bool(tree and any(getattr(node, "name", None) == name for node in tree.body))
