import json
import math
from dataclasses import replace
from statistics import fmean

import pytest

import llmdrift
from llmdrift.errors import UsageError
from llmdrift.store import open_store
from support.tiny_models import ask, build, byte_tokenizer, request, texts

pytestmark = pytest.mark.local

OPTIONS = ["a", "b", "an option of some length", "and another"]
ROWS = [
    {
        "id": f"q{n}",
        "prompt": f"Question {n}:" + " " * (n % 2),
        "choices": OPTIONS[n % 3 :],
        "reference": n % 2,
    }
    for n in range(8)
]


def by_plain_torch(model, prompt, options, bos=False):
    tokenizer, found = byte_tokenizer(adds_bos=bos), []
    start = len(tokenizer(prompt.rstrip()).input_ids)
    for option in options:
        ids = tokenizer(f"{prompt} {option}", return_tensors="pt").input_ids
        log_p = model(ids).logits[0, start - 1 : -1].double().log_softmax(-1)
        found.append(log_p.gather(1, ids[0, start:, None]).sum().item())
    return found


def question(prompt, options=OPTIONS, **settings):
    return replace(request(prompt, **settings), continuations=tuple(options))


@pytest.fixture
def table(tmp_path):
    (tmp_path / "quiz.jsonl").write_text("\n".join(map(json.dumps, ROWS)))
    return tmp_path / "quiz.jsonl"


def sent(run):
    with open_store() as store:
        (part,) = store.parts(run)
        return {slot[0]: reply.sent["prompt"] for slot, reply in store.replies(part, True)}


@pytest.mark.parametrize(("kind", "batch_size"), [("llama", None), ("gpt2", 1)])
def test_each_option_gets_its_log_likelihood_with_no_chat_template(tmp_path, kind, batch_size):
    model = build(tmp_path, kind, tokenizer=byte_tokenizer("[{{ messages[0].content }}]", True))
    asked = [question(row["prompt"], row["choices"]) for row in ROWS]
    for row, reply in zip(ROWS, ask(tmp_path, asked, batch_size=batch_size), strict=True):
        expected = by_plain_torch(model, row["prompt"], row["choices"], bos=True)
        assert reply.extra["log_likelihoods"] == pytest.approx(expected, abs=1e-3)
        assert reply.text == row["choices"][expected.index(max(expected))]


def test_the_chat_template_is_applied_when_asked(tmp_path):
    build(tmp_path, tokenizer=byte_tokenizer("[{{ messages[0].content }}]"))
    (reply,) = ask(tmp_path, [question("Q", "xy", extra={"apply_chat_template": True})])
    assert reply.sent == {"prompt": "[Q]", "continuations": ["x", "y"]}


def test_scoring_and_writing_take_turns_and_a_long_prompt_is_an_error(llama):
    first, long, scored, last = ask(
        llama, [request("Q"), question("a" * 299), question("Q"), request("Q")]
    )
    assert ("too long" in long.error, scored.text in OPTIONS) == (True, True)
    assert texts([first]) == texts([last])


def test_a_table_gets_raw_and_normalised_accuracy_and_the_probability(tmp_path, table, cli):
    model, raw, normalised, probability = build(tmp_path), [], [], []
    for row in ROWS:
        values, right = by_plain_torch(model, row["prompt"], row["choices"]), row["reference"]
        per_character = [v / len(option) for v, option in zip(values, row["choices"], strict=True)]
        raw.append(values[right] == max(values))
        normalised.append(per_character[right] == max(per_character))
        probability.append(math.exp(values[right]) / sum(map(math.exp, values)))
    flags = ["--study", table, "--metric", "log-likelihood", "--dtype", "float32", "--json"]
    run = cli("run", f"hf:{tmp_path}", *flags).json
    assert sent(run["run"]) == {row["id"]: row["prompt"] for row in ROWS}
    (study,) = run["studies"]
    assert (study["score"], study["outcomes"]["ok"]) == (fmean(raw), 8)
    expected = {"accuracy_norm": fmean(normalised), "probability": fmean(probability)}
    assert study["also"] == pytest.approx(expected, abs=1e-4)
    assert raw != normalised


