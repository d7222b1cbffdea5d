"""Single points on disk.

Each writer adds whole files under names of its own and changes none, so the store needs no
lock, on any file system, and a kill loses only the last few seconds.
"""

import hashlib
import struct
import time
import uuid
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import batched
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from headstart.files import atomic_write
from headstart.molecules.baselines.method import Method, SinglePoint, single_points
from headstart.molecules.structures import Molecule, Molecules
from headstart.workers.batches import BatchMap, Crash

_BATCH_SIZES = (8, 64)
"""Small when there is little to do, so that all workers have some."""
_SECONDS_BETWEEN_WRITES = 5


def _key(molecule: Molecule) -> bytes:
    state = struct.pack("<qq", molecule.charge, molecule.unpaired)
    content = state + molecule.numbers.tobytes() + molecule.positions.tobytes()
    return hashlib.blake2b(content, digest_size=16).digest()


def _packed(point: SinglePoint) -> bytes:
    charges = b"" if point.charges is None else point.charges.astype("<f8").tobytes()
    return struct.pack("<dd", point.energy_kcal, point.cpu_seconds) + charges


def _unpacked(record: bytes) -> SinglePoint:
    charges = np.frombuffer(record, "<f8", offset=16) if len(record) > 16 else None
    energy_kcal, cpu_seconds = struct.unpack_from("<dd", record)
    return SinglePoint(energy_kcal, cpu_seconds, charges)


class Store:
    """The results of one method in one version.

    Failures are remembered only in memory: their cause may be the machine's, and mended.
    """

    def __init__(self, method: Method, label: str, folder: Path) -> None:
        self._method, self._label, self._folder = method, label, folder
        self._records: dict[bytes, bytes] = {}
        self._failures: dict[bytes, str] = {}
        self._unwritten: list[bytes] = []
        self._files_read: set[Path] = set()
        self._written_at = time.monotonic()

    def missing(self, molecules: Molecules) -> int:
        return len(self._lacking([_key(molecule) for molecule in molecules]))

    def __call__(self, molecules: Molecules, batch_map: BatchMap) -> list[SinglePoint | str]:
        keys = [_key(molecule) for molecule in molecules]
        rows = self._lacking(keys)
        # After a crash, its batch is tried one molecule at a time, and a lone one once more.
        for size in (int(np.clip(len(rows) // 32, *_BATCH_SIZES)), 1, 1):
            if not rows:
                break
            try:
                crashes = dict(self._compute(molecules, keys, list(batched(rows, size)), batch_map))
            finally:
                self._write()
            rows = sorted(crashes)
        self._failures.update({keys[row]: f"it crashed ({crashes[row]})" for row in rows})
        return [self._failures.get(key) or _unpacked(self._records[key]) for key in keys]

    def _compute(
        self,
        molecules: Molecules,
        keys: Sequence[bytes],
        batches: Sequence[Sequence[int]],
        batch_map: BatchMap,
    ) -> Iterator[tuple[int, str]]:
        """Keeps the results, and yields the rows whose worker died, with the cause."""
        for index, result in batch_map(
            partial(single_points, self._method),
            (molecules.take(batch) for batch in batches),
            label=self._label,
            total=len(batches),
        ):
            if isinstance(result, Crash):
                yield from ((row, result.cause) for row in batches[index])
                continue
            for row, point in zip(batches[index], result, strict=True):
                if isinstance(point, str):
                    self._failures[keys[row]] = point
                else:
                    self._records[keys[row]] = _packed(point)
                    self._unwritten.append(keys[row])
            if time.monotonic() - self._written_at > _SECONDS_BETWEEN_WRITES:
                self._write()

    def _lacking(self, keys: Sequence[bytes]) -> list[int]:
        """One row for each geometry that has no result yet."""
        if any(key not in self._records and key not in self._failures for key in keys):
            self._read()
        rows = {key: row for row, key in enumerate(keys) if key not in self._records}
        return [row for key, row in rows.items() if key not in self._failures]

    def _read(self) -> None:
        for path in sorted(set(self._folder.glob("*.parquet")) - self._files_read):
            self._files_read.add(path)
            try:
                with path.open("rb") as stream:
                    table = pq.ParquetFile(stream, page_checksum_verification=True).read()
                records = zip(table["key"].to_pylist(), table["record"].to_pylist(), strict=True)
            except (OSError, KeyError, pa.ArrowException):
                continue  # damaged: its molecules are computed again
            for key, record in records:
                self._records.setdefault(key, record)

    def _write(self) -> None:
        keys, self._unwritten, self._written_at = self._unwritten, [], time.monotonic()
        if keys:
            path = self._folder / f"{uuid.uuid4().hex}.parquet"
            table = pa.table({"key": keys, "record": [self._records[key] for key in keys]})
            with atomic_write(path) as stream:
                pq.write_table(
                    table,
                    stream,
                    use_dictionary=False,
                    write_statistics=False,
                    write_page_checksum=True,
                )
            self._files_read.add(path)
