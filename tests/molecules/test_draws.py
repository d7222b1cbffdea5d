from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from headstart.errors import InputError
from headstart.molecules.composition_fit import CompositionFit
from headstart.molecules.draws import Draws, check_sizes, settle
from headstart.molecules.structures import Molecules
from headstart.units import KCAL_PER
from tests.molecules.helpers import (
    HYDROXIDE,
    WATER,
    baseline_of,
    load,
    molecule_of,
    qm9_rows,
    split_of,
)

ROWS = qm9_rows(150)
COLUMN = {"method": "column", "column": "cheap"}


def with_column(rows, missing=(), factor=1.0):
    """A synthetic baseline: the reference with a little noise."""
    noise = np.random.default_rng(0).normal(scale=0.003, size=len(rows))
    return [
        {**row, "cheap": None if index in missing else (row["energy"] + noise[index]) * factor}
        for index, row in enumerate(rows)
    ]


def prepared(folder, rows, baseline=COLUMN, **settings):
    dataset = load(folder, rows, **settings)
    return dataset, split_of(folder, dataset), baseline_of(folder, dataset, **baseline)


@pytest.fixture(scope="module")
def patchy(tmp_path_factory):
    rows = with_column(ROWS, missing=range(0, 150, 7))
    return prepared(tmp_path_factory.mktemp("patchy"), rows, skip_checks=["energy-unit"])


SIZES = st.lists(st.integers(5, 90), min_size=1, max_size=3)


@given(seed=st.integers(0, 10**6), sizes=SIZES, added=SIZES, freeze=st.booleans())
def test_draws_are_nested_of_full_rank_and_stable(patchy, seed, sizes, added, freeze):
    dataset, split, _ = patchy
    first = settle(*patchy, {seed: sizes})
    later = settle(
        *patchy, {seed + 1: added, seed: sizes + added}, first.failures if freeze else ()
    )
    assert np.array_equal(first.test, later.test)
    assert np.array_equal(first.validation, later.validation)
    assert set(first.failures) <= set(later.failures)
    for size in sizes:
        draw = first.draw(seed, size)
        assert np.array_equal(draw, later.draw(seed, max(sizes + added))[:size])
        assert len(set(draw) & set(split.pool)) == size
        assert not (draw % 7 == 0).any()
        assert np.linalg.matrix_rank(dataset.composition[draw]) == len(dataset.molecules.elements)


def test_seeds_differ_and_a_draw_is_the_same_everywhere(patchy):
    settled = settle(*patchy, {0: [8], 1: [8]})
    assert settled.draw(0, 8).tolist() == [71, 33, 75, 80, 60, 1, 135, 82]
    assert set(settled.draw(1, 8)) != set(settled.draw(0, 8))


def test_failures_leave_every_set_and_stay_out_once_frozen(tmp_path, patchy):
    before = settle(*patchy, {0: [60]})
    assert before.test.tolist() == [row for row in range(4, 150, 5) if row % 7]
    mended = prepared(tmp_path, with_column(ROWS), skip_checks=["energy-unit"])
    after = settle(*mended, {0: [60]}, before.failures)
    assert after.failures == before.failures
    assert np.array_equal(after.test, before.test)
    assert np.array_equal(after.draw(0, 60), before.draw(0, 60))
    assert len(settle(*mended, {0: [60]}).test) == 30


def test_sizes_must_fit_the_pool(patchy):
    dataset, split, _ = patchy
    check_sizes(dataset, split, [5, 115])
    with pytest.raises(InputError, match=r"size of 4 is too small.* 5 unknowns"):
        check_sizes(dataset, split, [4, 50])
    with pytest.raises(InputError, match="size of 116 is too large: the pool has 115"):
        check_sizes(dataset, split, [116])
    with pytest.raises(InputError, match="whose baseline works"):
        settle(*patchy, {0: [115]})


def test_only_what_is_needed_is_computed(tmp_path):
    dataset, split, baseline = prepared(tmp_path, ROWS, baseline={})
    needed = Draws(dataset, split, ()).used_by({0: [10, 70]})
    assert baseline.missing(dataset.molecules.take(needed)) == 30 + 5 + 70
    settled = settle(dataset, split, baseline, {0: [10, 70]})
    assert baseline_of(tmp_path).missing(dataset.molecules) == 150 - len(needed)
    values = baseline.compute(dataset.molecules.take(settled.draw(0, 10)))
    assert len(values.charges) == dataset.molecules.sizes[settled.draw(0, 10)].sum()


@pytest.fixture(scope="module")
def warm(tmp_path_factory):
    """One folder, so that the sample's baselines are computed once."""
    return tmp_path_factory.mktemp("warm")


