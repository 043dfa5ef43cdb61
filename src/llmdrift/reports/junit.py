"""A comparison as JUnit XML: a test for each study."""

from collections.abc import Iterator
from xml.etree import ElementTree

from llmdrift.comparison import Comparison, FailOn, StudyComparison
from llmdrift.options import VerdictOptions
from llmdrift.reports import wording
from llmdrift.reports.withholding import shown
from llmdrift.terminal import printable

_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'


def render_junit(comparison: Comparison, fail_on: FailOn | None = None) -> str:
    """An invalid study is an error, and one that trips the gate a failure. The rest pass."""
    failed = {each.name for each in comparison.tripped(fail_on) if each.verdict != "invalid"}
    counts = {
        "tests": len(comparison.studies),
        "failures": len(failed),
        "errors": sum(study.verdict == "invalid" for study in comparison.studies),
        "time": 0,
    }
    root = ElementTree.Element("testsuites", _attributes(name="llmdrift", **counts))
    title = f"{comparison.baseline} → {comparison.candidate}"
    suite = _add(root, "testsuite", name=title, skipped=0, **counts)
    settings = {
        "baseline": comparison.baseline,
        "candidate": comparison.candidate,
        "margin": comparison.options.margin,
        "alpha": comparison.options.alpha,
        "fail_on": fail_on or "nothing",
    }
    properties = _add(suite, "properties")
    for name, value in settings.items():
        _add(properties, "property", name=name, value=value)
    for study in comparison.studies:
        _add_case(suite, shown(study, False), study.name in failed, comparison.options)
    ElementTree.indent(root)
    return f"{_DECLARATION}{ElementTree.tostring(root, encoding='unicode')}\n"


def _add_case(
    suite: ElementTree.Element, study: StudyComparison, failed: bool, options: VerdictOptions
) -> None:
    case = _add(suite, "testcase", classname="llmdrift", name=study.name, time=0)
    lines = list(_account(study, options))
    text = _legal("\n".join(lines))
    if study.verdict == "invalid":
        message = f"invalid: {wording.meaning(study, options)}"
        _add(case, "error", type="invalid", message=message).text = text
    elif failed:
        _add(case, "failure", type=study.verdict, message=lines[0]).text = text
    _add(case, "system-out").text = text


def _account(study: StudyComparison, options: VerdictOptions) -> Iterator[str]:
    if found := study.difference:
        yield f"{study.verdict}: {study.measure} {wording.headline(found, options.alpha)}"
        yield wording.evidence(study, found)
    yield from filter(None, [wording.mismatch(study), wording.meaning(study, options)])
    for cause in study.causes:
        size = "" if cause.delta is None else f" ({wording.points(cause.delta)} points)"
        yield f"{cause.kind.replace('_', ' ')}{size}: {cause.summary}"
    yield from (f"Warning: {warning}" for warning in study.warnings)


def _add(parent: ElementTree.Element, tag: str, **attributes: object) -> ElementTree.Element:
    return ElementTree.SubElement(parent, tag, _attributes(**attributes))


def _attributes(**values: object) -> dict[str, str]:
    return {name: _legal(str(value)) for name, value in values.items()}


def _legal(text: str) -> str:
    """XML has no way to write control codes, lone surrogates, U+FFFE or U+FFFF."""
    return printable(text).replace("\ufffe", r"\ufffe").replace("\uffff", r"\uffff")
