"""Synthetic results, for tests and benchmarks only: power laws with invented noise."""

import numpy as np

from headstart.results.description import (
    TARGETS,
    BaselineInfo,
    Control,
    DataInfo,
    Description,
    Deviation,
    ModelInfo,
    RunId,
    SplitInfo,
    TestSet,
    WorkedExample,
)
from headstart.results.schema import Results, Run
from headstart.results.scores import scorer
from headstart.training.protocol import Protocol


def synthetic_results(
    models=3,
    targets=TARGETS,
    sizes=(100, 500, 2500),
    seeds=(0, 1, 2),
    test_structures=200,
    conformers=1,
    repeat_up_to=None,
    deviation=False,
    random_seed=0,
):
    """Models `m0`, `m1`, ... Later ones are better and dearer; the last needs the baseline.

    With `deviation`, `m1` deviates and has two controls.
    """
    random = np.random.default_rng(random_seed)
    molecules = np.arange(test_structures) // conformers
    heavy = (4 + molecules % 7).tolist()
    protocol = Protocol().model_dump()
    deviating = Deviation(reason="A synthetic reason.", protocol={"learning_rate": 2e-3})
    controls = (
        Control(name="shared", model="m1", target=targets[-1], size=sizes[0]),
        Control(name="borrowed", model="m0", protocol="m1", target=targets[0], size=sizes[-1]),
    ) * deviation
    points = [(f"m{m}", t, n, "main") for m in range(models) for t in targets for n in sizes]
    points += [(c.model, c.target, c.size, c.name) for c in controls]
    planned = [
        RunId(model, target, size, seed, variant)
        for model, target, size, variant in points
        for seed in (seeds if size <= (repeat_up_to or size) else seeds[:1])
    ]
    description = Description(
        title="A synthetic study",
        data=DataInfo(
            name="Synthetic molecules",
            level="no theory",
            credit="Invented for tests",
            fingerprint="d" * 16,
            structures=test_structures + 10 * max(sizes) + 50,
            min_atoms=3,
            max_atoms=21,
            elements=("H", "C", "O"),
        ),
        baseline=BaselineInfo(
            name="Synthetic baseline",
            version="1",
            fingerprint="b" * 16,
            charges="Synthetic baseline",
            difference_mean_kcal=-2e5,
            difference_std_kcal=2e4,
            difference_min_kcal=-3e5,
            difference_max_kcal=-1e5,
            example=WorkedExample(
                id="t0",
                formula="C3H5O",
                reference_kcal=-320_000.0,
                baseline_kcal=-20_000.0,
                direct_fit_kcal=-320_021.5,
                delta_fit_kcal=-299_991.25,
                fit_size=sizes[0],
            ),
        ),
        split=SplitInfo(
            fingerprint="s" * 16,
            rule="origins",
            test_origins=("synthetic",),
            pool=10 * max(sizes),
            validation=50,
            test=test_structures,
            extrapolation_above=8,
        ),
        test_set=TestSet(
            ids=[f"t{i}" for i in range(test_structures)],
            atoms=[2 * n + 1 for n in heavy],
            heavy_atoms=heavy,
            origins=["synthetic"] * test_structures,
            molecules=molecules.tolist(),
        ),
        protocol=protocol,
        models=[
            ModelInfo(
                id=f"m{m}",
                name=f"Model {chr(65 + m)}",
                summary="An invented model.",
                needs_baseline=m == models - 1,
                tuned=m == models - 1,
                deviation=deviating if deviation and m == 1 else None,
            )
            for m in range(models)
        ],
        controls=controls,
        planned=planned,
    )
    score = scorer(description)
    hardness = random.lognormal(0, 0.4, test_structures)[molecules] * np.array(heavy) / 7
    runs = []
    for run in planned:
        rank = int(run.model[1:]) / max(models - 1, 1)
        reference = 20.0 if run.target == "direct" else 10.0
        level = reference * (0.5 if run.target == "direct" else 0.35) * 0.4**rank
        level *= (run.train_size / 100) ** -(0.35 + 0.15 * rank) * random.lognormal(0, 0.04)
        shared, own = random.normal(size=(2, test_structures))
        errors = (level * hardness * (shared[molecules] + 0.2 * own)).astype(np.float32)
        runs.append(
            Run(
                **run._asdict(),
                **score(errors),
                errors=errors,
                reference_mae=reference * (1 + run.train_size**-0.5 + 0.002 * run.seed),
                train_cpu_seconds=0.02 * 20**rank * run.train_size * random.uniform(0.9, 1.1),
                baseline_cpu_seconds=0.008 * (run.train_size + 50),
                eval_cpu_seconds=0.001 * test_structures,
                epochs=60,
                early_stopped=bool(random.random() < 0.2),
                parameters=100_000 + 1000 * int(run.model[1:]),
                path="fast",
                processor="Synthetic processor",
                protocol=protocol,
                versions={"headstart": "0"},
                key=f"key-{run}",
            )
        )
    return Results(description, tuple(sorted(runs, key=lambda run: run.id)))
