"""Checkpoints with random weights, small enough to build in a test, and ways to ask them."""

from functools import cache

from llmdrift.models import Session, open_model
from llmdrift.options import ModelOptions
from llmdrift.records import Request, Settings

PAD, BOS, EOS = 0, 1, 2
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SIZES = {
    "vocab_size": 259,
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "pad_token_id": PAD,
    "bos_token_id": BOS,
    "eos_token_id": EOS,
}


def byte_tokenizer(template=None, adds_bos=False):
    """One token a byte, after <pad>, <s> and </s>."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors
    from transformers import PreTrainedTokenizerFast

    pieces = ["<pad>", "<s>", "</s>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    inner = Tokenizer(models.BPE({piece: place for place, piece in enumerate(pieces)}, []))
    inner.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    inner.decoder = decoders.ByteLevel()
    if adds_bos:
        inner.post_processor = processors.TemplateProcessing("<s> $A", None, [("<s>", BOS)])
    special = {"pad_token": "<pad>", "bos_token": "<s>", "eos_token": "</s>"}
    return PreTrainedTokenizerFast(tokenizer_object=inner, chat_template=template, **special)


def build(folder, kind="llama", head="AutoModelForCausalLM", tokenizer=None, **config):
    """Saves a checkpoint in `folder`, and returns the model."""
    import torch
    import transformers

    defaults = transformers.AutoConfig.for_model(kind)
    optional = {
        "intermediate_size": 48,
        "num_key_value_heads": 2,
        "head_dim": 8,
        "max_position_embeddings": 300,
        "initializer_range": 0.3,  # large weights make the reply hang on every earlier token
    }
    sizes = SIZES | {name: value for name, value in optional.items() if hasattr(defaults, name)}
    torch.manual_seed(0)
    settings = transformers.AutoConfig.for_model(kind, **sizes | config)
    model = getattr(transformers, head).from_config(settings).eval()
    model.save_pretrained(folder)
    (tokenizer or byte_tokenizer()).save_pretrained(folder)
    return model


def scripted(folder, tokenizer, script, **config):
    """Saves a model that writes the tokens `script` after any prompt, and then its end token.

    Its layers pass a token's embedding through, and its head maps each token to the next. So no
    token may come twice in the script, or end the prompt.
    """
    import torch

    ids = [*tokenizer.convert_tokens_to_ids(script), EOS]
    assert len(set(ids)) == len(ids)
    sizes = {"vocab_size": len(tokenizer), "max_position_embeddings": 4000, "num_hidden_layers": 1}
    model = build(folder, tokenizer=tokenizer, tie_word_embeddings=False, **sizes | config)
    with torch.no_grad():
        for name, weight in model.named_parameters():
            weight.fill_(1 if "norm" in name else 0)
        embeddings, head = model.get_input_embeddings().weight, model.lm_head.weight
        embeddings[:, 0] = 1
        for step, token in enumerate(ids):
            head[token, step] = 9
            embeddings[token] = torch.eye(embeddings.shape[1])[step + 1]
    model.save_pretrained(folder)
    return model


def tune(folder, base, seed=0, spread=0.1, **lora):
    """Saves a random LoRA adapter of the checkpoint `base`, and returns PEFT's own model."""
    import peft
    import torch
    from transformers import AutoModelForCausalLM

    torch.manual_seed(seed)
    config = peft.LoraConfig(**{"r": 2, "target_modules": ["q_proj", "v_proj"]} | lora)
    model = peft.get_peft_model(AutoModelForCausalLM.from_pretrained(base, dtype="float32"), config)
    for name, weight in model.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(weight, std=spread)
    model.save_pretrained(folder)
    return model.eval()


def quantize(folder, base):
    """Saves a 4-bit copy of the checkpoint `base`, made by bitsandbytes."""
    from transformers import AutoModelForCausalLM, AutoTokenizer, BitsAndBytesConfig

    four_bits = BitsAndBytesConfig(load_in_4bit=True, bnb_4bit_quant_type="nf4")
    options = {"quantization_config": four_bits, "dtype": "float32", "use_kernels": False}
    model = AutoModelForCausalLM.from_pretrained(base, device_map={"": device()}, **options)
    model.save_pretrained(folder)
    AutoTokenizer.from_pretrained(base).save_pretrained(folder)
    return model


def request(prompt, system=None, max_tokens=12, **settings):
    opening = [{"role": "system", "content": system}] if system else []
    messages = (*opening, {"role": "user", "content": prompt})
    return Request(messages, Settings(max_tokens=max_tokens, **settings))


@cache
def device():
    """The tests run on CUDA when it is there, in float32 so that they can expect exact replies."""
    import torch

    return "cuda:0" if torch.cuda.is_available() else "cpu"


def session(target, **options):
    chosen = {"device": device(), "dtype": "float32"} | options
    return Session(open_model(f"hf:{target}", ModelOptions(**chosen)))


def ask(target, requests, **options):
    with session(target, **options) as opened:
        return opened.replies(requests)


def texts(replies):
    assert [reply.error for reply in replies] == [None] * len(replies)
    return [reply.text for reply in replies]


def by_generate(model, tokenizer, asked, **options):
    """What transformers itself writes, one prompt at a time."""
    written = []
    for one in asked:
        prompt = tokenizer(one.prompt, return_tensors="pt").input_ids.to(model.device)
        output = model.generate(
            input_ids=prompt, max_new_tokens=one.settings.max_tokens, **options
        )[0]
        start = 1 if model.config.is_encoder_decoder else prompt.shape[1]
        written.append(tokenizer.decode(output[start:], skip_special_tokens=True))
    return written
