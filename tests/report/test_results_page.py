"""The same templates serve any study, and say only what its file supports."""

import re
import subprocess
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from headstart.errors import InputError
from headstart.report.binding.bind import bind
from headstart.report.figures.catalogue import chart, table
from headstart.report.points import PointIndex
from headstart.report.vocabulary.baselines import baselines
from headstart.report.vocabulary.rankings import best_point
from headstart.report.vocabulary.worth import best_direct
from headstart.results.description import BaselineInfo, Citation, Deviation
from headstart.results.file import read_results
from tests.conftest import ROOT, require_program
from tests.report.studies import RESULTS_PAGE, described, imported, read, run, with_gaps, words
from tests.synthetic import rich_results, synthetic_results

SECTIONS = 7
FULL = synthetic_results(deviation=True, repeat_up_to=500)
RICH = rich_results(sizes=(100, 500), seeds=(0, 1))
PRIVATE = rich_results(targets=("direct", "delta"), sizes=(100, 500), seeds=(0, 1), public=False)
PRIVATE = described(
    PRIVATE,
    split=PRIVATE.description.split.model_copy(update={"by": "structure", "excluded_ids": ("7",)}),
)


def text_of(results):
    return words(read(RESULTS_PAGE, results, figures=False))


def changed(results, model, **columns):
    runs = (r.model_copy(update=columns) if r.model == model else r for r in results.runs)
    return replace(results, runs=tuple(runs))


STUDIES = {
    "full": FULL,
    "two models, one target": synthetic_results(models=2, targets=("direct",), seeds=(0,)),
    "twenty models": synthetic_results(models=20, sizes=(100, 500), seeds=(0, 1)),
    "one imported run": imported(run("a", "delta", 100, 1.0)),
    "no runs yet": replace(FULL, runs=()),
    "four targets, with everything": RICH,
    "private, by structure": PRIVATE,
    "baselines only": rich_results(targets=("gfn1", "pbe0"), sizes=(100,), seeds=(0,)),
    "a released file": read_results(ROOT / "tests/results/format-1.parquet"),
    "odd names and unlike sizes": imported(
        run("a", "direct", 100, 3.0),
        run("a", 'GFN1 "x" }', 50, 2.0),
        run("b", "delta", 200, 1.0),
        baselines={'GFN1 "x" }': BaselineInfo(name="<b>")},
    ),
    "gaps and a GPU": changed(
        with_gaps(FULL, ("m0", "delta"), ("m1", "direct", 2500)),
        "m2",
        device="cuda",
        device_seconds=5.0,
    ),
}


@pytest.mark.parametrize("name", STUDIES)
def test_every_section_says_something_and_every_link_lands(name):
    page = read(RESULTS_PAGE, STUDIES[name])
    ids = [element["id"] for element in page.select("[id]")]
    assert len(ids) == len(set(ids))
    anchors = {link["href"].partition("#")[2] for link in page.select('a[href*="#"]')}
    assert anchors <= set(ids)
    assert len(page.select("h2")) == (SECTIONS if STUDIES[name].runs else 2)
    for heading in page.select("h2, h3"):
        assert heading.find_next_sibling().name not in ("h2", heading.name)
    assert not re.search(r"\{[{%:]|\bNone\b|\bnan\b|\*\*| [,.] |than 1×", words(page))


@settings(max_examples=8)
@given(st.sampled_from([FULL, RICH]), st.sets(st.integers(0, len(FULL.runs) - 1), max_size=12))
def test_a_study_renders_at_any_stage(study, chosen):
    results = replace(study, runs=tuple(each for at, each in enumerate(study.runs) if at in chosen))
    assert bind(RESULTS_PAGE, PointIndex(results)).faults == ()


def test_the_full_page_states_its_caveats():
    text = text_of(FULL)
    for sentence in (
        "borrows the relative spread",
        "validation set: Model C.",
        "On top of a baseline no model is charged",
        "Model A, Model B and Model C ran on headstart's fast code path",
        "tuned the architecture of Model C",
        "did not tune Model A and Model B",
        "A synthetic reason.",
        "every run that uses a baseline pays for it",
    ):
        assert sentence in text
    assert not re.search("No control|partly controlled|Mixed processors|incomplete|Imported", text)


def test_without_repeats_nothing_beats_anything():
    text = text_of(synthetic_results(seeds=(0,)))
    assert "no model is said to beat another" in text
    assert not re.search(r"\bbeats\b|tied with [A-Z]", text)


def test_comparative_words_follow_the_data():
    swap = {"direct": "delta", "delta": "direct"}
    plain = synthetic_results()
    runs = tuple(each.model_copy(update={"target": swap[each.target]}) for each in plain.runs)
    assert "The head start wins in 9 of the 9 comparisons." in text_of(plain)
    text = text_of(replace(plain, runs=runs))
    assert "The head start wins in 0 of the 9 comparisons, and is beaten in 9." in text
    assert "No run on top of Synthetic baseline has a lower error" in text
    assert "Starting from Synthetic baseline makes the error worse." in text


