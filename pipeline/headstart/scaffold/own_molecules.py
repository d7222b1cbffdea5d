"""`init --data`: the study file for a user's own molecules."""

import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from headstart.errors import InputError
from headstart.molecules.readers.hub import HUB_PREFIX
from headstart.molecules.readers.source import locate
from headstart.paths import RESULTS, STUDY, typed_path
from headstart.scaffold.fitting import fit_study
from headstart.scaffold.study_file import study_text
from headstart.scaffold.survey import Ask, baseline_column, survey

_PATH_KEYS = ("molecules", "table", "reactions")


def study_of_molecules(
    folder: Path, given: Mapping[str, object], ask: Ask | None
) -> tuple[bytes, list[str]]:
    """The study file, and what to tell the user. The molecules stay where they are."""
    molecules = _without_study(str(given["molecules"]), folder)
    found = survey({**given, "molecules": molecules}, ask)
    dataset, fit = found.dataset, fit_study(found.dataset)
    split, distinct = fit.split, len(np.unique(dataset.identity))
    keys = {
        key: _from_study(str(value), folder) if key in _PATH_KEYS else value
        for key, value in found.keys.items()
    }
    summary = (
        f"{len(dataset.molecules):,} structures of {distinct:,} molecule{'s' * (distinct > 1)}."
    )
    division = f"{len(split.pool):,} structures are there to train on; {split.whereabouts()}."
    text = study_text(
        "molecules.toml",
        summary=summary,
        data=keys,
        other_energy=baseline_column(dataset),
        division=division,
        split=fit.keys,
        smallest=fit.smallest,
        largest=len(split.pool),
        sizes=fit.sizes,
    )
    remarks = [
        f"Read {summary} The energies are {keys['energy']!r}, in {dataset.settings.unit}.",
        division,
        f"{folder / STUDY} asks for the training sizes {', '.join(map(str, fit.sizes))}.",
    ]
    if split.settings.by == "structure":
        remarks.insert(
            2, "With so few molecules, the test is on other geometries of the same ones."
        )
    return text, remarks


def _without_study(molecules: str, folder: Path) -> str:
    """If the study lies within the data's folder, its results must not be read as molecules."""
    data = typed_path(molecules)
    if not (data.is_dir() and (folder / RESULTS).resolve().is_relative_to(data.resolve())):
        return molecules
    suffixes = {Path(file).suffix for file in locate(molecules, Path()).files}
    if len(suffixes) > 1 or RESULTS.suffix in suffixes:
        raise InputError(
            f"{folder / RESULTS} would lie among the molecules of {molecules}. Make the study "
            "outside that folder, or name the files with a pattern such as 'train-*.parquet'."
        )
    return (data / f"**/*{suffixes.pop()}").as_posix()


def _from_study(typed: str, folder: Path) -> str:
    """Relative, since the study file is committed and a whole path names the user."""
    if typed.startswith(HUB_PREFIX):
        return typed
    path = typed_path(typed).absolute()
    path, start = path.parent.resolve() / path.name, (folder / STUDY).parent.resolve()
    on_one_drive = path.anchor == start.anchor
    return Path(os.path.relpath(path, start) if on_one_drive else path).as_posix()
