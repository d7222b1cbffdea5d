import json

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from headstart.errors import InputError
from headstart.tables import sheets
from headstart.tables.numerals import parse_numeral
from headstart.tables.reading import read_table

EXPECTED = (["a", "b"], [500, 5000], [1.25, 1234.5])
FRAME = pd.DataFrame(dict(zip(("name", "train_size", "mae"), EXPECTED, strict=True)))


def read(path, **options):
    table = read_table(path, ("name", "train_size", "mae"), **options)
    return table.texts("name"), table.integers("train_size"), table.numbers("mae", {"eV": 2.0})


@pytest.fixture
def saved(tmp_path):
    def save(text, name="t.csv"):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / name

    return save


def workbook(path, merged=None, **contents):
    book = openpyxl.Workbook()
    for name, rows in contents.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if merged:
        sheet.merge_cells(merged)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "text",
    [
        "name,train_size,mae\na,500,1.25\nb,5000,1234.5",
        "\ufeffMy runs\r\n\r\nName;Train size;MAE\r\na;500;1,25\r\n;;\r\nb;5.000;1.234,5\r\n",
        "name\ttrain_size\tmae\ra\t500\t1.25\rb\t5,000\t1,234.5\r",
        'name, train_size, mae\n"a", 500.0, 125e-2\n  \nb, "5,000", "1,234.5"\n',
        "sep=;\nname;train_size;mae\na;500;1,25\nb;5\u00a0000;1\u202f234,5\n",
        ",mae,note,name,train_size\n0,1.25,x,a,500\n1,1234.5,,b,5e3\n",
        "name,train_size,mae\na,500,1.25\nname,train_size,mae\n# more\nb,5000,1234.5\n",
        "name,train_size,mae\na,500,1.25,\nb,\uff15000,1234.5,\n",
        "name,train_size,mae (eV)\na,500,0.625\nb,5000,617.25\n",
    ],
)
def test_text_as_people_save_it(saved, text):
    assert read(saved(text)) == EXPECTED


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a;5,000;1,25", r"line 2, column 'train_size': '5,000' could mean 5 or 5000"),
        ("a;5.000;1.25", r"'5.000' could mean 5 or 5000"),
        ("a;1;8,93\nb;2;1.234", r"line 3, column 'mae': '1.234' could mean 1.234 or 1234"),
        ("a;1;8.93\nb;2;1,234", r"'1,234' could mean"),
        ("a;1;1,234", r"'1,234' could mean"),
        ("a;2.5;1", r"2.5 is not a whole number"),
        ("a;1e300;1", r"not a whole number"),
        ("a;1;1e999", r"not a finite number"),
        ("a;1;about 3", r"'about 3' is not a number"),
        ("a;1;1,23,4", r"is not a number"),
        ("a;1", r"line 2: has 2 cells, but the header has 3"),
        ("a;1;2;3", r"line 2: has 4 cells"),
        ("", r"no rows below it"),
    ],
)
def test_doubtful_cells_are_named(saved, rows, cause):
    with pytest.raises(InputError, match=cause):
        read(saved(f"name;train_size;mae\n{rows}"))


def test_other_cells_settle_a_doubtful_one(saved):
    table = saved("name;train_size;mae\na;2,500;1,234\nb;5,000;0,5")
    assert read(table)[1:] == ([2500, 5000], [1.234, 0.5])


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ('a,1,1.5,"first try\nb,2,1.1,ok\n', "line 2: a quotation mark is not closed"),
        ('a,1,1.5,"first\nb,2,1.1,"second\nc,3,1.0,\n', "line 2: a quotation mark is not closed"),
        ("a,100,1,52,\nb,500,1,13,\n", "line 2: has 5 cells"),
        ("a,2,500,1.1,\n", "line 2: has 5 cells"),
        ("a,100,1,52\n", "'1,52' could be one number or two"),
        ("a,1,1.5,\n#b,2,9.5,\n", "line 3: starts with '#'"),
    ],
)
def test_a_column_of_notes_hides_no_slip(saved, rows, cause):
    with pytest.raises(InputError, match=cause):
        read(saved(f"name,train_size,mae,notes\n{rows}"))