@pytest.mark.parametrize("stated", KCAL_PER)
@pytest.mark.parametrize("true", KCAL_PER)
def test_the_energy_unit_is_judged_on_a_sample(warm, stated, true):
    """The column shares the mistake, so it cannot be the judge."""
    factor = KCAL_PER["hartree"] / KCAL_PER[true]
    rows = [{**row, "energy": row["energy"] * factor} for row in with_column(ROWS, factor=factor)]
    study = prepared(warm, rows, unit=stated)
    if stated == true:
        assert settle(*study, {0: [100]}).failures == ()
    else:
        with pytest.raises(InputError, match=rf'suggests \[data\] unit = "{true}"'):
            settle(*study, {0: [100]})
    assert baseline_of(warm).missing(study[0].molecules) == 150 - 64


def test_the_unit_of_a_baseline_column_is_judged_too(warm):
    rows = with_column(ROWS, factor=27.211386)
    with pytest.raises(InputError, match=r'suggests \[baseline\] unit = "eV"'):
        settle(*prepared(warm, rows), {0: [20]})
    assert settle(*prepared(warm, rows, {**COLUMN, "unit": "eV"}), {0: [20]}).failures == ()


def test_energies_of_the_wrong_sign_are_refused(warm):
    rows = [{**row, "energy": -row["energy"]} for row in with_column(ROWS)]
    with pytest.raises(InputError, match=r"\[data\] energies seem to have the wrong sign"):
        settle(*prepared(warm, rows), {0: [20]})


def test_pseudopotentials_and_atomisation_energies_are_no_unit_mistake(warm):
    atoms = {1: -0.5, 6: -37.8, 7: -54.6, 8: -75.1, 9: -99.7}
    rows = [
        {**r, "energy": r["energy"] - sum(atoms[z] for z in r["numbers"])}
        for r in with_column(ROWS)
    ]
    assert settle(*prepared(warm, rows), {0: [20]}).failures == ()


@pytest.mark.parametrize(("column", "error_hartree"), [("energy", 0.8), ("cheap", 3)])
def test_an_energy_that_the_other_method_contradicts_is_refused(warm, column, error_hartree):
    rows = with_column(ROWS)
    rows[99][column] += error_hartree
    study = prepared(warm, rows)
    with pytest.raises(InputError, match=f"energy of {rows[99]['id']} .* is so far from cheap"):
        settle(*study, {0: [20]})


@pytest.mark.parametrize("missing", [range(140), range(4, 150, 5)])
def test_a_baseline_that_mostly_fails_is_refused(warm, missing):
    with pytest.raises(InputError, match=r"fails on too many.*no finite value"):
        settle(*prepared(warm, with_column(ROWS, missing)), {0: [5]})


def test_test_energies_change_no_draw_and_no_fit(warm):
    def fits(rows):
        dataset, split, baseline = prepared(warm, rows)
        settled = settle(dataset, split, baseline, {0: [30]})
        draw = settled.draw(0, 30)
        direct = dataset.energy_kcal[draw]
        delta = direct - baseline.compute(dataset.molecules.take(draw)).energy_kcal
        return [CompositionFit.fit(dataset.molecules.take(draw), each) for each in (direct, delta)]

    def shifted(origin):
        return [
            {**r, "energy": r["energy"] + 0.02 * (r["origin"] == origin)} for r in with_column(ROWS)
        ]

    assert fits(shifted("held-out")) == fits(with_column(ROWS)) != fits(shifted("pool"))


MOLECULES = [molecule_of(row) for row in ROWS[:20]]


def test_the_fit_recovers_elements_and_charge_offsets_in_float64():
    ions = [replace(molecule, charge=2) for molecule in MOLECULES[:3]]
    molecules = Molecules.of([*MOLECULES, *ions, HYDROXIDE])
    offsets = {-1: -30.0, 0: 0.0, 2: 700.0}
    energy = np.array([-1e4 / 3 * np.sum(m.numbers**2.4) + offsets[m.charge] for m in molecules])
    fit = CompositionFit.fit(molecules, energy)
    assert CompositionFit.from_json(fit.to_json()) == fit
    assert fit.predict(molecules) == pytest.approx(energy, abs=1e-6, rel=0)
    assert fit.predict(molecules.take([21]))[0] == fit.predict(molecules)[21]


@pytest.mark.parametrize(
    ("training", "new", "message"),
    [
        ([MOLECULES[0]], WATER, "water.* the element O"),
        (MOLECULES, HYDROXIDE, "hydroxide.* the total charge -1"),
        ([WATER], replace(HYDROXIDE, charge=0), "hydroxide.* these proportions"),
    ],
)
def test_the_fit_refuses_what_it_cannot_determine(training, new, message):
    fit = CompositionFit.fit(Molecules.of(training), np.ones(len(training)))
    with pytest.raises(InputError, match=message):
        fit.predict(Molecules.of([training[0], new]))
