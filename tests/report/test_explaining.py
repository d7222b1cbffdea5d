import re

import pytest

from tests.report.studies import HOSTILE, RESULTS_PAGE, hostile_results, imported, read, run
from tests.synthetic import rich_results

RESULTS = imported(
    *(run("a", "direct", size, mae, train_cpu_seconds=3) for size, mae in ((100, 4), (1000, 2))),
    *(run("a", "delta", size, mae) for size, mae in ((100, 1), (1000, 0.5))),
)


def tip(expression):
    return read(f"{{{{ {expression} }}}}", RESULTS).a["aria-description"].splitlines()


def test_a_calculated_number_gives_its_sum_and_its_inputs():
    assert tip('(1 - mae("a", "delta") / mae("a", "direct")) | percent') == [
        "Calculated before rounding:",
        "1 − 0.500 ÷ 2.00 = 75%",
        "• Mean absolute error of A, delta, 1,000 structures: 0.500 kcal/mol",
        "• Mean absolute error of A, direct, 1,000 structures: 2.00 kcal/mol",
        "Runs: a/delta/1000 (seed 0); a/direct/1000 (seed 0).",
    ]


def test_a_bare_cost_prints_in_hours_and_explains_itself_in_seconds():
    assert read('{{ cost("a", "direct") }}', RESULTS).a.text == "0.000833"
    assert tip('cost("a", "direct")')[0].endswith(": 0.000833 core-hours (3.0 s).")


@pytest.mark.parametrize(
    ("claim", "line"),
    [
        ('mae("a", "delta") < 1', "Mean absolute error of A, delta, 1,000 structures: 0.500"),
        ('best("delta") == "a"', "Best (delta): A"),
        ('curve("a", "delta") | length == 2', "A, delta, 100: 1.00 kcal/mol; 1,000: 0.500"),
    ],
)
def test_a_claim_gives_its_evidence_in_words(claim, line):
    span = read(f"{{% claim {claim} %}}So it is.{{% endclaim %}}", RESULTS).span
    assert f"• {line}" in span["data-hs-evidence"]
    assert span.text == "So it is."


def test_names_in_evidence_stay_text():
    source = '{% claim mae("m0", "delta") + mae("m1", "delta") > 0 %}Yes.{% endclaim %}'
    page = read(source, hostile_results())
    assert all(name in page.span["data-hs-evidence"] for name in HOSTILE[:2])
    assert page.text.strip() == "Yes."


def test_a_link_to_a_cell_finds_its_own_number_there():
    page = read(RESULTS_PAGE, rich_results(targets=("direct", "delta"), models=2))
    cells = {cell["id"]: cell for cell in page.select("td[id]")}
    links = [(link, link["href"].partition("#")[2]) for link in page.select(".hs-number")]
    landed = [(link.text, cells[name].text) for link, name in links if name in cells]
    assert len(landed) > 20
    for printed, cell in landed:  # prose may give fewer digits
        assert printed in cell or first_number(printed) == pytest.approx(first_number(cell), 0.05)


def first_number(text):
    return float(re.search(r"\d[\d,.]*", text)[0].replace(",", ""))


def test_a_calculated_number_leads_to_the_cell_of_its_first_input():
    source = '{{ (1 - mae("a", "delta") / mae("a", "direct")) | percent }} {{ mae("a", "delta") }}'
    calculated, first = (link["href"] for link in read(source, RESULTS).select("a"))
    assert calculated == first != "results/#table-learning-curves-delta"


def test_a_claims_evidence_leaves_out_the_words_of_its_syntax():
    source = """{% set target = "direct" %}
{% claim best(target="delta", strict=false) == "a" and true %}So it is.{% endclaim %}"""
    assert read(source, RESULTS).span["data-hs-evidence"].splitlines()[1:] == ["• Best: A"]
