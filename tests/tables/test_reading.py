import json
import zipfile
from datetime import date

import pytest
from openpyxl import Workbook

from llmdrift.errors import UsageError
from llmdrift.tables import as_text, fold, limits, read_table

CLEAN = 'id,prompt,reference\n007,"Café, or ""tea""?",no\nNA,"two\nlines",None\n'
ROWS = [
    {"id": "007", "prompt": 'Café, or "tea"?', "reference": "no"},
    {"id": "NA", "prompt": "two\nlines", "reference": "None"},
]


def separated(separator):
    return CLEAN.replace(",", separator).replace(f"Café{separator}", "Café,")


@pytest.fixture
def read(tmp_path):
    def reading(content, name="t.csv", **options):
        path = tmp_path / name
        if isinstance(content, Workbook):
            content.save(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        table = read_table(path, expect=["id", "prompt", "reference"], **options)
        return [{fold(name): as_text(cell) for name, cell in row.items()} for row in table.rows]

    return reading


SAVED_CSV = {
    "clean": CLEAN,
    "semicolons": separated(";"),
    "tabs": separated("\t"),
    "space after the comma": separated(", "),
    "sep line": "sep=;\n" + separated(";"),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 without a BOM": CLEAN.encode("utf-16-be"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "header case and spaces": CLEAN.replace("id,prompt,reference", " ID ,Prompt,REFERENCE "),
    "title rows": "Prompt\nMade on Friday, by hand,\n,,\n" + CLEAN,
    "empty rows": CLEAN.replace("no\n", "no\n\n,,\n---,---,---\n") + "  \n",
    "in a code fence": f"```csv\n{CLEAN}```\n",
    "two files joined": CLEAN.replace("no\n", "no\nid,prompt,reference\n"),
    "an index column": "," + CLEAN.replace("\n007", "\n0,007").replace("\nNA", "\n1,NA"),
}


@pytest.mark.parametrize("saved", SAVED_CSV)
def test_a_csv_file_reads_the_same_however_it_was_saved(read, saved):
    assert read(SAVED_CSV[saved]) == ROWS


LINES = "".join(json.dumps(row) + "\n" for row in ROWS)
SAVED_JSON = {
    "lines": LINES,
    "BOM, CRLF and empty lines": LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "UTF-16": LINES.encode("utf-16"),
    "a key in another case": LINES.replace('"prompt"', '"Prompt "', 1),
    "an array": json.dumps(ROWS, indent=2),
    "an array in an object": json.dumps({"version": 1, "data": ROWS}),
    "indented objects": "\n".join(json.dumps(row, indent=2) for row in ROWS),
    "columns as lists": json.dumps({key: [row[key] for row in ROWS] for key in ROWS[0]}),
    "columns as objects": json.dumps({k: dict(enumerate(r[k] for r in ROWS)) for k in ROWS[0]}),
}


@pytest.mark.parametrize("name", ["t.jsonl", "t.json", "t.txt"])
@pytest.mark.parametrize("saved", SAVED_JSON)
def test_json_reads_the_same_whatever_its_shape_and_name(read, saved, name):
    assert read(SAVED_JSON[saved], name) == ROWS


def test_one_column_keeps_its_commas_and_loose_quotes(read):
    assert read('prompt\nHello, you; there\n"Why" not?\n') == [
        {"prompt": "Hello, you; there"},
        {"prompt": '"Why" not?'},
    ]


def test_a_markdown_table_is_read_without_its_rule(read):
    table = "|id|prompt|\n|---|---|\n|1|***|\n|2|---|\n"
    assert read(table, "t.txt") == [{"id": "1", "prompt": "***"}, {"id": "2", "prompt": "---"}]


def test_a_comma_in_a_title_does_not_make_it_a_row(read):
    assert read("Report, March\nprompt,topic\nWhy?,a\n") == [{"prompt": "Why?", "topic": "a"}]


def test_a_table_with_no_header_that_two_separators_fit_is_read_once_one_is_named(read):
    sums = "Was ist 1,5+1?;3\nWas ist 2,5+1?;4\n"
    with pytest.raises(UsageError, match=r"',' or ';' could separate them.*sep=;"):
        read(sums)
    assert read("sep=;\n" + sums)[0] == {"column1": "Was ist 1,5+1?", "column2": "3"}


@pytest.mark.parametrize(
    "text", ["Où est l’hôtel ? « À côté »", "Hyvää päivää, pääkaupunki?", "5 × 3 ÷ ½ ± 2°C"]
)
def test_windows_1252_is_read_in_any_western_language_with_a_note(read, capsys, text):
    assert read(("prompt\n" + f"{text}\n" * 30).encode("cp1252")) == [{"prompt": text}] * 30
    assert "reading it as Windows-1252" in capsys.readouterr().err


def test_a_tsv_file_from_a_script_keeps_its_quotes(read):
    assert read('id\tprompt\n1\t"Hi" means?\n', "t.tsv") == [{"id": "1", "prompt": '"Hi" means?'}]


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("", "t.csv", "is empty"),
        ("id,prompt\n", "t.csv", "has no rows"),
        ("id,prompt\n1,a\n2,Hello, you\n", "t.csv", "line 3: 3 cells under a header of 2"),
        ('id,prompt\n1,"open\n2,b\n', "t.csv", "line 2: a double quote is not closed"),
        ("prompt,Prompt\na,b\n", "t.csv", "More than one column is named"),
        (
            "id,prompt\n1,Привет, мир".encode("cp1251"),
            "t.csv",
            "line 2: the encoding is not",
        ),
        ("id,prompt\n1,é\n".encode() + "2,é\n".encode("cp1252"), "t.csv", "mixes two"),
        (CLEAN.encode("utf-16")[:-1], "t.csv", "cut short"),
        (b"\xd0\xcf\x11\xe0 old", "t.xls", "Save it as a plain .xlsx"),
        (b"PK\x03\x04 cut", "t.xlsx", "damaged"),
        (b"PAR1 cut", "t.parquet", "damaged"),
        (LINES + '{"prompt": "cu', "t.jsonl", "line 3, column 12: not valid JSON"),
        ('{"prompt": "a", "prompt": "b"}', "t.jsonl", "'prompt' stands twice"),
        ('["a", "b"]', "t.json", "item 1: a row must be an object"),
        ('{"a": ' + "[" * 200 + "]" * 200 + "}", "t.jsonl", "limit of 100 nested levels"),
        ("[" * 100_000, "t.json", "limit of 100 nested levels"),
        ("prompt" + ",x" * 20_000 + "\na\n", "t.csv", "limit of 16,384 columns"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_file_that_cannot_be_read_names_the_cause(read, content, name, cause):
    with pytest.raises(UsageError, match=cause):
        read(content, name)


def test_a_ten_megabyte_cell_is_read(read):
    assert len(read(f"id,prompt\n1,{'x' * 10**7}\n")[0]["prompt"]) == 10**7


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "t.csv").open("wb") as sparse:
        sparse.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(UsageError, match="past the limit"):
        read_table(tmp_path / "t.csv")


def test_a_workbook_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "WHOLE_BYTES", 10_000)
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", "a" * 20_000)
    with pytest.raises(UsageError, match="unpacked bytes"):
        read_table(tmp_path / "t.xlsx")


