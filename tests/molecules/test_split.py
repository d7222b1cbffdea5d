import subprocess
import sys
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from headstart.errors import InputError
from headstart.molecules.split import build_split, check_pool
from headstart.molecules.split_settings import SplitSettings
from tests.molecules.helpers import (
    HYDROXIDE,
    WATER,
    disguised,
    load,
    load_file,
    qm9_rows,
    row_of,
    split_of,
    xyz_text,
)

ROWS = qm9_rows(60)
COPY = disguised(ROWS[14], "innocent", origin="pool")


def ids(dataset, rows):
    return set(dataset.molecules.ids[rows])


def side_by_side(one, other):
    return {
        "id": f"{one['id']}+{other['id']}",
        "origin": "pool",
        "numbers": one["numbers"] + other["numbers"],
        "positions": one["positions"] + [x + 12 for x in other["positions"]],
        "energy": one["energy"] + other["energy"],
    }


def test_origins_choose_the_test_set(tmp_path):
    dataset = load(tmp_path, ROWS)
    split = split_of(tmp_path, dataset)
    assert ids(dataset, split.test) == {row["id"] for row in ROWS[4::5]}
    assert (len(split.validation), len(split.pool), split.rule) == (5, 43, "origins")
    assert split_of(tmp_path, dataset).fingerprint == split.fingerprint
    assert split_of(tmp_path, dataset, seed=1).fingerprint != split.fingerprint


def test_molecules_are_found_inside_complexes_also_from_the_cache(tmp_path):
    hidden, stranger = disguised(ROWS[14], "hidden"), qm9_rows(61)[-1]
    complexes = [side_by_side(hidden, ROWS[3]), side_by_side(stranger, ROWS[9])]
    for _ in range(2):
        dataset = load(tmp_path, [*ROWS, *complexes])
        inside = [set(dataset.molecules_inside(rows)) for rows in ([60], [61], range(60))]
        assert inside == [set(dataset.identity[rows]) for rows in ([3, 14], [9], [])]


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
    "edit",
    [
        lambda rows: [*rows, {"id": "innocent", "set": "pool"}],
        lambda rows: [{**rows[0], "set": "pool"}, *rows[1:]],
        lambda rows: rows[1:],
        lambda rows: [{"id": row["id"]} for row in rows],
    ],
)
def test_an_edited_split_is_refused_on_load(tmp_path, edit):
    dataset = load(tmp_path, [*ROWS, COPY])
    split = split_of(tmp_path, dataset, on_overlap="drop-from-pool")
    (path,) = tmp_path.glob("cache/split-*")
    pq.write_table(pa.Table.from_pylist(edit(pq.read_table(path).to_pylist())), path)
    with pytest.raises(InputError, match=f"{path.name}.*was edited"):
        split_of(tmp_path, dataset, on_overlap="drop-from-pool")
    path.unlink()
    assert split_of(tmp_path, dataset, on_overlap="drop-from-pool").fingerprint == split.fingerprint


def test_a_damaged_split_is_written_again(tmp_path):
    dataset = load(tmp_path, ROWS)
    split = split_of(tmp_path, dataset)
    (path,) = tmp_path.glob("cache/split-*")
    sound, record = path.read_bytes(), pq.read_table(path)
    flipped = [
        sound[:at] + bytes([sound[at] ^ 1 << at % 8]) + sound[at + 1 :]
        for at in range(0, len(sound), 7)
    ]
    for damaged in (b"", sound[:-20], sound[:100] + bytes(64) + sound[164:], *flipped):
        path.write_bytes(damaged)
        assert split_of(tmp_path, dataset).fingerprint == split.fingerprint
        assert pq.read_table(path).to_pylist() == record.to_pylist()


def test_renaming_a_file_keeps_the_split(tmp_path):
    (tmp_path / "files").mkdir()
    for row in ROWS:
        text = xyz_text([{key: value for key, value in row.items() if key != "id"}])
        (tmp_path / "files" / f"{row['id']}.xyz").write_text(text)
    before = split_of(tmp_path, load_file(tmp_path, "files"))
    last = max((tmp_path / "files").iterdir())
    last.rename(last.with_name("renamed.xyz"))
    assert split_of(tmp_path, load_file(tmp_path, "files")).fingerprint == before.fingerprint


