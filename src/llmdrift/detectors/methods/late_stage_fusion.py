"""Sun, Bao, Cui and Zhang, 2026, arXiv 2601.04833: the plain sum of two detectors."""

from llmdrift.detectors.detector import Detector, one_pass
from llmdrift.detectors.engine.token_stats import TokenStats
from llmdrift.detectors.methods.fast_detectgpt import curvature
from llmdrift.detectors.methods.late_stage import PRESETS, stability


def fusion(stats: TokenStats) -> float | None:
    late, overall = stability(stats), curvature(stats)
    return None if late is None or overall is None else late + overall


DETECTOR = Detector(
    "late-stage plus fast-detectgpt. A reconstruction.",
    one_pass(fusion, sampled=True),
    uses=("scorer", "sampler", "max_tokens"),
    presets=PRESETS,
    reconstruction=True,
)