@pytest.mark.parametrize(
    "rows",
    [
        'a,500,1.25,"two\nlines, or so"\nb,5000,1234.5,7\n',
        "a,500,1.25,ok,\nb,5000,1234.5,,\n",
        "a,500,1.25,\n# c,100,9.5,\n# tried twice, by me\nb,5000,1234.5,\n",
    ],
)
def test_notes_and_remarks_change_nothing(saved, rows):
    assert read(saved(f"name,train_size,mae,notes\n{rows}")) == EXPECTED


def test_unquoted_thousands_cannot_shift_into_an_empty_last_column(saved):
    with pytest.raises(InputError, match="line 3: has 5 cells"):
        read(saved("name,train_size,mae,note\na,500,1.2,\nb,2,500,1.1,\n"))


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (
            "name,size,mae\na,1,2",
            "t.csv",
            "no column 'train_size'. Its headings are 'name', 'size'",
        ),
        ("name,train_size,mae,MAE\na,1,2,3", "t.csv", "both 'mae' and 'MAE'"),
        ("name,train_size,mae (eV/atom)\na,1,2", "t.csv", "unit 'eV/atom' is not known"),
        ("name,train_size (k),mae\na,1,2", "t.csv", "unit 'k' is not known"),
        ("", "t.csv", "is empty"),
        ("name".encode("utf-16"), "t.csv", "not UTF-8"),
        ("[{", "t.json", "not valid JSON"),
        ("[1, 2]", "t.json", "not a table"),
        ("[" * 100_000, "t.json", "not a table"),
        ('{"name": ["a"], "mae": [1, 2]}', "t.json", "not a table"),
        ("PK", "t.xlsx", "not a readable workbook"),
        ("PAR1", "t.parquet", "not a readable parquet"),
        ("x", "t.docx", "not a kind of table"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_files_are_named(saved, content, name, cause):
    with pytest.raises(InputError, match=cause):
        read(saved(content, name))


def test_a_file_past_the_limit_is_not_read(tmp_path):
    with (tmp_path / "t.csv").open("wb") as stream:
        stream.truncate(sheets.MAX_BYTES + 1)
    with pytest.raises(InputError, match="above the limit"):
        read(tmp_path / "t.csv")


@pytest.mark.parametrize("orient", ["records", "columns", "split", "table"])
def test_json_layouts_of_pandas(saved, orient):
    assert read(saved(FRAME.to_json(orient=orient), "t.json")) == EXPECTED


def test_other_json_layouts(saved):
    assert read(saved(json.dumps(FRAME.to_dict("list")), "t.json")) == EXPECTED
    assert read(saved(json.dumps({"runs": FRAME.to_dict("records")}), "t.json")) == EXPECTED
    assert read(saved(FRAME.to_json(orient="records", lines=True), "t.jsonl")) == EXPECTED


def test_parquet_keeps_the_digits_of_float32(tmp_path):
    FRAME.assign(mae=pd.Series([0.1, 1.234], dtype="float32")).to_parquet(tmp_path / "t.parquet")
    assert read(tmp_path / "t.parquet") == (*EXPECTED[:2], [0.1, 1.234])


def test_workbook_with_notes_a_title_and_merged_cells(tmp_path):
    rows = [["Runs"], [], [None, *FRAME], [None, 7, 500, 1.234], [None, None, "5,000", "2.5"]]
    path = workbook(tmp_path / "t.xlsx", "B4:B5", notes=[["hello"]], runs=rows)
    assert read(path) == (["7", "7"], [500, 5000], [1.234, 2.5])


def test_two_sheets_with_a_table_need_a_choice(tmp_path):
    path = workbook(tmp_path / "t.xlsx", x=[[*FRAME], ["a", 1, 2]], y=[[*FRAME], ["b", 3, 4]])
    with pytest.raises(InputError, match="sheets 'x', 'y' each hold"):
        read(path)
    assert read(path, sheet="y") == (["b"], [3], [4.0])


@given(st.integers(-(10**12), 10**12), st.sampled_from([",.", ".,", " ,", "'.", "\u202f,"]))
def test_any_grouping_reads_back(hundredths, marks):
    text = f"{hundredths / 100:,.2f}".translate(str.maketrans(",.", marks))
    numeral = parse_numeral(text)
    assert {numeral.plain, numeral.grouped} - {None} == {hundredths / 100}


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_any_float_reads_back(value):
    assert parse_numeral(repr(value)).plain == value