def workbook(**sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def test_a_workbook_is_read_from_the_sheet_and_row_that_hold_the_table(read):
    table = [["Our tests"], [], [None, *ROWS[0]], *([None, *row.values()] for row in ROWS)]
    book = workbook(Notes=[["Read me"], ["first"]], Cases=table)
    assert read(book, "t.xlsx") == ROWS
    assert read(book, "t.xlsx", sheet="notes") == [{"readme": "first"}]
    with pytest.raises(UsageError, match="Did you mean 'Cases'"):
        read(book, "t.xlsx", sheet="case")


@pytest.mark.parametrize(
    ("value", "style", "text"),
    [
        (7, "000", "007"),
        (7.0, "General", "7"),
        (0.1 + 0.2, "0.0", "0.3"),
        (0.07, "0%", "7%"),
        (1200.25, "$#,##0", "1200.25"),
        (True, "General", "TRUE"),
        (date(2024, 2, 1), "dd/mm/yyyy", "2024-02-01"),
        ("a_x000D_\nb", "General", "a\nb"),
    ],
)
def test_a_typed_cell_becomes_the_text_that_it_stands_for(read, value, style, text):
    book = workbook(Sheet=[["prompt"], [value]])
    book["Sheet"]["A2"].number_format = style
    assert read(book, "t.xlsx") == [{"prompt": text}]


@pytest.mark.parametrize(("value", "cause"), [("=1+1", "no saved result"), ("#N/A", "error #N/A")])
def test_a_cell_without_a_value_is_not_read_as_empty(read, value, cause):
    with pytest.raises(UsageError, match=f"Cell A2 .*{cause}"):
        read(workbook(Sheet=[["prompt"], [value]]), "t.xlsx")


def test_a_formula_is_read_as_its_saved_result(tmp_path):
    workbook(Sheet=[["prompt"], ["first"], ["=1+1"]]).save(tmp_path / "unsaved.xlsx")
    with (
        zipfile.ZipFile(tmp_path / "unsaved.xlsx") as source,
        zipfile.ZipFile(tmp_path / "t.xlsx", "w") as saved,
    ):
        for name in source.namelist():
            data = source.read(name).replace(b"<v />", b"<v></v>")
            saved.writestr(name, data.replace(b"<v></v>", b"<v>2</v>"))
    assert read_table(tmp_path / "t.xlsx").rows == [{"prompt": "first"}, {"prompt": "2"}]


def test_a_parquet_class_is_read_as_its_name(tmp_path):
    import pyarrow as pa
    import pyarrow.parquet as pq

    features = {"label": {"_type": "ClassLabel", "names": ["bad", "good"]}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    table = pa.table({"prompt": ["007", "NA"], "label": [1, -1]}, metadata=metadata)
    pq.write_table(table, tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet").rows == [
        {"prompt": "007", "label": "good"},
        {"prompt": "NA", "label": None},
    ]
