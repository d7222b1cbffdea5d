"""All the files of a source, as one set of frames."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from headstart.errors import InputError
from headstart.molecules.checks import limits
from headstart.molecules.readers.atoms import read_with_ase
from headstart.molecules.readers.frames import Frames, joined
from headstart.molecules.readers.names import is_ignored
from headstart.molecules.readers.parquet import read_parquet
from headstart.molecules.readers.source import Source, is_parquet
from headstart.molecules.settings import DataSettings

FILE_COLUMN = "file"
"""Added to shards: the file's name without its extension and shard number."""


def read_frames(source: Source, settings: DataSettings) -> Frames:
    if frames := joined(_batches(source, settings)):
        return frames
    raise InputError(f"{source.name}: holds no structures.")


def _batches(source: Source, settings: DataSettings) -> Iterator[Frames]:
    structures = 0
    for path in source.files:
        labels = _labels(path.relative_to(source.root))
        if len(source.files) == 1:
            del labels[FILE_COLUMN]
        for frames in _read_file(path, settings):
            structures += len(frames.sizes)
            limits.check_structures(structures, source.name)
            columns = {name: pa.repeat(label, len(frames.sizes)) for name, label in labels.items()}
            columns |= dict(zip(frames.columns.column_names, frames.columns.columns, strict=True))
            kept = {name: each for name, each in columns.items() if not is_ignored(name, settings)}
            yield replace(frames, columns=pa.table(kept))


def _labels(path: Path) -> dict[str, str]:
    """What a shard's path says: its name, and folders such as `origin=water`."""
    folders = dict(part.split("=", 1) for part in path.parts[:-1] if "=" in part)
    return {FILE_COLUMN: re.sub(r"(-\d+-of-\d+.*)?(\.[A-Za-z]\w*)+$", "", path.name), **folders}


def _read_file(path: Path, settings: DataSettings) -> Iterator[Frames]:
    try:
        yield from (read_parquet if is_parquet(path) else read_with_ase)(path, settings)
    except (InputError, MemoryError):
        raise
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text. Save it as UTF-8.") from None
    except Exception as error:  # each of ASE's readers and each decompressor has its own
        raise InputError(
            f"{path}: cannot be read as molecules ({type(error).__name__}: {error}). It must be "
            "a whole file in parquet, extended XYZ or another format that ASE reads."
        ) from None
