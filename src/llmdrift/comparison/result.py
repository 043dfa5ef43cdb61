"""What a comparison found."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

from llmdrift.answers.readers.tool_calls import raw_calls_text
from llmdrift.comparison.findings import (
    Cause,
    CauseKind,
    Difference,
    MeasureComparison,
    Mismatch,
    Signal,
    Verdict,
)
from llmdrift.comparison.gate import Gate
from llmdrift.comparison.losses import Unpaired
from llmdrift.comparison.pairs import Pair
from llmdrift.comparison.texts import TextComparison, TextDifference
from llmdrift.frames import Displayed
from llmdrift.options import GateOptions, VerdictOptions
from llmdrift.options.verdict import FailOn
from llmdrift.records import Item, Reply
from llmdrift.scoring import Better, PairMetric, PairSummary, Scored, StudyScores, mean_of

Rules = FailOn | Sequence[FailOn] | None


@dataclass(frozen=True, repr=False)
class StudyComparison(Displayed):
    """Two models on one study: the verdict, and all that it rests on."""

    baseline_scores: StudyScores
    candidate_scores: StudyScores
    pairs: Sequence[Pair] = field(repr=False)
    errors: int
    unscored: int
    difference: Difference | None = None
    """None when no item could be paired."""
    verdict: Verdict = "invalid"
    mismatch: Mismatch | None = None
    mean_length: tuple[float, float] | None = None
    causes: Sequence[Cause] = ()
    cause_of: Mapping[str, CauseKind] = field(default_factory=dict, repr=False)
    """For each item whose score changed, by id."""
    slices: Sequence[Difference] = ()
    also: Sequence[Difference] = ()
    warnings: Sequence[str] = ()
    stopped_early_of: int | None = None
    """How many items there were, if the test stopped before the last."""
    main: MeasureComparison | None = None
    """The study's own score. `difference` is its difference."""
    measures: Sequence[MeasureComparison] = ()
    """Each check, and time, tokens and cost where they are known."""
    reason: str | None = None
    """Why the verdict is not the one that `difference` alone would give."""
    moved_slices: Sequence[Difference] = ()
    """The slices that clearly moved by more than the margin, clearest first."""
    flags: Sequence[str] = ()
    """What belongs beside the verdict, such as a side that is no better than a constant."""
    fields: Sequence[Difference] = ()
    """For JSON and tool calls, by dotted path."""
    signals: Sequence[Signal] = ()
    """Tests beside the score, corrected for each other. `difference.p_value` covers them all."""
    doubts: Sequence[str] = ()
    """Why the sides cannot be called equivalent, whatever their scores."""
    pair_summary: PairSummary = field(default_factory=PairSummary)
    """What a metric of pairs found."""
    unpaired: Unpaired = Unpaired()
    not_held: Sequence[Item] = ()
    """The study's items that a stored run lacks."""
    options: VerdictOptions = field(default_factory=VerdictOptions)
    find_texts: Callable[[], TextComparison | None] = field(default=lambda: None, repr=False)
    """Put off until `texts` is wanted, as it can take as long as all the rest."""
    texts_decide: bool = False
    """Beside references or fields, `texts` is only a further finding."""

    def __repr__(self) -> str:
        return f"StudyComparison({self.name!r}, {self.verdict}, {self.difference})"

    @property
    def candidate_ci(self) -> list[float] | None:
        """Where the two scores are shares of one whole, as win rates are."""
        metric, found = self.baseline_scores.metric, self.difference
        shares = isinstance(metric, PairMetric) and metric.shares
        return [(1 + end) / 2 for end in found.ci] if found and shares else None

    @property
    def texts(self) -> TextComparison | None:
        """The test of the replies as text."""
        return self.find_texts()

    @property
    def differences(self) -> Sequence[TextDifference]:
        """How the texts differ, clearest first."""
        return self.texts.differences if self.texts else ()

    @property
    def reads_whole_replies(self) -> bool:
        """Whether the answer is the text itself, and not something that a reader picks out."""
        return self.baseline_scores.study.spec.reader.name == "exact"

    @property
    def size(self) -> int:
        """How many items should have been compared."""
        return len(self.baseline_scores.study.items) + sum(self.unpaired)

    @property
    def gating(self) -> list[MeasureComparison]:
        """The measures that decide the verdict, the study's own score first."""
        return [*filter(None, [self.main]), *(m for m in self.measures if m.measure.gates)]

    @property
    def silence_regresses(self) -> bool:
        """With no references, no answer is better than another, but any is better than none."""
        study = self.baseline_scores.study
        return study.open_ended and study.spec.better is None and self.better == "neither"

    @property
    def name(self) -> str:
        return self.baseline_scores.study.name

    @property
    def measure(self) -> str:
        return self.baseline_scores.measure

    @property
    def better(self) -> Better:
        return self.baseline_scores.better

    @property
    def sensitive(self) -> bool:
        return self.baseline_scores.study.spec.sensitive

    @property
    def _is_distance(self) -> bool:
        """The candidate then wrote no reply of its own."""
        return bool(self.main and self.main.measure.distance)

    def changed(self) -> Iterator[Pair]:
        """The items whose score changed; without references, those whose answer did."""
        if self._is_distance:
            yield from sorted((p for p in self.pairs if p.delta), key=lambda pair: -pair.delta)
            return
        by_answer = self.baseline_scores.study.open_ended
        checked = any(each.measure.gates for each in self.measures)
        for pair in self.pairs:
            moved = pair.item.id in self.cause_of or (checked and self.moved_checks(pair))
            if moved or (by_answer and _answers_differ(pair)):
                yield pair

    def scores_of(self, pair: Pair) -> dict[str, tuple[float | None, float | None]]:
        """The baseline's and the candidate's mean on one item, for each of `measures`."""
        at = self._positions[pair.item.id]

        def mean(scores: StudyScores, name: str) -> float | None:
            column, repeats = scores.columns.get(name), len(scores.scored) // len(self._positions)
            own = range(at * repeats, (at + 1) * repeats)
            return mean_of([column.value(position) for position in own]) if column else None

        sides = self.baseline_scores, self.candidate_scores
        return {m.name: (mean(sides[0], m.name), mean(sides[1], m.name)) for m in self.measures}

    def moved_checks(self, pair: Pair) -> list[str]:
        scores = self.scores_of(pair)
        return [m.name for m in self.measures if m.measure.gates and len({*scores[m.name]}) > 1]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {item.id: at for at, item in enumerate(self.baseline_scores.study.items)}

    def distance(self, pair: Pair) -> float:
        """How far the meaning of an item's replies moved, from 0 to 1."""
        return self.texts.distances.get(pair.item.id, 0.0) if self.texts else 0.0

    def examples(self, count: int) -> list[Pair]:
        """Changed items that show each cause in turn, in the direction that it pushed.

        In free text, those whose meaning moved furthest come first.
        """
        pushes = {cause.kind: cause.delta for cause in self.causes if cause.delta is not None}
        changed = self.changed()
        if self.texts_decide:
            rate_moved = self.main and self.main.verdict == "changed"
            pushes = pushes if rate_moved else {}
            changed = iter(sorted(changed, key=self.distance, reverse=True))
        groups: dict[CauseKind | None, list[Pair]] = {kind: [] for kind in [*pushes, None]}
        for pair in changed:
            cause = self.cause_of.get(pair.item.id)
            kind = cause if cause in pushes else None
            if len(groups[kind]) < count and (kind is None or pair.delta * pushes[kind] >= 0):
                groups[kind].append(pair)
        in_turn = (group[turn : turn + 1] for turn in range(count) for group in groups.values())
        return [pair for one in in_turn for pair in one][:count]

    def to_dict(self) -> dict[str, Any]:
        empty = {"n": 0, "regressed": 0, "improved": 0}
        keys = ("baseline", "candidate", "delta", "ci", "p_value", "p_adjusted", "detectable")
        numbers = self.difference.to_dict() if self.difference else empty | dict.fromkeys(keys)
        sides = {"baseline": self.baseline_scores, "candidate": self.candidate_scores}
        texts = self.texts.to_dict() if self.texts else None
        return {
            "study": self.name,
            **{key: value for key, value in numbers.items() if key not in ("name", "column")},
            "measure": self.measure,
            "better": self.better,
            "unit": (self.main.measure if self.main else self.baseline_scores.main).unit,
            "margin": self.main and self.main.margin,
            "mismatch": self.mismatch and self.mismatch.rate,
            "noise_floor": self.mismatch and self.mismatch.noise_floor,
            "mismatch_p_value": self.mismatch and self.mismatch.p_value,
            "verdict": self.verdict,
            "reason": self.reason,
            "flags": list(self.flags),
            "measures": [each.to_dict() for each in self.measures],
            "fields": [each.to_dict() for each in self.fields],
            "differences": texts.pop("differences") if texts else [],
            "text": texts and texts | {"decides": self.texts_decide},
            "moved_slices": [each.to_dict() for each in self.moved_slices],
            "causes": [asdict(cause) for cause in self.causes],
            "slices": [each.to_dict() for each in self.slices],
            "also": [each.to_dict() for each in self.also],
            "mean_length": self.mean_length and list(self.mean_length),
            "left_out": {
                "errors": self.errors,
                "unscored": self.unscored,
                "unpaired": sum(self.unpaired),
            },
            "lost": asdict(self.main.losses) if self.main and self.main.losses else None,
            "stopped_early_of": self.stopped_early_of,
            "sides": {name: scores.to_dict() for name, scores in sides.items()},
            "warnings": list(self.warnings),
            "findings": list(self.pair_summary.findings),
            **({"candidate_ci": ci} if (ci := self.candidate_ci) else {}),
            **self.pair_summary.details,
        }

    def item_rows(self) -> Iterator[dict[str, Any]]:
        for pair in self.pairs:
            before, after = pair.contrast()
            yield {
                "study": self.name,
                "id": pair.item.id,
                "prompt": before.attempt.exchanges[-1].prompt,
                "reference": pair.item.reference,
                **_side_columns("baseline", before, pair.baseline),
                **_side_columns("candidate", after, pair.candidate),
                **(
                    {"candidate_reply": None, "candidate_answer": None} if self._is_distance else {}
                ),
                "cause": self.cause_of.get(pair.item.id),
                **({"distance": self.distance(pair)} if self.texts_decide else {}),
                **({"reason": after.score.reason} if after.score.reason else {}),
                **({"baseline_reason": before.score.reason} if before.score.reason else {}),
                **_check_details("baseline", self.baseline_scores, before),
                **_check_details("candidate", self.candidate_scores, after),
                **{
                    f"{side}_{name}": value
                    for name, values in self.scores_of(pair).items()
                    for side, value in zip(("baseline", "candidate"), values, strict=True)
                },
            }


