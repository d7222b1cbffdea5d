"""The cells of a user's file, before anything is known about its header."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from headstart.errors import InputError

MAX_BYTES = 200_000_000
MAX_PARQUET_ROWS = 5_000_000

_TEXT = (".csv", ".tsv", ".txt", ".tab")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")

Row = Sequence[object]


@dataclass(frozen=True)
class Sheet:
    """One candidate for the table: a workbook's sheet, or a text split at one separator."""

    rows: Iterator[Row]
    place: Callable[[int], str]
    """Words for where a row is, such as `line 7`, given its number from 0."""
    name: str | None = None
    separator: str | None = None
    has_quotes: bool = False


def read_sheets(path: Path) -> list[Sheet]:
    """Every candidate for the table in `path`, chosen by its extension."""
    suffix = path.suffix.lower()
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: is above the limit of {MAX_BYTES // 10**6} MB for a table.")
        if suffix in _TEXT:
            data = path.read_bytes()
            data.decode()  # rows are decoded as they are read, which is too late to refuse
            return [_separated(path, data, mark) for mark in ",;\t|"]
        if suffix in (".json", ".jsonl"):
            return [_json(path, path.read_text(encoding="utf-8-sig"))]
        if suffix in _WORKBOOKS:
            from headstart.tables.workbooks import read_workbook

            return [_worksheet(name, rows) for name, rows in read_workbook(path).items()]
        if suffix in (".parquet", ".pq"):
            return [_parquet(path)]
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or error}).") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text. Save it as 'CSV UTF-8' or as xlsx.") from None
    raise InputError(
        f"{path}: is not a kind of table that headstart reads. "
        "Save it as .csv, .tsv, .xlsx, .json or .parquet."
    )


def _separated(path: Path, data: bytes, separator: str) -> Sheet:
    def reader() -> Any:
        lines = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig")
        return csv.reader(lines, delimiter=separator, skipinitialspace=True)

    def rows() -> Iterator[Row]:
        try:
            yield from map(tuple, reader())  # the garbage collector soon stops following a tuple
        except csv.Error as error:
            raise InputError(
                f"{path}, line {first_lines()[-1]}: {error}. Is a quotation mark unclosed?"
            ) from None

    @cache
    def first_lines() -> list[int]:
        again, lines = reader(), [1]
        with suppress(csv.Error):
            lines.extend(again.line_num + 1 for _ in again)
        return lines

    def place(number: int) -> str:
        return f"line {first_lines()[number] if has_quotes else number + 1}"

    has_quotes = b'"' in data
    return Sheet(rows(), place, separator=separator, has_quotes=has_quotes)


def _worksheet(name: str, rows: Iterable[Row]) -> Sheet:
    return Sheet(iter(rows), lambda number: f"sheet {name!r}, row {number + 1}", name)


def _parquet(path: Path) -> Sheet:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def is_flat(kind: pa.DataType) -> bool:
        return bool(pa.types.is_struct(kind) or not pa.types.is_nested(kind))

    try:
        with pq.ParquetFile(path) as file:
            if b"headstart" in (file.schema_arrow.metadata or {}):
                raise InputError(f"{path}: is a results file already. Use `headstart merge`.")
            if file.metadata.num_rows > MAX_PARQUET_ROWS:
                raise InputError(f"{path}: is above the limit of {MAX_PARQUET_ROWS:,} rows.")
            fields = list(file.schema_arrow)
            table = file.read([each.name for each in fields if is_flat(each.type)]).flatten()
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"{path}: is not a readable parquet file ({error}). Write or copy it again."
        ) from None
    # Through text, a float32 0.1 stays 0.1.
    columns = [
        column.cast(pa.string()).cast(pa.float64()) if column.type == pa.float32() else column
        for column in table.columns
    ]
    rows = zip(*(column.to_pylist() for column in columns), strict=True)
    return _numbered(table.column_names, rows)


def _json(path: Path, text: str) -> Sheet:
    try:
        if path.suffix.lower() == ".jsonl":
            lines = (f"{line}," if line.strip() else "" for line in text.split("\n"))
            text = "[" + "\n".join(lines).rstrip().removesuffix(",") + "]"
        records = _with_shared(json.loads(text))
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {error.lineno}: is not valid JSON ({error.msg}). JSON allows no "
            "comments or trailing commas, and a file of one record a line must be named .jsonl."
        ) from None
    except (ValueError, RecursionError):
        records = None
    if records is None:
        raise InputError(
            f"{path}: is not a table. Write it as a list of objects, one for each row."
        )
    records = list(map(_flattened, records))
    names = list(dict.fromkeys(name for record in records for name in record))
    return _numbered(names, [[record.get(name) for name in names] for record in records])


def _flattened(record: dict[Any, object]) -> dict[Any, object]:
    """`{"config": {"seed": 1}}` has the column `config.seed`, as a parquet struct has."""
    flat = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat.update({f"{key}.{name}": each for name, each in value.items()})
        else:
            flat[key] = value
    return flat


def _with_shared(data: Any) -> list[dict[Any, object]] | None:
    """What a file states once beside its rows, such as a unit, holds for each of them."""
    if not isinstance(data, dict):
        return _records(data)
    has_rows = any(isinstance(value, list) for value in data.values())
    kind = list if has_rows else dict
    records = _records({key: value for key, value in data.items() if isinstance(value, kind)})
    shared = {key: value for key, value in data.items() if not isinstance(value, kind)}
    shared.pop("schema", None)  # pandas' own
    for group in [value for value in shared.values() if isinstance(value, dict)]:
        shared = group | shared
    return records and [
        record | {key: value for key, value in shared.items() if record.get(key) is None}
        for record in records
    ]


def _records(data: Any) -> list[dict[Any, object]] | None:
    """A list of objects, bare or under one key, or a table in one of pandas' layouts."""
    if isinstance(data, list):
        return data if all(isinstance(record, dict) for record in data) else None
    if not (isinstance(data, dict) and data):
        return None
    match data:
        case {"columns": list(names), "data": list(rows)} if all(type(r) is list for r in rows):
            return [dict(zip(map(str, names), row, strict=True)) for row in rows]
    lists = [value for value in data.values() if isinstance(value, list) and value]
    if inner := [records for records in map(_records, lists) if records]:
        return inner[0] if len(inner) == 1 else None
    if len(lists) == len(data):
        return [dict(zip(data, row, strict=True)) for row in zip(*lists, strict=True)]
    if all(isinstance(column, dict) for column in data.values()):
        labels = dict.fromkeys(label for column in data.values() for label in column)
        return [{name: column.get(label) for name, column in data.items()} for label in labels]
    return None


def _numbered(names: Row, rows: Iterable[Row]) -> Sheet:
    return Sheet(
        chain([names], rows), lambda number: f"record {number}" if number else "the column names"
    )
