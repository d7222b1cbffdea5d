import pytest

from headstart.report.binding.bind import bind
from headstart.report.points import PointIndex
from tests.report.studies import imported, run

INDEX = PointIndex(
    imported(
        run("a", "delta", 1000, 2.0, train_cpu_seconds=1800.0),
        run("a", "direct", 1000, 5.0, train_cpu_seconds=7200.0),
    )
)
NAMES = (
    '{% set low, high = mae("a", "delta"), mae("a", "direct") %}'
    '{% set time, long = cost("a", "delta"), cost("a", "direct") %}\n'
)


def bound(source):
    return bind(NAMES + source, INDEX, "a.md")


@pytest.mark.parametrize(
    "source",
    [
        "{{ low }} eV",
        "{{ low }}meV",
        "{{ low }}\nkJ/mol",
        "{{ low }} kJ mol<sup>−1</sup>",
        "{{ low }} millihartrees",
        "{{ low }} electron volts",
        "{{ low }} *E*<sub>h</sub>",
        "{{ low }} cm⁻¹",
        "**{{ low }}** _eV_",
        "[{{ low }}](results.md)[^1] eV",
        "{{ low }}&nbsp;eV",
        "{{ low }}\u202feV",
        "> {{ low }}\n> eV",
        "{{ low }} (in eV)",
        "{{ low }} hours",
        "{{ low }}<br>eV",
        "{{ low }}× lower",
        "a {{ low }}-fold gain",
        "{{ size(1000) }}k molecules",
        "{{ size(1000) }} million molecules",
        "{{ low }}%",
        "{{ low }} kcal/mol per atom",
        '{{ low }} to {{ high | to("eV") }} eV',
        '{{ low }}–{{ high | to("eV") }} eV',
        '{{ low }}, {{ high | to("eV") }} and {{ high | to("eV") }} eV',
        '{{ low | to("eV") }} kcal/mol',
        "{{ low | float | round(1) }} eV",
        "{{ low.value }} eV",
        "{{ high - low }} eV",
        "{{ low * 4.2 }} kJ/mol",
        "{{ low / high }} kcal/mol",
        "{{ time }} minutes",
        "{{ time }} CPU-seconds",
        "a {{ time }}-minute run",
        "{{ time }} more days",
        "{{ time }} GPU-hours",
        "{{ time }} kcal/mol",
        "{{ 1 - low / high }}%",
        "*{{ 1 - low / high }}* per cent",
        "{{ low / high }} to {{ (low / high) | percent }}",
        "{{ (low / high) | percent }} %",
        r"${{ low }}\,\mathrm{eV}$",
        r"${{ low }}~\text{ kJ}\,\mathrm{mol}^{-1}$",
        r'${{ low }} \pm {{ low | to("eV") }}$ eV',
        r"{{ low }} $\mathrm{eV}$",
        r"${{ low / high }}\%$",
        "![An error of {{ low }} eV](a.png)",
        "{% claim low < high %}{{ low }}{% endclaim %} eV",
        '{% set unit = "eV" %}{{ low }} {{ unit }}',
        "{% macro error() %}{{ low }}{% endmacro %}{{ error() }} eV",
        "{{ low }} {% if true %}eV{% else %}kcal/mol{% endif %}",
    ],
)
def test_a_unit_that_is_not_the_numbers_own_is_a_fault(source):
    [fault] = bound(source).faults
    assert (fault.place, fault.column) == (("a.md", 2), source.index("{{") + 1)
    assert " it" in fault.message


def test_both_ends_of_a_range_are_checked_and_the_cure_works():
    faults = bound("{{ span([low, high]) }} eV").faults
    assert ['| to("eV")' in fault.message for fault in faults] == [True, True]
    assert not bound('{{ (span([low, high])) | to("eV") }} eV').faults


