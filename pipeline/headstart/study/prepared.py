"""The data, split and baselines that all runs of a study share."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from headstart.errors import InputError, listing
from headstart.files import atomic_write
from headstart.molecules.baselines.baseline import Baseline
from headstart.molecules.baselines.method import NotInstalledError
from headstart.molecules.baselines.opening import open_baseline, open_electronic_structure
from headstart.molecules.baselines.store import Store
from headstart.molecules.dataset import DataSet, load_dataset
from headstart.molecules.draws import check_sizes
from headstart.molecules.label_costs import label_costs
from headstart.molecules.reactions import Reactions, read_reactions
from headstart.molecules.split import Split, load_split
from headstart.molecules.structures import Floats
from headstart.results.description import DELTA, RunId, Target
from headstart.study.file import Study
from headstart.study.planning import RunPlan, plan_of
from headstart.workers.batches import BatchMap


@dataclass(frozen=True)
class PreparedStudy:
    """A study with its data read, checked and split. No baseline has been computed yet."""

    study: Study
    plans: dict[RunId, RunPlan]
    dataset: DataSet
    split: Split
    label_cpu_seconds: Floats | None
    reactions: Reactions | None
    baselines: dict[Target, Baseline]
    not_installed: dict[Target, str]
    """The other baselines, each with what is lacking."""
    electronic_structure: Store


def prepare(study: Study, cache: Path, batch_map: BatchMap) -> PreparedStudy:
    if not (cache / ".gitignore").exists():
        with atomic_write(cache / ".gitignore") as stream:
            stream.write(b"*\n")
    folder, plans = study.file.parent, {run: plan_of(study, run) for run in study.planned()}
    columns = [each.column for each in study.all_baselines.values() if each.column]
    dataset = load_dataset(study.data, folder, cache, batch_map, other_energies=columns)
    split = load_split(dataset, study.split, cache)
    check_sizes(dataset, split, {run.train_size for run in plans})
    _refuse_blind_models(study, plans.values(), dataset, split)

    in_use = {DELTA, *(run.target for run in plans)}
    charged = {plan.baseline for plan in plans.values() if plan.card.reads == "charges"}
    baselines, not_installed = {}, {}
    for target, settings in study.all_baselines.items():
        try:
            if target in in_use:
                opened = open_baseline(
                    settings, dataset, folder, cache, need_charges=target in charged
                )
                baselines[target] = replace(opened, table=table_of(target))
        except NotInstalledError as error:
            not_installed[target] = str(error)
        except InputError as error:
            raise InputError(f"{study.file}, {table_of(target)}: {error}") from None
    return PreparedStudy(
        study,
        plans,
        dataset,
        split,
        label_costs(dataset),
        read_reactions(dataset, folder),
        baselines,
        not_installed,
        open_electronic_structure(cache),
    )


def table_of(target: Target) -> str:
    """Where the study file sets a target's baseline."""
    return "[baseline]" if target == DELTA else f"[baselines.{target}]"


def _refuse_blind_models(
    study: Study, plans: Iterable[RunPlan], dataset: DataSet, split: Split
) -> None:
    blind = sorted(
        {
            plan.id.model
            for plan in plans
            if not (
                plan.card.sees_charge_and_spin or study.model(plan.id.model).ignore_charge_and_spin
            )
        }
    )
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
