"""Su et al., 2023 (DetectLLM)."""

from llmdrift.detectors.detector import Detector, one_pass
from llmdrift.detectors.engine.token_stats import TokenStats
from llmdrift.detectors.methods.likelihood import likelihood
from llmdrift.detectors.methods.logrank import logrank


def lrr(stats: TokenStats) -> float | None:
    divisor = logrank(stats)
    return likelihood(stats) / divisor if divisor else None


DETECTOR = Detector("Ratio of log likelihood to log rank.", one_pass(lrr))
