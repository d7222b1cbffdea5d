import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from headstart.report.binding.bind import bind
from headstart.report.binding.syntax import binds, prose
from headstart.report.markup import one_line
from headstart.report.points import PointIndex
from tests.conftest import ROOT
from tests.report.studies import described, imported, read, run, words
from tests.synthetic import synthetic_results

STUDY = imported(
    *(run("schnet", "delta", 1000, mae, seed) for seed, mae in enumerate((1.0, 1.5))),
    run("schnet", "direct", 1000, 3.0),
)
FACTS = PointIndex(STUDY)
DELTA, DIRECT = 'mae("schnet", "delta", 1000)', 'mae("schnet", "direct", 1000)'


def test_a_number_names_its_runs_and_links_to_its_table():
    [number] = read(f"It reaches {{{{ {DELTA} }}}}.", STUDY).select("a")
    assert number.text == "1.25"
    assert number["href"].startswith("results/#table-learning-curves-delta-")
    assert "schnet/delta/1000 (seeds 0, 1)" in number["aria-description"]
    assert number["data-hs-value"] == DELTA


def test_values_and_claims_are_recorded_in_order_with_their_lines():
    source = (
        f"---\ntitle: x\n---\n{{% set error = {DELTA} %}}\n"
        f"{{% claim error <\n {DIRECT} %}}\nIt *falls* to\n{{{{ error }}}}.\n{{% endclaim %}}\n"
        '{{ literal("2014") }} {{ name("schnet") }}'
    )
    bound = bind(source, FACTS, "a.md")
    assert [(v.kind, v.value, v.text, v.place.line) for v in bound.values] == [
        ("number", 1.25, "1.25", 8),
        ("literal", "2014", "2014", 10),
        ("name", "schnet", "SCHNET", 10),
    ]
    [claim] = bound.claims
    assert (claim.holds, claim.wording, str(claim.place)) == (True, "It falls to 1.25.", "a.md:5")
    assert "error = 1.2500 kcal/mol" in claim.actual
    assert len(read(source, STUDY).select("p")) == 1


def test_every_fault_is_collected_with_the_actual_values():
    source = (
        f"{{{{ typo }}}}\n\n{{% claim {DIRECT} < {DELTA} %}}No.{{% endclaim %}}\n{{{{ 1 / 0 }}}}"
    )
    faults = bind(source, FACTS, "a.md").faults
    assert [fault.place.line for fault in faults] == [1, 3, 4]
    assert str(faults[1]).splitlines() == [
        f"a.md:3: false claim: {DIRECT} < {DELTA}",
        f"    {DIRECT} = 3.0000 kcal/mol",
        f"    {DELTA} = 1.2500 kcal/mol",
    ]


