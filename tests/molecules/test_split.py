import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from headstart.errors import InputError
from headstart.molecules.split import build_split
from headstart.molecules.split_settings import SplitSettings
from tests.molecules.helpers import HYDROXIDE, WATER, disguised, load, qm9_rows, row_of, split_of

ROWS = qm9_rows(60)
COPY = disguised(ROWS[14], "innocent", origin="pool")


def ids(dataset, rows):
    return set(dataset.molecules.ids[rows])


def test_origins_choose_the_test_set(tmp_path):
    dataset = load(tmp_path, ROWS)
    split = split_of(tmp_path, dataset)
    assert ids(dataset, split.test) == {row["id"] for row in ROWS[4::5]}
    assert (len(split.validation), len(split.pool), split.rule) == (5, 43, "origins")
    assert split_of(tmp_path, dataset).fingerprint == split.fingerprint
    assert split_of(tmp_path, dataset, seed=1).fingerprint != split.fingerprint


def test_a_disguised_copy_of_a_test_molecule_is_refused_or_dropped(tmp_path):
    dataset = load(tmp_path, [*ROWS, COPY])
    with pytest.raises(
        InputError, match=f"1 of the pool's .* innocent = {ROWS[14]['id']}.*on_overlap"
    ):
        split_of(tmp_path, dataset)
    split = split_of(tmp_path, dataset, on_overlap="drop-from-pool")
    assert split.overlap_dropped == 1
    assert "innocent" not in ids(dataset, np.concatenate([split.pool, split.validation]))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda rows: [*rows, {"id": "innocent", "set": "pool"}], "overlap: 1 .* innocent ="),
        (lambda rows: [{**rows[0], "set": "pool"}, *rows[1:]], "not the split that"),
        (lambda rows: rows[1:], "not the split that"),
        (lambda rows: [{"id": row["id"]} for row in rows], "cannot be read"),
    ],
)
def test_an_edited_split_is_refused_on_load(tmp_path, edit, message):
    dataset = load(tmp_path, [*ROWS, COPY])
    split = split_of(tmp_path, dataset, on_overlap="drop-from-pool")
    (path,) = tmp_path.glob("cache/split-*")
    pq.write_table(pa.Table.from_pylist(edit(pq.read_table(path).to_pylist())), path)
    with pytest.raises(InputError, match=f"{path.name}.*was edited.*{message}"):
        split_of(tmp_path, dataset, on_overlap="drop-from-pool")
    path.unlink()
    assert split_of(tmp_path, dataset, on_overlap="drop-from-pool").fingerprint == split.fingerprint


def labelled(*labels):
    return [{**row, "set": labels[index % len(labels)]} for index, row in enumerate(ROWS)]


def test_a_column_chooses_the_test_and_validation_sets(tmp_path):
    dataset = load(tmp_path, labelled("Train", "train", " VAL", "test"))
    split = split_of(tmp_path, dataset, column="set")
    assert split.test.tolist() == list(range(3, 60, 4))
    assert split.validation.tolist() == list(range(2, 60, 4))
    relabelled = split_of(
        tmp_path, load(tmp_path, labelled("train", "train", "test")), column="set"
    )
    assert (len(relabelled.test), len(relabelled.validation)) == (20, 5)


def test_a_column_cannot_leak_into_validation(tmp_path):
    rows = labelled("train", "train", "validation", "test")
    dataset = load(tmp_path, [*rows, disguised(rows[6], "copy", set="train")])
    with pytest.raises(InputError, match="pool and the validation set overlap"):
        split_of(tmp_path, dataset, column="set")
    assert (
        split_of(tmp_path, dataset, column="set", on_overlap="drop-from-pool").overlap_dropped == 1
    )


