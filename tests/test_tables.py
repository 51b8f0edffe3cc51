import csv
import gzip
import zipfile
from datetime import UTC, datetime

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_detox.tables.decoding import decode
from hf_detox.tables.formats import Layout
from hf_detox.tables.journal import Journal
from hf_detox.tables.reading import Table, column_values, read_rows
from hf_detox.tables.writing import write_rows

ROWS = [{"id": "007", "text": "NA"}, {"id": "2", "text": 'Café, "quoted"\nand more'}]
CSV = 'id,text\n007,NA\n2,"Café, ""quoted""\nand more"\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_tables_as_people_save_them(tmp_path, encoding, separator):
    text = CSV.replace("id,", f"id{separator}").replace("7,", f"7{separator}").replace("2,", f"2{separator}")
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    assert read_rows(tmp_path / "t.csv") == ROWS


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "Спасибо за помощь"),
        ("cp1251", "“It\u2019s fine” — “really”… said Иван"),
        ("koi8_r", "Спасибо"),
        ("cp1253", "Ευχαριστώ πολύ"),
        ("cp1255", "תודה רבה"),
        ("cp1256", "شكرا جزيلا"),
        ("shift_jis", "こんにちは"),
        ("shift_jis", "テスト"),
        ("gbk", "你好 朋友"),
        ("big5", "謝謝你的幫助"),
        ("cp949", "감사합니다"),
        ("cp1250", "Był bardzo miły"),
    ],
)
def test_another_code_page_is_not_read_as_western(tmp_path, encoding, text):
    data = ("id,text\n" + "1,Plain English\n" * 100 + f"2,{text}\n").encode(encoding)
    (tmp_path / "t.csv").write_bytes(data)
    with pytest.raises(ValueError, match=r"t\.csv is not text in .* Save it as UTF-8"):
        read_rows(tmp_path / "t.csv")
    with pytest.raises(ValueError, match="Save it as UTF-8"):
        decode(data, "Standard input")
    assert decode(text.encode("utf-16"), "Standard input") == text


@pytest.mark.parametrize(
    "text",
    [
        "é",
        "“It\u2019s a café…”—£5 or €6 ••• 20°C ½ m³",
        "Hélène a été «\xa0créée\xa0» à Besançon",
        "Größe: \u201asüß\u2018 „Müller“",
        "¡¡¡Qué año!!! ¿Él? Olééééé",
        "AÇÕES e informação",
        "Hyvää päivää",
        "¯\\_(o)_/¯",
    ],
)
def test_windows_1252_is_read_and_named(tmp_path, text):
    for encoding, named in (("cp1252", True), ("utf-8", False)):
        (tmp_path / "t.txt").write_bytes(text.encode(encoding))
        table = Table(tmp_path / "t.txt")
        assert list(table) == [{"text": text}]
        assert any("read as Windows-1252" in note for note in table.notes) == named


@pytest.mark.parametrize("title", ["Export\n", "Export,\n,\n"])
def test_a_title_above_the_header(tmp_path, title):
    (tmp_path / "t.csv").write_text(title + CSV)
    assert read_rows(tmp_path / "t.csv", ["text"]) == ROWS