@pytest.mark.parametrize(
    "source",
    [
        "{{ low }} kcal/mol, {{ low }} kcal mol⁻¹, {{ low }} kilocalories per mole",
        r"${{ low }}\,\mathrm{kcal\,mol^{-1}}$",
        "from {{ low }} to {{ high }} kcal/mol in {{ time }} hours of one core",
        "{{ time }} core-hours, {{ time }} h, {{ time }} CPU hours",
        "{{ low }} kcal/mol ({{ low | to('eV') }} eV)",
        "with {{ size(1000) }}, {{ low }} kcal/mol, and {{ low }} ({{ (low / high) | percent }})",
        "{{ low }}, {{ time }} hours later; {{ low }} in minutes; {{ low }} has; {{ low }}, second",
        "{{ low }}\n\nHours later",
        "* {{ low }}\n* Hours",
        "| {{ low }} | eV |",
        "{{ low / 1 }} times chemical accuracy",
        "{{ size(1000) / 1000 }}k molecules, {{ high / low }}× lower, {{ low }} × {{ high }}",
        "{{ low * 4.184 }} kJ/mol, {{ low / 23.06 }} eV, {{ 60 * time }} min",
        "{{ (100 * (1 - low / high)) | round }}% and {{ ((low / high) | percent).value }}%",
        '{{ literal("1") }} eV and {{ (low | float) * 0.04336 }} eV',
        "{{ low / 18 }} kcal/mol per atom",
    ],
)
def test_an_honest_unit_passes(source):
    assert bound(source).faults == ()


@pytest.mark.parametrize(
    ("expression", "values"),
    [
        ('low | to("eV")', [0.0867282]),
        ('low | to("meV")', [86.7282]),
        ('low | to("kJ mol-1")', [8.368]),
        ('low | to("hartree") | to("kcal/mol")', [2]),
        ('span([low, high]) | to("kJ/mol")', [8.368, 20.92]),
        ('[time, long] | to("minutes")', [30, 120]),
        ('(time | to("s")) / (long | to("seconds"))', [0.25]),
    ],
)
def test_to_converts(expression, values):
    result = bound(f"{{{{ {expression} }}}}")
    assert [value.value for value in result.values] == pytest.approx(values, rel=1e-6)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ('low | to("minutes")', "is in kcal/mol, so it cannot"),
        ('time | to("GPU-hours")', "is in core-hours, so it cannot"),
        ('(low / high) | to("eV")', "has no unit"),
        ('low | to("eV/atom")', "unknown unit"),
        ('high - low | to("eV")', "different units"),
        ('high / low | to("eV")', "different units"),
        ('time | to("minutes") / long', "different units"),
    ],
)
def test_to_refuses_what_has_no_meaning(expression, message):
    [fault] = bound(f"{{{{ {expression} }}}}").faults
    assert message in fault.message


@pytest.mark.parametrize(
    ("heading", "row", "is_wrong"),
    [
        ("Error (eV)", "A | {{ low }}", True),
        ("**Error** / kJ mol<sup>−1</sup>", "A | {{ low }}", True),
        ("Training in minutes", "A | {{ time }}", True),
        ("Fall [%]", "A | {{ 1 - low / high }}", True),
        ("A", "Error, meV | {{ low }}", True),
        ("Error (kcal/mol)", "A | {{ low }} at {{ size(1000) }}, in {{ time }} h", False),
        ("Error (eV)", '{{ low }} | {{ low | to("eV") }} or, as it was, {{ low }} kcal/mol', False),
        ("Error (kcal/mol)", 'The same (eV) | {{ low | to("eV") }}', False),
        ("Cost, second seed", "A | {{ time }}", False),
    ],
)
def test_a_tables_headings_give_the_unit_of_its_cells(heading, row, is_wrong):
    faults = bound(f"\n| Model | {heading} |\n|---|--:|\n| B | |\n| {row} |\n").faults
    assert ["table's heading" in fault.message for fault in faults] == [True] * is_wrong
