"""Takes typography and LaTeX out of a reply, so that one pattern serves every way of writing."""

import re
from collections.abc import Callable, Mapping
from functools import partial

from llmdrift.answers.reasoning import final_text

EDGE = 20_000
"""A verdict is looked for in this many characters at each end of a reply."""


def replacer(table: Mapping[str, str]) -> Callable[[str], str]:
    """As `str.translate`, which takes twenty times as long on a text with few of the characters."""
    return partial(re.compile(f"[{''.join(table)}]").sub, lambda found: table[found[0]])


_plain = replacer(
    {
        **dict.fromkeys("‘’ʼ´", "'"),
        **dict.fromkeys("“”„«»", '"'),
        **dict.fromkeys("\u2212\u2010\u2011", "-"),
        **dict.fromkeys("\u00a0\u2009\u202f\u3000", " "),
        **dict.fromkeys("\u200b\ufeff\ufe0f", ""),
        **{chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)},  # full-width ASCII
        "【": "[",
        "】": "]",
        "。": ".",
        "…": "...",
        "İ": "I",  # it grows when lower-cased, which would shift every later position
    }
)
_spaced_stops = replacer({"。": ". ", "।": ". ", "！": "! ", "？": "? "})
_FONT = re.compile(r"\\\\?(?:text(?:bf|it|rm|tt|sf)?|math(?:bf|rm|it|sf)|mbox|bf)\s?\{([^{}]*+)\}")
_MATH_MARK = re.compile(r"\\\\?(?:[()\[\]!]|left\b|right\b|displaystyle\b|(?=[%$#*_]))")
_MATH_SPACE = re.compile(r"\\\\?(?:[,;: ]|q?quad\b)")
_HTML_EMPHASIS = re.compile(r"</?(?:b|strong|em|i|u)>")
_STRUCK_OUT = re.compile(r"~~[^~\n]{1,200}+~~")
_END_TOKEN = re.compile(r"<\|\w{1,20}\|>|</s>|<end_of_turn>")
_BOX = re.compile(r"(?:boxed|fbox) ?\{((?:[^{}]|\{(?:[^{}]|\{[^{}]{0,99}+\}){0,99}+\}){0,400}+)\}")


def readable(reply: str) -> str:
    """What the reply says, in plain characters, without reasoning blocks or a very long middle."""
    text = final_text(reply).strip()
    if len(text) > 2 * EDGE:
        text = f"{text[:EDGE]}...\n\n...{text[-EDGE:]}"
    if not text.isascii():
        text = _plain(_spaced_stops(text))
    if "\\" in text:
        text = without_latex(text)
    if "~~" in text:
        text = _STRUCK_OUT.sub("", text)
    if "<" in text:
        text = without_end_tokens(_HTML_EMPHASIS.sub("**", text))
    return text.replace("\r\n", "\n").strip()


def without_end_tokens(text: str) -> str:
    """Some servers leave the chat template's stop token in the reply."""
    return _END_TOKEN.sub("", text)


def plain_characters(text: str) -> str:
    return text if text.isascii() else _plain(text)


def without_latex(text: str) -> str:
    """Drops fonts, spacing and math delimiters. Boxes and fractions stay."""
    text = _FONT.sub(r"\1", _FONT.sub(r"\1", text))  # twice, for one font inside another
    return _MATH_SPACE.sub(" ", _MATH_MARK.sub("", text))


def boxes(text: str) -> list[re.Match[str]]:
    """Each LaTeX box, with its contents as group 1."""
    return list(_BOX.finditer(text)) if "box" in text else []
