"""The full description of a study that is being run: its file, plus what the data showed."""

from collections.abc import Iterable, Sequence

import numpy as np
from ase.data import chemical_symbols

from headstart.files import fingerprint
from headstart.molecules.baselines.witnesses import witnesses
from headstart.molecules.composition import composition
from headstart.molecules.composition_fit import CompositionFit
from headstart.molecules.draws import Draws
from headstart.molecules.naming import group_names, names_of, names_of_ids
from headstart.molecules.structures import Floats
from headstart.results.description import (
    DELTA,
    BaselineInfo,
    DataInfo,
    Description,
    ModelInfo,
    Probe,
    Reaction,
    RunId,
    SplitInfo,
    Target,
    TestSet,
    WorkedExample,
)
from headstart.study.planning import plan_of
from headstart.study.prepared import PreparedStudy
from headstart.study.stated import describe, describe_model
from headstart.validation import validated


def describe_fully(
    prepared: PreparedStudy, draws: Draws, computed: Iterable[Target]
) -> Description:
    """The baselines that are not among the `computed` ones get only their names."""
    study = prepared.study
    baselines = {name: BaselineInfo(name=each.title) for name, each in study.all_baselines.items()}
    errors = {}
    for target in sorted(computed):
        baselines[target], errors[target] = _baseline(prepared, draws, target)
    trained = dict.fromkeys([*study.grid.models, *(control.model for control in study.controls)])
    found = {
        "data": describe_data(prepared),
        "baseline": baselines.pop(DELTA),
        "baselines": baselines,
        "split": describe_split(prepared, draws),
        "test_set": _test_set(draws, study.split.test_origins, errors),
        "reactions": _reactions(prepared, draws),
        "protocol": study.protocol.model_dump(),
        "models": [_model(prepared, model) for model in trained],
    }
    return validated(Description, dict(describe(study)) | found, str(study.file))


def describe_data(prepared: PreparedStudy) -> DataInfo:
    study, dataset, prices = prepared.study, prepared.dataset, prepared.label_cpu_seconds
    molecules = dataset.molecules
    blind = [
        f"{model} is not told the charge or spin of a molecule; the authors accepted that."
        for model in study.grid.models
        if study.model(model).ignore_charge_and_spin
    ]
    of_baselines = [remark for each in prepared.baselines.values() for remark in each.remarks]
    found = {
        "fingerprint": dataset.fingerprint,
        "structures": len(molecules),
        "min_atoms": int(molecules.sizes.min()),
        "max_atoms": int(molecules.sizes.max()),
        "elements": [chemical_symbols[number] for number in molecules.elements],
        "remarks": (*dataset.remarks, *of_baselines, *blind),
        "ions": np.count_nonzero(molecules.charge),
        "radicals": np.count_nonzero(molecules.unpaired),
        "duplicates": prepared.split.duplicates,
        "label_cpu_seconds": None if prices is None else prices[prepared.split.pool].mean(),
        "reactions": None if prepared.reactions is None else len(prepared.reactions),
    }
    return DataInfo.model_validate(dict(describe(study).data) | found)


def describe_split(prepared: PreparedStudy, draws: Draws) -> SplitInfo:
    dataset, split, settings = prepared.dataset, prepared.split, prepared.study.split
    public = dataset.settings.public
    tested = fingerprint(dataset.fingerprint_ids[draws.test].tolist())
    return SplitInfo(
        fingerprint=fingerprint(dataset.fingerprint, split.fingerprint, tested),
        assignment=split.fingerprint,
        test_fingerprint=tested,
        rule=split.rule,
        by=settings.by,
        test_origins=group_names(settings.test_origins, public=public),
        pool=len(split.pool),
        validation=len(draws.validation),
        test=len(draws.test),
        extrapolation_above=split.extrapolation_above,
        too_large_for_pool=split.too_large_for_pool,
        overlap_dropped=split.overlap_dropped,
        in_pool_complexes=len(
            {*dataset.identity[draws.test]} & {*dataset.molecules_inside(split.pool)}
        ),
        duplicates_dropped=split.duplicates_dropped,
        unseen_element=split.unseen_element,
        unseen_by_element=split.unseen_by_element,
        unseen_charge_state=split.unseen_charge_state,
        unseen_in_validation=split.unseen_in_validation,
        isolated_atoms=dataset.isolated_atoms,
        unlabelled=dataset.unlabelled,
        excluded_ids=group_names(dataset.excluded_ids, public=public),
        smiles_mismatches=names_of_ids(dataset, dataset.smiles_mismatches),
        baseline_failures=sorted(names_of_ids(dataset, draws.failures)),
    )


def difference_statistics(difference_kcal: Floats) -> dict[str, float]:
    """Of reference minus baseline, as fields of a `BaselineInfo`."""
    names = ("mean", "std", "min", "max")
    return {f"difference_{name}_kcal": float(getattr(difference_kcal, name)()) for name in names}


