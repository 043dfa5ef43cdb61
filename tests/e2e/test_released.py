"""What the released docs show still works, as do the flags and JSON keys. More may be added."""

import json
from importlib import import_module

import pytest

from support import released
from support.doc_examples import run_examples


def differences(pinned, found, path=""):
    """Where `found` departs from `pinned`. Keys that it adds are no departure."""
    if isinstance(pinned, dict) and isinstance(found, dict):
        for key, value in pinned.items():
            yield from differences(value, found.get(key, "missing"), f"{path}.{key}")
    elif isinstance(pinned, list) and isinstance(found, list) and len(pinned) == len(found):
        for at, pair in enumerate(zip(pinned, found, strict=True)):
            yield from differences(*pair, f"{path}[{at}]")
    elif found != (pytest.approx(pinned, rel=1e-6, abs=0) if type(pinned) is float else pinned):
        yield f"{path} was {pinned}, and is {found}"


@pytest.mark.upstream
def test_examples_that_the_docs_have_since_changed(tmp_path):
    """`test_docs.py` runs the pages whose examples are still the released ones."""
    current = json.loads(json.dumps(released.doc_examples()))
    for page, blocks in released.pinned("examples").items():
        if current.get(page) != blocks:
            (tmp_path / page).mkdir()
            run_examples(page, blocks, tmp_path / page)


def test_imports():
    pinned = released.pinned("imports").items()
    names = [(module, name) for module, names in pinned for name in names]
    assert [each for each in names if not hasattr(import_module(each[0]), each[1])] == []


def test_flags():
    found = released.flags()
    gone = [
        f"{command} {flag}"
        for command, flags in released.pinned("flags").items()
        for flag in flags
        if not {flag, f"{flag}..."} & set(found.get(command, ()))
    ]
    assert gone == []
    assert released.pinned("flags").keys() <= found.keys()


def test_json_keys(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = released.json_keys()
    pinned = released.pinned("keys").items()
    gone = [f"{command}: {key}" for command, keys in pinned for key in {*keys} - {*found[command]}]
    assert not gone, "\n".join(gone)


@pytest.mark.upstream
@pytest.mark.parametrize("name", released.GOLDEN)
def test_the_figures_of_recorded_studies(cli, name):
    changed = list(differences(released.pinned("golden")[name], released.golden(name)))
    assert not changed, "\n".join(changed)