def test_deviations_without_controls_are_flagged():
    first, *others = FULL.description.models
    bare = first.model_copy(update={"deviation": Deviation(settings={"width": 3})})
    text = text_of(described(FULL, models=(bare, *others)))
    assert "No control No finished run shows how Model A does without" in text
    assert "The authors give no reason" in text
    unfinished = replace(FULL, runs=tuple(r for r in FULL.runs if r.variant != "borrowed"))
    assert "Only partly controlled" in text_of(unfinished)


def test_a_deviation_that_a_configuration_inherits_is_told_once():
    base = next(each for each in FULL.description.models if each.deviation)

    def text_with(deviation):
        changes = {"id": "wide", "name": "Wide", "base": base.id, "deviation": deviation}
        return text_of(
            described(FULL, models=(*FULL.description.models, base.model_copy(update=changes)))
        )

    text = text_with(base.deviation)
    assert text.count("departs from") == 1
    assert "The deviation carries over to Wide, where it is not tested again." in text
    assert "No control No finished run shows how Wide" in text_with(Deviation(settings={"a": 1}))


def test_a_control_that_changes_the_protocol_says_so_and_tests_no_deviation():
    changes = {"protocol_changes": {"patience": 7}}
    controls = tuple(each.model_copy(update=changes) for each in FULL.description.controls)
    results = described(FULL, controls=controls)
    remarks = [row[0].remark for row in table(PointIndex(results), "controls").rows]
    assert "shared protocol, patience = 7" in remarks
    assert "No control No finished run shows how" in text_of(results)


def test_mixed_processors_gpus_and_the_stock_path_are_stated():
    assert "(Other and Synthetic processor)" in text_of(changed(FULL, "m0", processor="Other"))
    assert "Model A ran on the stock code path" in text_of(changed(FULL, "m0", path="stock"))
    text = text_of(STUDIES["gaps and a GPU"])
    assert "Runs of Model C trained on a GPU" in text
    assert "Failed runs: 7. Planned runs that are missing: 1." in text


def test_imported_runs_claim_nothing_about_their_method():
    text = text_of(STUDIES["one imported run"])
    assert "The runs record no cost" in text
    assert "were done elsewhere and imported" in text
    assert not re.search("one training loop|No molecule is on both sides|tuned", text)


def test_a_model_that_reads_the_electronic_structure_does_not_stand_for_no_baseline():
    *others, best = RICH.description.models[:3]
    reader = best.model_copy(update={"reads": "electronic structure"})
    results = described(RICH, models=(*others, reader, *RICH.description.models[3:]))
    index = PointIndex(results)
    assert (best_point(index, "direct").model, best_direct(index).model) == ("m2", "m1")
    assert "The best direct result, leaving Model C aside, is" in text_of(results)
    for name in ("baselines", "total-cost"):
        drawn = chart(index, name, "direct")
        assert min(dot.y for dot in drawn.panels[0].dots) == best_direct(index).mae.value
        assert "Model C is left out of direct" in drawn.note

    alone = rich_results(models=1, configurations=0, sizes=(100, 500), seeds=(0, 1))
    reader = alone.description.models[0].model_copy(update={"reads": "electronic structure"})
    assert "Across models" not in text_of(described(alone, models=(reader,)))


def test_a_model_that_reads_a_calculation_is_never_said_to_learn_from_scratch():
    results = rich_results(models=1, configurations=0, sizes=(100, 500), seeds=(0, 1))
    column = BaselineInfo(name="A column", charges="GFN2-xTB")
    index = PointIndex(results := described(results, baseline=column))
    text = text_of(results)
    assert "On direct and delta, Model A reads atomic charges from GFN2-xTB." in text
    assert "On gfn1, Model A reads atomic charges from Synthetic GFN1." in text
    assert "from scratch" not in text.lower().replace("does not learn from scratch", "")
    direct, delta, *_ = chart(index, "learning-curves").panels
    assert (direct.dots[0].marked, delta.dots[0].marked) == (True, False)
    assert "scratch" not in direct.title
    assert "Not from scratch: Model A reads" in table(index, "learning-curves", "direct").csv()


def test_the_savings_are_those_of_a_model_that_does_learn_from_scratch():
    assert "The savings are those of Model B with Synthetic baseline" in text_of(FULL)


def test_a_split_by_structure_and_private_data_are_stated():
    text = text_of(PRIVATE)
    assert "New structures, not new molecules" in text
    assert "the ions number 12, the radicals 3 and the exact repeats 2" in text
    assert not re.search("No molecule is on both sides|worked through|by id", text)


