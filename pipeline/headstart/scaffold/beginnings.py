"""What a new study begins with: the example, a table of runs, a results file or molecules."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from headstart.errors import InputError
from headstart.importing.joining import import_table
from headstart.paths import RESULTS, SHIPPED, STUDY
from headstart.results.file import is_results_file, read_results, write_results
from headstart.results.schema import Results
from headstart.scaffold.article import starter_article
from headstart.scaffold.study_file import study_text
from headstart.study.file import Study, read_study
from headstart.study.stated import describe

ARTICLE = Path("site/index.md")
_EXAMPLE_TABLES = ("data/molecules.parquet", "data/label_price.csv")
_LINK_TO_OTHER_STUDY = re.compile(rb"\[([^][]+)\]\(wb97mv/[^()]*\)")

Files = dict[Path, bytes]


@dataclass(frozen=True)
class Beginning:
    """The files that are particular to a study, and what to tell its author."""

    files: Files
    remarks: list[str] = field(default_factory=list)


def from_example() -> Beginning:
    if not (SHIPPED / RESULTS).is_file():
        raise InputError(
            "This copy of headstart was bundled without the example. Pass --from or --data."
        )
    names = (STUDY, RESULTS, *map(Path, _EXAMPLE_TABLES), Path("data/README.md"))
    # The folder gets one study, so such a link would lead nowhere.
    article = _LINK_TO_OTHER_STUDY.sub(rb"\1", (SHIPPED / ARTICLE).read_bytes())
    files = {name: (SHIPPED / name).read_bytes() for name in names} | {ARTICLE: article}
    # No rule lets git take those files, since users save their own molecules under such names.
    remark = (
        "Git leaves out all molecules. The example's are public, so to let a clone run the study: "
        f"git add -f {' '.join(_EXAMPLE_TABLES)}"
    )
    return Beginning(files, [remark])


def from_runs(folder: Path, table: Path, study: Path | None, sheet: str | None) -> Beginning:
    """`table` may also be a results file."""
    stated = read_study(study) if study else None
    files = {STUDY: study.read_bytes()} if study else {}
    if is_results_file(table):
        results, remarks = read_results(table), []
        files[RESULTS] = table.read_bytes()
    else:
        with TemporaryDirectory() as scratch:
            imported = import_table(table, Path(scratch, RESULTS.name), stated, sheet=sheet)
        results, remarks = imported.results, imported.remarks(folder / RESULTS)
        files[RESULTS] = _stored(results)
    # No file that is written here could run again what `headstart run` made.
    if not (study or results.description.test_set):
        files[STUDY] = study_text("runs.toml", description=results.description)
        said = {"study_fingerprint": _parsed(files[STUDY]).fingerprint}
        files[RESULTS] = _stored(Results(results.description.model_copy(update=said), results.runs))
    return Beginning(files | {ARTICLE: starter_article(results).encode()}, remarks)


def from_study(text: bytes, remarks: list[str]) -> Beginning:
    """Its results file has the plan and no run, so that the site builds before the first."""
    results = Results(describe(_parsed(text)), ())
    files = {STUDY: text, RESULTS: _stored(results), ARTICLE: starter_article(results).encode()}
    return Beginning(files, remarks)


def _parsed(text: bytes) -> Study:
    with TemporaryDirectory() as scratch:
        Path(scratch, STUDY.name).write_bytes(text)
        return read_study(Path(scratch, STUDY.name))


def _stored(results: Results) -> bytes:
    with TemporaryDirectory() as scratch:
        write_results(Path(scratch, RESULTS.name), results)
        return Path(scratch, RESULTS.name).read_bytes()
