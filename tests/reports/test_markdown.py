import re
from dataclasses import replace

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from llmdrift.reports.markdown import render_markdown
from support.samples import FAILED, compared, quiz, right_on, study_of

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [
    *("@octocat", "#12", "GH-3", "https://a.example/x", "www.a.example", "me@a.example", ":tada:"),
    *("[a](b)", "![a](b)", "<img src=x>", "</details>", "<!--", "&#64;", "**", "_", "~~", "$x$"),
    *("`", "```", "|", "\\", "\n", "\r", "\n\n# ", " ", "word", "\0", "\ud800"),
]
LIVE = re.compile(r"@\w|#\d|GH-\d|://|www\.|:\w+:")


def tokens(markdown):
    for block in PARSER.parse(markdown):
        yield from block.children or [block]


def shape(markdown):
    """Everything but the text."""
    is_text = ("text", "code_inline")
    return [(t.type, t.content) for t in tokens(markdown) if t.type not in is_text]


def quoting(text):
    """A comment that has `text` in each place where a user or a model can put any."""
    rows = [{"prompt": text, "reference": text, "topic": text}] * 8
    study = study_of(rows, text, slices=["topic"], measure=text)
    comparison = compared((study, text, f"not {text}"), names=(text, text))
    [found] = comparison.studies
    causes = [replace(found.causes[0], summary=text)]
    return replace(comparison, studies=[replace(found, warnings=[text], causes=causes)])


def test_it_gives_verdicts_figures_causes_and_examples_with_the_worst_first():
    markdown = render_markdown(
        compared((quiz(name="same"), "Yes", "Yes"), (quiz(name="fell"), "Yes", right_on(10)))
    )
    assert markdown.startswith("## 🔴 llmdrift: 1 regressed, 1 inconclusive\n")
    assert "| `fell` | 🔴 regressed | 40 | 100.0% → 25.0% | -75.0 |" in markdown
    assert "- **content** (-75.0): 30 got a worse answer." in markdown
    assert "| `topic = odd` | 20 |" in markdown
    assert re.search(r"\| `Question 10\?`<br>.*expected yes.* \| `Yes`.* \| `No`", markdown)
    assert markdown.index("`fell`") < markdown.index("`same`")


@given(st.lists(st.sampled_from(PIECES), max_size=6).map("".join))
@example("a\\|b")
@example(" ".join(PIECES))
def test_text_stays_text(text):
    markdown = render_markdown(quoting(f"x{text}x"))
    assert shape(markdown) == shape(render_markdown(quoting("plain")))
    assert not LIVE.search("\n".join(t.content for t in tokens(markdown) if t.type == "text"))
    assert not re.search(r"(?<!\w)@\w", markdown)
    markdown.encode()


def test_escaped_text_reads_as_it_was_written():
    text = "`a|b` <i>*c*</i> & [d](e) @f"
    read = [t.content.replace("\u200b", "") for t in tokens(render_markdown(quoting(text)))]
    assert text in read
    assert f"Warning: {text}" in read


def test_an_invalid_study_says_so():
    markdown = render_markdown(compared((quiz(), "Yes", FAILED)))
    assert "1 invalid" in markdown
    assert "40 × HTTP 500" in markdown


@pytest.mark.parametrize("copies", [60, 700])
def test_a_comment_fits_what_github_accepts_and_keeps_the_regression(copies):
    long = compared((quiz(prompt="語" * 500), right_on(10), "Yes\n" + "語" * 500))
    [fell] = compared((quiz(name="fell"), "Yes", "No")).studies
    markdown = render_markdown(replace(long, studies=[*long.studies * copies, fell]))
    assert 30_000 < len(markdown.encode()) < 65_536
    assert "### `fell`: regressed" in markdown
    assert "more sections did not fit" in markdown
    assert markdown.count("<details>") == markdown.count("</details>")


def test_sensitive_text_is_shown_only_when_asked():
    comparison = compared((quiz(prompt="SECRET", sensitive=True), "Yes", "No, SECRET"))
    assert "SECRET" not in render_markdown(comparison)
    assert "No, SECRET" in render_markdown(comparison, show_sensitive=True)
