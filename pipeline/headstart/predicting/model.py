"""A trained model, as a user holds it."""

import shutil
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np
import torch
from ase import Atoms

from headstart.errors import InputError, listing
from headstart.molecules.baselines.baseline import Baseline
from headstart.molecules.baselines.calculator import with_files
from headstart.molecules.baselines.method import NotInstalledError
from headstart.molecules.baselines.opening import (
    open_baseline,
    open_electronic_structure,
    with_electronic_structure,
)
from headstart.molecules.composition_fit import CompositionFit
from headstart.molecules.dataset import table_of_atoms
from headstart.molecules.settings import DataSettings
from headstart.molecules.structures import Floats
from headstart.molecules.table import MoleculeTable
from headstart.paths import typed_path
from headstart.predicting.migrations import State
from headstart.predicting.stored import kept_state, saved_state, write_state
from headstart.predicting.usage import Usage, refuse_other_column, refuse_other_method
from headstart.results.description import RunId
from headstart.training.learner import Learner
from headstart.units import KCAL_PER_EV
from headstart.validation import validated
from headstart.workers.batches import BatchMap, in_this_process
from headstart.workers.machine import kernels_kept_apart


class TrainedModel:
    """One finished run, ready to give total energies. `headstart.load_model` makes one."""

    def __init__(self, state: State, source: Path) -> None:
        self.run: str = state["run"]
        """Its name, such as `sorf/delta/1000/0`."""
        self.usage = validated(Usage, state["usage"], str(source))
        self._state, self._folder = state, source.absolute().parent / self.usage.folder
        self._fit = CompositionFit.from_json(state["fit"])
        with torch.random.fork_rng(devices=[]):
            self._learner = Learner.from_state(state["learner"])
        self._checked_baseline: Baseline | None = None
        self._files: tempfile.TemporaryDirectory[str] | None = None

    @classmethod
    def of_run(cls, run: RunId, results: Path) -> Self:
        return cls(kept_state(results, run), results)

    @classmethod
    def from_file(cls, path: Path, *, trust_calculator: bool) -> Self:
        """Anyone may have written it, so it chooses no code unless the caller agrees."""
        state = saved_state(path)
        model = cls(state, path)
        if (baseline := model.usage.baseline) is None:
            return model
        if baseline.calculator and not trust_calculator:
            raise InputError(
                f"{path}: its baseline is code that predicting would run: {baseline.calculator} "
                f"with the arguments {baseline.arguments}. If you trust that, pass "
                "--trust-calculator, or trust_calculator=True to load_model."
            )
        program = baseline.program and "xtb"  # the one on this machine's PATH
        baseline = baseline.model_copy(update={"program": program})
        model.usage = model.usage.model_copy(update={"baseline": baseline})
        model._files = tempfile.TemporaryDirectory(prefix="headstart-model-")
        model._folder = Path(model._files.name)
        for name, content in state["files"].items():
            (model._folder / Path(name).name).write_bytes(content.numpy().tobytes())
        return model

    def __repr__(self) -> str:
        baseline = self.usage.baseline
        on_top = f", on top of {baseline.title}" if baseline and self.usage.adds_baseline else ""
        return f"<TrainedModel {self.run}{on_top}>"

    @property
    def data_settings(self) -> DataSettings:
        """How the study read its molecules."""
        return validated(DataSettings, self.usage.data, self.run)

    def predict(self, molecules: Atoms | Iterable[Atoms]) -> Floats:
        """The total energy of each molecule in eV, at the level of the study's reference.

        Positions are in Å. A charge or spin is read from `atoms.info`, as `charge` and
        `multiplicity`, and so is a baseline that the study took from a column. An element, a
        charge or a spin that training never held is refused.
        """
        images = [molecules] if isinstance(molecules, Atoms) else list(molecules)
        if not images:
            return np.empty(0)
        return self.energies_kcal(table_of_atoms(images, self.data_settings)) / KCAL_PER_EV

    def save(self, path: str | Path) -> None:
        """Write one file, with a calculator's weights, that needs neither study nor data."""
        if (path := Path(path)).exists():
            try:
                saved_state(path)
            except InputError:
                raise InputError(
                    f"{path}: it exists, and is no saved model. Choose another name."
                ) from None
        files: dict[str, torch.Tensor] = {}

        def packed(file: Path) -> str:
            name = f"file-{len(files)}{file.suffix}"
            files[name] = torch.from_numpy(np.fromfile(file, np.uint8))
            return name

        baseline = self.usage.baseline
        if baseline:
            arguments = with_files(baseline.arguments, self._folder, packed)
            program = baseline.program and "xtb"
            baseline = baseline.model_copy(update={"arguments": arguments, "program": program})
        usage = self.usage.model_copy(update={"baseline": baseline, "folder": "."})
        write_state(path, self._state | {"usage": usage.model_dump(mode="json"), "files": files})

    def energies_kcal(self, table: MoleculeTable, batch_map: BatchMap = in_this_process) -> Floats:
        """The composition fit, the baseline and what was learned, together."""
        molecules, charges = table.molecules, None
        energy_kcal = self._fit.predict(molecules)
        table.refuse(
            ~np.isin(molecules.unpaired, self._state["unpaired"]),
            "a spin state that the training molecules do not have",
            "Leave them out, or train on molecules like them.",
        )
        reads_electronic = self._learner.model.uses_electronic_structure
        store = open_electronic_structure(None)
        if baseline := self._baseline(table, batch_map):
            if reads_electronic and self.usage.baseline and self.usage.baseline.is_tblite_gfn2:
                baseline = replace(baseline, provider=store, has_charges=False)  # one calculation
            values = baseline.compute(molecules, batch_map)
            if values.failed.any():
                causes = zip(molecules.ids, values.failures, strict=True)
                failed = [f"{name} ({cause})" for name, cause in causes if cause]
                raise InputError(f"{table.source}: {baseline.name} failed on {listing(failed)}.")
            refuse_other_column(self.usage, baseline, table, values.energy_kcal)
            charges = values.charges
            if self.usage.adds_baseline:
                energy_kcal += values.energy_kcal
        if reads_electronic:
            molecules, _ = with_electronic_structure(store, molecules, batch_map)
            assert molecules.electronic is not None
            unsolved = np.isnan(molecules.electronic[molecules.offsets[:-1], 0])
            table.refuse(unsolved, "no electronic structure, as GFN2-xTB fails", "Leave them out.")
        with kernels_kept_apart():  # where training has compiled them
            return energy_kcal + self._learner.predict(molecules, charges)

    def _located(self, program: str) -> Path | str:
        return self._folder / typed_path(program) if "/" in program else program

    def _baseline(self, table: MoleculeTable, batch_map: BatchMap) -> Baseline | None:
        if self._checked_baseline or (settings := self.usage.baseline) is None:
            return self._checked_baseline
        need_charges = self._learner.model.uses_charges
        if settings.program and not shutil.which(self._located(settings.program)):
            settings = settings.model_copy(update={"program": "xtb"})  # the trials will judge it
        try:
            baseline = open_baseline(settings, table, self._folder, None, need_charges=need_charges)
        except NotInstalledError:
            if settings.calculator:
                raise
            raise InputError(
                f"{self.run} needs the `xtb` of {settings.title}. Put it on PATH."
            ) from None
        refuse_other_method(self.usage, baseline, batch_map)
        self._checked_baseline = None if baseline.column_unit else baseline
        return baseline
