from collections import Counter

import numpy as np
import pytest
from ase.data import covalent_radii
from rdkit import Chem
from scipy.spatial.distance import pdist, squareform

from headstart.errors import InputError
from headstart.molecules.composition_fit import CompositionFit
from headstart.molecules.dataset import load_dataset
from headstart.molecules.draws import draw_order, settle
from headstart.molecules.identity import BOND_REACHES
from headstart.molecules.reactions import read_reactions
from headstart.molecules.settings import DataSettings
from tests.conftest import GSCDB, GSCDB_SPLIT
from tests.molecules.helpers import EXAMPLE, baseline_of, load_file, split_of


def fit_error(dataset, energy_kcal, training, test):
    fit = CompositionFit.fit(dataset.molecules.take(training), energy_kcal[training])
    return np.abs(fit.predict(dataset.molecules.take(test)) - energy_kcal[test]).mean()


def test_the_example_data(tmp_path):
    dataset = load_file(tmp_path, str(EXAMPLE))
    assert EXAMPLE.stat().st_size < 8e6
    assert Counter(dataset.origins) == {"pool": 19_800, "held-out": 2000, "large": 3000}
    assert np.array_equal(dataset.molecules.heavy_atoms == 9, dataset.origins == "large")
    assert len(set(dataset.identity)) == 24_800 - 27
    assert (dataset.remarks, dataset.smiles_mismatches) == ((), ())
    split = split_of(
        tmp_path, dataset, test_origins=["held-out", "large"], validation=500, extrapolation_above=8
    )
    assert (len(split.test), len(split.validation), len(split.pool)) == (5000, 500, 19_300)
    assert split.fingerprint == "652868f7d23ff6bd"  # that of the committed runs
    assert split.duplicates_dropped == 0 < split.duplicates
    assert fit_error(dataset, dataset.energy_kcal, split.pool, split.test) == pytest.approx(
        20, abs=1
    )
    for seed in range(10):
        draw = np.concatenate(draw_order(dataset, split.pool, seed))[:100]
        assert fit_error(dataset, dataset.energy_kcal, draw, split.test) < 30


@pytest.fixture(scope="module")
def gscdb(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gscdb")
    data = DataSettings(molecules="molecules.extxyz.gz", unit="hartree", reactions="reactions.csv")
    return folder, load_dataset(data, GSCDB, folder), GSCDB_SPLIT


def test_gscdb_is_refused_for_its_overlap(gscdb):
    folder, dataset, settings = gscdb
    with pytest.raises(InputError, match=r"overlap: 1,5\d\d of the pool's"):
        split_of(folder, dataset, **{**settings, "on_overlap": "refuse"})


def test_gscdb_agrees_with_an_independent_count(gscdb):
    folder, dataset, settings = gscdb
    split = split_of(folder, dataset, **settings)
    assert (len(dataset.molecules), len(split.test), split.unseen_element) == (5487, 627, 37)
    assert set(split.unseen_by_element) == {"As", "Se", "Te"}
    assert (dataset.molecules.heavy_atoms[split.test] > 13).sum() == 192
    assert split.too_large_for_pool == 174
    assert split.overlap_dropped == pytest.approx(1570, abs=10)
    assert split.duplicates_dropped == 0 < split.duplicates < 10
    whole_pool = np.concatenate([split.pool, split.validation])
    assert fit_error(dataset, dataset.energy_kcal, whole_pool, split.test) == pytest.approx(
        41, abs=1
    )


def test_gscdb_has_the_test_molecules_in_its_complexes_that_rdkit_finds(gscdb):
    folder, dataset, settings = gscdb
    split = split_of(folder, dataset, **settings)
    found = {*dataset.identity[split.test]} & {*dataset.molecules_inside(split.pool)}

    def parts(row, reach):
        molecule = dataset.molecules[row]
        radii = covalent_radii[molecule.numbers]
        distances = squareform(pdist(molecule.positions))
        graph = Chem.RWMol()
        for number in molecule.numbers.tolist():
            graph.GetAtomWithIdx(graph.AddAtom(Chem.Atom(number))).SetNoImplicit(True)
        for i, j in np.argwhere(np.triu(distances < reach * (radii[:, None] + radii), 1)).tolist():
            graph.AddBond(i, j, Chem.BondType.SINGLE)
        return Chem.MolToSmiles(graph).split(".")

    inside, whole = set(), []
    for reach in BOND_REACHES:
        complexes = (parts(row, reach) for row in split.pool)
        inside |= {part for each in complexes if len(each) > 1 for part in each}
        whole += [(".".join(parts(row, reach)), dataset.identity[row]) for row in split.test]
    assert found == {molecule for smiles, molecule in whole if smiles in inside}
    assert found


def test_gscdb_has_its_reactions_in_the_test_set(gscdb):
    folder, dataset, settings = gscdb
    reactions, test = read_reactions(dataset, GSCDB), split_of(folder, dataset, **settings).test
    scored = list(reactions.within(test))
    assert (len(reactions), len(scored)) == (354, 339)
    ids = dataset.molecules.ids[test][list(scored[0].structures)].tolist()
    assert (ids, scored[0].coefficients) == (["Amino20x4_ALA_xag", "Amino20x4_ALA_xac"], (-1, 1))


def test_gscdb_settles_on_its_own_column_with_small_draws_that_fit(gscdb):
    folder, dataset, settings = gscdb
    baseline = baseline_of(folder, dataset, method="column", column="pbe0")
    sizes = {seed: [50, 2500] for seed in range(5)}
    settled = settle(dataset, split_of(folder, dataset, **settings), baseline, sizes)
    for seed in sizes:
        assert fit_error(dataset, dataset.energy_kcal, settled.draw(seed, 50), settled.test) < 100