@pytest.mark.parametrize(
    ("tag", "message"),
    [
        ('{{ maee("schnet") }}', "Did you mean 'mae'"),
        ('{{ mae("shnet", "delta", 1000) }}', "Did you mean 'schnet'"),
        ('{{ mae(schnet, "delta", 1000) }}', "goes in quotes"),
        ('{{ mae("schnet", "Delta", 1000) }}', "Did you mean 'delta'"),
        ('{{ mae("schnet", "delta", 500) }}', "Finished sizes: 1000"),
        ('{{ mae("schnet", "delta", "1,000") }}', "whole number"),
        ('{{ mae("schnet", "delta", 1,000) }}', "Finished sizes: 1000"),
        ('{{ mae("schnet") }}', "Write mae(model, target, size=none"),
        ('{{ cost("schnet", "delta") }}', "no recorded cost"),
        ('{{ maybe(mae, "shnet", "delta") }}', "unknown model"),
        ('{{ best_point("delta").eror }}', "no part 'eror'"),
        ('{{ best_point("delta") }}', "pick a part"),
        ('{{ table("learning-curves") }}', "needs a target"),
        ('{{ chart("curves") }}', "unknown chart"),
        ("{{ mae }}", "call it"),
        ("{{ 1 < 2 }}", "state it with"),
        ("{{ 1 | nonsense }}", "nonsense"),
        ("{{ mae( }}", "unexpected"),
        ("{{ mae() }", "never closed"),
        ("{{ }}", "no expression"),
        ('{% set x = mae("a", "delta") %}', "unknown model"),
        ("{% if typo %}{% endif %}", "unknown name 'typo'"),
        ("{% claim typo == 1 %}x{% endclaim %}", "unknown name 'typo'"),
        ("{% claim typo != 1 %}x{% endclaim %}", "unknown name 'typo'"),
        ("{% claim not typo %}x{% endclaim %}", "unknown name 'typo'"),
        (f"{{% claim {DELTA} < typo %}}x{{% endclaim %}}", "unknown name 'typo'"),
        (f'{{% claim {DELTA} != "1.25" %}}x{{% endclaim %}}', "a number is needed"),
        ("{% claim head_start_helps or false %}x{% endclaim %}", "needs its brackets"),
        (f"{{% claim {DELTA} %}}x{{% endclaim %}}", "must be true or false"),
        (f"{{% claim beats({DELTA} / 2, {DIRECT}) %}}x{{% endclaim %}}", "only errors"),
        (f"{{% claim beats({DELTA}, {DIRECT}) %}}x{{% endclaim %}}", "noise is unknown"),
        ('{{ interval("schnet", "delta") | float }}', "not '0.0985 to 15.9'"),
        ('{{ best_point("delta") | int }}', "a number is needed"),
        ('{{ name("schnet") | float }}', "a number is needed"),
        ('{{ "many" | int }}', "many"),
        (f"{{{{ 1 - ({DELTA} / {DIRECT}) | percent }}}}", "in brackets"),
        (f"{{{{ {DELTA} / {DIRECT} | percent }}}}", "in brackets"),
        ('{{ mae("schnet", "delta", size=1, size=2) }}', "repeated: size"),
        ("{% macro m(a, a) %}{% endmacro %}", "repeated: a"),
        ("{% for x in [1] %}" * 25 + "{% endfor %}" * 25, "nested"),
        ("{% claim true %}<div>It helps.</div>{% endclaim %}", "cannot be marked"),
        ("{% claim true %}\n```\nIt helps.\n```\n{% endclaim %}", "cannot be marked"),
        ("{% claim true %}x", "no endclaim"),
        ("{% endclaim %}", "no claim before"),
        ('{% include "../pyproject.toml" %}', "no template"),
        ("{{ mae.__call__ }}", "unsafe"),
        ("{{ page._index }}", "unsafe"),
        ('{{ page.description.parse_file("x") }}', "unsafe"),
        (f"{{{{ {DELTA}.estimate }}}}", "unsafe"),
        ("{{ mae.index }}", "unsafe"),
        ('{% claim best("delta") != typo %}x{% endclaim %}', "unknown name 'typo'"),
        ('{{ "{0.__class__.__init__}".format(page) }}', "unsafe"),
    ],
)
def test_a_fault_has_its_line_and_its_cure(tag, message):
    [fault] = bind(f"One.\n\n`code`\n{tag}\n", FACTS, "a.md").faults
    assert fault.place == ("a.md", 4)
    assert message in fault.message


@pytest.mark.parametrize(
    "source",
    [
        "`{{ x }}` and ``a ` {% x %}``",
        "```jinja\n{{ x }}\n```",
        "````\n```\n{{ x }}\n```\n````",
        "~~~\n{% claim %}\n~~~",
        "!!! note\n\n    ```\n    {{ x }}\n\n    ```",
        "Text.\n\n    {{ x }}\n\n    {{ y }}\n",
        "<!-- {{ x }} -->",
        "## Heading {#id}",
    ],
)
def test_code_is_left_alone(source):
    assert not binds(source)
    bound = bind(f"{source}\n\n{{{{ {DELTA} }}}}", FACTS)
    assert bound.markdown.startswith(source)
    assert [value.place.line for value in bound.values] == [source.count("\n") + 3]


