"""Whether two sides that set no temperature still decode differently."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from llmdrift.errors import UsageError
from llmdrift.models.registry import MODELS
from llmdrift.notes import Note

Side = tuple[str, Mapping[str, Any] | None]
"""A model's spec, and the settings that it was asked with, if they are known."""


def decoding_warning(baseline: Side, candidate: Side) -> Note | None:
    """Warns if neither side sets a temperature, and one is greedy by default and one is not."""
    before, after = _default_decoding(*baseline), _default_decoding(*candidate)
    if not (before and after) or before == after:
        return None
    greedy, sampling = (
        ("baseline", "candidate") if before == "greedy" else ("candidate", "baseline")
    )
    return Note(
        "default_decoding",
        "No temperature is set, so the {greedy} is greedy while the {sampling} samples. That "
        "alone can cause a difference. Set --temperature 0 for both.",
        greedy=greedy,
        sampling=sampling,
    )


def _default_decoding(spec: str, settings: Mapping[str, Any] | None) -> str | None:
    if settings is None or settings.get("temperature") is not None:
        return None
    if (settings.get("extra") or {}).keys() & {"temperature", "do_sample"}:
        return None
    with suppress(UsageError):  # an imported run's model may be of no kind that is known here
        return MODELS.get(spec.partition(":")[0]).default_decoding
    return None