def test_cached_data_is_split_without_a_heavy_library(tmp_path):
    load(tmp_path, [*ROWS, COPY])
    script = """
import sys
from pathlib import Path
from headstart.molecules import dataset, label_costs, reactions, settings, split, split_settings
data = settings.DataSettings(molecules="molecules.parquet", unit="hartree")
cached = dataset.load_dataset(data, Path(sys.argv[1]), cache := Path(sys.argv[1], "cache"))
assert split.load_split(cached, split_settings.SplitSettings(validation=5), cache).duplicates == 1
assert not {"numba", "rdkit", "scipy", "torch"} & {*sys.modules}
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)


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
        (labelled("a", "b"), {"test_origins": ["b"]}, 'set .data. origin = "set"'),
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


def test_no_molecule_is_too_large_unless_a_limit_is_set(tmp_path):
    pairs = [side_by_side(one, other) for one, other in pairwise(qm9_rows(11, step=2000)[1:])]
    dataset = load(tmp_path, [*ROWS, *pairs])
    split = split_of(tmp_path, dataset)
    assert dataset.molecules.heavy_atoms[60:].min() > 13
    assert (split.too_large_for_pool, len(split.pool) + len(split.validation)) == (0, 48 + 9)
    assert split.extrapolation_above == dataset.molecules.heavy_atoms.max()
    assert split_of(tmp_path, dataset, extrapolation_above=30).extrapolation_above == 30


def test_an_unset_limit_has_the_fingerprint_that_stored_runs_carry(tmp_path):
    assert split_of(tmp_path, load(tmp_path, ROWS)).fingerprint == "dafedde5623fcda4"


def test_a_duplicate_is_no_further_label_but_stays_in_the_test_set(tmp_path):
    copies = [
        disguised(row, f"{row['id']}-{n}", n, smiles=[None, row["smiles"]][n])
        for row in ROWS[:10]
        for n in range(2)
    ]
    dataset = load(tmp_path, [*ROWS, *copies])
    split = split_of(tmp_path, dataset)
    assert (split.duplicates, split.duplicates_dropped, len(split.test)) == (20, 16, 12 + 4)
    assert sorted([*split.pool, *split.validation]) == [n for n in range(60) if n % 5 != 4]
    assert len(split.validation) == 5


def frames(count, *rows):
    """Synthetic trajectories of these molecules, whose last fifth is marked for testing."""
    return [
        disguised(row, f"{row['id']}-{n}", n, 0.02, set="test" if n >= 0.8 * count else "train")
        | {"energy": row["energy"] + n / 5000}
        for row in rows
        for n in range(count)
    ]


def test_frames_of_one_molecule_split_by_structure(tmp_path):
    rows = frames(50, ROWS[20])
    leak = disguised(rows[-1], "leak", set="train")
    dataset = load(tmp_path, [*rows, leak])
    with pytest.raises(InputError, match=r"same structure as one held out, such as leak = .*-49"):
        split_of(tmp_path, dataset, by="structure", column="set")
    split = split_of(tmp_path, dataset, by="structure", column="set", on_overlap="drop-from-pool")
    assert (len(split.test), len(split.validation), len(split.pool)) == (10, 5, 35)
    assert split.overlap_dropped == 1


@pytest.mark.parametrize(
    ("molecules", "settings", "message"),
    [
        (1, {"test_share": 0.2}, 'are all one molecule.* set by = "structure".$'),
        (1, {"column": "set"}, 'are all one molecule.* set by = "structure".$'),
        (1, {"column": "set", "on_overlap": "drop-from-pool"}, 'set by = "structure".$'),
        (1, {"test_share": 0.2, "validation": 500}, '"structure" and lower validation.$'),
        (3, {"test_share": 0.2}, 'are only 3 molecules.* set by = "structure".$'),
        (3, {"column": "set"}, 'are only 3 molecules.* set by = "structure".$'),
    ],
)
def test_frames_of_few_molecules_are_offered_a_split_by_structure(
    tmp_path, molecules, settings, message
):
    dataset = load(tmp_path, frames(20, *ROWS[20 : 20 + molecules]))
    with pytest.raises(InputError, match=message):
        split_of(tmp_path, dataset, **settings)


@pytest.mark.parametrize(
    ("settings", "size", "cures"),
    [
        ({}, 45, "43 or less; or in [split], lower validation."),
        ({}, 49, "43 or less."),
        ({"extrapolation_above": 4}, 43, "or less; or in [split], take out extrapolation_above."),
        ({"extrapolation_above": 4}, 46, "take out extrapolation_above and lower validation."),
    ],
)
def test_a_pool_too_small_says_what_was_left_out_and_what_would_help(
    tmp_path, settings, size, cures
):
    dataset = load(tmp_path, [*ROWS, COPY, disguised(ROWS[0], "again")])
    split = split_of(tmp_path, dataset, on_overlap="drop-from-pool", **settings)
    check_pool(dataset, split, len(split.pool))
    with pytest.raises(InputError) as refusal:
        check_pool(dataset, split, size)
    message = str(refusal.value)
    assert message.endswith(cures)
    assert "12 are for testing, 5 are for validation" in message
    assert "1 is left out for repeating another exactly" in message
    assert settings or "1 is left out as the same molecule as one held out" in message
    assert ("more than 4 heavy atoms" in message) == bool(settings)


@pytest.fixture(scope="module")
def conformers(tmp_path_factory):
    """200 structures of 80 molecules. The third copy of each repeats its original exactly."""
    rows = qm9_rows(80, step=5)
    copies = [
        disguised(row, f"{row['id']}-{n}", n, noise, origin=origin)
        for index, row in enumerate(rows)
        for n, (noise, origin) in enumerate([(0.01, "pool"), (0.01, "other"), (0, "pool")])
        if n < index % 4
    ]
    return load(tmp_path_factory.mktemp("conformers"), rows + copies)


RULES = st.one_of(
    st.just({"test_origins": ["held-out"]}),
    st.just({"test_origins": ["other"]}),
    st.fixed_dictionaries({"test_share": st.floats(0.05, 0.4)}),
)
BY = st.sampled_from(["molecule", "structure"])


@given(RULES, BY, st.integers(0, 2**40), st.integers(1, 8), st.none() | st.integers(5, 7))
def test_every_split_keeps_the_rules(conformers, rule, by, seed, validation, above):
    settings = {"by": by, "seed": seed, "validation": validation, "extrapolation_above": above}
    split = build_split(conformers, SplitSettings(on_overlap="drop-from-pool", **rule, **settings))
    names = conformers.molecules.ids
    geometries = np.array([name.removesuffix("-2") for name in names])
    groups = np.array([name.split("-")[0] for name in names]) if by == "molecule" else geometries
    sets = [set(groups[rows]) for rows in (split.test, split.validation, split.pool)]
    assert len(set.union(*sets)) == sum(map(len, sets))
    trainable = np.concatenate([split.pool, split.validation])
    assert len(set(geometries[trainable])) == len(trainable)
    assert split.duplicates == 20
    counted = split.too_large_for_pool + split.overlap_dropped + split.duplicates_dropped
    assert len(split.test) + len(trainable) + counted + split.unseen_element == 200
    assert 0 < len(split.validation) <= max(validation, 3)
    assert by == "molecule" or len(split.validation) == validation
    largest = conformers.molecules.heavy_atoms[trainable].max()
    assert largest <= split.extrapolation_above == (above or largest)
    assert above or split.too_large_for_pool == 0
    ranks = [
        np.linalg.matrix_rank(conformers.composition[rows]) for rows in (split.pool, trainable)
    ]
    assert ranks[0] == ranks[1]
    if share := rule.get("test_share"):
        assert split.overlap_dropped == 0
        assert len(sets[0]) + split.unseen_element >= round(len({*groups}) * share) >= len(sets[0])


CURES = {
    'set by = "structure"': {"by": "structure"},
    'set on_overlap = "drop-from-pool"': {"on_overlap": "drop-from-pool"},
    "take out extrapolation_above": {"extrapolation_above": None},
    "lower validation": {"validation": 1},
    "lower test_share": {"test_share": 0.1},
}


@given(RULES, BY, st.integers(170, 500), st.none() | st.integers(1, 7))
def test_every_cure_that_a_refusal_names_works(conformers, rule, by, validation, above):
    settings = {**rule, "by": by, "validation": validation, "extrapolation_above": above}
    with pytest.raises(InputError) as refusal:
        build_split(conformers, SplitSettings(**settings))
    for cure in str(refusal.value).split("[split], ")[1].removesuffix(".").split(", or "):
        changes = {key: value for each in cure.split(" and ") for key, value in CURES[each].items()}
        assert len(build_split(conformers, SplitSettings(**settings | changes)).pool)
