"""Draws a document as JUnit XML: a suite for each candidate, a test for each study or break."""

from collections.abc import Sequence
from dataclasses import replace
from xml.etree import ElementTree

from llmdrift.comparison import Comparison, Comparisons
from llmdrift.document import Document, Limits, Section, document
from llmdrift.document.terminal import UNWRAPPED, as_text
from llmdrift.terminal import printable

_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'


def render_junit(comparison: Comparison | Comparisons) -> str:
    """An invalid study is an error, and one that fails the gate a failure. So is a broken item.

    >>> xml = render_junit(result.failing_on("regression"))  # doctest: +SKIP
    """
    drawn = document(comparison, "team", Limits(is_page=False, rows=20))
    root = ElementTree.Element("testsuites", _legal(name="llmdrift", **_counts(drawn.sections)))
    suites = [_add_suite(root, drawn, candidate) for candidate in dict.fromkeys(drawn.candidates)]
    for summary in drawn.summaries:
        _add(suites[0], "system-out").text = _text(summary)
    ElementTree.indent(root)
    return f"{_DECLARATION}{ElementTree.tostring(root, encoding='unicode')}\n"


def _counts(sections: Sequence[Section]) -> dict[str, int]:
    errors = sum(section.verdict == "invalid" for section in sections)
    failures = sum(section.fails_gate and section.verdict != "invalid" for section in sections)
    items = sum(len(section.failed_items) for section in sections)
    counts = {"tests": len(sections) + items, "failures": failures + items, "errors": errors}
    return counts | {"time": 0}


def _add_suite(root: ElementTree.Element, drawn: Document, candidate: str) -> ElementTree.Element:
    sections = [section for section in drawn.sections if section.candidate == candidate]
    title = f"{drawn.baseline} → {candidate}"
    suite = _add(root, "testsuite", name=title, skipped=0, **_counts(sections))
    properties = _add(suite, "properties")
    settings = {"baseline": drawn.baseline, "candidate": candidate, **drawn.settings}
    for name, value in settings.items():
        _add(properties, "property", name=name, value=value)
    # Readers merge the cases that share a class and a name.
    classname = f"llmdrift.{candidate}" if len(drawn.candidates) > 1 else "llmdrift"
    for section in sections:
        case = _add(suite, "testcase", classname=classname, name=section.title, time=0)
        message = " ".join([f"{section.verdict}:", *section.account[:1], *map(str, section.alerts)])
        text = _text(section)
        if section.verdict == "invalid":
            _add(case, "error", type="invalid", message=message).text = text
        elif section.fails_gate:
            _add(case, "failure", type="gate", message=message).text = text
        _add(case, "system-out").text = text
        for item in section.failed_items:
            name = f"{section.title}: {item.title}"
            case = _add(suite, "testcase", classname=classname, name=name, time=0)
            _add(case, "failure", type="broken", message="This prompt broke.").text = _text(item)
    return suite


def _text(section: Section) -> str:
    """What the terminal would print."""
    alone = Document("", [replace(section, candidate="")])
    return _legal(text=as_text(alone, UNWRAPPED))["text"]


def _add(parent: ElementTree.Element, tag: str, **attributes: object) -> ElementTree.Element:
    return ElementTree.SubElement(parent, tag, _legal(**attributes))


def _legal(**values: object) -> dict[str, str]:
    """XML has no way to write control codes, lone surrogates, U+FFFE or U+FFFF."""
    return {
        name: printable(str(value)).replace("\ufffe", r"\ufffe").replace("\uffff", r"\uffff")
        for name, value in values.items()
    }
