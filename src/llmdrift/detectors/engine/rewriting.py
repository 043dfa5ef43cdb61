"""Samples variants of a text: DetectGPT's perturbations and DNA-GPT's regenerations.

Each text seeds its own variants, so they do not depend on which other texts are scored.
"""

import random
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch

from llmdrift.detectors.benchmark import ANSWER_MARK
from llmdrift.detectors.detector import REGENERATION_TOKENS
from llmdrift.detectors.engine.context import DetectorContext
from llmdrift.detectors.store import digest
from llmdrift.errors import UsageError
from llmdrift.models.local.devices import inference
from llmdrift.models.local.layers import use_onednn
from llmdrift.models.local.loading import quiet

SPAN_WORDS = 2
MASKED_SHARE = 0.3
# T5 was trained on 512 tokens. A longer text is masked in its first words, and keeps the rest.
MOST_WORDS = 350

_SENTINEL = re.compile(r"<extra_id_(\d+)>")

FILL_TRIES = 5
_TOKENS_A_FILL = 8
_LEAST_TOKENS_TO_HALVE = 4
_LEAST_REGENERATION_TOKENS, _LEAST_ANSWER_TOKENS = 150, 50
# transformers' long-standing defaults, under which the published figures were made.
_SAMPLING = {"do_sample": True, "temperature": 1.0, "top_k": 50, "top_p": 1.0, "num_beams": 1}


def sentinel(number: int) -> str:
    return f"<extra_id_{number}>"


def span_count(words: int) -> int:
    """As in the authors' code, the share counts a word of buffer on each side of a span."""
    return int(MASKED_SHARE * min(words, MOST_WORDS) / (SPAN_WORDS + 2))


def choose_spans(words: int, generator: random.Random) -> list[int]:
    """Where each span starts. A word or more lies between two, and no draw is ever rejected."""
    count = span_count(words)
    slots = range(min(words, MOST_WORDS) - count * SPAN_WORDS + 1)
    return [
        slot + at * SPAN_WORDS for at, slot in enumerate(sorted(generator.sample(slots, count)))
    ]


def replace_spans(words: Sequence[str], starts: Sequence[int], fills: Sequence[str]) -> str:
    replaced = list(words)
    for start, fill in reversed(list(zip(starts, fills, strict=True))):
        replaced[start : start + SPAN_WORDS] = [fill] if fill else []
    return " ".join(replaced)


def masked(words: Sequence[str], starts: Sequence[int]) -> str:
    return replace_spans(words[:MOST_WORDS], starts, [sentinel(at) for at in range(len(starts))])


def read_fills(output: str, count: int) -> list[str] | None:
    """The text after each of the first `count` sentinels, or None if they are not all there."""
    parts = _SENTINEL.split(output)
    numbers, fills = parts[1::2], parts[2::2]
    in_order = numbers[:count] == [str(at) for at in range(count)]
    return [fill.strip() for fill in fills[:count]] if in_order else None


@contextmanager
def seeded(seed: int, text: str = "") -> Iterator[random.Random]:
    """Leaves the caller's random state as it was."""
    generator = random.Random(digest(f"{seed} {text}"))
    gpus = [torch.cuda.current_device()] if torch.cuda.is_available() else []
    with torch.random.fork_rng(gpus):
        torch.manual_seed(generator.getrandbits(63))
        yield generator


def perturb(context: DetectorContext, text: str) -> list[str]:
    """Fewer than were asked for, if the filler keeps failing; none for a text too short to mask."""
    words, wanted = text.split(" "), context.count("perturbations")
    count = span_count(len(words))
    if not count:
        return []
    model = context.cached("filler", "filler", lambda _: _load_filler(context))
    perturbed: list[str] = []
    with seeded(context.options.seed, text) as generator:
        for _ in range(FILL_TRIES):
            spans = [choose_spans(len(words), generator) for _ in range(wanted - len(perturbed))]
            outputs = _fill(context, model, [masked(words, starts) for starts in spans], count)
            for starts, output in zip(spans, outputs, strict=True):
                if (fills := read_fills(output, count)) is not None:
                    perturbed.append(replace_spans(words, starts, fills))
    return perturbed


def _load_filler(context: DetectorContext) -> Any:
    if sentinel(0) not in context.tokenizer("filler").get_vocab():
        raise UsageError(
            f"hf:{context.checkpoint('filler')} has no <extra_id_0> token, so it cannot fill "
            "masks. Name a T5 model as --filler."
        )
    model = context.fresh_model("filler", "AutoModelForSeq2SeqLM")
    use_onednn(model)
    return model


def _fill(context: DetectorContext, model: Any, texts: list[str], count: int) -> Iterator[str]:
    tokenizer = context.tokenizer("filler")
    # Nothing after the last fill is read, so the next sentinel ends a row.
    stops = [tokenizer.eos_token_id, tokenizer.convert_tokens_to_ids(sentinel(count))]
    rows = max(1, 2 * context.budget // len(texts[0].split())) if texts else 1
    for start in range(0, len(texts), rows):
        batch = tokenizer(
            texts[start : start + rows], padding=True, return_tensors="pt", verbose=False
        )
        with quiet(), inference():
            output = model.generate(
                **batch.to(model.device),
                max_new_tokens=_TOKENS_A_FILL * (count + 1),
                eos_token_id=stops,
                **_SAMPLING,
            )
        unwanted = {tokenizer.pad_token_id, tokenizer.eos_token_id, tokenizer.unk_token_id}
        for row in output.tolist():
            yield tokenizer.decode([token for token in row if token not in unwanted])


def regenerate(context: DetectorContext, text: str) -> list[str]:
    """Continues the text's first half, or its question. Each result is cut to the text's words."""
    scorer, words = context.causal("scorer"), text.split(" ")
    question, mark, _ = text.partition(ANSWER_MARK)
    kept = question + mark if mark else " ".join(words[: len(words) // 2])
    most = min(context.count("max_tokens"), scorer.window(REGENERATION_TOKENS))
    [(whole, _), (opening, _)] = scorer.encode([text, kept], most)
    if len(whole) < _LEAST_TOKENS_TO_HALVE or not opening:
        return []
    opening = opening[: 3 * most // 4]  # a long text's half would leave nothing to sample
    # What lies beyond the text's own length is cut off, so it need not be sampled.
    most = min(most, len(opening) + 2 * max(len(whole) - len(opening), 1))
    rows = torch.tensor([opening], device=scorer.device).expand(context.count("regenerations"), -1)
    with seeded(context.options.seed, text), quiet(), inference():
        output = scorer.model.generate(
            input_ids=rows,
            attention_mask=torch.ones_like(rows),
            min_length=min(most, _LEAST_ANSWER_TOKENS if mark else _LEAST_REGENERATION_TOKENS),
            max_length=most,
            max_new_tokens=None,
            repetition_penalty=1.0,
            **_SAMPLING,
        )
    regenerated = scorer.tokenizer.batch_decode(output, skip_special_tokens=True)
    return [" ".join(sample.split(" ")[: len(words)]) for sample in regenerated]


REWRITERS = {"perturbations": perturb, "regenerations": regenerate}
