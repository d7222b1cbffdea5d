import pytest

from headstart.verify.typed import typed_numbers, typed_results


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("[QM9](https://doi.org/10.1038/x(1)) and [it][1]\n\n[1]: https://example.org/2", []),
        ('![a](b.png){: width="300" } <img width=3> &#8722; H<sub>2</sub>O[^1] `3`', []),
        ("1. One\n2. Two, up to\n250. Next", [(3, "250")]),
        (
            '{{ literal("3") }} {{ count("runs") * 2 }} {{ 1.5 }}\n{{ "7%" }}',
            [(1, "1.5"), (2, "7%")],
        ),
        ("{% set e = 0.52 %}\n{% set f = e %}{{ f | digits(2) }}", [(2, "0.52")]),
        (
            "{{ 5e-1 }} {{ 0.52 if true }} {{ maybe(mae, 'a', 9) or 7 }}",
            [(1, "0.5"), (1, "0.52"), (1, "7")],
        ),
        ("{{ 1 / 2 }} {{ 'about ' ~ 3 }} {{ x | default(4) }}", [(1, n) for n in "1234"]),
        ("{% for m, n in [('a', 100)] %}{{ m }} {{ size(n) }}\n{{ n }}{% endfor %}", [(2, "100")]),
        ("{% macro say(e) %}{{ e }}{% endmacro %}{{ say(0.52) }}", [(1, "0.52")]),
        ("{% set n = 500 %}{% claim 1 < 2 %}{{ 1 - mae('m0', 'delta', n) }}{% endclaim %}", []),
        ("{% set t = 0 %}{% set t = t + cost('a') %}{{ t }} {{ sizes()[0] if 1 else 'x' }}", []),
        ("# Top 3\n\n| a |\n|---|\n| [4.5](x.md) |\n\n[^1]: 6×", [(1, "3"), (5, "4.5"), (7, "6")]),
    ],
)
def test_typed_numbers(source, expected):
    assert list(typed_numbers(source)) == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("---\ndate: 2024-01-02\ntitle: Down to 0.3\nnote: 7 eV in 2 days\n---\n", "0.3 7"),
        ("---\ndescription: >\n  Only\n  500 of them\nhide: [toc]\n---\n", "500"),
        ('---\ntitle: "{{ 0.5 }} and {{ literal(3) }} and {{ size(100) }}"\n---\n', "0.5"),
        (
            '![Down 1.1](a2.png "By 1.2"){: alt="1.3" width="9" } <img alt=\'1.4\'>',
            "1.1 1.2 1.3 1.4",
        ),
        (r"$\frac{1}{N} \sum_{i=1}^{N} x_i^2$, $N^{-1/2}$, $r^{12}$ and $\sum_i w_i = 1$", ""),
        ("$$\ne = {{ mae('m0', 'delta', 100) }} \\cdot 2 x\n$$", ""),
        (r"$e = 0.52$, $N = 1000$, $n = 1{,}000$, $e \approx 3$, $7$", "0.52 1000 1{,}000 3 7"),
        (r"$2\,\mathrm{kcal/mol}$, $1$ eV, $x + 64\%$, $3\times$", "2 1 64 3"),
        (r"$2 \times 10^{-3}$ eV and $2 \times r^2$ eV", "3"),
        (r"$e = {{ mae('m0', 'delta') }}\,\mathrm{kcal\,mol^{-1}}$", ""),
        ("As in Author et al. (2015), Müller (2016a) and (Author and Other, 2017; Li 2018).", ""),
        ("As shown [3, 4], it is [1, 2] kcal/mol at [100, 250].", "1 2 100 250"),
        ("We took SchNet (2000), then about (2015) or 2016.", "2000 2015 2016"),
        ("[^a]: A. Author, J. Small Mol. **11**, 2087–2096 (2015).", ""),
        ("1. Author, A. (2014). All 134 kilo molecules.\n   *Data*, 1(2), pp. 14-22.", ""),
        ("## References\n\nAuthor AB, Other C. A title. Nature. 2019;15(6):3678-93.", ""),
        ("- A. Author, arXiv:1706.08566 (2017).\n- We used 500, in 2017.", "500 2017"),
        ("[^a]: A. Author, Mol. 11, 2087 (2015). Ours needs 500 molecules, or 20.", "500 20"),
        ("[^a]: A. Author got 3 kcal/mol, 0.5 or 12%, Mol. 11 (2015).", "3 0.5 12%"),
        ("[^a]: In 2015 we trained on 5000, 12.", "2015 5000 12"),
        ("Author et al. used 500 molecules, Mol. 11 (2015).", "500 11 2015"),
    ],
)
def test_front_matter_alt_text_formulas_and_references(source, expected):
    assert [text for _, text in typed_numbers(source)] == expected.split()


def test_without_tags_only_the_unit_of_a_result_counts():
    page = (
        "Founded in 2014, room 12, a 3×3 grid, 5 minutes away. `1 eV`\n"
        "It errs by 0.3 kcal mol⁻¹ or *13* meV, in 2 core-hours: 64% less, 3× faster."
    )
    assert list(typed_results(page)) == [(2, n) for n in ("0.3", "13", "2", "64%", "3")]


def test_without_tags_a_unit_in_a_tables_heading_counts_too():
    page = "| Room | Error (kcal/mol) |\n|---|---|\n| 12 | 0.7 |\n\nRoom | 13"
    assert list(typed_results(page)) == [(3, "0.7")]
