"""Gehrmann, Strobelt and Rush, 2019 (GLTR)."""

from llmdrift.detectors.detector import Detector, one_pass
from llmdrift.detectors.engine.token_stats import TokenStats


def rank(stats: TokenStats) -> float:
    return -float(stats.rank.mean())


DETECTOR = Detector("Minus the mean rank of the tokens.", one_pass(rank))
