"""Miswritten tags, and tags where no markup can stand."""

from pathlib import Path

import pytest

from headstart.report.binding.bind import bind
from headstart.report.binding.front_matter import results_file
from headstart.report.binding.syntax import binds
from headstart.report.points import PointIndex
from tests.report.studies import HOSTILE, described, imported, read, run

STUDY = imported(run("a", "delta", 1000, 2.44))
INDEX = PointIndex(STUDY)
DELTA = 'mae("a", "delta")'


@pytest.mark.parametrize(
    ("source", "sign", "message"),
    [
        ("So {{ mae(“a”, “delta”) }}", "“", "curly quote"),
        ('{{ count("runs") }} é {{ mae("a”, "delta") }}', "”", "curly quote"),
        ('{{ mae("a",\n   \u2018delta\u2019) }}', "\u2018", "curly quote"),
        ("{% set x = mae(„a“) %}", "„", "curly quote"),
        ("{% claim best(“delta”) == 1 %}x{% endclaim %}", "“", "curly quote"),
        ("{{ 2 × 3 }}", "×", "cannot stand in a tag"),
        ('{{ mae("a) }}', '"', "never closed"),
        ('`x` \t{{ mae("PaiN", "delta") }}', "{{", "unknown model"),
        ('So {% set x = mae("PaiN", "delta") %}', "{%", "unknown model"),
        (f"So {{{{ {DELTA} }} kcal/mol", "{{", "never closed"),
        (f"So {{ {DELTA} }}}} kcal/mol", "{", "lost a brace"),
        (f"So {{ {DELTA} }} kcal/mol", "{", "lost a brace"),
        (f"So {{ {{ {DELTA} }} }} kcal/mol", "{ m", "lost a brace"),
        (f"So {DELTA} }}}} kcal/mol", "}}", "lost a brace"),
        ('So { mae("a",\n"delta") }} kcal/mol', "{", "lost a brace"),
        ("So { plain }} kcal/mol", "{", "lost a brace"),
        ("{% set plain = 1 %}So { plain } kcal/mol", "{ p", "lost a brace"),
        ("{% set plain = 1 %}So {plain | round} kcal/mol", "{p", "lost a brace"),
        ("So % set x = 1 %}", "%}", "lost a brace"),
        ("So { set x = 1 %}", "{", "lost a brace"),
        (f"![So {{ {DELTA} }}}}](a.png)", "{", "lost a brace"),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_slip_has_the_authors_line_and_column(source, sign, message, newline):
    page = f"---\nhide: [toc]\n---\n\nWords.\n{source}\n"
    before = page[: page.index(sign, page.index("Words"))]
    [fault] = bind(page.replace("\n", newline), INDEX, "a.md").faults
    assert binds(page)
    assert fault.position == f"a.md:{before.count('\n') + 1}:{len(before) - before.rfind('\n')}"
    assert message in fault.message


def test_the_page_goes_on_after_a_slip():
    bound = bind(f"{{{{ mae(“a”) }}}} {{{{ mae( }}}} {{ x }}}} {{{{ {DELTA} }}}}", INDEX)
    assert [fault.mark in bound.markdown for fault in bound.faults] == [True] * 3
    assert [value.text for value in bound.values] == ["2.44"]


@pytest.mark.parametrize(
    "source",
    [
        "The set {a, b}, {f(x)} and {a {b}}.",
        "![a](a.png){ width=50% } ![a](a.png){: width=50%}",
        "<style>@media print{a{width:5%}}</style><script>f({a:{b:load(1)}})</script>",
        """<div data-x='{"a": {"b": 1}}'></div>""",
        r"Escaped \}\}.",
        "@article{key,\n  title={A},\n  year={2020}}",
    ],
)
def test_other_braces_are_no_tags(source):
    assert not binds(source)


def test_tags_in_alt_text_and_attributes_print_plain_text():
    title = " ".join(HOSTILE)
    text = f'{{{{ {DELTA} }}}}, {{{{ info("title") }}}}'
    source = (
        f'![{text}](a.png "{text}") <img alt="{text}" src="a.png">\n\n'
        f'Words\n{{: title="{text}" }}\n\n[{{{{ {DELTA} }}}}](a.md)'
    )
    page = read(source, described(STUDY, title=title))
    texts = [each[key] for key in ("alt", "title") for each in page.select(f"[{key}]")]
    assert texts == [f"2.44, {title}"] * 4
    assert [each.text for each in page.select("[data-hs-value]")] == ["2.44"]


@pytest.mark.parametrize(
    "entry",
    [
        f"title: At {{{{ {DELTA} }}}} & less",
        f"title: 'At {{{{ {DELTA} }}}} & less'",
        'title: "At {{ mae(\\"a\\", \\"delta\\") }} & less"',
        f"title: >-\n  At {{{{ {DELTA} }}}}\n  & less",
    ],
)
def test_tags_in_front_matter_print_plain_text(entry):
    source = f"---\nauthor: me\n{entry}\n---\n"
    assert binds(source)
    assert bind(source, INDEX).meta == {"title": "At 2.44 & less"}


@pytest.mark.parametrize(
    ("entry", "position", "message"),
    [
        (f"title: At {{{{ {DELTA} }}}} eV", "2:11", 'but "eV" follows'),
        ("a: b\ntitle: >-\n  {{ literal(1) }} and\n  so {{ typo }}", "5:6", "unknown name"),
        (f"title: At {{ {DELTA} }}}}", "2:11", "lost a brace"),
        (f"title: {{{{ {DELTA} }}}} kcal/mol", "2:27", "`key: >-`"),
        ('title: {{ info("title") }}', "2:8", "`key: >-`"),
        ("results: [a, b]", "2:1", "name one results file"),
        ("results:", "2:1", "name one results file"),
        ("Results: data/other.parquet", "2:1", "name one results file"),
    ],
)
def test_faulty_front_matter_is_refused_in_its_place(entry, position, message):
    [fault] = bind(f"---\n{entry}\n---\n", INDEX, "a.md").faults
    assert fault.position == f"a.md:{position}"
    assert message in fault.message


@pytest.mark.parametrize(
    "source",
    [
        "---\nresults: data/other.parquet\n---\n",
        "\ufeff---\r\ntitle: x\r\nresults: data\\other.parquet # mine\r\n---\r\n",
        '---\n\n"results": "./data/other.parquet"\n...\n',
    ],
)
def test_a_page_may_name_its_results_file(source):
    root, default = Path("study"), Path("default")
    assert results_file(source, root, default) == root / "data" / "other.parquet"
    assert binds(source)
    assert results_file(f"Words.\n\n{source}", root, default) == default
