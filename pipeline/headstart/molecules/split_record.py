"""The split as a table in the cache, for people and their tools to read."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from headstart.errors import InputError
from headstart.files import atomic_write
from headstart.molecules.table import Texts


def keep_record(path: Path, ids_by_set: Mapping[str, Texts]) -> None:
    """Write the record if it is missing or damaged, and refuse one that says something else.

    It never decides the split, so whoever edited it would not get the split that they meant.
    Checksums tell the two apart: damage breaks them, while an editor saves a sound file.
    """
    names = pa.array(list(ids_by_set))
    counts = [len(ids) for ids in ids_by_set.values()]
    record = pa.table(
        {
            "id": np.concatenate(list(ids_by_set.values())),
            "set": names.take(np.repeat(np.arange(len(names)), counts)),
        }
    )
    stored = _read_if_sound(path)
    if stored is not None and stored.equals(record):
        return
    if stored is not None and not _says_the_same(stored, record):
        raise InputError(
            f"{path}: this stored split was edited: it is not the split that the study file and "
            "the data give. Delete it to have it written again. To choose a split of your own, "
            "use [split] column."
        )
    with atomic_write(path) as stream:
        pq.write_table(record, stream, use_dictionary=False, write_page_checksum=True)


def _read_if_sound(path: Path) -> pa.Table | None:
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            stored = file.read(use_threads=False)
            return stored if stored.num_rows == file.metadata.num_rows else None
    except (OSError, ValueError, pa.ArrowException):
        return None


def _says_the_same(stored: pa.Table, record: pa.Table) -> bool:
    """Whatever its columns' names and types, which no checksum covers."""
    try:
        return bool(stored.rename_columns(record.column_names).cast(record.schema).equals(record))
    except pa.ArrowException:
        return False
