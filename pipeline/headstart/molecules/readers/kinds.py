"""Kinds of file, by their names; and what to do with those that are not read."""

import re
from pathlib import Path

from headstart.errors import InputError
from headstart.molecules.readers.patterns import is_hidden, matches, parse_pattern
from headstart.molecules.readers.text import PACKED


def _ending(extensions: str, packed: str = "") -> re.Pattern[str]:
    return re.compile(rf".*\.(?:{extensions}){packed}", re.IGNORECASE)


PARQUET = _ending("parquet|parq|pq")
XYZ = _ending("xyz|extxyz", PACKED)
SDF = _ending("sdf|sd|mol", PACKED)
HDF5 = _ending("h5|hdf5|hdf")
NPZ = _ending("npz")
_IN_A_FOLDER = (
    (PARQUET, XYZ, _ending("traj|db")),
    (SDF, HDF5, _ending("aselmdb")),
    (NPZ,),  # often an index beside the data
    (_ending("log", PACKED), _ending("out", PACKED), _ending("trj|allxyz")),
    (_ending("gjf|com"), _ending("pdb", PACKED)),
)
"""Of the files in a folder, those of the first of these rows that has any are read."""

CONVERSION = """\
    import ase, ase.io
    frames = [ase.Atoms(z, xyz, info={"energy": e, "charge": q}) for z, xyz, e, q in rows]
    ase.io.write("molecules.extxyz", frames)"""
_CONVERT = f"Load it into `rows` in Python, and write extended XYZ:\n{CONVERSION}"
_OPEN_BABEL = "Convert it with Open Babel: obabel FILE -O molecules.sdf"
_UNREAD = {
    _ending("zip|tar|tgz|tbz2|7z|rar", PACKED): ("an archive", "Unpack it, and name the folder."),
    _ending("zst|lz4"): (
        "a Zstandard or LZ4 file",
        "Unpack it, or pack it with gzip, bzip2 or xz.",
    ),
    _ending("csv|tsv|xlsx|xls|ods", PACKED): (
        "a table",
        "Name the files of structures with [data] molecules, and this one with [data] table. "
        f"Or, if it holds coordinates: {_CONVERT}",
    ),
    _ending("smi|smiles|inchi", PACKED): (
        "a list without coordinates",
        "Name the geometries at which the energies were computed.",
    ),
    _ending("pkl|pickle|joblib", PACKED): ("a Python pickle", _CONVERT),
    _ending("pt|pth"): ("a PyTorch file", _CONVERT),
    _ending("npy"): ("a single NumPy array", _CONVERT),
    _ending("mat"): ("a MATLAB file", _CONVERT),
    _ending("msgpack"): ("a MessagePack file", _CONVERT),
    _ending("jsonl", PACKED): ("a file of JSON lines", _CONVERT),
    _ending("lmdb|mdb"): ("an LMDB of pickles", _CONVERT),
    _ending("arrow|feather"): ("an Arrow file", _CONVERT),
    _ending("mol2", PACKED): ("a Tripos MOL2 file", _OPEN_BABEL),
    _ending("fchk|fch"): ("a Gaussian checkpoint", _OPEN_BABEL),
    _ending("molden"): ("a Molden file", _OPEN_BABEL),
    _ending("cml"): ("a CML file", _OPEN_BABEL),
}


def files_of_molecules(names: list[str], pattern: str, where: str) -> list[str]:
    """The files of molecules among `names`, in order."""
    names, parsed = sorted(name for name in names if not is_hidden(name)), parse_pattern(pattern)
    wanted = [name for name in names if matches(name, parsed)]
    for row in _IN_A_FOLDER:
        found = [files for kind in row if (files := list(filter(kind.fullmatch, wanted)))]
        if len(found) > 1:
            raise InputError(
                f"{where}: holds several kinds of file, such as {found[0][0]} and {found[1][0]}. "
                f"Name one file, or a pattern that ends in **/*{Path(found[0][0]).suffix}."
            )
        if found:
            return found[0]
    if wanted and pattern != "*":
        return wanted
    if len({Path(name).suffix for name in wanted}) == 1:
        refuse_unread(Path(where, wanted[0]))
    near = (
        f"There are files such as {', '.join(names[:3])}" if names else "There are no files at all"
    )
    raise InputError(
        f"{where}: matches no file of molecules. {near}. Name the file, or a pattern: `*` stands "
        "for a part of one name, and `**` for any folders."
    )


def refuse_unread(path: Path) -> None:
    for ending, (kind, cure) in _UNREAD.items():
        if ending.fullmatch(path.name):
            raise InputError(f"{path}: is {kind}, from which headstart reads no molecules. {cure}")


def why_unreadable(path: Path, error: Exception) -> str:
    is_text = XYZ.fullmatch(path.name) or SDF.fullmatch(path.name)
    if is_text and isinstance(error, UnicodeDecodeError):
        return f"{path}: is not UTF-8 text. Save it as UTF-8."
    cause = f"{type(error).__name__}: {str(error).strip().partition('\n')[0][:160]}"
    if any(kind.fullmatch(path.name) for row in _IN_A_FOLDER[:3] for kind in row):
        return f"{path}: cannot be read ({cause}). It may be cut short: copy or write it again."
    return (
        f"{path}: is damaged, or of a kind that neither headstart nor ASE reads ({cause}). "
        + _CONVERT
    )
