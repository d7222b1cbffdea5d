"""What structures are called, and which one a user's spelling of a name means."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from headstart.errors import listing
from headstart.molecules.settings import DataSettingsError
from headstart.molecules.structures import Indices
from headstart.tables.cells import cell_text

Ids = NDArray[np.object_]

NO_ROW = -1
_EXTENSION = re.compile(
    r"\.(?:xyz|extxyz|allxyz|trj|sdf|sd|mol|mol2|pdb|log|out|gjf|com|inp|traj|db|json|aselmdb"
    r"|parquet|npz|h5|hdf5)(?:\.(?:gz|bz2|xz))?(?=$|[#/])",
    re.IGNORECASE,
)


def numbered(count: int) -> Ids:
    return np.array([str(place) for place in range(1, count + 1)], dtype=object)


def path_ids(paths: Mapping[str, int]) -> Ids:
    """`a/b.xyz`, or `a/b.xyz#2` where a file or group holds several. A lone file's are numbers."""
    ids: list[str] = []
    for path, count in paths.items():
        start = f"{path}#" if path else ""
        ids += [path] if path and count == 1 else [f"{start}{k}" for k in range(1, count + 1)]
    return np.array(ids, dtype=object)


def check_ids(ids: Ids, where: str) -> None:
    if (missing := ids == "").any():
        place = f"the one after {ids[missing.argmax() - 1]}" if missing.argmax() else "the first"
        raise DataSettingsError(
            f"{where}: {missing.sum():,} of the structures have no id, such as {place}. "
            "Give each an id, or name another column with [data] id."
        )
    if len(set(ids)) < len(ids):
        repeated = [f"{name} ({count} times)" for name, count in Counter(ids).items() if count > 1]
        raise DataSettingsError(
            f"{where}: has duplicate ids: {listing(repeated)}. Give each structure its own id, "
            "name another column with [data] id, or list the column under [data] ignore_columns "
            "to have the structures called by their paths or places."
        )


def find_rows(ids: Iterable[str], names: Sequence[str]) -> Indices:
    """The row of `ids` that each name means, or `NO_ROW` if there is none or several.

    A path may lack its extension and its leading folders. `7` is `007`, as spreadsheets save it.
    """
    ids = list(ids)
    exact = _rows_by_key(enumerate(ids))
    rows = np.array([exact.get(name, NO_ROW) for name in names], dtype=np.int64)
    unmatched = np.flatnonzero(rows == NO_ROW).tolist()
    wanted = {at: _parts(names[at]) for at in unmatched if names[at]}
    if wanted:
        depths = {len(parts) for parts in wanted.values()}
        loose = _rows_by_key(
            (row, parts[-depth:])
            for row, name in enumerate(ids)
            for parts in [_parts(name)]
            for depth in (depths if _EXTENSION.search(name) else [len(parts)])
            if depth <= len(parts)
        )
        rows[list(wanted)] = [loose.get(parts, NO_ROW) for parts in wanted.values()]
    return rows


def _rows_by_key[K](keyed: Iterable[tuple[int, K]]) -> dict[K, int]:
    rows: dict[K, int] = {}
    for row, key in keyed:
        rows[key] = NO_ROW if key in rows else row
    return rows


def _parts(name: str) -> tuple[str, ...]:
    """As a table's cell would hold it: macOS stores the accents of a file's name apart."""
    parts = _EXTENSION.sub("", cell_text(name).replace("\\", "/")).split("/")
    return tuple(
        part.lstrip("0") if part.isdecimal() else part
        for part in parts
        if part not in ("", ".", "..")
    )
