"""The full description of a study that is being run: its file, plus what the data showed."""

import numpy as np
from ase.data import chemical_symbols

from headstart.models.registry import model_class
from headstart.molecules.composition_fit import CompositionFit
from headstart.molecules.draws import Settled
from headstart.molecules.structures import Molecules
from headstart.results.description import (
    BaselineInfo,
    DataInfo,
    Description,
    ModelInfo,
    SplitInfo,
    TestSet,
    WorkedExample,
)
from headstart.study.prepared import Ground
from headstart.study.stated import describe, describe_model
from headstart.validation import validated


def describe_measured(ground: Ground, settled: Settled) -> Description:
    study = ground.study
    stated = describe(study)
    test = ground.dataset.molecules.take(settled.test)
    trained = dict.fromkeys([*study.grid.models, *(c.model for c in study.controls)])
    measured = {
        "data": _data(ground, stated.data),
        "baseline": _baseline(ground, settled, test),
        "split": _split(ground, settled),
        "test_set": _test_set(ground, settled, test),
        "protocol": study.protocol.model_dump(),
        "models": [_model(ground, model) for model in trained],
    }
    return validated(Description, dict(stated) | measured, str(study.file))


def _model(ground: Ground, model: str) -> ModelInfo:
    study = ground.study
    kind, stated = model_class(model), describe_model(study, model)
    return ModelInfo(
        id=model,
        name=study.model(model).name or kind.name,
        summary=stated.summary or kind.summary,
        tuned=kind.tuned,
        needs_baseline=kind.uses_charges and ground.baseline.has_charges,
        deviation=stated.deviation,
    )


def _data(ground: Ground, stated: DataInfo) -> DataInfo:
    molecules = ground.dataset.molecules
    blind = [
        f"{model} is not told the charge or spin of a molecule; the authors accepted that."
        for model in ground.study.grid.models
        if ground.study.model(model).ignore_charge_and_spin
    ]
    measured = {
        "fingerprint": ground.dataset.fingerprint,
        "structures": len(molecules),
        "min_atoms": int(molecules.sizes.min()),
        "max_atoms": int(molecules.sizes.max()),
        "elements": [chemical_symbols[number] for number in molecules.elements],
        "remarks": (*ground.dataset.remarks, *ground.baseline.remarks, *blind),
    }
    return DataInfo.model_validate(dict(stated) | measured)


def _baseline(ground: Ground, settled: Settled, test: Molecules) -> BaselineInfo:
    dataset, baseline, grid = ground.dataset, ground.baseline, ground.study.grid
    reference_kcal = dataset.energy_kcal[settled.test]
    baseline_kcal = settled.values(settled.test).energy_kcal
    difference = reference_kcal - baseline_kcal

    draw = settled.draw(grid.seeds[0], min(grid.sizes))
    drawn, energy_kcal = dataset.molecules.take(draw), dataset.energy_kcal[draw]
    direct = CompositionFit.fit(drawn, energy_kcal)
    delta = CompositionFit.fit(drawn, energy_kcal - settled.values(draw).energy_kcal)
    row = int(np.abs(difference).argmax())
    example = test.take([row])
    return BaselineInfo(
        name=baseline.name,
        version=baseline.version,
        fingerprint=baseline.fingerprint,
        charges=baseline.charges_source,
        difference_mean_kcal=difference.mean(),
        difference_std_kcal=difference.std(),
        difference_min_kcal=difference.min(),
        difference_max_kcal=difference.max(),
        example=WorkedExample(
            id=example.ids[0],
            formula=example[0].formula,
            reference_kcal=reference_kcal[row],
            baseline_kcal=baseline_kcal[row],
            direct_fit_kcal=direct.predict(example)[0],
            delta_fit_kcal=delta.predict(example)[0],
            fit_size=len(draw),
        ),
    )


def _split(ground: Ground, settled: Settled) -> SplitInfo:
    dataset, split, settings = ground.dataset, ground.split, ground.study.split
    return SplitInfo(
        fingerprint=split.fingerprint,
        rule=split.rule,
        test_origins=settings.test_origins,
        pool=len(split.pool),
        validation=len(settled.validation),
        test=len(settled.test),
        extrapolation_above=split.extrapolation_above,
        too_large_for_pool=split.too_large_for_pool,
        overlap_dropped=split.overlap_dropped,
        unseen_element=split.unseen_element,
        unseen_by_element=split.unseen_by_element,
        unseen_charge_state=split.unseen_charge_state,
        isolated_atoms=dataset.isolated_atoms,
        excluded_ids=dataset.excluded_ids,
        smiles_mismatches=dataset.smiles_mismatches,
        baseline_failures=tuple(sorted(settled.failures)),
    )


def _test_set(ground: Ground, settled: Settled, test: Molecules) -> TestSet:
    numbered: dict[int, int] = {}
    identities = ground.dataset.identity[settled.test].tolist()
    return TestSet(
        ids=test.ids.tolist(),
        atoms=test.sizes.tolist(),
        heavy_atoms=test.heavy_atoms.tolist(),
        origins=ground.dataset.origins[settled.test].tolist(),
        molecules=tuple(numbered.setdefault(identity, len(numbered)) for identity in identities),
    )
