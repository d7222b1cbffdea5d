"""`headstart init`: a new study folder, with the example or with a user's own runs."""

import html
import json
import os
import re
import tempfile
from collections.abc import Callable
from importlib.metadata import distribution
from pathlib import Path

from headstart.errors import InputError, listing
from headstart.files import atomic_write
from headstart.importing.joining import import_table
from headstart.paths import RESULTS, SHIPPED, TEMPLATES
from headstart.results.description import Description
from headstart.results.file import is_results_file, read_results
from headstart.results.schema import Results
from headstart.scaffold.installation import WORKFLOW, public_requirement, repacked_wheel
from headstart.study.file import read_study

STARTER = TEMPLATES / "starter"

_RESULTS = RESULTS.as_posix()
# A new repository often has these already, and the site builds without ours.
_DISPENSABLE = ("README.md", ".gitignore")

Files = dict[str, bytes]


def create_folder(
    folder: Path,
    table: Path | None = None,
    study: Path | None = None,
    *,
    article: Callable[[Results], str],
    sheet: str | None = None,
    bundle: bool = False,
) -> list[str]:
    """Write the study into `folder` and say what was done. No existing file is changed.

    `article` writes the first article about a user's own runs.
    """
    if table:
        files, results, remarks = _own_study(folder, table, study, sheet)
        files["site/index.md"], description = article(results).encode(), results.description
    else:
        files, description, remarks = _example()
    installation, origin = _installation(bundle)
    files |= installation | {
        "mkdocs.yml": _mkdocs_config(description.title),
        "site/results.md": (SHIPPED / "site/results.md").read_bytes(),
        "README.md": (STARTER / "README.md").read_bytes(),
        ".gitignore": (STARTER / "gitignore").read_bytes(),
    }

    taken = [name for name in files if os.path.lexists(folder / name)]
    kept = [
        name for name in taken if name in _DISPENSABLE or _holds(folder / name, files.get(name))
    ]
    if clashes := [name for name in taken if name not in kept]:
        raise InputError(
            f"{folder}: already has {listing(clashes)}. Nothing was written; choose a new folder, "
            "or move those away."
        )
    _write(folder, {name: data for name, data in files.items() if name not in kept})

    if kept:
        remarks.append(f"Kept your {listing(kept)}.")
    if ".gitignore" in kept:
        remarks.append("Check that .gitignore lists /build/ and .cache/, and not /site.")
    return [f"Made {folder}.", *remarks, origin]


def _example() -> tuple[Files, Description, list[str]]:
    if not (SHIPPED / RESULTS).is_file():
        raise InputError("This copy of headstart was bundled without the example. Pass --from.")
    data = ("study.toml", "molecules.parquet", "results.parquet", "README.md")
    files = {f"data/{name}": (SHIPPED / "data" / name).read_bytes() for name in data}
    files["site/index.md"] = (SHIPPED / "site/index.md").read_bytes()
    return files, read_results(SHIPPED / RESULTS).description, []


def _own_study(
    folder: Path, table: Path, study: Path | None, sheet: str | None
) -> tuple[Files, Results, list[str]]:
    stated = read_study(study) if study else None
    if is_results_file(table):
        results, remarks = read_results(table), []
        files = {_RESULTS: table.read_bytes()}
    else:
        with tempfile.TemporaryDirectory() as scratch:
            output = Path(scratch, "results.parquet")
            imported = import_table(table, output, stated, sheet=sheet)
            files = {_RESULTS: output.read_bytes()}
        results, remarks = imported.results, imported.remarks(folder / _RESULTS)
    files["data/study.toml"] = study.read_bytes() if study else _study_file(results.description)
    return files, results, remarks


def _study_file(description: Description) -> bytes:
    models = "".join(
        f"\n[models.{_quoted(model.id)}]\nname = {_quoted(model.name)}\n"
        for model in description.models
    )
    return (
        _with_value(STARTER / "study.toml", "title", _quoted(description.title)) + models.encode()
    )


def _mkdocs_config(title: str) -> bytes:
    """The repository's own, without its manual."""
    name = _quoted(html.escape(title, quote=False))  # the theme prints it as HTML
    config = _with_value(SHIPPED / "mkdocs.yml", "site_name", name)
    nav = b"nav:\n  - Article: index.md\n  - Results: results.md\n"
    return re.sub(rb"(?m)^nav:\n(?: .*\n)*", nav, config)


def _installation(bundle: bool) -> tuple[Files, str]:
    """The Pages workflow, and a wheel for it if its runner could not fetch this headstart."""
    installed, files = distribution("headstart"), {}
    requirement = None if bundle else public_requirement(installed.read_text("direct_url.json"))
    if requirement:
        remark = f"The Pages workflow installs {requirement}. If that is private, use --bundle."
    else:
        name, wheel = repacked_wheel(installed)
        requirement = f".github/{name}"
        files[requirement] = wheel
        remark = f"The Pages workflow installs {requirement}, a copy of this headstart. Commit it."
    workflow = _with_value(SHIPPED / WORKFLOW, "HEADSTART", _quoted(requirement))
    return files | {WORKFLOW: workflow}, remark


def _quoted(text: str) -> str:
    """A string in YAML and TOML alike."""
    return json.dumps(re.sub(r"[\x7f-\x9f\ufffe\uffff]", " ", text), ensure_ascii=False)


def _with_value(file: Path, key: str, value: str) -> bytes:
    """A YAML or TOML file, with the value of one key replaced."""
    line = re.compile(rf"^( *{key}(?::| =) ).*$", re.MULTILINE)
    return line.sub(lambda match: match[1] + value, file.read_text("utf-8"), count=1).encode()


def _holds(path: Path, data: bytes | None) -> bool:
    return path.is_file() and path.read_bytes() == data


def _write(folder: Path, files: Files) -> None:
    written: list[Path] = []
    try:
        for name, data in files.items():
            with atomic_write(folder / name) as stream:
                stream.write(data)
            written.append(folder / name)
    except InputError:
        for path in written:
            path.unlink()
        raise
