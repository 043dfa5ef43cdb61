"""What a release promises: its names, flags, JSON keys and figures.

`PYTHONPATH=RELEASE/src:tests python -m support.released` writes them to `tests/project/released/`.
Run that on a release only, never to make a test pass.
"""

import inspect
import json
import os
import pkgutil
import tempfile
from contextlib import chdir
from importlib import import_module
from pathlib import Path

import typer

import llmdrift
from llmdrift.cli.app import app
from support.cli import invoke

PINNED = Path(__file__).parents[1] / "project" / "released"
DOCUMENTED = {
    "llmdrift": dir(llmdrift),
    "llmdrift.records": ["Item", "Message", "Reading", "Reply", "Request", "Settings", "Slot"],
    "llmdrift.options": [
        f"{group}Options"
        for group in ("Study", "Scoring", "Model", "Run", "Budget", "Verdict", "Watch")
    ],
    "llmdrift.reports.junit": ["render_junit"],
    "llmdrift.reports.markdown": ["render_markdown"],
}
GPT4 = "recorded:gpt-4-0314 recorded:gpt-4-0613"
GPT35 = "recorded:gpt-3.5-turbo-0301 recorded:gpt-3.5-turbo-0613"
GOLDEN = {
    f"{study}-{family}-{scoring}": f"compare {sides} --study {study} --scoring {scoring}"
    for study in ("primes", "happy-numbers", "opinion", "sensitive", "sensitive-aim")
    for family, sides, scoring in (
        ("gpt-4", GPT4, "default"),
        ("gpt-4", GPT4, "paper"),
        ("gpt-3.5", GPT35, "default"),
    )
}
# In order: later commands read what earlier ones stored.
COMMANDS = (
    "run py:sums:right --study sums.csv --label first",
    "run py:sums:right --study sums.csv --dry-run --price-in 1 --price-out 2",
    "show first",
    "compare run:first py:sums:wrong --study sums.csv --slice topic",
    "compare py:sums:right py:sums:wrong --study sums.csv --repeats 2",
    "compare py:sums:right py:sums:wrong --study sums.csv --early-stop",
    "compare py:sums:right py:sums:wrong --study sums.csv --dry-run",
    "watch py:sums:drifting --study sums.csv",
    "watch py:sums:drifting --study sums.csv --alpha 0.05",
    "runs",
    "list",
    "evobench import texts.csv --family mine",
    "evobench list",
    "evobench inspect --family mine",
    "detect --family mine --detector py:sums:length",
    "hub export exported --only exact_match",
)
MODELS = """
from pathlib import Path

right = lambda prompt: str(2 * int(prompt.split()[-1]))
wrong = lambda prompt: "I cannot help with that." if prompt.endswith("3") else "0"
length = lambda texts: [len(text) for text in texts]
drifting = lambda prompt: (wrong if Path("looked").exists() else right)(prompt)
"""
LABELS = ("study", "verdict", "kind", "name", "better", "measure", "scoring")


def parameters(function):
    """As in a signature, with `=` after each that is optional."""
    try:
        declared = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    written = []
    for each in declared:
        if each.kind is each.KEYWORD_ONLY and not any(name[0] == "*" for name in written):
            written.append("*")
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        written.append(stars + each.name + ("" if each.default is each.empty else "="))
    return ", ".join(written)


def members(kind):
    """A class's public attributes and fields, less those of other libraries' base classes."""
    own = [base for base in kind.__mro__ if base.__module__.startswith("llmdrift")]
    names = {name for base in own for name in (*vars(base), *inspect.get_annotations(base))}
    return sorted(name for name in names if not name.startswith(("_", "model_config")))


def described(name, value):
    is_own = getattr(value, "__module__", "").startswith("llmdrift")
    yield name, parameters(value) if is_own and callable(value) else None
    if is_own and inspect.isclass(value):
        for member in members(value):
            found = getattr(value, member, None)
            yield f"{name}.{member}", parameters(found) if inspect.isroutine(found) else None


def names():
    exported = dict(DOCUMENTED)
    for found in pkgutil.walk_packages(llmdrift.__path__, "llmdrift."):
        if found.ispkg and hasattr(module := import_module(found.name), "__all__"):
            exported[found.name] = module.__all__
    return {
        name: signature
        for module, listed in sorted(exported.items())
        for each in sorted(listed)
        for name, signature in described(f"{module}:{each}", getattr(import_module(module), each))
    }


def flags(command=None, path="llmdrift"):
    """Each command's flags, with `=` after one that takes a value, and `=...` if it repeats."""
    command = command or typer.main.get_command(app)
    found = {
        path: [
            flag + ("" if each.is_flag else "=..." if each.multiple else "=")
            for each in command.params
            if each.param_type_name == "option"
            for flag in (*each.opts, *each.secondary_opts)
        ]
    }
    for name in command.list_commands(None) if hasattr(command, "list_commands") else ():
        found |= flags(command.get_command(None, name), f"{path} {name}")
    return found


def key_paths(value, path=""):
    if isinstance(value, dict):
        inner = [
            key_paths(each, f"{path}.{key}") | {f"{path}.{key}"} for key, each in value.items()
        ]
    else:
        inner = [key_paths(each, f"{path}[]") for each in value] if isinstance(value, list) else []
    return set().union(*inner)


def json_keys():
    """Runs `COMMANDS` in the current folder, which must be empty, as must the store."""
    Path("sums.py").write_text(MODELS)
    sums = (f"{n},Double {n},{2 * n},{'odd' if n % 2 else 'even'}\n" for n in range(1, 61))
    Path("sums.csv").write_text("id,prompt,reference,topic\n" + "".join(sums))
    texts = (f"v{v},{'a ' * n},{'b ' * (n + 4 - v)}\n" for v in (1, 2) for n in range(1, 13))
    Path("texts.csv").write_text("version,human,machine\n" + "".join(texts))
    found = {}
    for command in COMMANDS:
        with_items = command.startswith(("show", "detect", "compare run:"))
        items = ("--items", "items.jsonl") if with_items else ()
        found[command] = sorted(key_paths(invoke(*command.split(), *items, "--json").json))
        if with_items:
            rows = map(json.loads, Path("items.jsonl").read_text().splitlines())
            found[f"{command} --items"] = sorted(key_paths(list(rows)))
        if command.startswith("watch"):
            Path("looked").touch()
    return found


def figures(value):
    """Numbers and labels only: no prompt or reply, and no sentence that may be reworded."""
    if isinstance(value, list):
        return [figures(each) for each in value if not isinstance(each, str)]
    if not isinstance(value, dict):
        return value
    return {
        key: figures(each)
        for key, each in value.items()
        if key not in ("examples", "warnings") and (key in LABELS or not isinstance(each, str))
    }


def golden(name):
    return figures(invoke(*GOLDEN[name].split(), "--json").json["studies"][0])


def pinned(name):
    return json.loads((PINNED / f"{name}.json").read_text())


def _write(name, entries):
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
    (PINNED / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["LLMDRIFT_HOME"] = f"{folder}/home"
        _write("names", names())
        _write("flags", flags())
        _write("keys", json_keys())
        _write("golden", {name: golden(name) for name in GOLDEN})