def test_the_citation_holds_only_what_the_study_states():
    blocks = read(RESULTS_PAGE, FULL, False).select("pre.hs-code")
    entry, command, again = (each.text for each in blocks)
    assert again.splitlines()[0] == "headstart run data/study.toml --output again.parquet"
    assert entry == "@misc{asyntheticstudy,\n  title = { {A synthetic study} },\n}"
    assert command == "headstart verify results.parquet"
    assert "The study file names no author." in text_of(FULL)


def test_bibtex_reads_the_entry_and_names_stay_text(tmp_path):
    citation = Citation(
        authors=("Müller, Zoë", "Salt and Light } Ltd"),
        date="2026-05",
        licence="CC_BY",
        doi="https://doi.org/10.0000/a_b",
    )
    results = described(FULL, title=r"QM9 {100% \input{x} & $5", citation=citation)
    entry = read(RESULTS_PAGE, results, figures=False).select_one("pre.hs-code").text
    assert "doi = {10.0000/a_b}" in entry
    (tmp_path / "study.bib").write_text(entry, "utf-8")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\begin{document}\nocite{*}"
        r"\bibliographystyle{plain}\bibliography{study}\end{document}"
    )
    latex = [require_program("pdflatex"), "-halt-on-error", "paper"]
    for command in (latex, [require_program("bibtex"), "paper"], latex):
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    printed = " ".join((tmp_path / "paper.bbl").read_text("utf-8").split())
    assert r"Zoë Müller and {Salt and Light \textbraceright{} Ltd}" in printed.replace("~", " ")
    assert r"QM9 \textbraceleft{}100\% \textbackslash{}input" in printed


def test_every_note_appears():
    places = ("data", "targets", "split", "protocol", "models", "deviations", "cost")
    notes = {place: f"On {place}: {{{{ count('runs') }}}}." for place in places}
    text = text_of(described(STUDIES["one imported run"], notes=notes))
    assert [place for place in places if f"On {place}: 1." not in text] == []


def test_a_handful_of_conformers_or_reactions_supports_no_conclusion():
    few = rich_results(test_structures=9, reactions=2, targets=("direct", "delta"), models=2)
    tiny = {
        t: [e / 100 for e in own] for t, own in few.description.test_set.baseline_errors.items()
    }
    test_set = few.description.test_set.model_copy(update={"baseline_errors": tiny})
    text = text_of(described(few, test_set=test_set))
    assert text.count("which is too few to judge") == 2
    assert "Learning makes" not in text


def test_the_answer_says_when_no_model_beats_the_composition_fit():
    def says(mae):
        return "no model at all" in text_of(imported(run("a", "delta", 9, mae, reference_mae=2.0)))

    assert [says(3.0), says(1.0)] == [True, False]


def test_savings_that_are_only_limits_rank_no_baselines():
    def study(gfn1):
        curves = {"direct": (8, 4), "delta": (2, 1), "gfn1": gfn1}
        runs = [
            run("a", target, size, mae)
            for target, errors in curves.items()
            for size, mae in zip((100, 1000), errors, strict=True)
        ]
        return imported(*runs, baselines={"gfn1": BaselineInfo(name="GFN1")})

    assert baselines(PointIndex(study((6, 3))), "labels") == ["delta", "gfn1"]
    with pytest.raises(InputError, match="more than 10× and of more than 10× cannot be ranked"):
        baselines(PointIndex(study((3, 2))), "labels")
    assert "do not tell which saves the most labels" in text_of(study((3, 2)))


def test_every_exclusion_of_the_split_is_stated():
    counts = {"unseen_charge_state": 3, "unseen_in_validation": 4, "baseline_failures": ("7",)}
    text = text_of(described(FULL, split=FULL.description.split.model_copy(update=counts)))
    for ending in ("state that the pool lacks: 3.", "pool lacks: 4.", "failed on them: 1."):
        assert ending in text


def test_a_released_file_does_not_credit_a_column_with_charges():
    index = PointIndex(read_results(ROOT / "tests/study/format-1/data/column.parquet"))
    said = " ".join(cell.text for cell in table(index, "models").cells[0])
    assert "atomic charges from GFN2-xTB" in said
    assert "baseline's" not in said


def test_savings_within_the_noise_are_not_called_true():
    errors = {"direct": ((9, 30), (5, 20)), "delta": ((2, 9), (1, 8))}
    runs = [
        run("a", target, size, mae, seed)
        for target, curve in errors.items()
        for size, seeds in zip((100, 1000), curve, strict=True)
        for seed, mae in enumerate(seeds)
    ]
    text = text_of(imported(*runs))
    assert "is not shown to help" in text
    assert "may be chance" in text
    assert "true savings" not in text
    assert "there is no whole cost" in text