def text_or_calls(reply: Reply) -> str:
    return reply.text or (raw_calls_text(reply.tool_calls) if reply.tool_calls else "")


def _answers_differ(pair: Pair) -> bool:
    return {each.answer for each in pair.before}.isdisjoint(each.answer for each in pair.after)


def _check_details(side: str, scores: StudyScores, scored: Scored) -> dict[str, str]:
    return {f"{side}_{name}_detail": said for name, said in scores.check_details(scored).items()}


def _side_columns(side: str, scored: Scored, score: float) -> dict[str, Any]:
    return {
        f"{side}_reply": text_or_calls(scored.attempt.exchanges[-1].reply),
        f"{side}_answer": scored.answer,
        f"{side}_score": score,
        f"{side}_outcome": scored.outcome,
    }


@dataclass(frozen=True)
class Comparison(Displayed):
    """What `compare` returns for one candidate. It prints as in the terminal."""

    baseline: str
    candidate: str
    studies: Sequence[StudyComparison]
    options: VerdictOptions = field(default_factory=VerdictOptions)
    runs: Mapping[str, str | None] = field(default_factory=dict)
    """The id of each side's stored run."""
    spent: Mapping[str, Any] | None = None
    resumable: str | None = None
    """What to give `--resume` to ask the failed items again."""
    gate: GateOptions = field(default_factory=GateOptions)

    @property
    def valid(self) -> bool:
        return all(study.verdict != "invalid" for study in self.studies)

    def gate_of(self, study: StudyComparison, fail_on: Rules = None) -> Gate:
        """The rules that were given, those of the study's own `gate:`, and `fail_on`."""
        more = (fail_on,) if isinstance(fail_on, str) else tuple(fail_on or ())
        given = replace(self.gate, fail_on=(*self.gate.fail_on, *more))
        return Gate.of(study.baseline_scores.study, given)

    def tripped(self, fail_on: Rules = None) -> list[StudyComparison]:
        """The studies that fail the gate. An invalid one fails any gate."""
        return [study for study in self.studies if self.gate_of(study, fail_on).failures(study)]

    def check(self, *fail_on: FailOn) -> None:
        """For pytest: raises `AssertionError` if the gate fails. Without rules, on a regression.

        >>> llmdrift.compare(old, new, "prompts.csv").check("regression")  # doctest: +SKIP
        """
        __tracebackhide__ = True
        rules = fail_on or (() if all(map(self.gate_of, self.studies)) else ("regression",))
        if failed := self.tripped(rules):
            gate = replace(self.gate, fail_on=(*self.gate.fail_on, *rules))
            raise AssertionError(str(replace(self, studies=failed, gate=gate)))

    def to_dict(self) -> dict[str, Any]:
        return {
            "baseline": self.baseline,
            "candidate": self.candidate,
            "runs": dict(self.runs),
            "scoring": self.studies[0].baseline_scores.scoring,
            "margin": self.options.margin,
            "alpha": self.options.alpha,
            "spent": self.spent,
            "studies": [s.to_dict() | {"gate": self.gate_of(s).to_dict(s)} for s in self.studies],
            "warnings": list(dict.fromkeys(w for study in self.studies for w in study.warnings)),
        }

    def item_rows(self) -> Iterator[dict[str, Any]]:
        for study in self.studies:
            yield from study.item_rows()
