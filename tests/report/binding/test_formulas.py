import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

from headstart.errors import InputError
from headstart.report.binding.bind import bind
from headstart.report.binding.syntax import binds, prose, tokens
from headstart.report.building.typesetting import typeset
from headstart.report.markup import one_line
from headstart.report.points import PointIndex
from tests.report.studies import described, imported, read, run, words

STUDY = imported(run("a", "delta", 1000, 2.44), run("a", "direct", 1000, 4.88))
INDEX = PointIndex(STUDY)
DELTA = 'mae("a", "delta")'


def formulas(source, index=INDEX):
    bound = bind(source, index)
    bound.raise_faults()
    return bound.formulas


def drawn(source, index=INDEX):
    [formula] = formulas(source, index)
    return BeautifulSoup(typeset(formula)[0], "html.parser").math


@pytest.mark.parametrize(
    ("before", "formula", "after"),
    [
        ("It falls as ", "$N^{-1/2}$", "."),
        ("", "$$\n\\mathrm{MAE} = \\frac{1}{N} \\sum_{i=1}^{N} |E_i - \\hat E_i|\n$$", "\n"),
        ("So ", r"$\frac{{a}+b}{c^{d^{2}}}$", " and"),
        ("", r"$\frac{{f(x)}}{{g(x)}} + {{\rm d}x} + {{ a \over b }} + x^{{2}}$", ""),
        ("", r"\(a_1 * b_2 * c\)", ""),
        ("Text\n", "\\[\na < b > 1\n\\]", "\nmore"),
        ("", "\\begin{align}\na &= 1 \\\\\nb &= 2\n\\end{align}", ""),
        ("", "$$\\begin{aligned} a &= 1 \\\\[2pt] b &= 2 \\label{b} \\end{aligned}$$", ""),
        ("CO", "$_2$", " costs $5."),
        ("10", "$^{-3}$", ""),
        ("about ", r"$\sim$", "5"),
        ("It costs $5, and ", r"$2\pi$", " is more."),
        ("", r"$5\$ + 1$", ""),
        ("> ", "$$\n> a = 1\n> $$", ""),
    ],
)
def test_tex_is_left_alone_and_typeset(before, formula, after):
    source = before + formula + after
    assert not binds(source)
    assert prose(source).split() == f"{before} {after}".split()
    assert [each.source for each in formulas(source)] == [formula]
    math = drawn(source)
    assert math.has_attr("display")
    assert (math["display"] == "block") == formula.startswith(("$$", "\\[", "\\begin"))
    math.annotation.extract()
    assert not set(math.text) & set("\\&{}")


@pytest.mark.parametrize(
    "source",
    [
        "It costs $5 or $10.",
        "From $5-$10, or $1,000–$2,000 (US$).",
        "At 5$/h or 6$/h.",
        "$0.05 per core hour, in US$.",
        "$5 here.\n\nAnd 6$ there.",
        r"An escaped \$x\$.",
        "`$a$` and $5 for `b$`",
        f"${{{{ {DELTA} }}}}–${{{{ {DELTA} }}}} or ${{{{ {DELTA} }}}}.",
        "[a](https://example.org/$a/$b) <script>$(a).b$c</script>",
        "As in \\[1\\]\nand \\[Author\\]\n\\[2, 3\\]",
    ],
)
def test_money_and_other_dollars_stay_prose(source):
    assert formulas(source) == ()


@pytest.mark.parametrize(
    ("source", "tex"),
    [
        (f"$\\epsilon = {{{{ {DELTA} }}}}$", r"\epsilon = {2.44}"),
        (f"${{{{{DELTA}}}}}$", "{2.44}"),
        (f"{{% set low = {DELTA} %}}$\\frac{{{{{{ low }}}}}}{{{{low}}}}$", r"\frac{{2.44}}{2.44}"),
        (f"$10^{{{{ -{DELTA} }}}}$", "10^{-2.44}"),
        (f"$\\frac{{{{{{ {DELTA} }}}}}}{{N}}$", r"\frac{{2.44}}{N}"),
        ("$N = {{ size(1000) }}$", "N = {1{,}000}"),
        (f"${{{{ ({DELTA} / mae('a', 'direct')) | percent }}}}$", r"{50{\%}}"),
        ('$E_{{ name("a") }}$', r"E_{\text{A}}"),
        (r'${{ literal("\frac{3}{2}\beta") }}$', r"{\frac{3}{2}\beta}"),
        ("$${% for n in [1, 2] %} x_{{ literal(n) }}{% endfor %}$$", " x_{1} x_{2}"),
        (f"{{% macro low() %}}{{{{ {DELTA} }}}}{{% endmacro %}}$e={{{{ low() }}}}$", "e={2.44}"),
        (f"{{% claim true %}}So $|e| = {{{{ {DELTA} }}}}$.{{% endclaim %}}", "|e| = {2.44}"),
    ],
)
def test_a_formula_holds_bound_values(source, tex):
    assert [formula.tex for formula in formulas(source)] == [tex]
    assert drawn(source).annotation.text == tex.strip()


def test_a_number_in_a_formula_is_recorded_like_any_other():
    source = f"So $\\epsilon = {{{{ {DELTA} }}}}$ here."
    assert [value.value for value in bind(source, INDEX).values] == [2.44]
    assert words(read(source, STUDY)) == r"So \epsilon = 2.44 here."
    assert drawn(source).mn.text == "2.44"


@given(st.text("<>&\"'`*_[](){}%#$\\-+=/.1a ", min_size=1).filter(one_line))
def test_a_name_in_a_formula_stays_text(name):
    math = drawn('${{ info("title") }}$', PointIndex(described(STUDY, title=name)))
    math.annotation.extract()
    seen = "".join(math.text.split()).replace("−", "-").replace("′", "'").replace("∗", "*")  # noqa: RUF001
    assert seen == name.replace(" ", "")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (r"$\fracc{1}{2}$", r"\\fracc cannot be typeset"),
        (r"$\frac{1}$", "lacks one of its parts"),
        (r"$a^1^2$", "malformed"),
        (f"$e = {{{{ {DELTA} }}$", "lost a brace"),
        (f"$e = {{ {DELTA} }}}}$", "lost a brace"),
        ("$e = { low }}$", "do not pair up"),
        (f"$e = {{ {DELTA} }}$", "lost a brace"),
        ("$a {% claim true %}b{% endclaim %}$", "around the formula"),
        ('${{ chart("learning-curves") }}$', "paragraph of its own"),
    ],
)
def test_a_faulty_formula_is_refused(source, message):
    with pytest.raises(InputError, match=message):
        drawn(source)


@pytest.mark.parametrize("text", [r"\frac{1}{N} \times \nu \alpha \unit \x", r"C:\new\table"])
def test_literal_keeps_its_backslashes(text):
    assert words(read(f'{{{{ literal("{text}") }}}}', STUDY)) == text
    assert words(read(f"{{% set kept = literal('{text}') %}}{{{{ kept }}}}", STUDY)) == text


def test_a_backslash_still_escapes_a_quote_and_itself():
    assert words(read(r'{{ literal("\"1\" \\beta") }}', STUDY)) == r'"1" \beta'


@given(st.lists(st.sampled_from([*"{}$%\\`[]()<>! \na1", "{{", "}}", "$$", "{% ", " %}"])))
def test_any_source_is_cut_without_loss_and_bound_without_a_crash(parts):
    source = "".join(parts)
    assert "".join(token.text for token in tokens(source)) == source
    assert all(fault.place.line <= source.count("\n") + 1 for fault in bind(source, INDEX).faults)