def test_other_formats(tmp_path):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(ROWS), tmp_path / "t.parquet")
    (tmp_path / "t.txt").write_bytes(b"one\r\n\r\nthree\r\n")
    (tmp_path / "t.jsonl").write_bytes('\ufeff{" Text": "a\u2028b"}\r\n\r\n'.encode())
    assert read_rows(tmp_path / "t.parquet") == ROWS
    assert [row["text"] for row in read_rows(tmp_path / "t.txt")] == ["one", "", "three"]
    assert read_rows(tmp_path / "t.jsonl", ["text"])[0]["text"] == "a\u2028b"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.jsonl", '{"text": "a"}\n{"text": \n', "Line 2 of"),
        ("t.jsonl", '{"txt": "a"}\n', "Its columns are: txt"),
        ("t.jsonl", "", "no rows"),
        ("t.doc", "a", "Use a file that ends in"),
        ("t.csv", "id,text\n1,a\n2,b,c\n3,d,e\n", "Line 3 of .* more cells"),
        ("t.csv", "text,text\na,b\n", "two columns named"),
    ],
)
def test_bad_files(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(ValueError, match=message):
        read_rows(tmp_path / name, ["text"])


def test_choosing_a_column():
    assert column_values([{"prompt": {"text": "a"}, "other": 1}], None, ["prompt"], "--column") == ["a"]
    with pytest.raises(ValueError, match=r"columns are: a, b\. Choose one with --column"):
        column_values([{"a": 1, "b": 2}], None, ["prompt"], "--column")


def test_a_journal_carries_on_and_serves_nothing_stale(tmp_path):
    journal, seen = Journal(tmp_path), []

    def double(piece):
        seen.append(piece)
        if len(seen) == 2:
            raise KeyboardInterrupt
        return [2 * item for item in piece]

    with pytest.raises(KeyboardInterrupt):
        journal.map(double, [1, 2, 3], "settings", 2, "")
    assert journal.map(double, [1, 2, 3], "settings", 2, "") == [2, 4, 6]
    assert journal.map(double, [1, 2, 4], "settings", 2, "") == [2, 4, 8]
    journal.map(double, [1, 2], "other settings", 2, "")
    assert seen == [[1, 2], [3], [3], [4], [1, 2]]


@pytest.mark.parametrize("expected", [["text"], []])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("frame", ["```csv\n{}```\n", "Here it is:\n\n```\n{}```", "Export, March\n\n{}\n\n"])
def test_what_surrounds_a_table_is_no_row(tmp_path, frame, separator, expected):
    frame = frame.replace(", ", " ") if not expected else frame
    (tmp_path / "t.csv").write_text(frame.format("id|text\n007|NA\n\n|\n2|Hi\n".replace("|", separator)))
    table = Table(tmp_path / "t.csv", expected)
    assert list(table) == [{"id": "007", "text": "NA"}, {"id": "2", "text": "Hi"}]
    assert "left out as a title" in table.notes.pop()


def test_a_single_column_is_not_split_at_its_punctuation(tmp_path):
    (tmp_path / "t.csv").write_text('body\none; two\n""\n\nthree, four\n')
    assert [row["body"] for row in read_rows(tmp_path / "t.csv", ["body"])] == ["one; two", "", "three, four"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("kind,body\npost,One\ncomment,Two\npost,Three\n", ["text", "comment"]),
        ("kind,body\npost,One\ncomment,Two\npost,Three\n", ["comment"]),
        ("id,kind,body\n1,comment,One\n2,comment,Two\n3,post,Three\n", ["comment"]),
        ("body\nOne\nComment\nThree\n", ["text", "comment"]),
    ],
)
def test_a_value_is_not_taken_for_the_header(tmp_path, content, expected):
    (tmp_path / "t.csv").write_text(content)
    assert len(read_rows(tmp_path / "t.csv", expected=expected)) == 3


def test_a_last_column_without_a_name(tmp_path):
    (tmp_path / "t.csv").write_text("id,text,,\n1,a,note,\n")
    assert read_rows(tmp_path / "t.csv", ["text"]) == [{"id": "1", "text": "a", "": "note"}]
    (tmp_path / "t.csv").write_text("Export,March,\nid,body,note\n1,a,b\n")
    with pytest.raises(ValueError, match="more cells"):
        read_rows(tmp_path / "t.csv")


def test_a_stray_tab_does_not_make_plain_lines_a_table(tmp_path):
    (tmp_path / "t.txt").write_text("One\nTwo\nsee\ttext\n")
    assert [row["text"] for row in read_rows(tmp_path / "t.txt", ["text"])] == ["One", "Two", "see\ttext"]


def test_parquet_columns_of_one_name(tmp_path):
    pyarrow.parquet.write_table(pyarrow.table([["a"], [1], [2]], ["text", "n", "n"]), tmp_path / "t.parquet")
    with pytest.raises(ValueError, match="two columns named 'n'"):
        read_rows(tmp_path / "t.parquet")


def test_a_formula_gives_its_saved_value_or_else_its_text(tmp_path):
    book = openpyxl.Workbook()
    for cells in (["text", "sum", "empty"], ["=) nice", "=1+1", "=T(1)"]):
        book.active.append(cells)
    book.save(tmp_path / "typed.xlsx")
    with zipfile.ZipFile(tmp_path / "typed.xlsx") as typed, zipfile.ZipFile(tmp_path / "t.xlsx", "w") as saved:
        for name in typed.namelist():
            part = typed.read(name).replace(b"1+1</f>", b"1+1</f><v>2</v>")
            saved.writestr(name, part.replace(b'r="C2"', b'r="C2" t="str"'))
    assert read_rows(tmp_path / "t.xlsx") == [{"text": "=) nice", "sum": 2, "empty": None}]


