"""Ippolito et al., 2020. Not negated, as in EvoBench, so its AUROC is usually under 0.5."""

from llmdrift.detectors.detector import Detector, one_pass
from llmdrift.detectors.engine.token_stats import TokenStats


def entropy(stats: TokenStats) -> float:
    return float(stats.entropy.mean())


DETECTOR = Detector("Mean entropy of the predictions, not negated.", one_pass(entropy))
