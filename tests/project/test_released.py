"""Every released name, flag and JSON key still works. More may be added."""

import inspect
from importlib import import_module

import pytest

from support import released


def signature_faults(before, after):
    """Why a call that fitted the parameters `before` may not fit those `after`."""
    old, new = ([name for name in text.split(", ") if name] for text in (before, after))

    def positional(names):
        stop = next((at for at, name in enumerate(names) if name[0] == "*"), len(names))
        return [name.rstrip("=") for name in names[:stop]]

    if positional(new)[: len(positional(old))] != positional(old):
        yield f"the positional parameters were ({before}), and are ({after})"
    takes_any = any(name.startswith("**") for name in new)
    for name in old:
        if name[0] != "*" and not takes_any and not {name, f"{name.rstrip('=')}="} & set(new):
            yield f"{name} is gone, or is now required"
    for name in new:
        if name[0] != "*" and name[-1] != "=" and name not in old:
            yield f"{name} is now required"


def name_faults(name, before):
    module, _, path = name.partition(":")
    top, _, member = path.partition(".")
    try:
        value = getattr(import_module(module), top)
    except (ImportError, AttributeError):
        return [] if member else ["is gone"]
    if top not in getattr(import_module(module), "__all__", [top]) and module in EXPORTING:
        return [] if member else ["has left __all__"]
    if member:
        if not hasattr(value, member) and member not in released.members(value):
            return ["is gone"]
        value = getattr(value, member, None)
    if before is None or (inspect.isclass(value) and issubclass(value, Exception)):
        return []
    return list(signature_faults(before, released.parameters(value) or ""))


EXPORTING = {name.partition(":")[0] for name in released.pinned("names")} - {*released.DOCUMENTED}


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


@pytest.mark.parametrize(
    ("before", "after", "fits"),
    [
        ("a, b=", "a, b=, c=, *, d=", True),
        ("a, *, b", "a=, **options", True),
        ("a, b=", "a, c=, b=", False),
        ("a, b=", "a, b", False),
        ("a, *, b=", "a", False),
        ("a", "a, *, b", False),
    ],
)
def test_the_check_of_signatures(before, after, fits):
    assert fits == (not list(signature_faults(before, after)))


def test_names_and_their_parameters():
    pinned = released.pinned("names").items()
    faults = [f"{name}: {fault}" for name, before in pinned for fault in name_faults(name, before)]
    assert not faults, "\n".join(faults)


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
