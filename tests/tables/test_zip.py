import zipfile

import pytest

from llmdrift.errors import UsageError
from llmdrift.tables import read_table, write_rows
from llmdrift.tables.text import check_file

ROWS = [{"prompt": "Où?", "reference": "Paris", "reply": "Paris"}]


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("suffix", ["csv", "json", "jsonl", "xlsx", "parquet"])
def test_a_zip_with_one_table_is_that_table(cli, tmp_path, suffix):
    write_rows(table := tmp_path / f"quiz.{suffix}", ROWS)
    beside = {f"__MACOSX/data/._{table.name}": "\0", "README.txt": "Hello", "data/": ""}
    path = zipped(tmp_path / "download.zip", {f"data/{table.name}": table.read_bytes(), **beside})
    assert read_table(path).rows == ROWS
    [study] = cli("run", f"file:{path}", "--study", path, "--json").json["studies"]
    assert (study["study"], study["score"]) == ("quiz", 1)
    assert cli("import", path).status == 0


@pytest.mark.parametrize(
    ("members", "said"),
    [({"a.csv": "prompt\nx", "b.csv": "prompt\ny"}, "a.csv, b.csv"), ({"a.png": "x"}, "no table")],
)
def test_any_other_zip_is_refused(tmp_path, members, said):
    with pytest.raises(UsageError, match=said):
        read_table(zipped(tmp_path / "t.zip", members))


def test_a_zip_that_is_damaged_or_unpacks_too_far_is_refused(tmp_path):
    path = zipped(tmp_path / "t.zip", {"t.csv": "prompt\n" + "x\n" * 5000})
    with pytest.raises(UsageError, match="unpacked bytes"):
        check_file(path, 1000)
    whole = path.read_bytes()
    for damaged in (whole[:-30], whole[:40] + b"\xff" * 8 + whole[48:]):
        path.write_bytes(damaged)
        with pytest.raises(UsageError, match="damaged"):
            read_table(path)
