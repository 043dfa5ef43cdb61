from dataclasses import replace

import pytest

from llmdrift.errors import UsageError
from llmdrift.models.backends.hf.classifier import rename_classes, replies_for
from support.tiny_models import ask, build, byte_tokenizer, request, texts

HEAD = "AutoModelForSequenceClassification"
NLI = ["CONTRADICTION", "neutral", "Entailment"]
RTE = {"True": ("entailment",), "False": ("neutral", "contradiction", "not entailment")}
PAIRS = [(f"Premise {'very ' * n}long", "xyz?!"[n % 5] * (n + 1)) for n in range(12)]


def pair(*inputs, labels=None):
    return replace(
        request("An instruction, which a classifier never sees"), inputs=inputs, labels=labels
    )


@pytest.mark.parametrize(
    ("classes", "expected"),
    [(NLI, ["False", "False", "True"]), (["entailment", "not_entailment"], ["True", "False"])],
)
def test_classes_are_matched_to_replies(classes, expected):
    assert replies_for(classes, RTE) == expected


@pytest.mark.parametrize(
    "classes",
    [["LABEL_0", "LABEL_1"], ["neutral", "contradiction"], ["entailment", "neutral", "other"]],
)
def test_classes_that_do_not_fit_the_study_are_refused(classes):
    with pytest.raises(UsageError, match=f"{classes[0]}.*--label-map"):
        replies_for(classes, RTE)


def test_classes_are_renamed_by_name_or_number():
    renamed = rename_classes(["LABEL_0", "LABEL_1", "LABEL_2"], {"label_0": "no", "2": "yes"})
    assert renamed == ["no", "LABEL_1", "yes"]


@pytest.mark.parametrize("label_map", [{"LABEL_7": "yes"}, {"LABEL_0": True}])
def test_a_bad_label_map_is_refused(label_map):
    with pytest.raises(UsageError, match=next(iter(label_map))):
        rename_classes(["LABEL_0", "LABEL_1"], label_map)


@pytest.mark.local
@pytest.mark.parametrize(
    ("kind", "config"),
    [
        ("bert", {}),
        ("roberta", {"type_vocab_size": 2}),
        ("xlm-roberta", {"type_vocab_size": 2}),
        ("distilbert", {"hidden_dim": 48}),
        ("bart", {"decoder_layers": 1, "decoder_attention_heads": 4, "init_std": 0.1}),
        ("gpt2", {"pad_token_id": None}),
    ],
)
def test_a_batch_gives_what_the_model_gives_alone(tmp_path, kind, config):
    from tokenizers.processors import TemplateProcessing

    tokenizer = byte_tokenizer()
    ends = TemplateProcessing("$A </s>", "$A </s> $B </s>", [("</s>", 2)])
    tokenizer.backend_tokenizer.post_processor = ends
    model = build(tmp_path, kind, HEAD, tokenizer, id2label=dict(enumerate(NLI)), **config)
    settings = request("", top_logprobs=3).settings
    replies = ask(tmp_path, [replace(pair(*inputs), settings=settings) for inputs in PAIRS])
    for inputs, reply in zip(PAIRS, replies, strict=True):
        alone = model(**tokenizer(*inputs, return_tensors="pt")).logits[0].log_softmax(-1)
        assert reply.text == NLI[alone.argmax()]
        expected = dict(zip(NLI, alone.tolist(), strict=True))
        assert reply.extra["top_logprobs"] == pytest.approx(expected, abs=1e-3)


@pytest.mark.local
def test_renamed_classes_become_the_studys_replies(tmp_path):
    build(tmp_path, "bert", HEAD)
    bare = texts(ask(tmp_path, [pair(*inputs) for inputs in PAIRS]))
    asked = [pair(*inputs, labels=RTE) for inputs in PAIRS]
    with pytest.raises(UsageError, match="LABEL_0, LABEL_1"):
        ask(tmp_path, asked)
    mapped = ask(tmp_path, asked, label_map={"LABEL_0": "neutral", "LABEL_1": "entailment"})
    assert texts(mapped) == [str(name == "LABEL_1") for name in bare]
    assert mapped[0].sent == {"inputs": list(PAIRS[0])}


@pytest.mark.local
def test_the_prompt_stands_in_for_inputs_and_is_never_cut(tmp_path):
    build(tmp_path, "roberta", HEAD)
    fits, too_long = ask(tmp_path, [request("a" * 299), request("a" * 300)])
    assert (fits.error, fits.sent) == (None, {"inputs": ["a" * 299]})
    assert "too long" in too_long.error
