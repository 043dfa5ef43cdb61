from dataclasses import fields
from importlib import import_module

import pytest

import llmdrift
from llmdrift.options import WatchOptions, keywords
from llmdrift.options.group import Group
from llmdrift.options.plan import COMPARE_GROUPS, RUN_GROUPS
from support.functions import adds_one, as_model
from support.tables import sums_study

GOOD = as_model(adds_one)


@pytest.fixture
def study(tmp_path):
    return sums_study(tmp_path)


def test_results_of_run_can_be_compared_and_print_briefly(study):
    run = llmdrift.run(GOOD, study)
    result = llmdrift.compare(run, run, study=None, margin=None)
    assert result.studies[0].difference.p_value == 1
    assert "What is" not in repr((run, result))
    with pytest.raises(llmdrift.UsageError, match="Did you mean 'regression'"):
        result.tripped("regressed")


@pytest.mark.parametrize(
    ("given", "says"),
    [
        ({"model": 7}, "A model is a function"),
        ({"study": 7}, "table of rows"),
        ({"limit": 2.5}, "limit must be of type int"),
        ({"reader": 7}, "reader must be of type str"),
        ({"extra": "{}"}, "extra must be of type Mapping"),
    ],
)
def test_a_wrong_type_is_bad_usage(study, given, says):
    with pytest.raises(llmdrift.UsageError, match=says):
        llmdrift.run(**{"model": GOOD, "study": study} | given)


@pytest.mark.parametrize("kind", ["dicts", "DataFrame", "Dataset"])
def test_functions_and_rows_in_memory(kind):
    rows = [{"prompt": f"What is {n}?", "reference": str(n), "n": n} for n in range(30)]
    if kind == "DataFrame":
        rows = import_module("pandas").DataFrame(rows)
    elif kind == "Dataset":
        rows = import_module("datasets").Dataset.from_list(rows)
    result = llmdrift.compare(lambda prompt, row: str(row["n"]), lambda prompt: "<b>", rows)
    assert isinstance(result, llmdrift.Comparison)
    assert result.to_pandas()[["baseline_score", "candidate_score"]].sum().tolist() == [30, 0]
    assert "rows: regressed" in result._repr_html_()
    assert "<b>" not in result._repr_html_()


def test_every_option_is_a_typed_keyword():
    def names(groups):
        return {group.prefix + f.name for group in groups for f in fields(group.kind)}

    comparing, watching = COMPARE_GROUPS.values(), [*RUN_GROUPS.values(), Group(WatchOptions)]
    assert keywords.RunKeywords.__optional_keys__ == names(RUN_GROUPS.values())
    assert keywords.CompareKeywords.__optional_keys__ == names(comparing)
    assert keywords.WatchKeywords.__optional_keys__ == names(watching)


def test_two_functions_that_look_alike_stay_two(study, monkeypatch):
    monkeypatch.setattr("llmdrift.api.name_of", lambda _: "ask#0")
    assert llmdrift.compare(adds_one, lambda _: "0", study).studies[0].difference.delta == -1
