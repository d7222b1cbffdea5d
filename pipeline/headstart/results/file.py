"""Reading and writing the parquet file. Both validate."""

import json
import time
import uuid
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import ValidationError

from headstart.errors import InputError, listing
from headstart.files import atomic_write, locked
from headstart.results.columns import (
    JSON_COLUMNS,
    SCHEMA,
    STUDY_TYPES,
    Values,
    from_table,
    to_table,
)
from headstart.results.consistency import faults
from headstart.results.description import FORMAT_VERSION, Description
from headstart.results.migrations import migrate
from headstart.results.schema import Results, Run
from headstart.validation import problems

METADATA_KEY = b"headstart"


class InvalidResultsError(InputError):
    """A results file that opens, but breaks the format's rules."""

    def __init__(self, path: Path, faults: list[str]) -> None:
        super().__init__(f"{path}: {listing(faults)}")
        self.path = path
        self.faults = faults


def read_results(path: Path) -> Results:
    """The file's runs and description, in today's format whichever release wrote it."""
    values, rows = _migrated(path, *_open(path))
    try:
        description = Description.model_validate(values)
    except ValidationError as error:
        raise InvalidResultsError(path, [f"description: {p}" for p in problems(error)]) from None
    runs, found = [], []
    for number, row in enumerate(rows, start=1):
        try:
            runs.append(Run.model_validate(row))
        except ValidationError as error:
            run = "/".join(str(row.get(name)) for name in ("model", "target", "train_size", "seed"))
            found += [f"row {number} ({run}): {line}" for line in problems(error)]
    results = Results(description, tuple(runs))
    if found := found + faults(results):
        raise InvalidResultsError(path, found)
    return results


def is_results_file(path: Path) -> bool:
    """Whether it claims to be one, valid or not."""
    try:
        return METADATA_KEY in (pq.read_metadata(path).metadata or {})
    except (OSError, pa.ArrowException):
        return False


def write_results(path: Path, results: Results) -> None:
    """Replace `path` atomically. The same results give the same bytes, in any order."""
    try:
        # `model_copy` skips validation, so records are not trusted for their type alone.
        description = Description.model_validate(results.description.model_dump())
        runs = sorted((Run.model_validate(vars(run)) for run in results.runs), key=lambda r: r.id)
    except ValidationError as error:
        raise InvalidResultsError(path, problems(error)) from None
    if found := faults(results):
        raise InvalidResultsError(path, found)

    with (
        atomic_write(path) as stream,
        # A stored Arrow schema would hold a second copy of the description.
        pq.ParquetWriter(
            stream,
            SCHEMA,
            compression="zstd",
            use_dictionary=False,
            use_byte_stream_split=["errors.list.element"],
            write_page_checksum=True,
            store_schema=False,
        ) as writer,
    ):
        writer.write_table(to_table(description, runs))
        small = description.model_dump_json(exclude={*STUDY_TYPES})
        writer.add_key_value_metadata({METADATA_KEY: small})


def update_results(path: Path, change: Callable[[Results | None], Results]) -> Results:
    """Read, change and write under a lock. `change` gets None if there is no file yet."""
    with locked(path):
        before = read_results(path) if path.exists() else None
        after = change(before)
        if after != before:
            write_results(path, after)
        return after


def keep_copy(path: Path, results: Results) -> Path:
    """Write `results` beside `path`, under a dated name, before any of them is taken out."""
    stamp = f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:4]}"
    copy = path.with_name(f"{path.stem}.before-{stamp}.parquet")
    write_results(copy, results)
    return copy


def _open(path: Path) -> tuple[Values, pa.Table]:
    if not path.is_file():
        raise InputError(
            f"{path}: there is no such file. Make it with `headstart run` or `headstart import`."
        )
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as parquet:
            description = _description(path, (parquet.metadata.metadata or {}).get(METADATA_KEY))
            table = parquet.read()
            table.validate(full=True)
            return description, table
    except (OSError, UnicodeError, pa.ArrowException) as error:
        raise InputError(
            f"{path}: not a readable parquet file; it may be truncated or damaged ({error}). "
            "Restore it from version control."
        ) from None


def _description(path: Path, text: bytes | None) -> Values:
    if text is None:
        raise InputError(
            f"{path}: this parquet file has no headstart description. Either it is another kind "
            "of file, or a program such as pandas saved it again and dropped the metadata. "
            "Restore it from version control, or make a results file with `headstart import`."
        )
    try:
        values: Values = json.loads(text)
    except ValueError as error:
        raise InputError(f"{path}: its description is not JSON ({error}).") from None
    version = values.get("format_version") if isinstance(values, dict) else None
    if type(version) is not int:
        raise InvalidResultsError(path, ["description: it states no format_version"])
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path}: it has format version {version}, and this headstart reads up to "
            f"{FORMAT_VERSION}. Upgrade headstart."
        )
    return values


def _migrated(path: Path, values: Values, table: pa.Table) -> tuple[Values, list[Values]]:
    is_current = values["format_version"] == FORMAT_VERSION
    if is_current and (absent := [name for name in SCHEMA.names if name not in table.column_names]):
        raise InvalidResultsError(path, [f"column {name} is missing" for name in absent])
    try:
        parts, rows = from_table(table)
        values |= parts
        migrate(values, rows)
    except KeyError as error:
        raise InvalidResultsError(path, [f"a column or a field is missing: {error}"]) from None
    except (ArithmeticError, AttributeError, TypeError, ValueError) as error:
        expected = f"errors must hold lists of numbers, and {', '.join(JSON_COLUMNS)} JSON"
        raise InvalidResultsError(path, [f"{expected} ({error})"]) from None
    return values, rows