def test_the_probability_shows_a_change_that_flips_no_answer(tmp_path):
    model = build(tmp_path / "sure", tie_word_embeddings=False)
    rows = [{"prompt": f"Question {n}:", "choices": ["a", "b"]} for n in range(30)]
    for row in rows:
        values = by_plain_torch(model, row["prompt"], row["choices"])
        row["reference"] = row["choices"][values.index(max(values))]
    model.lm_head.weight.data /= 10
    for part in (model, byte_tokenizer()):
        part.save_pretrained(tmp_path / "unsure")
    sides = f"hf:{tmp_path}/sure", f"hf:{tmp_path}/unsure"
    (study,) = llmdrift.compare(*sides, rows, metric="log-likelihood").to_dict()["studies"]
    assert (study["delta"], study["verdict"]) == (0, "regressed")


def test_few_shot_examples_are_other_items_drawn_by_seed(llama, table, cli):
    run = ["run", f"hf:{llama}", "--study", table, "--metric", "log-likelihood", "--few-shot", 2]
    solved = {f"{row['prompt']} {row['choices'][row['reference']]}": row["id"] for row in ROWS}
    whole = sent(cli(*run, "--json").json["run"])
    for row in ROWS:
        *examples, own = whole[row["id"]].split("\n\n")
        assert own == row["prompt"]
        assert len({solved[each] for each in examples} - {row["id"]}) == 2
    assert sent(cli(*run, "--json", "--data-seed", 1).json["run"]) != whole

    assert cli(*run, "--limit", 3, "--max-requests", 1, "--label", "few").status == 3
    resumed = cli("run", "--resume", "few", "--json").json["run"]
    assert sent(resumed) == {id: whole[id] for id in ("q0", "q1", "q2")}


def test_few_shot_examples_are_turns_for_any_model_and_never_give_the_answer_away():
    rows = [{"prompt": f"Question {n % 3}", "reference": f"Answer {n % 3}"} for n in range(6)]
    seen = []
    llmdrift.run(lambda messages: seen.append(messages) or "?", rows, few_shot=4, system="Hi")
    for system, *examples, own in seen:
        assert (system["role"], [m["role"] for m in examples]) == (
            "system",
            ["user", "assistant"] * 4,
        )
        assert all(turn["content"][-1] != own["content"][-1] for turn in examples)
    with pytest.raises(UsageError, match="only 4 other items"):
        llmdrift.run(lambda prompt: "?", rows, few_shot=5)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([{"prompt": "Q", "reference": "a"}], {}, "column 'choices'"),
        ([*ROWS, {"id": "x", "prompt": "Q", "choices": ["a", "b"], "reference": 7}], {}, "item x"),
        (ROWS, {"extra": {"top_p": 0.5}}, "'top_p' is only for"),
    ],
)
def test_what_cannot_be_scored_is_refused(llama, rows, options, message):
    with pytest.raises(UsageError, match=message):
        llmdrift.run(f"hf:{llama}", rows, metric="log-likelihood", **options)


def test_a_model_without_logits_is_refused():
    with pytest.raises(UsageError, match="continuations"):
        llmdrift.run(lambda prompt: "a", ROWS, metric="log-likelihood")


def test_runs_with_other_few_shot_examples_are_said_to_differ():
    rows = [{"prompt": f"Question {n}", "reference": "a"} for n in range(4)]
    for label, shots in (("none", 0), ("two", 2)):
        llmdrift.run(lambda messages: "a", rows, label=label, few_shot=shots)
    (study,) = llmdrift.compare("run:none", "run:two").to_dict()["studies"]
    assert any("few-shot examples: 0 against 2" in warning for warning in study["warnings"])