def _model(prepared: PreparedStudy, model: str) -> ModelInfo:
    study = prepared.study
    card, stated = plan_of(study, RunId(model, DELTA, 1)).card, describe_model(study, model)
    baseline = prepared.baselines.get(DELTA)
    needs = {
        "charges": baseline is None or baseline.has_charges,
        "electronic structure": prepared.study.all_baselines[DELTA].is_tblite_gfn2,
    }
    changes = ", ".join(f"{key} = {value}" for key, value in stated.settings.items())
    own_name = f"{card.name} ({model})" if stated.base else card.name
    return stated.model_copy(
        update={
            "name": study.model(model).name or own_name,
            "summary": stated.summary
            or (f"{card.name} with {changes}." if changes else card.summary),
            "tuned": card.tuned,
            "reads": card.reads,
            "needs_baseline": bool(card.reads and needs[card.reads]),
        }
    )


def _baseline(prepared: PreparedStudy, draws: Draws, target: Target) -> tuple[BaselineInfo, Floats]:
    """Also its errors on the test set, less an energy for each element."""
    dataset, baseline = prepared.dataset, prepared.baselines[target]
    test = dataset.molecules.take(draws.test)
    values = baseline.compute(test)
    difference = dataset.energy_kcal[draws.test] - values.energy_kcal
    places = witnesses(test, range(len(test)), set())
    probe = Probe(structures=places, total_kcal=values.energy_kcal[places].sum())
    identity = baseline.fingerprint
    if prepared.study.all_baselines[target].runs_code:
        identity = fingerprint(identity, round(probe.total_kcal, 1))
    info = BaselineInfo(
        name=baseline.name,
        version=baseline.version,
        fingerprint=identity,
        charges=baseline.charges_source,
        example=_example(prepared, draws, target) if dataset.settings.public else None,
        cpu_seconds=values.cpu_seconds.mean() if baseline.is_timed else None,
        probe=probe,
    ).model_copy(update=difference_statistics(difference))
    counts = composition(test, states=()).astype(np.float64)
    # Rounded far below any printed digit, so that the file packs well.
    return info, (counts @ np.linalg.lstsq(counts, difference)[0] - difference).round(6)


def example_run(prepared: PreparedStudy) -> RunId:
    """The draw that the worked example's fits see."""
    smallest = min(run.train_size for run in prepared.plans)
    return RunId("", DELTA, smallest, prepared.study.grid.seeds[0])


def _example(prepared: PreparedStudy, draws: Draws, target: Target) -> WorkedExample:
    dataset, baseline, run = prepared.dataset, prepared.baselines[target], example_run(prepared)
    draw, test = draws.draw(run.seed, run.train_size), dataset.molecules.take(draws.test)
    drawn, energy_kcal = dataset.molecules.take(draw), dataset.energy_kcal[draw]
    direct = CompositionFit.fit(drawn, energy_kcal)
    delta = CompositionFit.fit(drawn, energy_kcal - baseline.compute(drawn).energy_kcal)
    reference_kcal, baseline_kcal = (
        dataset.energy_kcal[draws.test],
        baseline.compute(test).energy_kcal,
    )
    row = int(np.abs(reference_kcal - baseline_kcal).argmax())
    example = test.take([row])
    return WorkedExample(
        id=example.ids[0],
        formula=example[0].formula,
        reference_kcal=reference_kcal[row],
        baseline_kcal=baseline_kcal[row],
        direct_fit_kcal=direct.predict(example)[0],
        delta_fit_kcal=delta.predict(example)[0],
        fit_size=len(draw),
    )


def _test_set(
    draws: Draws, test_origins: Sequence[str], baseline_errors: dict[Target, Floats]
) -> TestSet:
    dataset, rows = draws.dataset, draws.test
    # So that the authors can tell which is which: as they list them, or else as the data has them.
    known = list(dict.fromkeys([*test_origins, *dataset.origins.tolist()]))
    origin_names = dict(zip(known, group_names(known, public=dataset.settings.public), strict=True))
    test = dataset.molecules.take(rows)
    symbols = np.array([chemical_symbols[number] for number in test.elements])
    numbered: dict[int, int] = {}
    return TestSet(
        ids=names_of(dataset, rows),
        atoms=test.sizes.tolist(),
        heavy_atoms=test.heavy_atoms.tolist(),
        origins=[origin_names[origin] for origin in dataset.origins[rows]],
        molecules=[
            numbered.setdefault(each, len(numbered)) for each in dataset.identity[rows].tolist()
        ],
        charges=test.charge.tolist(),
        elements=[" ".join(symbols[holds]) for holds in composition(test, states=()) > 0],
        baseline_errors={target: errors.tolist() for target, errors in baseline_errors.items()},
    )


def _reactions(prepared: PreparedStudy, draws: Draws) -> list[Reaction]:
    scored = list(prepared.reactions.within(draws.test)) if prepared.reactions else []
    public = prepared.dataset.settings.public
    names = group_names((each.name for each in scored), public=public)
    sets = group_names((each.set for each in scored), public=public)
    return [
        Reaction(name=name, set=group, structures=each.structures, coefficients=each.coefficients)
        for each, name, group in zip(scored, names, sets, strict=True)
    ]