@pytest.mark.parametrize(
    "before", ["!!! note\n\n    ", "- item\n\n    ", "[^1]: a\n\n    ", "\\` ` ", "A ` tick.\n\n"]
)
def test_what_only_looks_like_code_is_bound(before):
    assert len(bind(f"{before}{{{{ {DELTA} }}}}", FACTS).values) == 1


def test_prose_blanks_all_but_the_authors_words():
    source = 'A 1 `2` {{ f("3 }}") }}\n{% if 4 %}5'
    assert prose(source).split() == ["A", "1", "5"]
    assert len(prose(source)) == len(source)


def test_a_claim_may_span_blocks():
    body = "## Head\nOne\ntwo.\n\n- a\n- b\n\n| x |\n|---|\n| y |\n"
    page = read(f"{{% claim true %}}\n{body}{{% endclaim %}}", STUDY)
    spans = page.select("[data-hs-claim]")
    assert [(span.parent.name, words(span)) for span in spans] == [
        ("h2", "Head"),
        ("p", "One two."),
        ("li", "a"),
        ("li", "b"),
        ("th", "x"),
        ("td", "y"),
    ]


@pytest.mark.parametrize(
    ("body", "marked"),
    [
        ('!!! tip "It *helps*"\n\n    Much.', ["It helps", "Much."]),
        ('???+ note "It helps"\n    Much.', ["It helps", "Much."]),
        ("a|b\n-|-\n`x|y`|{{ count('models') }}", ["a", "b", "x|y", "1"]),
        ("> | a | b |\n> |:--|--:|\n> | x \\| y | |", ["a", "b", "x | y"]),
        ("Term\n:   Meaning", ["Term", "Meaning"]),
        ("The size |x| falls.", ["The size |x| falls."]),
    ],
)
def test_all_the_wording_of_a_claim_is_marked(body, marked):
    page = read(f"{{% claim true %}}\n{body}\n{{% endclaim %}}", STUDY)
    assert [words(span.extract()) for span in page.select("[data-hs-claim]")] == marked
    assert words(page) == ""


def test_loops_macros_and_tables():
    source = (
        "{% macro row(t) %}| {{ t }} | {{ mae('schnet', t) | round(1) }} |{% endmacro %}\n\n"
        "| Target | Error |\n|---|---|\n{% for t in targets() %}\n{{ row(t) }}\n{% endfor %}\n"
    )
    assert [td.text for td in read(source, STUDY).select("td")] == ["direct", "3.0", "delta", "1.2"]


def test_notes_bind_numbers_and_report_their_own_place():
    include = '{% include "notes.split" %}'
    assert (
        words(read(include, described(STUDY, notes={"split": f"*{{{{ {DELTA} }}}}*"})).em) == "1.25"
    )
    for note, message in [
        ("\n{{ typo }}", "typo"),
        (f"\n{include}", "without end"),
        ("\n{{ count(what=1, what=2) }}", "repeated"),
    ]:
        faults = bind(include, PointIndex(described(STUDY, notes={"split": note}))).faults
        assert faults[0].place == ("notes.split", 2)
        assert message in faults[0].message


@given(st.text("<>&\"'`*_[](){}%#!|\\-+=:.1a \n\x02", min_size=1).filter(one_line))
def test_any_name_stays_text(name):
    source = '{{ info("title") }}\n\n- {{ info("title") }}\n\n| {{ info("title") }} |\n|---|\n'
    page = read(source, described(STUDY, title=name))
    assert [each.text for each in page.select("p, li, th")] == [one_line(name)] * 3


MANUAL = (ROOT / "site/manual/article.md").read_text()


@pytest.mark.parametrize("example", re.findall(r"```jinja\n(.*?)```", MANUAL, re.DOTALL))
def test_the_manuals_examples_work(example):
    source = example.replace('"schnet"', '"m0"').replace('"mace"', '"m2"')
    bound = bind(source, PointIndex(synthetic_results(sizes=(100, 1000, 5000))))
    assert not bound.faults
    assert bound.values or bound.claims or bound.figures
