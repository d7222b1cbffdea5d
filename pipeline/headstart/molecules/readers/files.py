"""All the files of a source, as one set of frames."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from headstart.errors import InputError
from headstart.molecules.checks import limits
from headstart.molecules.readers import kinds
from headstart.molecules.readers.arrays import read_npz
from headstart.molecules.readers.frames import Block, Frames, joined
from headstart.molecules.readers.jobs import JOB_CHARGE, JobState
from headstart.molecules.readers.names import is_ignored
from headstart.molecules.readers.source import Source
from headstart.molecules.readers.text import open_text
from headstart.molecules.readers.xyz import is_atom_count, read_xyz
from headstart.molecules.settings import DataSettings, DataSettingsError

FILE_COLUMN = "file"
"""Added to shards: the file's name without its extension and shard number."""
_FILE_ENDING = re.compile(r"(-\d+-of-\d+.*)?(\.[A-Za-z]\w*)+$")


def read_frames(source: Source, settings: DataSettings) -> Frames:
    paths: Counter[str] = Counter()
    frames = joined(_blocks(source, settings, paths))
    if frames is None:
        raise InputError(f"{source.name}: holds no structures.")
    kept = [name for name in frames.columns.column_names if not is_ignored(name, settings)]
    return replace(frames, columns=frames.columns.select(kept), paths=paths)


def _blocks(source: Source, settings: DataSettings, paths: Counter[str]) -> Iterator[Block]:
    structures, several = 0, len(source.files) > 1
    # As for xtb, a structure without such a file is neutral, and has no unpaired electron.
    unstated = {column: "0" for each in source.job_states.values() for column in each.values}
    compositions: dict[str, list[int]] = {}
    for name in source.files:
        labels, prefix = _labels(name, several) | unstated, "" if source.is_file else name
        if state := source.job_states.get(name):
            labels |= state.values
        for block in _read_file(source.root / name, settings, several):
            if count := len(block.sizes):
                structures += count
                limits.check_structures(structures, source.name)
                if state and state.folder is not None:
                    elements = sorted(block.numbers.tolist())
                    if compositions.setdefault(state.folder, elements) != elements:
                        _check_is_meant(state, source.root / state.folder, settings)
                paths[f"{prefix}/{block.group}".strip("/")] += count
                own = {"group": block.group} if block.group else {}
                yield block._replace(values={**labels, **own, **block.values})


def _check_is_meant(state: JobState, folder: Path, settings: DataSettings) -> None:
    """Beside unlike molecules, xtb's file may be left over from a job on one of them."""
    for column, text in state.values.items():
        is_charge = column == JOB_CHARGE
        named = settings.charge if is_charge else settings.unpaired or settings.multiplicity
        if text != "0" and not named and not is_ignored(column, settings):
            file, key = (".CHRG", "charge") if is_charge else (".UHF", "unpaired")
            raise DataSettingsError(
                f"{folder / file}: lies beside molecules of several formulas. If its {text!r} "
                f'holds for them all, set [data] {key} = "{column}"; if not, set '
                f'ignore_columns = ["{column}"].'
            )


def _labels(name: str, several: bool) -> dict[str, str]:
    """What a file's path says: its name, its folders, and folders such as `origin=water`."""
    *folders, file = name.split("/")
    labels = {FILE_COLUMN: _FILE_ENDING.sub("", file)} if several else {}
    if folders:
        labels |= {"folder": folders[-1], "top_folder": folders[0]}
    return labels | dict(folder.split("=", 1) for folder in folders if "=" in folder)


def _read_file(path: Path, settings: DataSettings, several: bool) -> Iterator[Block]:
    try:
        yield from _reader(path)(path, settings)
    except DataSettingsError as error:
        if not several:
            raise
        raise DataSettingsError(
            f"{error} If this file holds no molecules, name a folder or pattern that leaves it out."
        ) from None
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each library's readers and each decompressor have their own
        raise InputError(kinds.why_unreadable(path, error)) from None


def _reader(path: Path) -> Callable[[Path, DataSettings], Iterator[Block]]:
    """Each library is imported only for its own files."""
    name = path.name
    if kinds.XYZ.fullmatch(name):
        return read_xyz
    if kinds.NPZ.fullmatch(name):
        return read_npz
    if kinds.PARQUET.fullmatch(name):
        from headstart.molecules.readers.parquet import read_parquet

        return read_parquet
    if kinds.SDF.fullmatch(name):
        from headstart.molecules.readers.sdf import read_sdf

        return read_sdf
    if kinds.HDF5.fullmatch(name):
        from headstart.molecules.readers.hdf5 import read_hdf5

        return read_hdf5
    kinds.refuse_unread(path)
    with open_text(path, errors="replace") as stream:
        if is_atom_count(stream.readline(100)):  # as in xtbopt.log and xtb.trj
            return read_xyz
    from headstart.molecules.readers.ase_files import read_with_ase

    return read_with_ase
