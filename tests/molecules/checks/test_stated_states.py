"""A charge or spin that a file states is used or refused, never dropped. Synthetic files."""

import uuid

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from rdkit import Chem
from rdkit.Chem import AllChem

from headstart.errors import InputError
from headstart.molecules.dataset import read_new_table
from headstart.molecules.settings import DataSettings

OXYGEN = "O 0.0 0.0 0.0\nO 0.0 0.0 1.21\n"


def read(path, **settings):
    return read_new_table(path, DataSettings(**settings)).molecules


def states(path, **settings):
    return [(molecule.charge, molecule.unpaired) for molecule in read(path, **settings)]


def oxygen_parquet(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    geometry = {"numbers": [[8, 8]], "positions": [[0, 0, 0, 0, 0, 1.21]]}
    pq.write_table(pa.table(geometry | columns), path)
    return path


def test_a_structs_fields_are_columns(tmp_path):
    path = oxygen_parquet(tmp_path / "m.parquet", info=[{"charge": 0, "multiplicity": 3}])
    with pytest.raises(InputError, match=r"'info\.multiplicity' seems to hold the spin"):
        read(path)
    assert states(path, multiplicity="info.multiplicity") == [(0, 2)]


@pytest.mark.parametrize(
    "column",
    [
        {"spin_state": ["high spin"]},
        {"total_formal_charge": [-2]},
        {"spin_quantum_number": [1]},
        {"total_magnetization": [2.0]},
    ],
)
def test_a_state_under_another_name_is_refused(tmp_path, column):
    with pytest.raises(InputError, match="is not in use"):
        read(oxygen_parquet(tmp_path / "m.parquet", **column))


def test_the_smiles_of_an_ion_needs_a_charge_column(tmp_path):
    with pytest.raises(InputError, match="SMILES of an ion"):
        read(oxygen_parquet(tmp_path / "m.parquet", smiles=["[O-][O-]"]))


def test_a_column_is_ignored_in_any_case(tmp_path):
    path = oxygen_parquet(tmp_path / "m.parquet", Charge=[2])
    assert states(path, ignore_columns=["charge"]) == [(0, 0)]


def test_a_folder_labels_even_a_single_shard(tmp_path):
    oxygen_parquet(tmp_path / "multiplicity=3" / "part.parquet")
    assert states(tmp_path) == [(0, 2)]


@pytest.mark.parametrize("comment", ["name=o2,multiplicity=3", "charge=2 charge=0"])
def test_a_loosely_written_comment_is_refused(tmp_path, comment):
    (tmp_path / "m.xyz").write_text(f"2\n{comment}\n{OXYGEN}")
    with pytest.raises(InputError, match=r"Write multiplicity=3|gives charge twice"):
        read(tmp_path / "m.xyz")


def test_a_loose_neutral_singlet_and_quoted_text_pass(tmp_path):
    (tmp_path / "m.xyz").write_text(f'2\ncharge: 0 mult: 1 note="not charge=2"\n{OXYGEN}')
    assert states(tmp_path / "m.xyz") == [(0, 0)]


def test_a_gaussian_input_keeps_its_state(tmp_path):
    (tmp_path / "m.gjf").write_text(f"#P b3lyp/6-31g\n\nOxygen\n\n0 3\n{OXYGEN}\n")
    assert states(tmp_path / "m.gjf") == [(0, 2)]


def write_sdf(path, all_smiles, hydrogens=True):
    with Chem.SDWriter(str(path)) as writer:
        for smiles in all_smiles:
            record = Chem.AddHs(Chem.MolFromSmiles(smiles))
            AllChem.EmbedMolecule(record, randomSeed=1)
            record.SetProp("ID", smiles)
            writer.write(record if hydrogens else Chem.RemoveHs(record))
    return path


def test_every_record_of_an_sdf_is_read_with_its_state(tmp_path):
    path = write_sdf(tmp_path / "m.sdf", ["CCO", "[O-]C([O-])=O", "C[CH2]"])
    assert states(path) == [(0, 0), (-2, 0), (0, 1)]
    assert read(path)[0].id == "CCO"


def test_an_sdf_without_hydrogens_is_refused(tmp_path):
    with pytest.raises(InputError, match="record 1 needs 3D coordinates for every atom"):
        read(write_sdf(tmp_path / "m.sdf", ["CCO"], hydrogens=False))


def test_a_pattern_stays_in_its_folder_and_a_linked_folder_is_followed(tmp_path):
    for name in ("data/a", "data/old/b", "elsewhere/c"):
        oxygen_parquet(tmp_path / f"{name}.parquet", id=[name])
    (tmp_path / "data" / "linked").symlink_to(tmp_path / "elsewhere")
    assert read(tmp_path / "data" / "*.parquet").ids.tolist() == ["data/a"]
    assert len(read(tmp_path / "data")) == 3


@pytest.mark.parametrize("kind", [pa.uuid(), pa.binary()])
def test_binary_ids_become_text(tmp_path, kind):
    name = uuid.UUID(int=2**127 + 1)
    path = oxygen_parquet(tmp_path / "m.parquet", id=pa.array([name.bytes], kind))
    assert uuid.UUID(read(path)[0].id) == name
