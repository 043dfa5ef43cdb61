"""The engine knows no study: what belongs to one lies in the content folders."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

import llmdrift
from llmdrift.sources.dataset import DATASETS
from llmdrift.studies.registry import STUDIES

ENGINE = Path(llmdrift.__file__).parent
# Also a field of every study, a command with its database, and a word in refusals.
ORDINARY = {"sensitive", "evobench", "opinion"}


def texts_in(path):
    """The string literals that code acts on: sentences and docstrings may give an example."""
    nodes = list(ast.walk(ast.parse(path.read_text())))
    constants = (node.value for node in nodes if isinstance(node, ast.Constant))
    return {text for text in constants if isinstance(text, str) and " " not in text}


def test_no_engine_file_names_a_study_or_a_dataset():
    names = {*STUDIES.built_in(), *DATASETS.built_in()}
    names = (names | {name.replace("-", "_") for name in names}) - ORDINARY
    named = {
        f"{path.relative_to(ENGINE)}: {text}"
        for path in ENGINE.rglob("*.py")
        for text in texts_in(path)
        if names & set(re.split(r"[./:]", text))
    }
    assert named == set()


def test_no_engine_file_imports_a_dataset_script_by_name():
    by_name = re.compile(r'import_content\(\s*"datasets_scripts",\s*"|llmdrift\.datasets_scripts')
    assert [path for path in ENGINE.rglob("*.py") if by_name.search(path.read_text())] == []


def test_every_built_in_study_has_a_topic(cli):
    studies = cli("list", "--json").json["studies"]
    assert {study["name"] for study in studies} >= set(STUDIES.built_in())
    assert [study["name"] for study in studies if study["topic"] == "Other studies"] == []


def test_no_module_imports_itself_by_way_of_others():
    """Imports inside functions and for type checkers count too."""
    graph = grimp.build_graph("llmdrift", cache_dir=None)
    imports = {
        module: graph.find_modules_directly_imported_by(module)
        for module in graph.modules - {"llmdrift"}  # it only names what it loads on first use
    }
    assert len(list(TopologicalSorter(imports).static_order())) > 400  # raises on a circle
