"""Loads a checkpoint, and picks the batcher that suits it."""

from typing import Any

from llmdrift.errors import UsageError
from llmdrift.models.backends.hf.attention import use_packed_attention
from llmdrift.models.backends.hf.batcher import Batcher
from llmdrift.models.backends.hf.classifier import Classifier
from llmdrift.models.backends.hf.loaded import Loaded
from llmdrift.models.backends.hf.packed import PackedGenerator
from llmdrift.models.backends.hf.padded import PaddedGenerator
from llmdrift.models.local import devices, loading
from llmdrift.models.local.architectures import can_pack, can_pad
from llmdrift.models.local.checkpoint import Checkpoint
from llmdrift.models.local.onednn import use_onednn
from llmdrift.options import ModelOptions


def load_batcher(checkpoint: Checkpoint, options: ModelOptions) -> Batcher[Any]:
    device = devices.choose_device(options.device)
    config = loading.load_config(checkpoint)
    dtype = devices.choose_dtype(device, options.dtype, config)
    auto_class = _auto_class(checkpoint, config)
    if options.label_map and auto_class != loading.CLASSIFIER:
        raise UsageError(f"--label-map is for classifiers, and hf:{checkpoint} writes text.")
    tokenizer = loading.load_tokenizer(checkpoint)
    model = loading.load_model(checkpoint, auto_class, options.device, dtype)
    loaded = Loaded(
        checkpoint.source,
        checkpoint.commit(),
        checkpoint.weights_id(),
        device,
        dtype,
        model,
        tokenizer,
    )
    if auto_class == loading.CLASSIFIER:
        return Classifier(loaded, options.batch_size, options.label_map or {})
    use_onednn(model)
    if can_pack(model.config) and use_packed_attention(model):
        return PackedGenerator(loaded, options.batch_size)
    return PaddedGenerator(loaded, options.batch_size if can_pad(model) else 1)


def _auto_class(checkpoint: Checkpoint, config: Any) -> str:
    architecture = next(iter(config.architectures or ()), "")
    if architecture.endswith("ForSequenceClassification"):
        return loading.CLASSIFIER
    # An encoder would load as a causal model, and write nonsense.
    if architecture.endswith(("ForMaskedLM", "Classification", "ForQuestionAnswering")):
        raise UsageError(
            f"hf:{checkpoint} is a {architecture}, which gives no replies. "
            "Name a causal model, a seq2seq model or a sequence classifier."
        )
    return "AutoModelForSeq2SeqLM" if config.is_encoder_decoder else "AutoModelForCausalLM"
