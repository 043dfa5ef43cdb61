"""What every page shares: escaping, inlined styles and scripts, and a policy of nothing else."""

import base64
import hashlib
import json
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

import llmdrift
from llmdrift.figures import svg
from llmdrift.terminal import printable

TEMPLATES = Path(__file__).with_name("templates")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_DIRECTION_MARK = re.compile("([\u202a-\u202c\u2066-\u2069])")
_SURROGATE = re.compile("[\ud800-\udfff]")


def render_page(folder: Path, name: str, borrowed: Sequence[str] = (), **context: Any) -> str:
    """Renders `folder/NAME.html`, with its styles and scripts inlined.

    Those are the shared ones, the `borrowed` files of another page, any in `folder/NAME/`, and then
    NAME.css and NAME.js.
    """
    style, script = (_joined(folder, name, suffix, borrowed) for suffix in ("css", "js"))
    policy = (
        f"default-src 'none'; style-src '{_hash(style)}'; script-src '{_hash(script)}'; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    template = _environment(folder).get_template(f"{name}.html")
    trusted = {"style": Markup(style), "script": Markup(script), "policy": Markup(policy)}
    return template.render(**trusted, **context) + "\n"


def script_json(value: Any) -> Markup:
    """JSON for a script element. Without a `<`, no text can end the element or open a comment."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    return Markup(_SURROGATE.sub(lambda lone: f"\\u{ord(lone[0]):04x}", text))


@cache
def _environment(folder: Path) -> Environment:
    environment = Environment(
        loader=FileSystemLoader([folder, TEMPLATES]),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(version=llmdrift.__version__)
    environment.filters.update(script_json=script_json, thousands="{:,}".format)
    environment.filters.update(
        chart=lambda chart: Markup(svg.as_html(chart)),
        axis=lambda chart: Markup(svg.axis_as_html(chart)),
    )
    return environment


def _visible(value: Any) -> Any:
    """HTML cannot hold NUL or a lone surrogate, and a direction override would garble a line."""
    if not isinstance(value, str) or isinstance(value, Markup):
        return value
    if not _RIGHT_TO_LEFT.search(value):
        return printable(value)
    parts = _DIRECTION_MARK.split(value)
    return "".join(part if at % 2 else printable(part) for at, part in enumerate(parts))


def _joined(folder: Path, name: str, suffix: str, borrowed: Sequence[str]) -> str:
    parts = [folder / path for path in borrowed if path.endswith(suffix)]
    parts += sorted(folder.glob(f"{name}/*.{suffix}"))
    paths = (TEMPLATES / f"base.{suffix}", *parts, folder / f"{name}.{suffix}")
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)


def _hash(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
