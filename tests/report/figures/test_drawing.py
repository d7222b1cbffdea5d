import base64
import re
import subprocess
import sys
from itertools import pairwise
from xml.etree import ElementTree

import pytest
import vl_convert
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

from headstart.report.figures.axes import cost_axis, count_axis, log_axis
from headstart.report.figures.chart import Chart, Dot, Guide, Panel, Rule
from headstart.report.figures.drawing import altair_chart
from headstart.report.figures.html import figure_html
from headstart.report.figures.looks import Look
from tests.conftest import ROOT
from tests.report.studies import HOSTILE

CHARGING = "Nobody is charged for the baseline."


def invented_chart(panels=1, **changes):
    """Two models, of which the second is marked."""
    dots = tuple(
        Dot(Look(place, name), x, y / (place + 1), f"{name} at {x}", marked=bool(place))
        for place, name in enumerate(("One", "Two"))
        for x, y in ((1, 8), (10, 4), (100, 2))
    )
    panel = Panel(
        "A target",
        "",
        cost_axis("Cost", [1, 100]),
        log_axis("Error", [1, 8]),
        dots,
        Guide("No learning", "dashed", ((1, 8), (100, 8))),
        (Rule("1 kcal/mol", 1), Rule("Alone", 1.02), Rule("Far away", 1e3)),
        CHARGING,
    )._replace(**changes)
    return Chart("chart-c", "The title", (panel,) * panels, "The note.", "Reads the baseline")


def drawn(chart):
    return BeautifulSoup(figure_html(chart), "html.parser")


def place(element):
    return [float(each) for each in re.findall(r"-?[\d.]+", element["transform"])[:2]]


def test_a_rule_stands_at_its_value_and_its_label_hides_no_other():
    page = drawn(invented_chart())
    lowest = page.select(".hs-dot")[-1]
    assert place(page.select_one("line.hs-guide"))[1] == pytest.approx(place(lowest)[1], abs=0.6)
    labels = page.select(".hs-label")
    assert [label.text for label in labels] == ["1 kcal/mol", "Alone"]
    assert max(abs(a - b) for a, b in zip(*map(place, labels), strict=True)) > 14


def test_a_panels_note_is_on_it_in_its_tooltips_and_in_the_download():
    page = drawn(invented_chart(panels=5))
    assert [CHARGING in svg.select_one("g").text for svg in page.select(".hs-panel")] == [True] * 5
    assert page.select_one(".hs-dot title").text == f"One at 1. {CHARGING}"
    file = base64.b64decode(page.select_one(".hs-download")["href"].partition(",")[2])
    texts = [each.text for each in ElementTree.fromstring(file).findall(".//{*}text")]
    assert texts.count(CHARGING) == 5
    assert {"The title", "The note.", "Two", "No learning", "Reads the baseline"} <= set(texts)


def test_marked_dots_are_hollow_and_explained():
    page = drawn(invented_chart())
    assert [dot["data-hs-model"] for dot in page.select(".hs-hollow")] == ["1"] * 3
    assert "Reads the baseline" in page.select_one(".hs-legend").text


def test_twenty_lines_differ_in_colour_or_dashes():
    dots = tuple(Dot(Look(n, str(n)), x, 2, "") for n in range(20) for x in (1, 100))
    lines = drawn(invented_chart(dots=dots)).select("path.hs-line")
    assert len({(line["stroke"], line.get("stroke-dasharray")) for line in lines}) == 20


def test_a_style_leaves_out_lines_or_all_marks_but_the_last():
    assert not drawn(invented_chart(style="marks")).select(".hs-line")
    dots = drawn(invented_chart(style="lines")).select(".hs-dot")
    assert [dot.get("opacity") for dot in dots] == ["0", "0", None] * 2


@pytest.mark.parametrize("name", [*HOSTILE, "a\x01b\u2028c", "Pergunta à ω"])
def test_names_on_axes_and_rules_stay_text(name):
    x, y = cost_axis("Cost", [1, 8])._replace(ticks=((2, name),)), log_axis(name[:40], [1, 8])
    page = drawn(invented_chart(x=x, y=y, rules=(Rule(name[:30], 2),), dots=(), title=name))
    texts = " ".join(each.text for each in page.select("text"))
    clean = " ".join(name.replace("\x01", " ").split())
    assert texts.count(clean[:30].strip()) == 4
    assert not page.select("img")


def test_a_notebook_gets_one_valid_chart_with_title_legend_and_tooltips():
    specification = altair_chart(invented_chart(panels=3)).to_dict(validate=True)
    root = ElementTree.fromstring(vl_convert.vegalite_to_svg(specification, allowed_base_urls=[]))
    texts = ["".join(each.itertext()) for each in root.findall(".//{*}text")]
    assert [texts.count(each) for each in ("The title", "One", "Two", CHARGING)] == [1, 1, 1, 3]
    assert specification["concat"][0]["layer"][-1]["encoding"]["tooltip"]["field"] == "tip"


def test_a_cost_axis_names_each_tick_in_an_everyday_unit():
    assert cost_axis("", [0.5 / 3600, 2]).ticks == tuple(
        (pytest.approx(seconds / 3600), label)
        for seconds, label in (
            (1, "1 s"),
            (10, "10 s"),
            (60, "1 min"),
            (600, "10 min"),
            (3600, "1 h"),
        )
    )


@given(st.floats(1e-8, 1e5), st.floats(1, 1e8))
def test_a_cost_axis_holds_its_values_and_has_labels(low, factor):
    axis = cost_axis("", [low, low * factor])
    assert axis.domain[0] < low <= low * factor < axis.domain[1]
    assert len(axis.ticks) >= 2
    assert all(one < other for (one, _), (other, _) in pairwise(axis.ticks))


@given(st.integers(0, 2000), st.integers(0, 2000))
def test_a_count_axis_has_room_for_its_labels(low, span):
    axis = count_axis("", [low, low + span])
    assert axis.ticks
    for (left, one), (right, other) in pairwise(axis.ticks):
        assert (axis.share(right) - axis.share(left)) * 300 > (len(one) + len(other)) / 2 * 7.2


DRAW_UNDER_A_LIMIT = """
import resource, sys
from headstart.errors import InputError
from headstart.report.figures.html import figure_html
from tests.report.figures.test_drawing import invented_chart
soft, hard = 16 * 2**30, resource.getrlimit(resource.RLIMIT_AS)[1]
resource.setrlimit(resource.RLIMIT_AS, (soft, soft if sys.argv[1] == "hard" else hard))
try:
    print(figure_html(invented_chart()))
except InputError as error:
    print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces ulimit -v")
@pytest.mark.parametrize(
    ("kind", "printed"), [("soft", "One at 100"), ("hard", "`ulimit -v` of 16 GB")]
)
def test_under_ulimit_v_charts_are_drawn_or_the_cause_is_named(kind, printed):
    command = [sys.executable, "-c", DRAW_UNDER_A_LIMIT, kind]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    assert printed in done.stdout
    assert done.stderr == ""
