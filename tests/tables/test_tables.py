import json
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from headstart.errors import InputError
from headstart.tables import sheets
from headstart.tables.numerals import parse_numerals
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
            "no column 'train_size'. Its headings are 'size', 'name'",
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


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (["b", "#REF!", 2], "row 3, column 'train_size': holds the error #REF!"),
        (["b", 1, "#N/A"], "row 3, column 'mae': holds the error #N/A"),
        (["#NAME?", 1, 2], "row 3, column 'name': holds the error #NAME?"),
        (["b", "=B2*2", 2], "row 3, column 'train_size': holds a formula that was never computed"),
        (["=A2", "=B2", "=C2"], "row 3, column 'name': holds a formula"),
    ],
)
def test_a_cell_that_a_spreadsheet_failed_to_fill_is_not_empty(tmp_path, row, cause):
    with pytest.raises(InputError, match=cause):
        read(workbook(tmp_path / "t.xlsx", runs=[[*FRAME], ["a", 1, 2], row]))


@pytest.mark.parametrize("top", [[["=Z1"], [*FRAME]], [[*FRAME, "#REF!"]], [[*FRAME, "=Z1"]]])
def test_nor_is_a_title_or_a_heading_which_may_have_held_the_unit(tmp_path, top):
    with pytest.raises(InputError, match=r"row 1, cell \d: holds"):
        read(workbook(tmp_path / "t.xlsx", runs=[*top, ["a", 1, 2]]))


def test_errors_in_an_unused_column_or_sheet_do_no_harm(tmp_path):
    rows = [["check", *FRAME], ["#REF!", "a", 500, 1.25], ["=1+1", "b", 5000, 1234.5]]
    assert read(workbook(tmp_path / "t.xlsx", other=[["#REF!", "=A1"]], runs=rows)) == EXPECTED


@pytest.mark.parametrize("error", ["#REF!", "#BEZUG!", "#¡DIV/0!", "#N/A", "Err:502"])
def test_an_export_keeps_the_errors_of_its_workbook(saved, error):
    with pytest.raises(InputError, match="line 2, column 'name': holds the error"):
        read(saved(f"name,train_size,mae\n{error},1,2\nb,1,2"))


def with_formula(folder, cell, asks_to_compute):
    """A workbook whose `mae` is this cell, in XML."""
    draft = workbook(folder / "draft.xlsx", runs=[[*FRAME], ["a", 1, 77]])
    with zipfile.ZipFile(draft) as old, zipfile.ZipFile(folder / "t.xlsx", "w") as new:
        for name in old.namelist():
            text = old.read(name).decode().replace('<c r="C2" t="n"><v>77</v></c>', cell)
            new.writestr(name, text if asks_to_compute else text.replace('fullCalcOnLoad="1"', ""))
    return folder / "t.xlsx"


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ('<c r="C2"><f>1+1</f><v>2</v></c>', 2),
        ('<c r="C2"><f>1-1</f><v>0</v></c>', 0),
        ('<c r="C2" t="str"><f>""</f><v></v></c>', None),
    ],
)
def test_a_computed_formula_gives_its_result(tmp_path, cell, value):
    assert read(with_formula(tmp_path, cell, asks_to_compute=False))[2] == [value]


@pytest.mark.parametrize("cell", ['<c r="C2"><f>1+1</f><v>0</v></c>', "<c><f>1+1</f></c>"])
def test_a_writers_placeholder_is_no_result(tmp_path, cell):
    with pytest.raises(InputError, match="row 2, column 'mae': holds a formula"):
        read(with_formula(tmp_path, cell, asks_to_compute=True))


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ("/>", "'of:=1/0' was never computed"),
        (
            'office:value-type="string" office:string-value="" calcext:value-type="error">'
            "<text:p>#DIV/0!</text:p></table:table-cell>",
            "column 'mae': holds the error #DIV/0!",
        ),
    ],
)
def test_the_same_holds_for_open_document(tmp_path, rest, cause):
    text = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    formula = f'<table:table-cell table:formula="of:=1/0" {rest}'
    rows = ["".join(map(text.format, FRAME)), text.format("a") + text.format(1) + formula]
    spaces = " ".join(f'xmlns:{name}="{name}"' for name in ("office", "table", "text", "calcext"))
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
        table = f'<table:table table:name="runs">{body}</table:table>'
        book.writestr("content.xml", f"<office:body {spaces}>{table}</office:body>")
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "t.ods")


def test_a_line_number_counts_the_lines_within_a_cell(saved):
    with pytest.raises(InputError, match="line 5, column 'mae'"):
        read(saved('name,train_size,mae\n"two\nlines",1,2\n\nb,1,x\n'))


def test_a_prefix_is_dropped_unless_the_bare_column_is_there(saved):
    path = saved("params.name,Params/train_size,params.mae,mae\na,500,9,1.25\nb,5000,9,1234.5")
    assert read(path, prefixes=["params"]) == EXPECTED


def test_every_column_can_be_read_under_its_own_heading(saved):
    path = saved("Files\nFile\nFile;E (eV);Units;q\na;1,5;eV;0\n")
    table = read_table(path, [], one_of=["id", "file"], every_column=True)
    assert (list(table.columns), table.ignored) == (["File", "E (eV)", "unit", "q"], ())
    assert table.energies(["E (eV)"], {"eV": 2.0}) == {"E (eV)": [3.0]}
    with pytest.raises(InputError, match="no column 'id' or 'name'"):
        read_table(path, [], one_of=["id", "name"])
    with pytest.raises(InputError, match="both 'q' and 'q'"):
        read_table(saved("id,q,q\na,1,2"), [], one_of=["id"], every_column=True)


def test_two_sheets_with_a_table_need_a_choice(tmp_path):
    path = workbook(tmp_path / "t.xlsx", x=[[*FRAME], ["a", 1, 2]], y=[[*FRAME], ["b", 3, 4]])
    with pytest.raises(InputError, match="sheets 'x', 'y' each hold"):
        read(path)
    assert read(path, sheet="y") == (["b"], [3], [4.0])


def readings(text, typed=False):
    numerals = parse_numerals([text], np.array([typed]))
    return {value for value in (*numerals.plain, *numerals.grouped) if not np.isnan(value)}


@pytest.mark.parametrize(
    ("text", "values"),
    [("+.5", {0.5}), ("5,", {5}), ("−1,5E+2", {-150}), ("1.234", {1.234, 1234}), ("1 2", set())],
)
def test_every_reading_of_a_cell(text, values):
    assert readings(text) == values


@given(st.integers(-(10**12), 10**12), st.sampled_from([",.", ".,", " ,", "'.", "\u202f,"]))
def test_any_grouping_reads_back(hundredths, marks):
    text = f"{hundredths / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert readings(text) == {hundredths / 100}


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_any_float_reads_back(value):
    assert readings(repr(value), typed=True) == {value}


def test_a_row_of_values_is_not_shown_as_the_headings(saved):
    with pytest.raises(InputError, match=r"Its headings are 'summary', 'config'\."):
        read_table(saved(",summary,config\n0,a,b\n"), ["model"])
