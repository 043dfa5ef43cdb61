"""What the terminal would show of a result, as plain text."""

from io import StringIO

from llmdrift.comparison import Comparison, Comparisons, StudyComparison
from llmdrift.privacy import Privacy, shown, shown_run
from llmdrift.reports.console.comparison import print_comparison, print_comparisons, print_study
from llmdrift.reports.console.layout import console
from llmdrift.reports.console.runs import print_run
from llmdrift.runs import RunResult

_EXAMPLES = 3


def as_text(result: Comparisons | Comparison | StudyComparison | RunResult) -> str:
    out = console(written := StringIO())
    if isinstance(result, Comparisons):
        print_comparisons(result, 0, False, out)
    elif isinstance(result, Comparison):
        print_comparison(result, _EXAMPLES // len(result.studies), False, out)
    elif isinstance(result, StudyComparison):
        alone = shown(Comparison("", "", [result]), Privacy())
        print_study(alone.studies[0], _EXAMPLES, bool(alone.withheld), out)
    else:
        print_run(shown_run(result, Privacy()), out)
    return "\n".join(line.rstrip() for line in written.getvalue().splitlines())
