import csv
import random

import pytest

from support import tiny_models

WORDS = [
    "the",
    "a",
    "cat",
    "dog",
    "sat",
    "ran",
    "on",
    "under",
    "mat",
    "tree",
    "and",
    "then",
    "slept",
    "quickly",
]


def sentence(seed, words=16):
    return " ".join(random.Random(seed).choices(WORDS, k=words))


@pytest.fixture(autouse=True)
def in_float32(monkeypatch):
    """On a GPU the default is half precision, which is coarser than these tests' tolerances."""
    monkeypatch.setattr(
        "llmdrift.models.local.devices.choose_dtype",
        lambda device, asked=None, config=None: asked or "float32",
    )


@pytest.fixture
def own_family(cli, tmp_path):
    """Imports `mine`: two versions of 12 pairs. The machine shouts its ending, at length."""
    path = tmp_path / "texts.csv"
    with path.open("w", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(["version", "human", "machine"])
        for version, shouted in (("v1", 6), ("v2", 4)):
            for index in range(12):
                words = sentence(index).split()
                machine = [*words[:-shouted], *sentence(index + 99, 2 * shouted).upper().split()]
                writer.writerow([version, " ".join(words), " ".join(machine) + "!"])
    assert cli("evobench", "import", path, "--family", "mine").status == 0
    return "mine"


@pytest.fixture
def texts():
    """With a repeat, a prefix, a shared opening, and two that are too short to score."""
    first = sentence(0, 9)
    return [first, first, first[:15], first[:15] + " else", sentence(1, 3), sentence(2, 7), "x", ""]


def checkpoint(factory, name, **config):
    folder = factory.mktemp(name)
    tiny_models.build(folder, **config)
    return f"hf:{folder}"


@pytest.fixture(scope="session")
def scorer(tmp_path_factory):
    return checkpoint(tmp_path_factory, "scorer", kind="gpt2", num_hidden_layers=3)


@pytest.fixture(scope="session")
def sampler(tmp_path_factory):
    """The scorer's tokenizer, with a head that is padded further."""
    return checkpoint(tmp_path_factory, "sampler", kind="llama", vocab_size=264)


@pytest.fixture
def loads(monkeypatch):
    """The checkpoints whose weights have been loaded."""
    from llmdrift.models.local import loading

    loaded, load = [], loading.load_model

    def counted(source, *rest):
        loaded.append(f"hf:{source}")
        return load(source, *rest)

    monkeypatch.setattr(loading, "load_model", counted)
    return loaded
