"""Each figure against a plain calculation, in loops, from the predictions and the reference."""

import random
from collections import defaultdict
from statistics import fmean

import pytest

from headstart.errors import InputError
from headstart.report.figures.catalogue import chart, table
from headstart.report.points import PointIndex
from headstart.report.vocabulary.convergence import late_gain, still_improving
from tests.report.expressions import evaluate
from tests.report.studies import RESULTS_PAGE, described, imported, read, run, words
from tests.synthetic import rich_results

RESULTS = rich_results(test_structures=100, sizes=(100, 500))  # the last molecule has one structure
INDEX, TEST_SET = PointIndex(RESULTS), RESULTS.description.test_set
REFERENCE = [random.Random(at).uniform(-3e5, -1e5) for at in range(100)]


def energies(errors):
    return [true + float(error) for true, error in zip(REFERENCE, errors, strict=True)]


def predictions(model="m1", target="gfn1", size=500):
    return [energies(each.errors) for each in RESULTS.runs if each.id[:3] == (model, target, size)]


def conformer_error(predicted):
    molecules, misses = defaultdict(list), []
    for at, molecule in enumerate(TEST_SET.molecules):
        molecules[molecule].append(at)
    for places in molecules.values():
        own, true = (fmean(each[at] for at in places) for each in (predicted, REFERENCE))
        if len(places) > 1:
            misses += [abs((predicted[at] - own) - (REFERENCE[at] - true)) for at in places]
    return fmean(misses)


def reaction_error(predicted, chosen=None):
    def energy(reaction, of):
        pairs = zip(reaction.coefficients, reaction.structures, strict=True)
        return sum(coefficient * of[at] for coefficient, at in pairs)

    reactions = [each for each in RESULTS.description.reactions if chosen in (None, each.set)]
    return fmean(abs(energy(each, predicted) - energy(each, REFERENCE)) for each in reactions)


def error_where(holds):
    return fmean(
        abs(predicted[at] - REFERENCE[at])
        for predicted in predictions()
        for at in range(100)
        if holds(at)
    )


@pytest.mark.parametrize(
    ("subset", "error"), [("conformers", conformer_error), ("reactions", reaction_error)]
)
def test_energy_differences(subset, error):
    learnt = fmean(map(error, predictions()))
    alone = error(energies(TEST_SET.baseline_errors["gfn1"]))
    assert evaluate(f'mae("m1", "gfn1", subset="{subset}")', INDEX) == pytest.approx(learnt)
    assert evaluate(f'reference_mae("gfn1", subset="{subset}")', INDEX) == pytest.approx(alone)
    column = table(INDEX, subset, "gfn1").frame()["MAE at 500 training structures (kcal/mol)"]
    assert [column[1], column[3]] == pytest.approx([learnt, alone])
    [panel] = chart(INDEX, subset, "gfn1").panels
    assert [panel.dots[3].y, panel.rules[0].y] == pytest.approx([learnt, alone])
    assert panel.dots[3].interval[0] < learnt < panel.dots[3].interval[1]


def test_reaction_sets():
    name, count, alone, _, learnt, _ = table(INDEX, "reaction-sets", "gfn1").rows[0]
    assert (name, count) == ("barriers", 14)
    assert alone == pytest.approx(reaction_error(energies(TEST_SET.baseline_errors["gfn1"]), name))
    assert learnt == pytest.approx(fmean(reaction_error(each, name) for each in predictions()))


@pytest.mark.parametrize(
    ("by", "group", "holds"),
    [
        ("element", "N", lambda at: "N" in TEST_SET.elements[at].split()),
        ("charge", -1, lambda at: TEST_SET.charges[at] == -1),
        ("origin", "made up", lambda at: TEST_SET.origins[at] == "made up"),
    ],
)
def test_groups(by, group, holds):
    expected = pytest.approx(error_where(holds))
    assert evaluate(f'group_mae("m1", "gfn1", "{by}", {group!r})', INDEX) == expected
    [row] = [row for row in table(INDEX, f"error-by-{by}", "gfn1").rows if row[0] == str(group)]
    assert (row[1], row[3]) == (sum(map(holds, range(100))), expected)


