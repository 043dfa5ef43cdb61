"""What a reference stands for: a list of accepted answers, or the end of a worked solution."""

import json
import re
from contextlib import suppress

_FINAL_LINE = re.compile(
    r"(?:(?:\A|\s)#### ?|\n(?:A|(?:Final )?Answer): ?)(?P<answer>[^\n#][^\n]{0,100})\Z"
)
_QUOTED = re.compile(r"""'((?:[^'\\\n]|\\.)*+)'|"([^"\n]*+)\"""")
_PYTHON_LIST = re.compile(rf"\[(?:(?:{_QUOTED.pattern})[,\s]*+)++\]")
_BRACKETED = re.compile(r"\[[^\[\]]{3,4000}+\]")


def as_list(text: str) -> list[str] | None:
    """The members of a flat list, as JSON or pandas writes it. None for anything else."""
    if not text.lstrip().startswith("["):
        return None
    members = (
        [m.replace("\\'", "'") or n for m, n in _QUOTED.findall(text)]
        if _PYTHON_LIST.fullmatch(text.strip())
        else None
    )
    with suppress(ValueError, RecursionError):
        members = json.loads(text, parse_int=str, parse_float=str)
    if not members or any(isinstance(each, list | dict) for each in members):
        return None
    return [each if isinstance(each, str) else json.dumps(each) for each in members]


def accepted_answers(reference: str) -> list[str]:
    """A list holds the accepted answers. Any other reference is the only one."""
    if "[" not in reference:
        return [reference]
    return [each for each in as_list(reference) or () if each.strip()] or [reference]


def list_in(reply: str, members: list[str]) -> list[str] | None:
    """The last list in a reply that holds one of these among others."""
    wanted = set(map(str.casefold, members))
    for found in reversed(_BRACKETED.findall(reply[-20_000:])[-20:]):
        listed = as_list(found) or [each.strip() for each in found[1:-1].split(",")]
        if len(listed) > 1 and not wanted.isdisjoint(map(str.casefold, listed)):
            return listed
    return None


def final_answer(reference: str) -> str:
    """The 18 of a worked solution that ends in `#### 18`. Any other reference stays as it is."""
    if "\n" not in reference and "#" not in reference:
        return reference
    found = _FINAL_LINE.search(reference.rstrip()[-200:])
    return found["answer"].strip() if found else reference
