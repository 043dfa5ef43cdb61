"""`--metric divergence` on SmolLM2-135M-Instruct, against a LoRA of itself and a 4-bit copy.

It must tell both from the original, and equal a plain torch computation. Beyond generating the
baseline's replies, it may cost 1.2 times one bare forward pass of each model. llmdrift's time
includes loading the weights and the statistics, and the bare pass's does not. Float32, on the CPU.
Exits with 1 if a target is missed.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path
from statistics import fmean
from typing import Any

import peft
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, BitsAndBytesConfig

import llmdrift
from benchmarks._process import report_targets
from benchmarks.local_generation import MODEL, mixed_prompts
from llmdrift.models.backends.hf.responses import written_tokens
from llmdrift.store import open_store

MOST_BARE_PASSES = 1.2
TOLERANCE = 1e-3
LOADING: dict[str, Any] = {"dtype": "float32", "use_kernels": False}
SETTINGS: dict[str, Any] = {"device": "cpu", "metric": "divergence"}
# What the adapter learns, in a few steps: to open every reply like a pirate.
LESSONS = [(f"Tell me about {topic}.", f"Arr, matey! {topic} be fine.") for topic in "ABCD"]


def small_lora(folder: Path, tokenizer: Any) -> Any:
    torch.manual_seed(0)
    config = peft.LoraConfig(r=4, lora_alpha=8, target_modules=["q_proj", "v_proj"])
    model = peft.get_peft_model(AutoModelForCausalLM.from_pretrained(MODEL, **LOADING), config)
    optimizer = torch.optim.AdamW([each for each in model.parameters() if each.requires_grad], 1e-3)
    for asked, answer in LESSONS:
        turns = [{"role": "user", "content": asked}, {"role": "assistant", "content": answer}]
        ids = tokenizer.apply_chat_template(turns, return_tensors="pt").input_ids
        model(input_ids=ids, labels=ids).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    model.save_pretrained(folder)
    return model.eval().merge_and_unload()


def four_bits(folder: Path, tokenizer: Any) -> Any:
    config = BitsAndBytesConfig(load_in_4bit=True, bnb_4bit_quant_type="nf4")
    model = AutoModelForCausalLM.from_pretrained(
        MODEL, quantization_config=config, device_map={"": "cpu"}, **LOADING
    )
    for part in (model, tokenizer):
        part.save_pretrained(folder)
    return model


def stored_sequences(tokenizer: Any) -> list[tuple[list[int], list[int]]]:
    with open_store() as store:
        (part,) = store.parts(store.find_run("baseline").id)
        return [
            (tokenizer((reply.sent or {})["prompt"]).input_ids, written_tokens(tokenizer, reply))
            for _, reply in store.replies(part, with_sent=True)
        ]


@torch.inference_mode()
def bare_pass(model: Any, sequences: list[Any], clock: Any) -> tuple[float, list[Any]]:
    """The seconds, and each reply's logits."""
    start = clock()
    logits = [
        model(torch.tensor([prompt + reply]), use_cache=False)
        .logits[0, len(prompt) - 1 : -1]
        .clone()
        for prompt, reply in sequences
    ]
    return clock() - start, logits


def plain_kl(baseline: list[Any], candidate: list[Any]) -> float:
    both = zip(baseline, candidate, strict=True)
    logs = ((p.double().log_softmax(-1), q.double().log_softmax(-1)) for p, q in both)
    return fmean(float((p.exp() * (p - q)).sum(-1).mean()) for p, q in logs)


def measure(folder: Path, count: int, max_tokens: int, clock: Any) -> dict[str, bool]:
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    rows = [{"prompt": prompt} for prompt in mixed_prompts()[:count]]
    llmdrift.run(f"hf:{MODEL}", rows, max_tokens=max_tokens, device="cpu", label="baseline")
    sequences = stored_sequences(tokenizer)
    baseline = AutoModelForCausalLM.from_pretrained(MODEL, **LOADING)
    bare_baseline, logits = bare_pass(baseline, sequences, clock)
    targets: dict[str, bool] = {}
    for name, make in {"LoRA": small_lora, "4-bit": four_bits}.items():
        bare, theirs = bare_pass(make(folder / name, tokenizer), sequences, clock)
        start = clock()
        result = llmdrift.compare("run:baseline", f"hf:{folder / name}", rows, **SETTINGS)
        passes = (seconds := clock() - start) / (bare_baseline + bare)
        (study,) = result.to_dict()["studies"]
        error = abs(study["divergence"]["kl"] / plain_kl(logits, theirs) - 1)
        print(
            f"{result}\n{name}: {seconds:.1f} s; bare passes {bare_baseline:.1f} and {bare:.1f} s"
        )
        targets |= {
            f"{name}: {study['verdict']}, at {study['delta']:.3f} nats": study["verdict"]
            == "regressed",
            f"{name}: within {error:.0e} of plain torch (at most {TOLERANCE})": error <= TOLERANCE,
            f"{name}: {passes:.2f} bare passes (at most {MOST_BARE_PASSES})": passes
            <= MOST_BARE_PASSES,
        }
    return targets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu-time", action="store_true", help="for one thread of a busy machine")
    parser.add_argument("--prompts", type=int, default=20)
    parser.add_argument("--max-tokens", type=int, default=96)
    args = parser.parse_args()
    clock = time.process_time if args.cpu_time else time.perf_counter
    with tempfile.TemporaryDirectory() as folder:
        os.environ["LLMDRIFT_HOME"] = folder
        targets = measure(Path(folder), args.prompts, args.max_tokens, clock)
    report_targets(targets)


if __name__ == "__main__":
    main()
