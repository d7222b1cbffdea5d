from dataclasses import replace

import numpy as np
import openpyxl
import pytest
from ase.build import molecule as built

from headstart.errors import InputError
from headstart.molecules.reactions import ScoredReaction, read_reactions
from tests.molecules.helpers import load

IDS = ("H2", "CO", "H2CO", "CH3OH", "C2H2", "C6H6", "OH", "H", "CH4")
HEADER = "reaction,id,coefficient\n"
HYDROGENATION = "r1,CO,-1\nr1,H2,-2\nr1,CH3OH,1\n"


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """Textbook geometries with synthetic energies. H is an isolated atom, and CH4 is excluded."""
    rows = [
        {
            "id": name,
            "numbers": (atoms := built(name.rstrip("-"))).numbers.tolist(),
            "positions": atoms.positions.ravel().tolist(),
            "energy": -float(sum({1: 0.58, 6: 38.1, 8: 75.2}[z] for z in atoms.numbers)) + n / 100,
            "charge": -name.count("-"),
            "unpaired": int(name in ("OH", "H")),
        }
        for n, name in enumerate([*IDS, "OH-"])
    ]
    return load(tmp_path_factory.mktemp("reactions"), rows, exclude=["CH4"])


def read(dataset, folder, text, name="reactions.csv"):
    if text is not None:
        (folder / name).write_text(text)
    settings = dataset.settings.model_copy(update={"reactions": name})
    return read_reactions(replace(dataset, settings=settings), folder)


def test_a_study_without_a_table_has_none(dataset, tmp_path):
    assert read_reactions(dataset, tmp_path) is None


def test_only_reactions_wholly_in_the_test_set_are_given_as_its_places(dataset, tmp_path):
    others = "r2,C2H2,-1\nr2,C6H6,0.333\natoms,H2,-1\natoms,H,2\nexcluded,CH4,-1\nexcluded,CO,1\n"
    reactions = read(dataset, tmp_path, HEADER + HYDROGENATION + others)
    assert len(reactions) == 4
    assert [each.name for each in reactions.within(np.arange(8))] == ["r1", "r2"]
    assert list(reactions.within(np.array([3, 0, 4, 1]))) == [
        ScoredReaction("r1", None, (3, 1, 0), (-1, -2, 1))
    ]


def test_two_sets_may_number_their_reactions_alike(dataset, tmp_path):
    text = "set,reaction,id,coefficient\nA,1,C2H2,-3\n,1,C6H6,1\nB,1,C2H2,3\nB,1,C6H6,-1\n"
    found = [(each.set, each.coefficients) for each in read(dataset, tmp_path, text).listed]
    assert found == [("A", (-3, 1)), ("B", (3, -1))]


def test_a_file_may_be_named_without_its_folder_and_extension(dataset, tmp_path):
    paths = np.array([f"all/{name}.xyz" for name in dataset.molecules.ids], dtype=object)
    in_files = replace(dataset, molecules=replace(dataset.molecules, ids=paths))
    table = HEADER + HYDROGENATION
    assert read(in_files, tmp_path, table) == read(dataset, tmp_path, table)


def test_a_table_reads_alike_however_it_was_saved(dataset, tmp_path):
    clean = read(dataset, tmp_path, HEADER + "r,H2,-1\nr,CO,-0.5\nr,CH3OH,0.5\n")
    typed = "My reactions\n\nReaction;ID;Coefficient\nr;H2;−1\n\nr; CO;-0,5\nr;CH3OH;+0,5\n"
    assert read(dataset, tmp_path, typed) == clean
    book = openpyxl.Workbook()
    for row in (HEADER.split(","), ("r", "H2", -1), ("r", "CO", -0.5), ("r", "CH3OH", 0.5)):
        book.active.append(row)
    book.save(tmp_path / "reactions.xlsx")
    assert read(dataset, tmp_path, None, "reactions.xlsx") == clean


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("r2,H2,-1\nr2,H3,1\n", "line 6, column 'id': .* has no structure.* 'H3'"),
        ("r2,C2H2,-3\nr2,C6H6,\n", "line 6, column 'coefficient': is empty"),
        ("r2,C2H2,-3\n,C6H6,1\n", "line 6, column 'reaction': is empty"),
        ("r2,CO,-1\nr2,H2CO,1\n", r"line 5: the reaction 'r2' is not balanced: it leaves \+2 H\."),
        ("r2,OH,-1\nr2,OH-,1\n", "line 5: .* not balanced: it leaves -1 charge"),
        ("r2,C2H2,-1\nr2,C6H6,0.3\n", "not balanced: it leaves -0.2 H, -0.2 C"),
        ("r2,C2H2,0\n", "line 5, column 'coefficient': is zero"),
        (HYDROGENATION, "line 7, column 'reaction': 'r1' is listed twice"),
    ],
)
def test_a_faulty_reaction_is_refused_with_its_line(dataset, tmp_path, rows, message):
    with pytest.raises(InputError, match=f"reactions.csv, .*{message}"):
        read(dataset, tmp_path, HEADER + HYDROGENATION + rows)