def test_a_group_of_heavy_atoms():
    count = TEST_SET.heavy_atoms[0]
    found = evaluate(f'group_mae("m1", "gfn1", "heavy_atoms", {count})', INDEX)
    assert found == pytest.approx(error_where(lambda at: TEST_SET.heavy_atoms[at] == count))
    with pytest.raises(InputError, match="unknown group of heavy atoms '99'"):
        evaluate('group_mae("m1", "gfn1", "heavy_atoms", 99)', INDEX)


@pytest.mark.parametrize("dash", ["-", "–"])
def test_joined_sizes_are_asked_for_by_their_row(dash):
    index = PointIndex(rich_results(test_structures=30, sizes=(100,)))
    row = next(row for row in table(index, "error-by-size", "gfn1").rows if "–" in row[0])
    typed = row[0].replace("–", dash)
    assert evaluate(f'group_mae("m1", "gfn1", "heavy_atoms", "{typed}")', index) == row[3]


@pytest.mark.parametrize("limit", [1, 0.3])
def test_share_within(limit):
    hits = [abs(p[at] - REFERENCE[at]) <= limit for p in predictions() for at in range(100)]
    share = evaluate(f'share_within("m1", "gfn1", error={limit})', INDEX)
    assert (share.value, share.unit) == (pytest.approx(100 * fmean(hits)), "%")


def test_nearly_all_is_not_printed_as_all():
    results = rich_results(models=1, targets=("pbe0",), test_structures=1000, configurations=0)
    for each in results.runs:
        each.errors[:] = [2] + [0.1] * 999
    assert evaluate('share_within("m0", "pbe0")', PointIndex(results)).text == "99.9%"


def test_the_worst_molecules_are_drawn():
    misses = [
        fmean(abs(p[at] - REFERENCE[at]) for m in ("m0", "m1", "m2") for p in predictions(m))
        for at in range(100)
    ]
    worst = misses.index(max(misses))
    first = table(INDEX, "worst-molecules", "gfn1").rows[0]
    assert (first[0].text, first[0].drawing.structure) == (TEST_SET.ids[worst], worst)
    assert first[-2] == pytest.approx(fmean(p[worst] - REFERENCE[worst] for p in predictions()))


def test_the_first_screen_says_when_learning_makes_differences_worse():
    def answer(results):
        return words(read(RESULTS_PAGE, results, figures=False).select_one(".hs-answer"))

    better = {t: [e / 100 for e in own] for t, own in TEST_SET.baseline_errors.items()}
    results = described(RESULTS, test_set=TEST_SET.model_copy(update={"baseline_errors": better}))
    assert "Learning makes conformer energies worse than Synthetic baseline alone" in answer(
        results
    )
    assert "reaction" not in answer(RESULTS)
    assert table(PointIndex(results), "conformers", "delta").rows[2][2].remark == "worse"


@pytest.mark.parametrize(
    ("errors", "early_stopped", "gain", "improving"),
    [
        ((9, 5, 4, 2, 1.5), False, 25, 1),
        ((9, 5, 4, 2, 1.98), False, 1, 0),
        ((9, None, 2, 4, 3), False, 0, 0),
        ((9, 5, 4, 2, 1.5), True, 25, 0),
    ],
)
def test_still_improving(errors, early_stopped, gain, improving):
    history = {"history_steps": (10, 20, 30, 40, 50), "history_mae": errors}
    results = imported(run("a", "delta", 100, 1.0, early_stopped=early_stopped, **history))
    assert late_gain(results.runs[0]) == pytest.approx(gain)
    assert still_improving(PointIndex(results)) == improving
    [panel] = chart(PointIndex(results), "convergence").panels
    assert [dot.y for dot in panel.dots] == [error for error in errors if error]


def test_a_split_by_structure_takes_structures_as_its_units():
    one = TEST_SET.model_copy(update={"molecules": (0,) * 100})
    results = described(RESULTS, test_set=one)
    split = results.description.split.model_copy(update={"by": "structure"})
    estimates = [
        (index := PointIndex(each)).estimate(index.point("m1", "gfn1"))
        for each in (results, described(results, split=split))
    ]
    assert estimates[0].sampling is None
    assert estimates[1].sampling.freedom == 99
