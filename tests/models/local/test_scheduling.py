"""When requests are taken and replies delivered, and what a fault in between leaves behind."""

import asyncio
from collections import Counter
from itertools import count
from string import ascii_letters

import pytest

from llmdrift.models import open_model
from support.tiny_models import ask, device, request, session, texts

pytestmark = pytest.mark.local

ASKED = [request(f"Question {n}", temperature=1.0, seed=0, max_tokens=3 + n) for n in range(8)]


def before_each_pass(opened, hook):
    opened.replies([request("load", max_tokens=1)])
    batcher = opened.model._batcher
    batcher.loaded.model.get_input_embeddings().register_forward_pre_hook(lambda *_: hook(batcher))


def test_a_short_reply_does_not_wait_for_a_long_one(causal):
    passes, arrived = [], []
    with session(causal) as opened:
        before_each_pass(opened, lambda _: passes.append(1))
        asked = [request("long", max_tokens=20), request("short", max_tokens=2)]
        opened.ask(asked, lambda one, _: arrived.append((one.prompt, len(passes))))
    assert arrived == [("short", 2), ("long", 20)]


def test_a_freed_place_is_filled_at_once(llama):
    rows = []
    with session(llama, batch_size=2) as opened:
        before_each_pass(opened, lambda batcher: rows.append(len(batcher.running)))
        opened.replies([request("long", max_tokens=8), *(request(c, max_tokens=2) for c in "abcd")])
    assert rows == [2] * 8


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
def test_an_exception_from_deliver_ends_the_call_and_spoils_nothing(causal, error):
    numbers = count()

    def deliver(*_):
        raise error

    with session(causal, batch_size=2) as opened:
        with pytest.raises(error):
            opened.ask((request(f"Question {number}") for number in numbers), deliver)
        assert next(numbers) <= 16
        assert texts(opened.replies(ASKED)) == texts(ask(causal, ASKED))


def test_a_cancelled_call_ends(llama):
    async def cancel_after_one_reply():
        endless = (request(f"Question {number}") for number in range(10_000))
        arrived = []
        task = asyncio.create_task(
            open_model(f"hf:{llama}").answer(endless, lambda *_: arrived.append(task.cancel()))
        )
        await asyncio.wait([task])
        return task.cancelled(), len(arrived)

    cancelled, arrived = asyncio.run(cancel_after_one_reply())
    assert cancelled
    assert arrived <= 64


def test_running_out_of_memory_halves_the_batch_and_changes_no_reply(causal, capsys):
    import torch

    def fail_midway(batcher):
        if len(batcher.running) > 2 and batcher.running[0].written:
            raise torch.OutOfMemoryError("CUDA out of memory.")

    with session(causal) as opened:
        before_each_pass(opened, fail_midway)
        assert texts(opened.replies(ASKED)) == texts(ask(causal, ASKED))
    assert capsys.readouterr().err.count(f"Out of memory on {device()}: going on") == 2


def test_a_prompt_that_never_fits_is_one_error(causal):
    def fail_on_huge(batcher):
        if any(job.request.prompt == "huge" for job in batcher.running):
            raise RuntimeError("DefaultCPUAllocator: can't allocate memory")

    with session(causal) as opened:
        before_each_pass(opened, fail_on_huge)
        huge, *others = opened.replies([request("huge"), *ASKED])
    assert "Out of memory" in huge.error
    assert texts(others) == texts(ask(causal, ASKED))


def test_long_rows_on_a_cpu_go_in_fewer(llama, monkeypatch):
    # A token's keys and values: 2 layers, 2 heads, 8 features, 4 bytes.
    monkeypatch.setattr("llmdrift.models.backends.hf.packed._CPU_CACHE_BYTES", 256 * 70)
    rows = []
    with session(llama, device="cpu") as opened:
        before_each_pass(opened, lambda batcher: rows.append(len(batcher.running)))
        opened.replies([request(f"Question {n}", max_tokens=10) for n in range(8)])
    assert max(rows) == 3


def test_on_a_gpu_the_batch_is_as_large_as_its_free_memory_allows(llama, monkeypatch):
    # A third of it is for the KV cache, where each of these rows takes 64 tokens of 256 bytes.
    monkeypatch.setattr("llmdrift.models.local.devices.free_bytes", lambda _: 3 * 100 * 64 * 256)
    rows = []
    with session(llama) as opened:
        before_each_pass(opened, lambda batcher: rows.append(len(batcher.running)))
        opened.replies([request(f"{n}", max_tokens=3) for n in range(130)])
    assert max(rows) == 100


def test_calls_and_waits_do_not_grow_with_the_batch(llama):
    """On a GPU each attention call is a launch, and each value that Python reads is a wait."""
    import torch
    from torch.overrides import TorchFunctionMode

    class Counting(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            calls[function.__name__] += 1
            assert not (
                function.__name__ == "scaled_dot_product_attention"
                and torch.backends.cuda.cudnn_sdp_enabled()
            )
            return function(*args, **kwargs or {})

    counts = []
    for rows in (4, 16):
        calls = Counter()
        asked = [request(f"{c} is next", temperature=1.0, max_tokens=2) for c in ascii_letters]
        with session(llama) as opened:
            opened.replies([request("-", max_tokens=1)])
            with Counting():
                opened.replies(asked[:rows])
        waits = sum(calls[name] for name in ("tolist", "item", "__int__", "__bool__", "cpu"))
        counts.append((calls["scaled_dot_product_attention"], waits))
    assert counts[0] == counts[1]
    assert counts[0][0] == 2 * 2  # layers × steps
