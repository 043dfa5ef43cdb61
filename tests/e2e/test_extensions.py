"""Packages outside the checkout add to llmdrift. The first is the one in docs/extending.md."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from llmdrift import registry
from support.cli import COMMAND
from support.tables import read_jsonl, write_jsonl

PAGE = Path(__file__).parents[2] / "docs" / "extending.md"
FILES = dict(re.findall(r"^`([\w./]+)`\n\n```\w+\n(.*?)^```$", PAGE.read_text(), re.M | re.S))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    for name, text in FILES.items():
        (source / name).parent.mkdir(exist_ok=True)
        (source / name).write_text(text)
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--no-compile"]
    subprocess.run([*pip, "--no-build-isolation", "--target", site, source], check=True)
    return site


@pytest.fixture
def llmdrift(site, tmp_path):
    def run(*args):
        path = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
        env = {**os.environ, "PYTHONPATH": path, "COLUMNS": "120"}
        done = subprocess.run(
            [*COMMAND, *args], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_each_part_takes_under_30_lines():
    parts = {name: len(text.splitlines()) for name, text in FILES.items()}
    study = sum(parts.pop(f"estimates/{name}") for name in ("__init__.py", "packing.yaml"))
    assert len(parts) == 5
    assert max(*parts.values(), study + parts["estimates/packing.csv"]) < 30


def test_the_package_adds_a_metric_a_reader_a_back_end_and_a_study(llmdrift):
    command = re.search(r"^\$ llmdrift (compare .*)", PAGE.read_text(), re.M)[1]
    [study] = json.loads(llmdrift(*command.split(), "--json"))["studies"]
    assert (study["study"], study["measure"], study["verdict"]) == ("packing", "error", "regressed")
    assert (study["baseline"], study["candidate"]) == pytest.approx((0.8, 34.6))


def test_list_shows_what_the_package_adds(llmdrift):
    listed = json.loads(llmdrift("list", "--json"))
    assert {(each["kind"], each["name"], each["package"]) for each in listed["extensions"]} == {
        ("readers", "minutes", "estimates"),
        ("metrics", "minutes-off", "estimates"),
        ("models", "rule", "estimates"),
        ("studies", "packing", "estimates"),
    }
    assert "minutes" in listed["readers"] and "rule" in listed["back_ends"]
    assert re.search(r"From estimates.*packing +How long does it", llmdrift("list"), re.S)


MODULE = """
from pathlib import Path
from llmdrift.answers import Reader
from llmdrift.records import Reading
from llmdrift.sources import Card, Config, Dataset

Path("imported").touch()
last_word = lambda reply: reply.split()[-1]
length = lambda reply: len(reply)
lengths = lambda texts: [len(text) for text in texts]
ask = lambda prompt: "It is b"
ROWS = [{"id": letter, "prompt": "Which?", "reference": letter} for letter in "ab"]
LETTERS = Dataset("letters", Card("Letters", "", "", "mit", {}), {"all": Config(lambda: ROWS)})
STUDY = Path("study.yaml").resolve()

class LastWord(Reader):
    def read(self, reply, **context):
        return Reading(last_word(reply))
