"""Kept models of an older format, brought up to date."""

import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from headstart.agreement import energies_agree
from headstart.errors import InputError
from headstart.molecules.baselines.opening import open_baseline
from headstart.molecules.baselines.settings import BaselineSettings
from headstart.molecules.dataset import DataSet, load_dataset
from headstart.molecules.naming import rows_named
from headstart.molecules.settings import DataSettings
from headstart.paths import cache_beside
from headstart.predicting.usage import usage_of
from headstart.results.description import DIRECT, RunId
from headstart.results.schema import Results
from headstart.workers.batches import in_this_process

State = dict[str, Any]


def from_format_1(state: State, run: RunId, results: Results, results_file: Path) -> State:
    """It knew its baseline by source text. The study's data shows what that computed."""
    description, folder = results.description, results_file.parent
    settings = BaselineSettings(**state["baseline"])
    if not (folder / state["data"]["molecules"]).exists() and Path(state["folder"]).is_dir():
        folder = Path(state["folder"])
    dataset = _data_of(state["data"], folder, cache_beside(results_file))
    if dataset.fingerprint != description.data.fingerprint:
        raise InputError(f"{dataset.source}: it has changed since {run}. Restore it, or run again.")
    [model] = [model for model in description.models if model.id == run.model]
    source = None
    if run.target != DIRECT or model.reads:
        baseline, info = open_baseline(settings, dataset, folder, None), description.baseline
        assert description.test_set
        assert info
        assert info.probe
        names = [description.test_set.ids[place] for place in info.probe.structures]
        probed = dataset.molecules.take(rows_named(dataset, names, public=description.data.public))
        if not energies_agree(baseline.compute(probed).energy_kcal.sum(), info.probe.total_kcal):
            raise InputError(
                f"{baseline.name} is not the baseline that {run} was trained on: it gives other "
                "energies now. Restore it as it was, or train the run again."
            )
        source = settings, baseline
    usage = usage_of(
        dataset,
        source,
        adds_baseline=run.target != DIRECT,
        folder=folder,
        results=results_file,
        batch_map=in_this_process,
    )
    kept = {key: state[key] for key in ("fit", "unpaired", "learner")}
    return kept | {"format": 2, "run": str(run), "usage": usage.model_dump(mode="json")}


def _data_of(stated: State, folder: Path, cache: Path) -> DataSet:
    """Format 1 kept all of `[data]` but `exclude`, which the study file still has."""
    exclude: list[str] = []
    for file in sorted(folder.glob("*.toml")):
        with suppress(ValueError):
            data = tomllib.loads(file.read_text("utf-8-sig")).get("data", {})
            exclude += (
                data.get("exclude", []) if data.get("molecules") == stated["molecules"] else []
            )
    settings = DataSettings(**{"energy": "energy", **stated, "exclude": exclude})
    return load_dataset(settings, folder, cache)
