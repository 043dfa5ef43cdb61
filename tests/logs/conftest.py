import pytest

from support.tables import read_jsonl


@pytest.fixture
def compared(cli):
    def comparing(old, new, *options):
        for label, path in (("a", old), ("b", new)):
            assert cli("import", path, "--label", label).status == 0
        [study] = cli("compare", "run:a", "run:b", "--json", *options).json["studies"]
        return study

    return comparing


@pytest.fixture
def items(cli, tmp_path):
    def importing(*arguments):
        run = cli("import", *arguments, "--json").json["run"]
        cli("show", run, "--items", tmp_path / "items.jsonl")
        return read_jsonl(tmp_path / "items.jsonl")

    return importing
