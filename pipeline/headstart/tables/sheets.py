"""The cells of a user's file, before anything is known about its header."""

import csv
import io
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from headstart.errors import InputError

MAX_BYTES = 200_000_000
MAX_PARQUET_ROWS = 5_000_000

_TEXT = (".csv", ".tsv", ".txt", ".tab")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")

Row = tuple[str, Sequence[object]]
"""A row's place in its file, in words, and its cells."""


@dataclass(frozen=True)
class Sheet:
    """One candidate for the table: a workbook's sheet, or a text split at one separator."""

    rows: Iterator[Row]
    name: str | None = None
    separator: str | None = None


def read_sheets(path: Path) -> list[Sheet]:
    """Every candidate for the table in `path`, chosen by its extension."""
    suffix = path.suffix.lower()
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: is above the limit of {MAX_BYTES // 10**6} MB for a table.")
        if suffix in _TEXT:
            text = path.read_text(encoding="utf-8-sig")
            return [Sheet(_split(path, text, mark), separator=mark) for mark in ",;\t|"]
        if suffix in (".json", ".jsonl"):
            return [Sheet(_json_rows(path, path.read_text(encoding="utf-8-sig")))]
        if suffix in _WORKBOOKS:
            return _workbook(path)
        if suffix in (".parquet", ".pq"):
            return [Sheet(_parquet_rows(path))]
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or error}).") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text. Save it as 'CSV UTF-8' or as xlsx.") from None
    raise InputError(
        f"{path}: is not a kind of table that headstart reads. "
        "Save it as .csv, .tsv, .xlsx, .json or .parquet."
    )


def _split(path: Path, text: str, separator: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            yield f"line {line}", cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}. Is a quotation mark unclosed?") from None


def _workbook(path: Path) -> list[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook

    sheets, has_merges = [], path.suffix.lower() != ".ods"
    try:
        with CalamineWorkbook.from_path(path) as book:
            for name in book.sheet_names:
                sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
                cells = sheet.to_python(skip_empty_area=False)
                for (top, left), (bottom, _) in sheet.merged_cell_ranges if has_merges else ():
                    for row in cells[top + 1 : bottom + 1]:  # a model named once beside its runs
                        row[left : left + 1] = cells[top][left : left + 1]
                places = [f"sheet {name!r}, row {row}" for row in range(1, len(cells) + 1)]
                sheets.append(Sheet(zip(places, cells, strict=True), name=name))
    except CalamineError as error:
        raise InputError(f"{path}: is not a readable workbook ({error}). Save it again.") from None
    return sheets


def _parquet_rows(path: Path) -> Iterator[Row]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            if b"headstart" in (file.schema_arrow.metadata or {}):
                raise InputError(f"{path}: is a results file already. Use `headstart merge`.")
            if file.metadata.num_rows > MAX_PARQUET_ROWS:
                raise InputError(f"{path}: is above the limit of {MAX_PARQUET_ROWS:,} rows.")
            fields = list(file.schema_arrow)
            table = file.read([each.name for each in fields if not pa.types.is_nested(each.type)])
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
    return _numbered(table.column_names, list(rows))


def _json_rows(path: Path, text: str) -> Iterator[Row]:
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
    names = list(dict.fromkeys(name for record in records for name in record))
    return _numbered(names, [[record.get(name) for name in names] for record in records])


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


def _numbered(names: Sequence[object], rows: Sequence[Sequence[object]]) -> Iterator[Row]:
    yield "the column names", names
    yield from ((f"record {number}", row) for number, row in enumerate(rows, 1))
