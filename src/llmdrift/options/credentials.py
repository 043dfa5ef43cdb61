"""Credentials in `--header` and `--extra`, which options hold only in a form that is safe to store.

So no run record, report or traceback can show one. A back end calls `revealed` as it sends.
"""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

from llmdrift.errors import UsageError
from llmdrift.redaction import MASK, holds_key, looks_random, remember, remember_environment

_VARIABLE = re.compile(r"\$\{(\w+)\}|(?:^|(?<= ))\$([A-Z_][A-Z0-9_]*)$")
_HEADER = re.compile(r"\s*([\w!#$%&'*+.^`|~-]+)\s*:\s*([ -~]*?)\s*", re.ASCII)
_KEY_HEADER = re.compile(r"key|token|auth|secret|passw|cookie|credential|signature|jwt|session")
_PUBLIC_HEADER = re.compile(r"(.*-)?(beta|version|referer|title|user-agent|organization|project)")
_SCHEME = re.compile(r"((?:Bearer|Basic|Token) +)?(.*)", re.IGNORECASE | re.DOTALL)
# Not `eos_token` or `prompt_cache_key`.
_KEY_FIELD = re.compile(
    r"(.*[-_])?(api.?key|authorization|password|secret(.access)?(.key)?|subscription.key"
    r"|(access|auth|authorization|bearer|session|refresh|api|ad|hf).?token|connection.string)",
    re.IGNORECASE,
)


class Secret(str):
    """Reads as `${VARIABLE}` or as the mask. The credential, if this process knows it, is apart."""

    credential: str | None = None


def is_key_field(name: str) -> bool:
    return bool(_KEY_FIELD.fullmatch(name))


def split_header(line: str) -> tuple[str, str]:
    """The name, in lower case, and the value."""
    if not (header := _HEADER.fullmatch(line)):
        # The line is not repeated: it may be a key.
        raise UsageError("Write a header as --header 'Name: value', in ASCII and on one line.")
    return header[1].lower(), header[2]


def concealed_headers(lines: Iterable[str]) -> tuple[str, ...]:
    def conceal(line: str) -> str:
        name, value = split_header(line)
        if isinstance(line, Secret) or not _is_credential(name, value, header=True):
            return line
        return _secret(value, prefix=f"{line.partition(':')[0].strip()}: ")

    return tuple(map(conceal, lines))


def concealed(value: Any, name: str = "", header: bool = False) -> Any:
    """`value` with a `Secret` for each credential in it, at any depth."""
    if isinstance(value, Mapping):
        inside = name.lower().endswith("headers")
        return {field: concealed(part, str(field), inside) for field, part in value.items()}
    if isinstance(value, list):
        inside = header or name.lower().endswith("headers")
        return [concealed(part, name, inside) for part in value]
    if type(value) is str and _is_credential(name.lower(), value, header):
        return _secret(value)
    return value


def revealed(value: Any) -> Any:
    """`value` as it must be sent."""
    if isinstance(value, Secret):
        return value.credential or _looked_up(value)
    if isinstance(value, dict):
        return {name: revealed(part) for name, part in value.items()}
    return [revealed(part) for part in value] if isinstance(value, list | tuple) else value


def _is_credential(name: str, value: str, header: bool) -> bool:
    remember_environment(if_grown=True)
    if not value or MASK in value or holds_key(value):
        return bool(value)
    if not header:
        return is_key_field(name) or (name in ("key", "token") and looks_random(value))
    if _VARIABLE.search(value) or _KEY_HEADER.search(name):
        return True
    return looks_random(value) and not _PUBLIC_HEADER.fullmatch(name)


def _secret(value: str, prefix: str = "") -> Secret:
    """A variable that holds the credential stands for it, so that a resumed run finds it again."""
    if MASK in value or _VARIABLE.search(value):
        return Secret(prefix + value)
    parts = _SCHEME.fullmatch(value)
    assert parts
    scheme, key = parts[1] or "", parts[2]
    remember(key)
    holders = (name for name, held in sorted(os.environ.items()) if held.strip() == key)
    holder = next((name for name in holders if re.fullmatch(r"[A-Za-z]\w*", name)), None)
    secret = Secret(prefix + scheme + (f"${{{holder}}}" if holder else MASK))
    secret.credential = prefix + value
    return secret


def _looked_up(text: str) -> str:
    if MASK in text:
        raise UsageError(
            f"'{text}' stands for a credential that was not stored. Give its --header or --extra "
            "again. Written as ${VARIABLE}, it is found again whenever the run is resumed."
        )

    def value_of(reference: re.Match[str]) -> str:
        name = reference[1] or reference[2]
        if not (value := os.environ.get(name, "").strip()):
            raise UsageError(f"The variable {name} is not set. --header or --extra names it.")
        remember(value)
        return value

    return _VARIABLE.sub(value_of, text)
