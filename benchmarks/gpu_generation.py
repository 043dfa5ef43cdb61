"""Generation on a GPU, against transformers' `generate` and its continuous batching.

Each tool runs with its defaults in a process of its own, and is timed from a cold start: after
loading, with no warm-up. The model has random weights in a Llama's shape, in bfloat16, and writes
to its token limit. Exits with 1 if a target is missed. `--shape tiny --device cpu` tries it out.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from itertools import product
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

from benchmarks._process import report_targets
from llmdrift.models import Session, open_model
from llmdrift.options import ModelOptions
from llmdrift.records import Request, Settings

SIZES = ("hidden_size", "intermediate_size", "num_hidden_layers", "vocab_size")
SHAPES = {
    "8b": (4096, 14336, 32, 128256),
    "1b": (2048, 8192, 16, 128256),
    "tiny": (256, 256, 2, 1000),
}
TARGETS = {"equal": 1.0, "mixed": 1.5}
"""How many times as fast as the better peer, by the lengths of the replies."""
TEMPERATURES = {"greedy": 0.0, "sampled": 0.8}

Work = list[tuple[list[int], int]]
"""Each prompt's tokens, and the length of its reply."""


def build(folder: str, shape: str, device: str) -> None:
    sizes = dict(zip(SIZES, SHAPES[shape], strict=True))
    config = transformers.LlamaConfig(
        **sizes, num_attention_heads=32, num_key_value_heads=8, eos_token_id=None, pad_token_id=0
    )
    with torch.device(device):
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    model.save_pretrained(folder)
    words = Tokenizer(models.WordLevel({f"w{n}": n for n in range(sizes["vocab_size"])}, "w0"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    transformers.PreTrainedTokenizerFast(tokenizer_object=words).save_pretrained(folder)


def work_for(count: int, lengths: str) -> Work:
    """Prompts of about 150 tokens. Mixed replies run from 8 to 512 tokens, around 128."""
    rng = random.Random(0)

    def reply() -> int:
        return 128 if lengths == "equal" else min(8 + int(rng.expovariate(1 / 120)), 512)

    return [(rng.choices(range(1, 1000), k=rng.randint(120, 180)), reply()) for _ in range(count)]


def by_llmdrift(folder: str, device: str, work: Work, temperature: float) -> tuple[float, int]:
    requests = [
        Request(
            ({"role": "user", "content": " ".join(f"w{token}" for token in prompt)},),
            Settings(temperature=temperature, max_tokens=limit),
        )
        for prompt, limit in work
    ]
    model: Any = open_model(f"hf:{folder}", ModelOptions(device=device, dtype="bfloat16"))
    with Session(model) as session:
        model._load()
        start = time.perf_counter()
        replies = session.replies(requests)
        return time.perf_counter() - start, sum(reply.completion_tokens or 0 for reply in replies)


def stock(folder: str, device: str, temperature: float) -> tuple[Any, Any]:
    model = transformers.AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.bfloat16, device_map={"": device}, use_kernels=False
    )
    sampling = {"do_sample": True, "temperature": temperature, "top_k": 0} if temperature else {}
    return model, transformers.GenerationConfig(pad_token_id=0, **sampling)


def by_generate(folder: str, device: str, work: Work, temperature: float) -> tuple[float, int]:
    """One batch, which goes on until its longest reply ends."""
    model, config = stock(folder, device, temperature)
    start = time.perf_counter()
    prompts = torch.nn.utils.rnn.pad_sequence(
        [torch.tensor(prompt) for prompt, _ in work], batch_first=True, padding_side="left"
    ).to(device)
    config.max_new_tokens = max(limit for _, limit in work)
    output = model.generate(prompts, config, attention_mask=prompts.ne(0).long())
    rows = output[:, prompts.shape[1] :].tolist()
    tokens = sum(len(row[:limit]) for row, (_, limit) in zip(rows, work, strict=True))
    return time.perf_counter() - start, tokens


def by_generate_batch(
    folder: str, device: str, work: Work, temperature: float
) -> tuple[float, int]:
    """Through the manager behind `generate_batch`, which alone takes a limit for each prompt."""
    model, config = stock(folder, device, temperature)
    config.eos_token_id = -1
    # On a CPU it would take most of the machine's memory for its cache.
    small = {"num_blocks": 128, "max_batch_tokens": 1024} if device == "cpu" else {}
    batching = transformers.ContinuousBatchingConfig(**small)
    start, lengths = time.perf_counter(), list[int]()
    with model.continuous_batching_context_manager(
        generation_config=config, continuous_batching_config=batching
    ) as manager:
        for prompt, limit in work:
            manager.add_request(prompt, max_new_tokens=limit)
        while len(lengths) < len(work) and manager.is_running():
            if (result := manager.get_result(timeout=1)) and result.is_finished():
                lengths.append(len(result.generated_tokens))
        return time.perf_counter() - start, sum(lengths)


TOOLS = {"llmdrift": by_llmdrift, "generate": by_generate, "generate_batch": by_generate_batch}


def in_a_process(job: dict[str, Any]) -> float:
    """Tokens a second, or 0 for a tool that failed or stopped short."""
    command = [sys.executable, "-m", "benchmarks.gpu_generation", "--job", json.dumps(job)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        print(f"{job['tool']} failed: {done.stderr.strip().splitlines()[-1:]}")
        return 0
    return float(done.stdout.splitlines()[-1])


def run_job(job: dict[str, Any]) -> None:
    work = work_for(job["prompts"], job["lengths"])
    seconds, tokens = TOOLS[job["tool"]](job["folder"], job["device"], work, job["temperature"])
    if tokens != (wanted := sum(limit for _, limit in work)):
        sys.exit(f"it wrote {tokens:,} of {wanted:,} tokens")
    print(tokens / seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", choices=SHAPES, default="8b")
    parser.add_argument("--device", default="cuda:0")
    parser.add_argument("--prompts", type=int, default=512)
    parser.add_argument("--job", type=json.loads, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.job:
        return run_job(args.job)
    if args.device.startswith("cuda") and not torch.cuda.is_available():
        parser.error("torch finds no GPU")
    targets = {}
    with tempfile.TemporaryDirectory() as folder:
        build(folder, args.shape, args.device)
        torch.cuda.empty_cache()
        for (lengths, target), (decoding, temperature) in product(
            TARGETS.items(), TEMPERATURES.items()
        ):
            job = {"folder": folder, "device": args.device, "prompts": args.prompts}
            job |= {"lengths": lengths, "temperature": temperature}
            speeds = {tool: in_a_process(job | {"tool": tool}) for tool in TOOLS}
            shown = ", ".join(f"{tool} {speed:,.0f}" for tool, speed in speeds.items())
            print(f"{lengths}, {decoding}: {shown} tokens a second", flush=True)
            ours, best = speeds.pop("llmdrift"), max(speeds.values())
            ratio = ours / best if best else 0
            name = f"{lengths} lengths, {decoding}: {ratio:.2f} times as fast (at least {target})"
            targets[name] = ratio >= target
    return report_targets(targets)


if __name__ == "__main__":
    main()
