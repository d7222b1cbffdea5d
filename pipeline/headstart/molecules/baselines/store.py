"""Single points on disk.

Each writer adds whole files under a name of its own and changes none, so the store needs no
lock, on any file system, and a kill loses only the last few seconds. Nothing says what a writer's
method really computed, so its results are used only once a few of them have come out again.
"""

import hashlib
import struct
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import batched, pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from headstart.files import atomic_write
from headstart.molecules.baselines.method import Method, SinglePoint, single_points
from headstart.molecules.baselines.witnesses import witnesses
from headstart.molecules.structures import Molecules
from headstart.workers.batches import BatchMap, Crash

_BATCH_SIZES = (8, 64)
"""Small when there is little to do, so that all workers have some."""
_SECONDS_BETWEEN_WRITES = 5


def _keys(molecules: Molecules) -> list[bytes]:
    states = zip(molecules.charge.tolist(), molecules.unpaired.tolist(), strict=True)
    numbers, positions = molecules.numbers, molecules.positions
    contents = (
        struct.pack("<qq", *state) + numbers[start:end].tobytes() + positions[start:end].tobytes()
        for state, (start, end) in zip(states, pairwise(molecules.offsets.tolist()), strict=True)
    )
    return [hashlib.blake2b(content, digest_size=16).digest() for content in contents]


def _packed(point: SinglePoint) -> bytes:
    charges = b"" if point.charges is None else point.charges.astype("<f8").tobytes()
    return struct.pack("<dd", point.energy_kcal, point.cpu_seconds) + charges


def _unpacked(record: bytes) -> SinglePoint:
    charges = np.frombuffer(record, "<f8", offset=16) if len(record) > 16 else None
    energy_kcal, cpu_seconds = struct.unpack_from("<dd", record)
    return SinglePoint(energy_kcal, cpu_seconds, charges)


@dataclass
class _Writer:
    """What another process left."""

    records: dict[bytes, bytes] = field(default_factory=dict)
    confirmed: set[object] = field(default_factory=set)
    """The kinds of structure for which one of its results has come out again."""


class Store:
    """The results of one method. Without a folder, they last as long as the object.

    Failures are remembered only in memory: their cause may be the machine's, and mended.
    """

    def __init__(self, method: Method, label: str, folder: Path | None) -> None:
        self._method, self._label, self._folder = method, label, folder
        self._name = uuid.uuid4().hex
        self._records: dict[bytes, bytes] = {}
        self._failures: dict[bytes, str] = {}
        self._others: dict[str, _Writer] = defaultdict(_Writer)
        self._unwritten: list[bytes] = []
        self._files_read: set[Path] = set()
        self._written_at = time.monotonic()

    def missing(self, molecules: Molecules) -> int:
        lacking = self._lacking(_keys(molecules))
        return len(lacking) - sum(map(len, self._offers(lacking).values()))

    def __call__(self, molecules: Molecules, batch_map: BatchMap) -> list[SinglePoint | str]:
        keys = _keys(molecules)
        while offers := self._offers(self._lacking(keys)):
            self._take_confirmed(molecules, keys, offers, batch_map)
        rows = list(self._lacking(keys).values())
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

    def _calculated(
        self,
        molecules: Molecules,
        batches: Sequence[Sequence[int]],
        batch_map: BatchMap,
        label: str,
    ) -> Iterator[tuple[int, SinglePoint | str | Crash]]:
        for index, result in batch_map(
            partial(single_points, self._method),
            (molecules.take(batch) for batch in batches),
            label=label,
            total=len(batches),
        ):
            for place, row in enumerate(batches[index]):
                yield row, result if isinstance(result, Crash) else result[place]

    def _compute(
        self,
        molecules: Molecules,
        keys: Sequence[bytes],
        batches: Sequence[Sequence[int]],
        batch_map: BatchMap,
    ) -> Iterator[tuple[int, str]]:
        """Keeps the results, and yields the rows whose worker died, with the cause."""
        for row, point in self._calculated(molecules, batches, batch_map, self._label):
            if isinstance(point, Crash):
                yield row, point.cause
            elif isinstance(point, str):
                self._failures[keys[row]] = point
            else:
                self._records[keys[row]] = _packed(point)
                self._unwritten.append(keys[row])
            if time.monotonic() - self._written_at > _SECONDS_BETWEEN_WRITES:
                self._write()

    def _take_confirmed(
        self,
        molecules: Molecules,
        keys: Sequence[bytes],
        offers: dict[str, list[int]],
        batch_map: BatchMap,
    ) -> None:
        """Take each writer's results for these rows, or forget the writer."""
        asked = {
            name: witnesses(molecules, rows, self._others[name].confirmed)
            for name, rows in offers.items()
        }
        batches = list(batched((row for rows in asked.values() for row in rows), _BATCH_SIZES[1]))
        label = f"Checking the cache of {self._label}"
        again = dict(self._calculated(molecules, batches, batch_map, label)) if batches else {}
        for name, rows in offers.items():
            records = self._others[name].records
            verdicts = {
                point.agrees_with(_unpacked(records[keys[row]]))
                for row in asked[name]
                if isinstance(point := again[row], SinglePoint)  # a time-out proves nothing
            }
            if verdicts == {True} or not asked[name]:
                self._records.update((keys[row], records[keys[row]]) for row in rows)
            else:
                del self._others[name]

    def _lacking(self, keys: Sequence[bytes]) -> dict[bytes, int]:
        """One row for each geometry that has no result yet."""
        known = self._records, self._failures
        return {
            key: row for row, key in enumerate(keys) if key not in known[0] and key not in known[1]
        }

    def _offers(self, lacking: dict[bytes, int]) -> dict[str, list[int]]:
        """For each other writer, the rows that it is the first to have."""
        if lacking:
            self._read()
        left = dict(lacking)
        offers = {
            name: sorted(left.pop(key) for key in writer.records.keys() & left.keys())
            for name, writer in self._others.items()
        }
        return {name: rows for name, rows in offers.items() if rows}

    def _read(self) -> None:
        files = set(self._folder.glob("*.parquet")) if self._folder else set()
        for path in sorted(files - self._files_read):
            self._files_read.add(path)
            try:
                with pq.ParquetFile(path, page_checksum_verification=True) as file:
                    table = file.read(use_threads=False)
                records = zip(table["key"].to_pylist(), table["record"].to_pylist(), strict=True)
            except (OSError, KeyError, UnicodeError, pa.ArrowException):
                continue  # damaged: its molecules are computed again
            self._others[path.stem.partition("-")[0]].records.update(records)

    def _write(self) -> None:
        keys, self._unwritten, self._written_at = self._unwritten, [], time.monotonic()
        if keys and self._folder:
            path = self._folder / f"{self._name}-{len(self._files_read)}.parquet"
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
