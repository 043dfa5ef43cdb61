"""Gehrmann, Strobelt and Rush, 2019 (GLTR)."""

from llmdrift.detectors.detector import Detector, one_pass
from llmdrift.detectors.engine.token_stats import TokenStats


def likelihood(stats: TokenStats) -> float:
    return float(stats.log_p.mean())


DETECTOR = Detector("Mean log probability of the tokens.", one_pass(likelihood))
