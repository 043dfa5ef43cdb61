"""Bao et al., 2024, arXiv 2310.05130: conditional probability curvature, in closed form."""

from llmdrift.detectors.detector import Detector, one_pass
from llmdrift.detectors.engine.token_stats import TokenStats


def curvature(stats: TokenStats) -> float | None:
    spread = float(stats.variance.sum()) ** 0.5
    return float((stats.log_p - stats.expected).sum()) / spread if spread else None


DETECTOR = Detector(
    "How far the log likelihood lies above what sampling would give.",
    one_pass(curvature, sampled=True),
    uses=("scorer", "sampler", "max_tokens"),
    presets={"paper": {"sampler": "hf:EleutherAI/gpt-j-6b"}},
)
