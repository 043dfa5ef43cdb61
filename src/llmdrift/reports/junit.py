"""A comparison as JUnit XML: a suite for each candidate, and a test for each study."""

from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

from llmdrift.comparison import Comparison, Comparisons, StudyComparison
from llmdrift.decision import Difference, FailOn
from llmdrift.privacy import Privacy, shown_all
from llmdrift.reports import sections, wording
from llmdrift.terminal import printable

_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'


def render_junit(comparison: Comparison | Comparisons, fail_on: FailOn | None = None) -> str:
    """An invalid study is an error, and one that fails the gate a failure. The rest pass."""
    gated = [comparison] if isinstance(comparison, Comparison) else comparison
    comparisons = shown_all(Comparisons([c.failing_on(fail_on) for c in gated]), Privacy("team"))
    totals = _counts(comparisons, fail_on)
    root = ElementTree.Element("testsuites", _attributes(name="llmdrift", **totals))
    suites = [_add_suite(root, each, fail_on, len(comparisons) > 1) for each in comparisons]
    if len(comparisons) > 1:
        header, rows = wording.ranking(Comparisons(comparisons))
        _add(suites[0], "system-out").text = _legal("\n".join(map(" | ".join, [header, *rows])))
    ElementTree.indent(root)
    return f"{_DECLARATION}{ElementTree.tostring(root, encoding='unicode')}\n"


def _counts(comparisons: Sequence[Comparison], fail_on: FailOn | None) -> dict[str, int]:
    studies = [study for each in comparisons for study in each.studies]
    tripped = (study for each in comparisons for study in each.tripped(fail_on))
    return {
        "tests": len(studies),
        "failures": sum(study.verdict != "invalid" for study in tripped),
        "errors": sum(study.verdict == "invalid" for study in studies),
        "time": 0,
    }


def _add_suite(
    root: ElementTree.Element, comparison: Comparison, fail_on: FailOn | None, one_of_several: bool
) -> ElementTree.Element:
    title = f"{comparison.baseline} → {comparison.candidate}"
    suite = _add(root, "testsuite", name=title, skipped=0, **_counts([comparison], fail_on))
    gates = [comparison.gate_of(study, fail_on) for study in comparison.studies]
    rules = dict.fromkeys(rule for gate in gates for rule in gate.fail_on)
    settings = {
        "baseline": comparison.baseline,
        "candidate": comparison.candidate,
        "margin": comparison.options.margin,
        "alpha": comparison.options.alpha,
        "fail_on": ", ".join(rules) or "nothing",
    }
    properties = _add(suite, "properties")
    for name, value in settings.items():
        _add(properties, "property", name=name, value=value)
    # Readers merge the cases that share a class and a name.
    classname = f"llmdrift.{comparison.candidate}" if one_of_several else "llmdrift"
    for study in comparison.studies:
        _fill_case(_add(suite, "testcase", classname=classname, name=study.name, time=0), study)
    return suite


def _fill_case(case: ElementTree.Element, study: StudyComparison) -> None:
    failures = study.failures
    first, *rest = sections.account(study) or [""]
    lines = [f"{study.verdict}: {first}".strip(), *wording.alerts(study)]
    lines += [f"Gate failed: {'; '.join(failures)}."] if failures else []
    text = _legal("\n".join([*lines, *rest, *_findings(study)]))
    if study.verdict == "invalid":
        _add(case, "error", type="invalid", message=f"invalid: {study.reason}").text = text
    elif failures:
        kind = study.verdict if study.verdict in failures else "gate"
        _add(case, "failure", type=kind, message=" ".join(lines)).text = text
    _add(case, "system-out").text = text


def _findings(study: StudyComparison) -> Iterator[str]:
    def figures(found: Difference | None) -> str:
        return wording.headline(found, study.options.alpha) if found else "not measured"

    for cause in sections.causes(study):
        yield f"{cause.kind.replace('_', ' ')}{sections.cause_size(study, cause)}: {cause.summary}"
    for check in sections.checks(study):
        yield f"Check {check.name}: {check.verdict}, {figures(check.difference)}"
    yield from (f"Text: {each.summary}" for each in study.differences)
    yield from (f"Field {each.name}: {figures(each)}" for each in sections.moved_fields(study))
    for each in study.moved_slices:
        yield f"Slice {wording.label(each)}: {each.measure.name} {figures(each)}"
    for name, mean, median, p95, *_ in wording.usage_rows(study):
        yield f"{name.capitalize()} for each item: mean {mean}, median {median}, p95 {p95}"
    yield from (f"Warning: {warning}" for warning in study.warnings)


def _add(parent: ElementTree.Element, tag: str, **attributes: object) -> ElementTree.Element:
    return ElementTree.SubElement(parent, tag, _attributes(**attributes))


def _attributes(**values: object) -> dict[str, str]:
    return {name: _legal(str(value)) for name, value in values.items()}


def _legal(text: str) -> str:
    """XML has no way to write control codes, lone surrogates, U+FFFE or U+FFFF."""
    return printable(text).replace("\ufffe", r"\ufffe").replace("\uffff", r"\uffff")
