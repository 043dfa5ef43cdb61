"""Runs each page's `sh` and `python` blocks in order, in an empty folder.

A `text` block right after one is its output. Each of its lines must be printed, whole and in
order. Spacing, run ids and dates may differ, and `...` stands for anything, such as a time.
"""

import os
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from docs import make_reference

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```$(?:\s*^```text\n(.*?)^```$)?", re.M | re.S)
RUNNERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-u", "-c"]}
NEEDS_SANDBOX = ("leetcode.md", "sandbox.md", "code.md")
VARIES = {
    r"\b\d{8}-[0-9a-f]{8}\b": "RUN",
    r"\b20\d\d-\d\d-\d\d[ T]\d\d:\d\d(:\d\d)?": "DATE",
    r"─+": "─",
    r"\s+": " ",
}
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def examples(page):
    return EXAMPLE.findall(page.read_text())


def steady(text):
    for line in text.splitlines():
        for pattern, stand_in in VARIES.items():
            line = re.sub(pattern, stand_in, line)
        if line.strip() not in ("", "..."):
            yield line.strip()


def first_not_printed(shown, printed):
    rest = steady(printed)
    for line in steady(shown):
        pattern = ".*".join(map(re.escape, line.split("...")))
        if not any(re.fullmatch(pattern, each) for each in rest):
            return line
    return None


def anchors(page):
    text = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
    headings = re.findall(r"^#+ (.*)", text, re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@cache
def commands():
    return {context.command_path: context for context in make_reference.contexts()}


@pytest.mark.upstream
@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run_and_print_what_is_shown(page, tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = {**os.environ, "PATH": path, "HF_HUB_OFFLINE": "1", "PYTHONUNBUFFERED": "1"}
    env.pop("COLUMNS", None)
    for language, code, shown in examples(page):
        done = subprocess.run(
            [*RUNNERS[language], code],
            cwd=tmp_path,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
        )
        lacks_sandbox = page.name in NEEDS_SANDBOX and "only in a sandbox" in done.stdout
        if lacks_sandbox and not os.environ.get("CI"):
            pytest.skip("needs Docker or bubblewrap")
        assert done.returncode == 0, f"{code}\n{done.stdout}"
        missing = first_not_printed(shown, done.stdout)
        assert missing is None, f"{code}\ndid not print\n{missing}\nbut\n{done.stdout}"


@pytest.mark.parametrize(
    ("shown", "missing"),
    [
        ("run 20260101-0123abcd\nAccuracy 84.0%", None),
        ("Accuracy 84.0%\n...\nTook ... s", None),
        ("Accuracy 84.1%", "Accuracy 84.1%"),
        ("Accuracy 84", "Accuracy 84"),
        ("Took 1.2 s\nAccuracy 84.0%", "Accuracy 84.0%"),
    ],
)
def test_a_wrong_figure_is_noticed(shown, missing):
    printed = "run 20270203-ffff0000\n  Accuracy   84.0%\nWhy\nTook 1.2 s"
    assert first_not_printed(shown, printed) == missing


@every_page
def test_commands_that_are_not_run_name_real_flags(page):
    text = page.read_text().replace("\\\n", " ")
    for line in re.findall(r"(?:^\$ |`)(llmdrift [a-z][^`|\n]*)", text, re.M):
        words = line.split()
        context = commands().get(" ".join(words[:3])) or commands().get(" ".join(words[:2]))
        assert context, line
        flags = {flag for each in context.command.get_params(context) for flag in each.opts}
        assert {word for word in words if re.fullmatch(r"--[a-z-]+", word)} <= flags, line


@every_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors(linked), f"{target}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_reference_matches_the_code():
    for name, text in make_reference.pages().items():
        assert (ROOT / "docs" / name).read_text() == text, "Run `make reference`."
