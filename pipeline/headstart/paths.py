"""Where a study folder keeps its files, and where headstart keeps those that it ships."""

import os
from pathlib import Path

STUDY = Path("data/study.toml")
RESULTS = Path("data/results.parquet")
SITE_CONFIG = Path("mkdocs.yml")
CACHE = Path(".cache/headstart")
DOWNLOAD = "results.parquet"
"""The results file, as the site offers it."""

PACKAGE = Path(__file__).parent
SHIPPED = PACKAGE / "shipped" if (PACKAGE / "shipped").is_dir() else PACKAGE.parent.parent
"""The templates and the example, under their paths in the repository: a wheel holds copies."""
TEMPLATES = SHIPPED / "templates"


def in_study_folder(path: Path) -> Path:
    """`path` within the study folder that the working folder lies in, relative to the latter."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        if any((folder / mark).is_file() for mark in (path, STUDY, RESULTS, SITE_CONFIG)):
            return Path(os.path.relpath(folder / path))
    return path


def study_file_beside(results: Path) -> Path:
    namesake = results.with_suffix(STUDY.suffix)
    return namesake if namesake.is_file() else results.with_name(STUDY.name)


def typed_path(text: str) -> Path:
    """With `~` expanded. That of an unknown user stays, where pathlib would raise."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


def user_cache() -> Path:
    """What is kept for all of a user's studies."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "headstart")


def model_file(results: Path, key: str) -> Path:
    return cache_beside(results) / "models" / f"{key}.pt"


def checkpoint_file(results: Path, key: str) -> Path:
    return cache_beside(results) / "checkpoints" / f"{key}.pt"


def cache_beside(results: Path) -> Path:
    """The folder of caches, checkpoints and trained models that goes with a results file."""
    return results.absolute().parent / ".headstart"
