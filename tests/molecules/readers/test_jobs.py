"""Charge and spin from the files beside a geometry. All are synthetic."""

import pytest

from headstart.errors import InputError
from headstart.molecules.dataset import read_new_table
from headstart.molecules.settings import DataSettings
from tests.molecules.helpers import atom_lines, load_file, qm9_rows, write_files

ROWS = qm9_rows(3)


def xyz(k, comment=""):
    return (
        f"{len(ROWS[k]['numbers'])}\nenergy: {ROWS[k]['energy']} {comment}\n{atom_lines(ROWS[k])}"
    )


def states(table):
    return [(each.charge, each.unpaired) for each in table.molecules]


def test_xtbs_files_hold_for_their_folder_and_an_edit_is_seen(tmp_path):
    files = {"a/.CHRG": "+1\r\n", "a/.UHF": " 1", "b/.UHF": "2\n", "a/other.xyz": xyz(0)}
    write_files(tmp_path / "set", files | {f"{n}/m.xyz": xyz(k) for k, n in enumerate("abc")})
    assert states(load_file(tmp_path, "set")) == [(1, 1), (1, 1), (0, 2), (0, 0)]
    assert states(load_file(tmp_path, "set/*/m.xyz")) == [(1, 1), (0, 2), (0, 0)]
    assert states(read_new_table(tmp_path / "set/b/m.xyz", DataSettings())) == [(0, 2)]
    (tmp_path / "set/a/.CHRG").write_text("-1")
    assert states(load_file(tmp_path, "set"))[0] == (-1, 1)


def test_files_that_state_a_neutral_singlet_leave_the_fingerprint_alone(tmp_path):
    write_files(tmp_path, {"m.xyz": xyz(0) + xyz(1)})
    before = load_file(tmp_path, "m.xyz").fingerprint
    write_files(tmp_path, {".CHRG": "0", ".UHF": "0"})
    assert load_file(tmp_path, "m.xyz").fingerprint == before


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("job.inp", "! PBE0 Opt\n# * xyz 0 1\n*XYZfile -2 3 start.xyz\n"),
        ("job.out", "|  1> ! PBE0\n|  2> * xyz -2 3\n"),
        ("job.gjf", "# HF/x\n\ntitle\n\n-2 3\nC 0 0 0\n"),
        ("job.log", " Charge = -2 Multiplicity = 3\n"),
    ],
)
def test_a_jobs_input_or_log_holds_for_its_geometries(tmp_path, name, text):
    files = {"job.xyz": xyz(0), "job_trj.xyz": xyz(0) * 2, "z.xyz": xyz(1), "z.inp": "$fix\n"}
    write_files(tmp_path / "set", files | {name: text})
    assert states(load_file(tmp_path, "set")) == [(-2, 2)] * 3 + [(0, 0)]


def test_a_file_beside_unlike_molecules_must_be_confirmed(tmp_path):
    write_files(tmp_path, {"m.xyz": xyz(0) + xyz(1), ".UHF": "2"})
    with pytest.raises(InputError, match=r'\.UHF: lies beside .* unpaired = "job.unpaired"'):
        load_file(tmp_path, "m.xyz")
    assert states(load_file(tmp_path, "m.xyz", unpaired="job.unpaired")) == [(0, 2)] * 2
    assert states(load_file(tmp_path, "m.xyz", ignore_columns=["job.unpaired"])) == [(0, 0)] * 2


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"m.xyz": xyz(0, "charge=0"), ".CHRG": "2"}, "'job.charge' seems to hold the total"),
        ({"m.xyz": xyz(0), ".CHRG": "two"}, "text such as 'two'"),
        ({"m.xyz": xyz(0), "m.inp": "* xyz 0 1\n$new_job\n* xyzfile 0 3\n"}, "'0 or 2'"),
    ],
    ids=range(3),
)
def test_a_doubtful_state_is_refused(tmp_path, files, message):
    write_files(tmp_path, files)
    with pytest.raises(InputError, match=message):
        load_file(tmp_path, "m.xyz")
