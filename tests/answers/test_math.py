from concurrent.futures import ThreadPoolExecutor

import pytest

from llmdrift.answers import symbolic
from llmdrift.records import Reply
from support.reading import score, scored


@pytest.mark.parametrize(
    ("reference", "reply"),
    [
        (r"40\%", r"\boxed{40\%}"),
        (r"6\sqrt{3}", r"The side is $\sqrt{108}$."),
        (r"6\sqrt{3}", "The answer is 6√3, as shown."),
        (r"\frac{\sqrt{2}}{2}", r"So \(x = \boxed{\dfrac{1}{\sqrt2}}\)."),
        ("x^2+2x+1", r"\boxed{(x+1)^2}"),
        ("x^2+2x+1", "The answer is 1 + 2*x + x**2."),
        (r"\frac{1}{2}", "That makes 0.5 in all."),
        (r"\{1, 2\}", r"\boxed{2} and \boxed{1}"),
        (r"[2, \infty)", r"$$\boxed{\left[ 2,\infty \right)}$$"),
        (r"2\pi", "2 pi"),
        (r"\boxed{4.5e33}", r"\boxed{4.5 \times 10^{33}}"),
        (r"5\text{ cm}", r"\boxed{\frac{10}{2} \text{ centimeters}}"),
        (r"\text{Monday}", r"\boxed{Monday}"),
        (r"9\text{ cm}", r"\boxed{9}"),
        (r"Add them: $1 + \sqrt{2}$ is $\boxed{1+\sqrt{2}}$.", r"Answer: $\sqrt{2} + 1$"),
        (r"y = 2x + 3", r"\boxed{y=3+2x}"),
        (r"\begin{pmatrix} 1 \\ 2 \end{pmatrix}", r"\boxed{\begin{pmatrix}1\\2\end{pmatrix}}"),
        ([r"\pi", "3.14"], "It is 3.14."),
    ],
)
def test_equal_expressions_are_right(reference, reply):
    assert score(reply, reference) == 1


@pytest.mark.parametrize(
    ("reference", "reply"),
    [
        (r"6\sqrt{3}", r"\boxed{6}"),
        (r"6\sqrt{3}", r"It is not $6\sqrt{3}$."),
        (r"6\sqrt{3}", r"$6\sqrt{3}$ is a step. The answer is $12\sqrt{3}$."),
        (r"\frac{1}{4}", r"\boxed{\frac13} or \boxed{\frac14}"),
        (r"\frac{1}{4}", r"The answer is $\frac14$ or $\frac13$."),
        (r"\frac{1}{3}", r"\boxed{0.33}"),
        (r"(2, \pi)", r"\boxed{(\pi, 2)}"),
        (r"[2, \infty)", r"\boxed{(2, \infty)}"),
        (r"\text{east}", r"\boxed{seat}"),
        ("x+1", r"\boxed{x-1}"),
        (r"5\text{ cm}", r"\boxed{5\text{ m}}"),
        (r"1+\pi s", r"\boxed{1+\pi t}"),
        (r"\boxed{5h}", r"\boxed{5}"),
        (r"\boxed{1011_2}", r"\boxed{1011_3}"),
        (r"\boxed{0.0000001}", r"\boxed{0.0000002}"),
        ("x+1", r"\boxed{__import__('os').getcwd()}"),
        ("x+1", "I cannot solve this."),
    ],
)
def test_other_expressions_are_wrong(reference, reply):
    assert score(reply, reference) == 0


@pytest.mark.parametrize(
    ("reply", "unsure"),
    [
        (r"The side is $x = 6\sqrt{3}$, and the area is $108$.", True),
        (r"The side is $6\sqrt{2}$, and the area is $72$.", False),
        (r"One side is $6\sqrt{3}$. The answer is $108$.", False),
    ],
)
def test_a_reference_in_an_earlier_formula_is_unsure(reply, unsure):
    [result] = scored([{"prompt": "Find the side.", "reference": r"6\sqrt{3}"}], [reply])
    assert (result.value, result.attempt.exchanges[-1].reading.unsure) == (0, unsure)


def test_whole_numbers_among_formulas_are_compared_symbolically():
    rows = [{"prompt": f"Find {r}.", "reference": r} for r in ("8", r"\sqrt{2}", "[2, 5]")]
    replies = [r"\boxed{2^3}", Reply(r"The answer is \sqrt{2", "length"), r"\boxed{2}"]
    found = [(each.value, each.outcome) for each in scored(rows, replies)]
    assert found == [(1, "ok"), (0, "truncated"), (0, "ok")]


def test_an_endless_comparison_is_cut_off_in_any_thread(monkeypatch, capsys):
    monkeypatch.setattr(symbolic, "CPU_SECONDS", 0.3)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(score, r"\boxed{9^{9^{9^{9}}}+x}", r"x+\sqrt{2}").result() == 0
    assert "counts as wrong" in capsys.readouterr().err
    monkeypatch.undo()
    assert score(r"\boxed{\sqrt{2}+x}", r"x+\sqrt{2}") == 1
