import base64
import csv
import io
import math
import re
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from headstart.report.figures.axes import log_axis
from headstart.report.figures.catalogue import CHARTS, chart
from headstart.report.figures.drawing import panel_chart
from headstart.report.figures.looks import Look, look
from headstart.report.points import PointIndex
from tests.report.studies import (
    HOSTILE,
    RESULTS_PAGE,
    hostile_results,
    imported,
    read,
    run,
    with_gaps,
    words,
)
from tests.synthetic import rich_results, synthetic_results


def download(figure):
    address = figure.select_one("a[download]")["href"]
    return base64.b64decode(address.partition(",")[2]).decode("utf-8-sig")


def position(element):
    return [float(each) for each in re.findall(r"-?[\d.]+", element["transform"])[:2]]


def test_marks_stand_where_the_axes_say():
    errors = {100: 10.0, 1000: 2.0, 10_000: 1.0}
    results = imported(*(run("a", "delta", size, mae) for size, mae in errors.items()))
    page = read('{{ chart("learning-curves") }}', results)
    labels = {text.text: position(text) for text in page.select("text[transform]")}
    for dot, (size, mae) in zip(page.select(".hs-dot"), errors.items(), strict=True):
        assert position(dot)[0] == pytest.approx(labels[f"{size:,}"][0], abs=1)
        assert position(dot)[1] == pytest.approx(labels[f"{mae:g}"][1] - 4, abs=1.5)


@pytest.mark.parametrize("name", CHARTS)
def test_charts_are_valid_vega_lite(name):
    [panel, *_] = chart(PointIndex(rich_results(models=2)), name).panels
    assert panel_chart(panel).to_dict(validate=True)["layer"]


@given(st.floats(1e-9, 1e9), st.floats(1, 1e9), st.booleans())
def test_a_log_axis_holds_its_values_and_has_labels(low, factor, across):
    axis = log_axis("", [low, low * factor], across)
    assert axis.domain[0] < low <= low * factor < axis.domain[1]
    assert len({label for _, label in axis.ticks}) == len(axis.ticks) >= 2


def test_a_zero_stays_off_the_log_axis():
    results = synthetic_results(models=1, targets=("delta",))
    heavy = results.description.test_set.heavy_atoms
    for each in results.runs:
        each.errors[[count == 4 for count in heavy]] = 0
    [panel] = chart(PointIndex(results), "error-by-size").panels
    assert [dot.x for dot in panel.dots] == [5, 6, 7, 8, 9, 10]
    assert all(math.isfinite(end) and end > 0 for end in panel.y.domain)


def test_a_gap_breaks_the_line_and_is_named_in_the_table():
    results = with_gaps(synthetic_results(models=2), ("m0", "delta", 500), ("m1", "delta", 2500))
    page = read(
        '{{ chart("learning-curves", "delta") }}\n\n{{ table("learning-curves", "delta") }}',
        results,
    )
    lines = {
        model: [
            path["d"].count("L") for path in page.select(f'path.hs-line[data-hs-model="{model}"]')
        ]
        for model in (0, 1)
    }
    assert lines == {0: [0, 0], 1: [1]}
    first, second, _ = ([words(td) for td in row.select("td")] for row in page.select("tbody tr"))
    assert (first[1], second[2]) == ("failed", "missing")


@pytest.mark.parametrize("name", ["learning-curves", "error-ratio"])
@pytest.mark.parametrize(("second_seed", "is_cut"), [(1.01, False), (1.2, True)])
def test_the_note_says_when_a_bar_is_cut_off(name, second_seed, is_cut):
    seeds = list(enumerate((1.0, second_seed)))
    runs = [run("a", t, 100, mae, seed) for t in ("direct", "delta") for seed, mae in seeds]
    assert ("cut off" in chart(PointIndex(imported(*runs)), name).note) is is_cut


def test_a_model_keeps_its_look_when_another_has_no_runs():
    results = with_gaps(synthetic_results(), ("m0", "delta"), ("none",))
    index = PointIndex(results)
    assert chart(index, "cost", "delta").looks == chart(index, "learning-curves").looks[1:]


def test_a_configuration_takes_its_bases_colour_once_the_colours_are_used_up():
    index = PointIndex(synthetic_results(models=6, configurations=3))
    base, *wider = (look(index, model) for model in ("m0", "m0-wide1", "m0-wide2", "m0-wide3"))
    assert [each.colour == base.colour for each in wider] == [False, True, True]
    assert len({each.shape for each in (base, *wider)}) == 4


def test_twenty_models_differ_without_colour_and_many_more_with_it():
    looks = [Look(place, "") for place in range(140)]
    assert len({look.shape for look in looks[:20]}) == 20
    assert len({(look.colour, look.shape) for look in looks}) == 140


def test_hostile_names_stay_text_in_the_page_the_charts_and_the_downloads():
    page = read(RESULTS_PAGE, hostile_results())
    assert not page.select('img, .c, a[href="x"], a[href*="script:" i]')
    assert " ".join(HOSTILE) in words(page.select_one(".hs-subtitle"))
    for figure in page.select(".hs-chart"):
        assert [key.text for key in figure.select(".hs-legend [data-hs-model]")] == HOSTILE
        tips = " ".join(title.text for title in figure.select(".hs-dot title"))
        assert all(name in tips for name in HOSTILE)
        texts = ElementTree.fromstring(download(figure)).findall(".//{*}text")
        assert all(name in " ".join(each.text for each in texts) for name in HOSTILE)
    models = page.select_one("#table-models")
    assert [words(cell) for cell in models.select("tbody th")] == HOSTILE
    cells = [
        cell
        for figure in page.select(".hs-table")
        for row in csv.reader(io.StringIO(download(figure)))
        for cell in row
    ]
    assert {*HOSTILE[:-1], f"'{HOSTILE[-1]}"} <= set(cells)
    assert not [cell for cell in cells if cell.startswith("=")]