@pytest.mark.parametrize(
    ("name", "content", "message", "layout", "last"),
    [
        ("t.csv", "id,text\n1,a\nb\n", "Line 3 .* only 1 .* --pad-rows", Layout(pad_rows=True), None),
        ("t.tsv", 'id\ttext\n1\t"Hi" he said\n', "Line 2 .* --no-quotes", Layout(quotes=False), '"Hi" he said'),
        ("t.csv", "id^text\n1^a,b\n", "Line 2 .* --separator", Layout(separator="^"), "a,b"),
    ],
)
def test_what_is_ambiguous_names_its_option(tmp_path, name, content, message, layout, last):
    (tmp_path / name).write_text(content)
    with pytest.raises(ValueError, match=message) as caught:
        list(Table(tmp_path / name, ["text"]))
    assert "rewrite and score take --" in str(caught.value)  # other commands show it too
    assert list(Table(tmp_path / name, ["text"], layout))[-1]["text"] == last


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "text\nCafé\n".encode() + b"Caf\xe9\n", "Line 3 .* not UTF-8"),
        ("t.csv", b'id,text\n1,"never closed\n2,b\n', "Line 2 of"),
        ("t.csv.gz", gzip.compress(CSV.encode())[:-12], "Check that it is whole"),
        ("t.csv", CSV.encode("utf-16-le")[:-1], "not utf-16-le throughout"),
        ("t.parquet", b"PAR1", "not Parquet"),
        ("t.xlsx", b"id,text", "not a workbook"),
    ],
)
def test_damaged_files(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises((ValueError, OSError), match=message):
        read_rows(tmp_path / name, ["text"])


def test_excels_text_format_is_a_table(tmp_path):
    (tmp_path / "t.txt").write_text("id\ttext\r\n007\tCafé\r\n", encoding="utf-16", newline="")
    assert read_rows(tmp_path / "t.txt", ["text"]) == [{"id": "007", "text": "Café"}]


def test_sheets(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    for title in ("May", "June"):
        sheet = book.create_sheet(title)
        for cells in (["Export"], [], [None, "id", "text"], [None, 7, title]):
            sheet.append(cells)
        book.save(tmp_path / f"{title}.xlsx")
    assert read_rows(tmp_path / "May.xlsx", ["text"]) == [{"id": 7, "text": "May"}]
    with pytest.raises(ValueError, match=r"several sheets.*May, June.*--sheet"):
        read_rows(tmp_path / "June.xlsx", ["text"])
    assert list(Table(tmp_path / "June.xlsx", ["text"], Layout(sheet="June"))) == [{"id": 7, "text": "June"}]


@pytest.mark.parametrize("ending", ["csv", "tsv.gz", "csv.bz2", "xlsx", "jsonl.zst", "jsonl.xz", "parquet"])
@settings(max_examples=12)
@given(texts=st.lists(st.text(st.sampled_from("ab =,;\t\r\n\"'\\|#\x00\x1b\u2028é😀"), min_size=1), min_size=1))
def test_what_is_written_is_read_back(tmp_path, ending, texts):
    rows = [{"id": f"00{number}", "text": text} for number, text in enumerate(texts)]
    schema = pyarrow.Table.from_pylist(rows).schema
    write_rows(tmp_path / f"t.{ending}", ["id", "text"], rows, schema, escape=False)
    assert read_rows(tmp_path / f"t.{ending}", ["text"]) == rows


def test_no_cell_can_run_as_a_formula(tmp_path):
    risky, safe = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1"], ["-5", "+1.5e3", "-1,5", "a=b", "#N/A", "_x0041_"]
    rows = [{"=name": text} for text in risky + safe]
    assert write_rows(tmp_path / "t.csv", ["=name"], rows) == 1 + len(risky)
    assert read_rows(tmp_path / "t.csv") == [{"'=name": text} for text in [f"'{text}" for text in risky] + safe]
    write_rows(tmp_path / "t.xlsx", ["=name"], rows)
    assert {cell.data_type for cell in openpyxl.load_workbook(tmp_path / "t.xlsx").active["A"]} == {"s"}
    assert read_rows(tmp_path / "t.xlsx") == rows


def test_a_formula_inside_a_cell_is_quoted_and_no_text_changes(tmp_path):
    rows = [{"text": text, "id": "1"} for text in ("a;=1+1", "a\t@b", "Fine ;-)", "one; two")]
    assert write_rows(tmp_path / "t.csv", ["text", "id"], rows) == 0
    lines = (tmp_path / "t.csv").read_text().splitlines()
    assert lines[1:] == ['"a;=1+1","1"', '"a\t@b","1"', '"Fine ;-)","1"', "one; two,1"]
    assert len(next(csv.reader(lines[1:], delimiter=";"))) == 1
    assert read_rows(tmp_path / "t.csv") == rows


def test_xlsx_keeps_what_excel_would_round_or_refuse(tmp_path):
    row = {
        "id": 2**60 + 1,
        "at": datetime(2024, 1, 2, tzinfo=UTC),
        "day": datetime(2024, 1, 2),
        "tags": ["a"],
        "n": 1.5,
        "born": datetime(1850, 1, 2),
    }
    write_rows(tmp_path / "t.xlsx", list(row), [row])
    texts = {"id": str(2**60 + 1), "at": "2024-01-02 00:00:00+00:00", "tags": '["a"]'}
    assert read_rows(tmp_path / "t.xlsx") == [row | texts | {"born": "1850-01-02 00:00:00"}]
