"""Counts, over all the replies, the differences that were found in a sample."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from llmdrift.notes import Note, joined
from llmdrift.text.batch import Batch
from llmdrift.text.cases import Couple, batch_of, cases_of, in_batches, swappable
from llmdrift.text.findings import Finding
from llmdrift.text.records import Case, TextDifference


class Census:
    def __init__(self, cases: Sequence[Case], findings: Sequence[Finding]) -> None:
        self._cases, self._findings = cases, findings
        self._counts = np.zeros((len(findings), 2))
        self._moves = np.zeros((len(findings), len(cases)), dtype=np.int32)
        self._characters = np.zeros(2)
        self._couples = 0

    def add(self, couples: Sequence[Couple], batch: Batch) -> None:
        self._couples += len(couples)
        self._characters += batch.tokens.lengths.reshape(-1, 2).sum(axis=0)
        for finding, counts, moves in zip(self._findings, self._counts, self._moves, strict=True):
            shows = finding.shows(batch).reshape(-1, 2).astype(np.int32)
            counts += shows.sum(axis=0)
            np.add.at(moves, cases_of(couples), shows[:, 1] - shows[:, 0])

    def add_identical(self) -> None:
        """They hold no evidence, but count towards both rates."""
        cases = self._cases if self._findings else []
        same = (couple for couple in swappable(cases, range(len(cases))) if not couple.differs)
        for couples in in_batches(cases, same):
            self.add(couples, batch_of(cases, couples))

    def differences(self, p_overall: float) -> list[TextDifference]:
        """None is surer than the test of the whole, so none is listed without it."""
        differences = []
        for finding, counts, moves in zip(self._findings, self._counts, self._moves, strict=True):
            before, after = (float(count / self._couples) for count in counts)
            items = [case.id for case in compress(self._cases, moves * (after - before) > 0)]
            summary = self._summary(finding, before, after)
            p_adjusted = max(finding.p_adjusted, p_overall)
            kind, quotes = finding.kind, finding.quotes
            differences.append(
                TextDifference(summary, before, after, p_adjusted, kind, quotes, items)
            )
        return differences

    def _summary(self, finding: Finding, before: float, after: float) -> Note:
        rates = f": {_percent(before)} → {_percent(after)}"
        if finding.kind == "fact":
            rates = f" in {round(after * self._couples):,} replies"
        lengths = ""
        if finding.topic == "length":
            first, second = self._characters / self._couples
            way = "Longer" if after > before else "Shorter"
            lengths = f"{way} replies ({first:,.0f} → {second:,.0f} characters on average); "
        return joined(finding.kind, [lengths, finding.label, rates], "")


def _percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.01 or 0.99 < share < 1 else f"{share:.0%}"