"""


@pytest.fixture
def declare(tmp_path, monkeypatch):
    """Installs entry points into `plugged.py`, as pip would, for commands in this process."""

    def declaring(package="plugged", **groups):
        folder = tmp_path / f"{package}-1.dist-info"
        folder.mkdir()
        (folder / "METADATA").write_text(f"Name: {package}\nVersion: 1\n")
        lines = (f"[llmdrift.{kind}]\n{line}\n" for kind, line in groups.items())
        (folder / "entry_points.txt").write_text("".join(lines))
        registry.forget_entry_points()

    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("plugged.py").write_text(MODULE)
    Path("letters.csv").write_text("id,prompt,reference\na,First?,a\nb,Second?,b\n")
    Path("replies.csv").write_text("id,reply\na,It is b\nb,It is b\n")
    Path("study.yaml").write_text("dataset: letters.csv\nreader: py:plugged:last_word\n")
    yield declaring
    sys.modules.pop("plugged", None)
    registry.forget_entry_points()


def score(cli, *flags):
    return cli("run", "file:replies.csv", *flags, "--json").json["studies"][0]["score"]


@pytest.mark.parametrize("reader", ["function", "class", "py:plugged:LastWord"])
def test_a_reader_is_a_function_or_a_class(cli, declare, reader):
    declare(readers="function = plugged:last_word\nclass = plugged:LastWord")
    assert score(cli, "--study", "letters.csv", "--reader", reader) == 0.5


def test_a_metric_may_be_a_function(cli, declare):
    declare(metrics="length = plugged:length")
    assert score(cli, "--study", "letters.csv", "--metric", "length") == 7


@pytest.mark.parametrize("dataset", ["two-letters", "py:plugged:LETTERS"])
def test_a_dataset(cli, declare, dataset):
    declare(datasets="two-letters = plugged:LETTERS")
    Path("mine.yaml").write_text(f"dataset: {dataset}\nreader: py:plugged:last_word\n")
    assert score(cli, "--study", "mine.yaml") == 0.5


@pytest.mark.parametrize("study", ["theirs", "py:plugged:STUDY", "mine.yaml"])
def test_a_study_can_be_named_and_extended(cli, declare, study):
    declare(studies="theirs = plugged:STUDY")
    Path("mine.yaml").write_text("extends: theirs\n")
    assert score(cli, "--study", study) == 0.5


def test_a_detector(cli, declare):
    declare(detectors="lengths = plugged:lengths")
    Path("texts.csv").write_text("version,human,machine\nv1,a,long\nv1,b,longer\n")
    cli("evobench", "import", "texts.csv", "--family", "mine")
    [cell] = cli("detect", "--family", "mine", "--detector", "lengths", "--json").json["cells"]
    assert (cell["detector"], cell["auroc"]) == ("lengths", 1)


def test_built_in_names_win_and_need_no_scan(cli, declare, monkeypatch):
    declare(readers="exact = plugged:last_word")
    monkeypatch.setattr("importlib.metadata.entry_points", lambda **_: pytest.fail("scanned"))
    assert score(cli, "--study", "letters.csv", "--reader", "exact") == 0
    assert not Path("imported").exists()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--reader gone", "'gone' of the package plugged cannot be loaded: ModuleNotFoundError"),
        ("--reader rows", "must be a function, or a subclass of llmdrift.answers.Reader"),
        ("--reader twice", "other and plugged each add a reader 'twice'"),
        ("--reader twise", "Did you mean 'twice'"),
        ("--study rows", "is a list, and must be the Path of a YAML file"),
    ],
)
def test_a_broken_extension_is_named_and_hides_nothing_else(cli, declare, flags, cause):
    readers = "gone = nowhere:read\nrows = plugged:ROWS\ntwice = plugged:last_word"
    declare(readers=readers, studies="rows = plugged:ROWS", datasets="gone = nowhere:DATA")
    declare("other", readers="twice = plugged:LastWord")
    done = cli("run", "file:replies.csv", "--study", "letters.csv", *flags.split())
    assert (done.status, cause in done.err) == (2, True), done.err
    if flags.startswith("--study"):
        assert {"primes", "rows"} <= {s["name"] for s in cli("list", "--json").json["studies"]}


@pytest.mark.parametrize("kind", ["reader", "metric"])
def test_an_imported_run_calls_no_extension_until_it_is_named(cli, declare, kind):
    declare(readers="theirs = plugged:last_word", metrics="theirs = plugged:length")
    score(cli, "--study", "letters.csv", "--reader", "exact")
    cli("export", "latest", "run.jsonl")
    lines = read_jsonl(Path("run.jsonl"))
    lines[1]["runner"][kind] = "theirs"
    cli("import", write_jsonl(Path("run.jsonl"), lines), "--label", "imported")
    done = cli("show", "imported")
    assert (done.status, f"name it with --{kind}" in done.err) == (2, True), done.err
    assert not Path("imported").exists()
    [study] = cli("show", "imported", f"--{kind}", "theirs", "--json").json["studies"]
    assert study["score"] == {"reader": 0.5, "metric": 7}[kind]


@pytest.mark.parametrize("module", ["beside_me", "beside_me.py"])
def test_a_function_is_found_in_the_current_folder_too(cli, declare, monkeypatch, module):
    Path("beside_me.py").write_text("length = lambda reply: len(reply)")
    Path("studies").mkdir()
    Path("studies/s.yaml").write_text("dataset: ../letters.csv\n")
    monkeypatch.setattr(sys, "path", sys.path[1:])
    assert score(cli, "--study", "studies/s.yaml", "--metric", f"py:{module}:length") == 7
    sys.modules.pop("beside_me")
