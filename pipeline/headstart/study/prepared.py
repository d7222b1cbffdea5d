"""The data, split and baseline that all runs of a study stand on."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from headstart.errors import InputError, listing
from headstart.files import atomic_write
from headstart.models.registry import model_class
from headstart.molecules.baselines.baseline import Baseline
from headstart.molecules.baselines.opening import open_baseline
from headstart.molecules.dataset import DataSet, load_dataset
from headstart.molecules.draws import check_sizes
from headstart.molecules.split import Split, load_split
from headstart.results.description import Description
from headstart.study.file import Study
from headstart.workers.batches import BatchMap


@dataclass(frozen=True)
class Ground:
    """A study with its data read, checked and split. No baseline has been computed yet."""

    study: Study
    dataset: DataSet
    split: Split
    baseline: Baseline

    @property
    def fingerprints(self) -> dict[str, str | None]:
        return {
            "the data": self.dataset.fingerprint,
            "the split": self.split.fingerprint,
            "the baseline": self.baseline.fingerprint,
        }

    def changes_since(self, old: Description) -> list[str]:
        before = old.data, old.split, old.baseline
        return [
            name
            for (name, now), part in zip(self.fingerprints.items(), before, strict=True)
            if part is None or part.fingerprint != now
        ]


def load_ground(study: Study, cache: Path, batch_map: BatchMap) -> Ground:
    if not (cache / ".gitignore").exists():
        with atomic_write(cache / ".gitignore") as stream:
            stream.write(b"*\n")
    folder = study.file.parent
    models = {run.model for run in study.planned()}
    dataset = load_dataset(study.data, folder, cache, batch_map)
    split = load_split(dataset, study.split, cache)
    check_sizes(dataset, split, sorted({*study.grid.sizes, *(c.size for c in study.controls)}))
    _refuse_blind_models(study, models, dataset, split)
    need_charges = any(model_class(model).uses_charges for model in models)
    baseline = open_baseline(study.baseline, dataset, folder, cache, need_charges=need_charges)
    return Ground(study, dataset, split, baseline)


def _refuse_blind_models(study: Study, models: set[str], dataset: DataSet, split: Split) -> None:
    blind = [
        model
        for model in sorted(models)
        if not (
            model_class(model).sees_charge_and_spin or study.model(model).ignore_charge_and_spin
        )
    ]
    rows = np.concatenate([split.pool, split.validation, split.test])
    molecules = dataset.molecules
    states = np.column_stack([molecules.charge[rows], molecules.unpaired[rows]])
    others = rows[states.any(axis=1)]
    if blind and (states != states[0]).any():
        raise InputError(
            f"{study.file}: the data mixes charge or spin states (ions or radicals: "
            f"{listing(molecules.ids[others].tolist())}), which {' and '.join(blind)} cannot tell "
            "apart. Take them out of the grid, or accept that with "
            f"`ignore_charge_and_spin = true` under [models.{blind[0]}]."
        )
