"""Solaiman et al., 2019."""

import numpy as np

from llmdrift.detectors.detector import Detector, one_pass
from llmdrift.detectors.engine.token_stats import TokenStats


def logrank(stats: TokenStats) -> float:
    return -float(np.log(stats.rank).mean())


DETECTOR = Detector("Minus the mean log rank of the tokens.", one_pass(logrank))
