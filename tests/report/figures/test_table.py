import csv
import io
import math

import pandas as pd
import pytest
from bs4 import BeautifulSoup

from headstart.report.figures.html import figure_html
from headstart.report.figures.skeleton import skeleton
from headstart.report.figures.table import Cell, Heading, Table
from headstart.report.quantity import Quantity, Range
from headstart.results.description import Drawing


def error(value, label="", **fields):
    return Quantity(value, "kcal/mol", label, "table-t", **fields)


TABLE = Table(
    "table-t",
    "Invented",
    ["Model", Heading("500", "MAE at 500"), "Cost", "Saving", "Empty"],
    [
        [
            "A",
            Cell(error(1 / 3, "A"), Range(error(0.3, "low"), error(0.4)), "frontier", sign="†"),
            Quantity(0.000824, "core-hours"),
            Quantity(7.0, "×"),
            None,
        ],
        ["=B", Cell("failed", mark="failed"), None, Quantity(50.0, "×", bound="more than"), None],
    ],
    notes=["Lower is better.", "† One seed."],
)


def test_a_csv_is_plain_numbers_with_units_in_its_headings():
    assert list(csv.DictReader(io.StringIO(TABLE.csv()))) == [
        {
            "Model": "A",
            "MAE at 500 (kcal/mol)": "0.3333333333333333",
            "MAE at 500: 95% low (kcal/mol)": "0.3",
            "MAE at 500: 95% high (kcal/mol)": "0.4",
            "MAE at 500: note": "on the frontier; One seed.",
            "Cost (core-hours)": "0.000824",
            "Saving (ratio)": "7.0",
            "Saving: more than (ratio)": "",
            "About this table": "Invented. Lower is better. † One seed.",
        },
        dict.fromkeys(TABLE.frame().columns, "")
        | {"Model": "'=B", "MAE at 500: note": "failed", "Saving: more than (ratio)": "50.0"}
        | {"About this table": ""},
    ]


def test_the_data_frame_has_the_same_numbers():
    frame, read = TABLE.frame(), pd.read_csv(io.StringIO(TABLE.csv()))
    pd.testing.assert_frame_equal(frame.select_dtypes("number"), read.select_dtypes("number"))
    assert frame.select_dtypes("number").shape == (2, 6)
    assert (list(frame["Model"]), frame.attrs["title"]) == (["A", "=B"], "Invented")


def test_an_open_end_of_an_interval_is_no_number():
    cell = Cell(error(1.0), Range(error(0.5), error(9.0, bound="more than")))
    [[value, low, high]] = Table("t", "", ["Value"], [[cell]]).frame().to_numpy()
    assert (value, low, math.isnan(high)) == (1, 0.5, True)


def test_a_column_of_mixed_units_names_each():
    rows = [["error", error(1.0)], ["cost", Quantity(2.0, "core-hours")], ["runs", Quantity(0)]]
    frame = Table("t", "", ["What", "Value"], rows).frame()
    assert list(frame["Value"]) == [1, 2, 0]
    assert list(frame["Value: unit"].fillna("")) == ["kcal/mol", "core-hours", ""]


def test_a_number_finds_its_cell_and_any_other_the_table():
    page = BeautifulSoup(figure_html(TABLE), "html.parser")
    for label in ("A", "low"):
        assert page.find(id=TABLE.anchor_of(error(9, label))).text.startswith("0.333†")
    assert TABLE.anchor_of(error(1 / 3, "elsewhere")) == "table-t"
    assert page.select("td")[1].text == "3.0 s"


def test_a_skeletal_formula_has_a_stroke_for_each_order_and_room_for_its_labels():
    atoms = [("NH3+", 0, 0), ("", 1, 0), ("", 2, 0), ("", 3, 0), ("O", 4, 0)]
    bonds = [(0, 1, 1), (1, 2, 3), (2, 3, 1), (3, 4, 2)]
    drawing = Drawing(structure=0, formula="<b>", atoms=atoms, bonds=bonds)
    drawn = skeleton(drawing)
    strokes = [
        [[float(part) for part in end.split(",")] for end in stroke.split("L")]
        for stroke in drawn.path.split("M")[1:]
    ]
    assert len(strokes) == 7
    nitrogen, oxygen = drawn.labels
    assert nitrogen[2:] == ("N", "H", "3", "+", True)
    for label in (nitrogen, oxygen):
        assert min(math.dist(end, label[:2]) for ends in strokes for end in ends) > 6
    table = Table("t", "", ["Structure"], [[Cell("one", drawing=drawing)]])
    picture = BeautifulSoup(figure_html(table), "html.parser").select_one("tbody th svg")
    assert (picture["aria-label"], picture.text) == ("Skeletal formula of <b>", "H3N+O")


@pytest.mark.parametrize("atoms", [[], [("He", 0, 0)], [("", 0, 0), ("", 0, 0)]])
def test_a_drawing_without_extent_is_still_a_picture(atoms):
    bonds = [(0, 1, 2)] * (len(atoms) == 2)
    drawn = skeleton(Drawing(structure=0, formula="X", atoms=atoms, bonds=bonds))
    assert drawn.width > drawn.height > 0
