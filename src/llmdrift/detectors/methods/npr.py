"""Su et al., 2023 (DetectLLM): normalized perturbed log rank."""

from statistics import fmean

from llmdrift.detectors.detector import Detector
from llmdrift.detectors.engine.token_stats import TokenStats
from llmdrift.detectors.methods._variants import PERTURBATION_OPTIONS, against, perturbations
from llmdrift.detectors.methods.logrank import logrank


def npr(text: TokenStats, perturbed: list[TokenStats]) -> float | None:
    own = logrank(text)
    return fmean(map(logrank, perturbed)) / own if own else None


DETECTOR = Detector(
    "How many times the log rank grows when spans are refilled by T5.",
    against(perturbations, npr),
    uses=PERTURBATION_OPTIONS,
)
