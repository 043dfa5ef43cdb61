"""What a release promises: its docs' examples and imports, flags, JSON keys and figures.

`python -m support.released NAME...`, with `tests` on `PYTHONPATH`, writes the named ones to
`tests/e2e/released/`. Run that on a release only, never to make a test pass.
"""

import json
import os
import re
import sys
import tempfile
from collections import defaultdict
from contextlib import chdir
from pathlib import Path

import typer

from llmdrift.cli.app import app
from support.cli import invoke
from support.doc_examples import PAGES, examples

PINNED = Path(__file__).parents[1] / "e2e" / "released"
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


def doc_examples():
    return {page.name: found for page in PAGES if (found := examples(page))}


def doc_imports():
    """By module: the names that the docs import from it, also in blocks that are not run."""
    imported = defaultdict(set)
    for page in PAGES:
        text = page.read_text()
        for module, names in re.findall(r"from (llmdrift[a-z_.]*) import ([\w, ]+)", text):
            imported[module].update(names.split(", "))
        for module, name in re.findall(r"`(llmdrift(?:\.\w+)+)\.(\w+)[`(]", text):
            imported[module].add(name)
    return {module: sorted(names) for module, names in sorted(imported.items())}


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
        makers = {
            "examples": doc_examples,
            "imports": doc_imports,
            "flags": flags,
            "keys": json_keys,
            "golden": lambda: {name: golden(name) for name in GOLDEN},
        }
        for name in sys.argv[1:]:
            _write(name, makers[name]())