@pytest.mark.parametrize(
    ("rows", "settings", "message"),
    [
        (ROWS, {"test_origins": ["heldout"]}, "Did you mean 'held-out'"),
        (ROWS, {"test_origins": ["held-out", "pool"]}, "nothing is left to train on"),
        (ROWS, {"validation": 48}, "can spare only 4. for validation"),
        (ROWS, {"column": "split"}, "no column 'split'"),
        (labelled("train", "test", "fold 3"), {"column": "set"}, "such as 'fold 3'"),
        (labelled("train"), {"column": "set"}, "never says test"),
    ],
)
def test_impossible_splits_are_refused(tmp_path, rows, settings, message):
    with pytest.raises(InputError, match=message):
        split_of(tmp_path, load(tmp_path, rows), **settings)


def test_what_the_pool_cannot_teach_is_left_out_and_counted(tmp_path):
    sulfane = {**row_of(WATER, -399.4, origin="held-out"), "id": "H2S", "numbers": [16, 1, 1]}
    rows = [{"charge": 0, **row} for row in [*ROWS, sulfane]]
    dataset = load(tmp_path, [*rows, row_of(HYDROXIDE, -75.76, origin="held-out", charge=-1)])
    split = split_of(tmp_path, dataset, extrapolation_above=4, validation=2)
    assert (split.unseen_element, split.unseen_by_element) == (1, {"S": 1})
    assert (split.unseen_charge_state, len(split.test)) == (1, 12)
    large = dataset.molecules.heavy_atoms > 4
    assert split.too_large_for_pool == (large & (dataset.origins == "pool")).sum() > 0
    assert not large[split.pool].any()
    assert large[split.test].any()


def test_a_test_composition_beyond_the_pools_span_is_refused(tmp_path):
    isomers = [
        row for row in qm9_rows(900, 1) if sorted(row["numbers"]) == [1] * 12 + [6] * 5 + [8]
    ]
    rows = [{**row, "origin": "pool", "energy": row["energy"]} for row in isomers]
    dataset = load(tmp_path, [*rows, {**ROWS[0], "origin": "held-out"}])
    with pytest.raises(InputError, match=r"no combination of those in the pool.*dsgdb9nsd_000001"):
        split_of(tmp_path, dataset, validation=2)


@pytest.fixture(scope="module")
def conformers(tmp_path_factory):
    rows = qm9_rows(80, step=5)
    copies = [
        disguised(row, f"{row['id']}-{n}", n, noise=0.01, origin=["pool", "other", "pool"][n])
        for index, row in enumerate(rows)
        for n in range(index % 4)
    ]
    return load(tmp_path_factory.mktemp("conformers"), rows + copies)


@given(
    rule=st.one_of(
        st.just({"test_origins": ["held-out"]}),
        st.just({"test_origins": ["other"]}),
        st.fixed_dictionaries({"test_share": st.floats(0.05, 0.4)}),
    ),
    seed=st.integers(0, 2**40),
    validation=st.integers(1, 8),
    above=st.integers(5, 7),
)
def test_every_split_keeps_the_rules(conformers, rule, seed, validation, above):
    settings = {"seed": seed, "validation": validation, "extrapolation_above": above}
    split = build_split(conformers, SplitSettings(on_overlap="drop-from-pool", **rule, **settings))
    sets = [set(conformers.identity[rows]) for rows in (split.test, split.validation, split.pool)]
    assert len(set.union(*sets)) == sum(map(len, sets))
    counted = split.too_large_for_pool + split.overlap_dropped + split.unseen_element
    assert len(split.test) + len(split.validation) + len(split.pool) + counted == 200
    assert 0 < len(split.validation) <= max(validation, 4)
    trainable = np.concatenate([split.pool, split.validation])
    assert conformers.molecules.heavy_atoms[trainable].max() <= above
    ranks = [
        np.linalg.matrix_rank(conformers.composition[rows]) for rows in (split.pool, trainable)
    ]
    assert ranks[0] == ranks[1]
    if share := rule.get("test_share"):
        assert split.overlap_dropped == 0
        assert len(sets[0]) + split.unseen_element >= round(80 * share) >= len(sets[0])
