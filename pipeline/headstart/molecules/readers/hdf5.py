"""HDF5 with a group for each molecule, as in ANI and SPICE.

Through h5py's low-level interface: the usual one is slower to open an array than to read it.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from headstart.molecules.checks import limits
from headstart.molecules.readers.arrays import block_of_arrays, find_among
from headstart.molecules.readers.frames import Block
from headstart.molecules.readers.names import POSITIONS, require_column
from headstart.molecules.settings import DataSettings


def read_hdf5(path: Path, settings: DataSettings) -> Iterator[Block]:
    """Every group that has positions, however deep."""
    wanted = (settings.positions,) if settings.positions else POSITIONS
    seen: set[str] = set()
    size = 0

    def load(key: str) -> NDArray[Any]:
        nonlocal size
        if isinstance(stored := arrays[key], np.ndarray):
            return stored
        array = np.empty(shapes[key], stored.dtype)
        size += array.nbytes
        limits.check_bytes(size, path)
        stored.read(h5py.h5s.ALL, h5py.h5s.ALL, array)
        return array

    with h5py.File(path, "r", locking=False) as file:  # clusters' file systems often lack locks
        for name, arrays in _groups(file["/"].id, ""):
            shapes = {key: shape for key in arrays if (shape := arrays[key].shape) is not None}
            seen.update(shapes)
            if find_among(tuple(key for key in shapes if len(shapes[key]) > 1), wanted):
                where = f"{path}: group {name!r}" if name else str(path)
                yield block_of_arrays(shapes, load, settings, where)._replace(group=name)
    if not size:
        require_column(sorted(seen), wanted, "[data] positions", path)


def _groups(group: h5py.h5g.GroupID, name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each group's path, with its attributes and its unread arrays; in the order of their names."""
    arrays: dict[str, Any] = {}
    if h5py.h5a.get_num_attrs(group):
        arrays = {key: np.asarray(value) for key, value in h5py.Group(group).attrs.items()}
    keys: list[bytes] = []
    group.links.iterate(keys.append)
    for key in keys:
        member = h5py.h5o.open(group, key)
        if isinstance(member, h5py.h5d.DatasetID):
            arrays[key.decode()] = member
        elif isinstance(member, h5py.h5g.GroupID):
            yield from _groups(member, f"{name}/{key.decode()}".lstrip("/"))
    yield name, arrays
