import pytest

import llmdrift
from llmdrift.detectors.data import Pair, own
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
