import csv
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import llmdrift
from llmdrift.comparison.figures import ComparisonFigures
from llmdrift.decision import RATE
from llmdrift.figures import (
    Chart,
    Dot,
    FigureFiles,
    Number,
    Plot,
    Table,
    as_latex,
    as_markdown,
    save_tables,
)
from llmdrift.figures.svg import as_html, as_svg
from support.samples import compared, study_of

SVG = "{http://www.w3.org/2000/svg}"
DOTS = f".//{SVG}g[@data-name]/{SVG}circle"
TABLE = Table("Scores", ["model", "n", "auroc"], [["=1+1", 3, Number(0.81234, [0.7, 0.9])]])


def test_csv_keeps_whole_numbers_and_runs_no_formula(tmp_path):
    save_tables(tmp_path / "t.csv", [TABLE])
    with (tmp_path / "t.csv").open() as stream:
        [row] = csv.DictReader(stream)
    assert list(row) == ["model", "n", "auroc", "auroc low", "auroc high"]
    assert list(row.values()) == ["'=1+1", "3", "0.81234", "0.7", "0.9"]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text("a_*[]()<>|`\\&!~#: ", min_size=1).filter(str.strip))
def test_a_markdown_cell_reads_as_it_was_written(text):
    parser = MarkdownIt().enable(["table", "strikethrough"])
    tokens = parser.parse(as_markdown(Table("", ["a", "b"], [[text, 1]])))
    *_, cell, number = (token for token in tokens if token.type == "inline")
    assert {child.type for child in cell.children} == {"text"} and number.content == "1"
    assert "".join(child.content for child in cell.children) == " ".join(text.split())


def test_latex_runs_no_command_from_a_cell():
    written = as_latex(Table("50% τ", ["a_b", "n"], [["[x] \\input{f} & $", 1]]))
    assert r"\caption{50\% $\tau$}" in written and r"\begin{tabular}{lr}" in written
    assert r"{[}x] \textbackslash{}input\{f\} \& \$ & 1 \\" in written


@pytest.mark.parametrize("scale", [1e-7, 1, 1e6])
def test_a_plot_places_dots_in_proportion_on_any_scale(scale):
    dots = [Dot(f"<script>\x00{at}", "s", at * scale, [0, float("inf")]) for at in (0, 1, 3)]
    root = ElementTree.fromstring(as_svg(Plot("a & b", [Chart("p", dots), Chart("empty", [])])))
    first, second, third = (float(c.get("cx")[:-1]) for c in root.iterfind(DOTS))
    assert third - first > 50 and third - first == pytest.approx(3 * (second - first), abs=0.01)
    assert root.find(f"{SVG}title").text == "a & b" and root.find(f".//{SVG}script") is None


def test_a_bad_name_is_refused_before_any_work(tmp_path):
    with pytest.raises(llmdrift.UsageError, match=r"\.csv, \.md, \.tex"):
        FigureFiles(("t.docx",)).check()
    with pytest.raises(llmdrift.UsageError, match="would overwrite"):
        FigureFiles((str(tmp_path / "in.csv"),)).check([tmp_path / "in.csv"])


@pytest.mark.upstream
def test_a_comparison_gives_its_paired_difference():
    result = llmdrift.compare("recorded:gpt-4-0314", "recorded:gpt-4-0613", study="primes-only")
    figures, [study] = ComparisonFigures([result]), result.to_dict()["studies"]
    assert figures.tables()[0].lines()[1][3:6] == ["500", "0.976", "0.024"]
    dot = figures.plot().charts[0].dots[0]
    assert (dot.value, dot.interval) == (study["delta"], study["ci"])


def test_reproduce_draws_figure_2_and_writes_its_tables(cli, tmp_path):
    files = [tmp_path / name for name in ("f.svg", "t.tex", "t.md")]
    done = cli(
        "reproduce", "evobench", "--plot", files[0], "--table", files[1], "--table", files[2]
    )
    assert done.status == 0
    assert len(ElementTree.parse(files[0]).findall(DOTS)) == 60
    assert files[1].read_text().count(r"\begin{table}") == 2
    assert "| known discrepancy |" in files[2].read_text()


def test_an_upright_chart_puts_larger_values_higher_and_later_labels_further_right():
    dots = [Dot("<v1>", "a", 0.2, [0.1, 0.3]), Dot("v2", "a", 0.6), Dot("v2", 'b"', 0.4)]
    chart = Chart("t", dots, upright=True, joined=True, unit=RATE, colours={'b"': 9})
    root = ElementTree.fromstring(as_html(chart))
    first, second, third = (
        [float(c.get(k)[:-1]) for k in ("cx", "cy")] for c in root.iter("circle")
    )
    assert first[0] < second[0] == third[0]
    assert (first[1], second[1], third[1]) == (80, 0, 40)
    looks = {series.get("data-name"): series.get("class") for series in root.iter("g")}
    assert looks == {"a": "series colour-0", 'b"': "series colour-1 dashed"}
    assert {"<v1>", "10%", "60%"} <= {text.text for text in root.iter("text")}
    assert len(root.findall(".//line[@class='step']")) == 1


def test_the_table_gives_the_text_test_its_own_row():
    prose = study_of([{"prompt": f"Order {n}"} for n in range(60)], reference=None)
    result = compared((prose, "It ships.", "Certainly! It ships."))
    p_values = {row[2]: row[7].value for row in ComparisonFigures([result]).tables()[0].rows}
    assert p_values["answer rate"] == 1 and p_values["text"] < 1e-6
