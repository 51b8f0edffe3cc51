import pyarrow
import pyarrow.parquet
import pytest

from hf_detox.tables.journal import Journal
from hf_detox.tables.reading import column_values, read_rows

ROWS = [{"id": "007", "text": "NA"}, {"id": "2", "text": 'Café, "quoted"\nand more'}]
CSV = 'id,text\n007,NA\n2,"Café, ""quoted""\nand more"\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_tables_as_people_save_them(tmp_path, encoding, separator):
    text = CSV.replace("id,", f"id{separator}").replace("7,", f"7{separator}").replace("2,", f"2{separator}")
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    assert read_rows(tmp_path / "t.csv") == ROWS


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
