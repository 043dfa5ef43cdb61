import json

import pytest

import llmdrift
from llmdrift.detectors.data import own
from llmdrift.detectors.data.pairs import Pair
from llmdrift.detectors.strategies.first_version import same_amount
from support import tiny_models

pytestmark = pytest.mark.local


@pytest.mark.parametrize("kind", ["gpt2", "llama"])
def test_wanda_keeps_each_outputs_most_important_weights(tmp_path, kind):
    import torch

    from llmdrift.detectors.engine.wanda import prune
    from llmdrift.models.local.layers import linear_layers, weight_of

    model = tiny_models.build(tmp_path, kind).requires_grad_(False)
    layers, head = list(linear_layers(model).values()), model.lm_head.weight.clone()
    before, seen = weight_of(layers[-1]).clone(), []
    batch = torch.randint(259, (3, 20))
    prune(model, batch, 0.25)
    for weight in map(weight_of, layers):
        assert set((weight == 0).sum(1).tolist()) == {weight.shape[1] // 4}
    assert torch.equal(model.lm_head.weight, head)
    layers[-1].register_forward_pre_hook(lambda _, args: seen.append(args[0]))
    model(batch)
    importance = before.abs() * seen[0].flatten(0, 1).norm(dim=0)
    kept = importance > importance.quantile(0.25, dim=1, keepdim=True)
    assert torch.equal(weight_of(layers[-1]), before * kept)


def test_pruning_gives_table_3(cli, own_family, scorer, sampler, loads):
    flags = ["evobench", "prune", "--family", own_family, "--scorer", scorer]
    flags += ["--pruned", sampler, "--sparsity", 0.5, "--train-pairs", 4]
    result = cli(*flags, "--json").json
    assert list(result["scorers"]) == [scorer, sampler, "wanda 50%"]
    assert result["n"] == 8 and len(result["rows"]) == 3 * 6
    rows = {row["scorer"]: row for row in result["rows"] if row["detector"] == "rank"}
    for label, spec in result["scorers"].items():
        [cell] = llmdrift.detect(own_family, "rank", scorer=spec, version="v2", limit=8).cells
        assert rows[label]["auroc"] == pytest.approx(cell["auroc"])
        assert rows[label]["change"] == pytest.approx(cell["auroc"] - rows[scorer]["auroc"])
    loads.clear()
    assert "average" in cli(*flags).out and loads == []
    assert cli(*flags, "--sparsity", 50).status == 2
    assert cli(*flags, "--detector", "radar").status == 2


def test_training_with_the_first_version_gives_table_4(cli, own_family, scorer):
    """The original data teaches the opposite, so only the first version can set it right."""
    swapped = [Pair("own", p.index, p.machine, p.human) for p in own.pairs("v1", "own")[-4:]]
    own.add_pairs("other", "opposite", "test", swapped)
    flags = ["evobench", "train", "--family", own_family, "--scorer", scorer, "--detector", "fused"]
    version, average = cli(*flags, "--train-family", "other", "--json").json["rows"]
    assert (version["version"], version["n"], average["version"]) == ("v2", 6, "average")
    assert version["without"] < 0.5 < version["with"]
    assert version["change"] == pytest.approx(version["with"] - version["without"])
    assert "with first version" in cli(*flags, "--train-family", "other").out
    assert "already be v1" in cli(*flags, "--train-family", own_family).err
    assert "not trained here" in cli(*flags, "--detector", "rank").err


def test_the_control_has_the_first_version_and_no_more_pairs():
    original, first = ([Pair("d", at, "h", name) for at in range(6)] for name in ("old", "new"))
    control = same_amount(original, first[::-1])
    assert [(pair.index, pair.machine) for pair in control] == list(enumerate(["old", "new"] * 3))


def shout(prompt):
    return prompt.upper() + " INDEED!"


def test_the_papers_protocol_on_a_copy_of_hc3(cli, own_family, scorer, tmp_path):
    questions = [f"why does the dog number {at} sleep under a tree" for at in range(9)]
    rows = [
        {
            "question": each,
            "human_answers": [f"{at} {each}"],
            "chatgpt_answers": [each],
            "index": None,
        }
        for at, each in enumerate(questions)
    ]
    rows[2]["chatgpt_answers"] = []
    (path := tmp_path / "all.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    into = ["--family", "hc3", "--version"]
    done = cli("evobench", "import", path, *into, "chatgpt", "--domain", "hc3", "--limit", 8)
    assert "7 pairs" in done.out and "left out 1 row" in done.err
    assert cli("evobench", "add", f"py:{__file__}:shout", *into, "hc3-v1").status == 0
    assert own.pairs("hc3-v1", "hc3")[0].machine == shout(questions[0])
    flags = ["--family", own_family, "--train-family", "hc3", "--first-version", "hc3-v1"]
    result = cli("evobench", "train", *flags, "--detector", "fused", "--scorer", scorer, "--json")
    row = result.json["rows"][0]
    assert row["training_pairs"] == {"without": 7, "with": 14, "same_amount": 7}
    assert row["n"] == 12
    assert row["same_amount_change"] == pytest.approx(row["same_amount"] - row["without"])
