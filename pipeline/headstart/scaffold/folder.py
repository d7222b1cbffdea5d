"""`headstart init`: writing a new study folder."""

import os
import re
from collections.abc import Iterable
from importlib.metadata import distribution
from pathlib import Path

from headstart.errors import InputError, listing
from headstart.files import atomic_write
from headstart.paths import SHIPPED, SITE_CONFIG
from headstart.report.building.naming import UNNAMED
from headstart.scaffold.beginnings import Beginning, Files
from headstart.scaffold.installation import WORKFLOW, public_requirement, repacked_wheel
from headstart.scaffold.study_file import STARTER, literal

# A new repository often has these already.
_README, _IGNORE = Path("README.md"), Path(".gitignore")
_RESULTS_PAGE = Path("site/results.md")


def create_folder(folder: Path, beginning: Beginning, *, bundle: bool = False) -> list[str]:
    """Write the study into `folder` and say what was done. No existing file is replaced."""
    installation, origin = _installation(bundle)
    files = beginning.files | installation
    files |= {
        SITE_CONFIG: _mkdocs_config(),
        _RESULTS_PAGE: (SHIPPED / _RESULTS_PAGE).read_bytes(),
        _README: (STARTER / "README.md").read_bytes(),
    }
    kept = [name for name in files if name == _README or _holds(folder / name, files[name])]
    kept = [name for name in kept if os.path.lexists(folder / name)]
    files = {name: data for name, data in files.items() if name not in kept}
    check_free(folder, files)

    remarks = [f"Made {folder if folder.name else folder.resolve()}.", *beginning.remarks, origin]
    if _README in kept:
        remarks.append(f"Kept your {_README}. `headstart manual` opens the manual.")
    rules = (STARTER / "gitignore").read_text("utf-8").encode()
    theirs = (folder / _IGNORE).read_bytes() if (folder / _IGNORE).is_file() else b""
    if rules not in theirs:
        files[_IGNORE] = theirs + b"\n\n" + rules if theirs else rules  # the last to be written
        if theirs:
            remarks.append(
                f"Added rules to your {_IGNORE}: git now takes only the files they list."
            )
    _write(folder, files)
    return remarks


def check_free(folder: Path, names: Iterable[Path]) -> None:
    if clashes := [name.as_posix() for name in names if os.path.lexists(folder / name)]:
        raise InputError(
            f"{folder}: already has {listing(clashes)}. Nothing was written; choose a new folder, "
            "or move those away."
        )


def _mkdocs_config() -> bytes:
    """The repository's own, without its manual."""
    name = f"{UNNAMED} # stands for the study's title, until you change it"
    config = _with_value(SHIPPED / SITE_CONFIG, "site_name", name)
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
        files[Path(requirement)] = wheel
        remark = f"The Pages workflow installs {requirement}, a copy of this headstart. Commit it."
    workflow = _with_value(SHIPPED / WORKFLOW, "HEADSTART", literal(requirement))
    return files | {Path(WORKFLOW): workflow}, remark


def _with_value(file: Path, key: str, value: str) -> bytes:
    """A YAML file, with the value of one key replaced."""
    line = re.compile(rf"^( *{key}: ).*$", re.MULTILINE)
    return line.sub(lambda match: match[1] + value, file.read_text("utf-8"), count=1).encode()


def _holds(path: Path, data: bytes) -> bool:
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
