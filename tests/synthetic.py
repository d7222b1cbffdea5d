"""Synthetic results, for tests and benchmarks only: power laws with invented noise."""

import math

import numpy as np

from headstart.results.description import (
    TARGETS,
    BaselineInfo,
    Citation,
    Control,
    DataInfo,
    Description,
    Deviation,
    Drawing,
    ModelInfo,
    Reaction,
    RunId,
    SplitInfo,
    TestSet,
    WorkedExample,
)
from headstart.results.schema import Results, Run
from headstart.results.scores import hardest, scorer
from headstart.training.protocol import Protocol

VALIDATION = 50
ELEMENTS = ("H C", "H C O", "H C N O", "H C O", "H C N", "H C O S")
DRAWN = 10
DEVIATION = Deviation(reason="A synthetic reason.", protocol={"learning_rate": 2e-3})


def rich_results(**changes):
    """A study with all that a results file can hold. Takes what `synthetic_results` takes."""
    everything = {
        "targets": ("direct", "delta", "gfn1", "pbe0"),
        "test_structures": 240,
        "conformers": 3,
        "configurations": 1,
        "label_seconds": 120.0,
        "reactions": 30,
        "detailed": True,
    }
    return synthetic_results(**everything | changes)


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
    configurations=0,
    label_seconds=None,
    reactions=0,
    detailed=False,
    public=True,
):
    """Models `m0`, `m1`, ... Later ones are better and dearer; the last needs the baseline.

    targets: any names. Each beyond `direct` and `delta` is a further baseline; `pbe0` is good and
        has no recorded cost, like a column, and the others are worse and cheaper than `delta`.
    deviation: `m1` deviates and has two controls.
    configurations: how many of `m0` (`m0-wide1`, ...), on the first target and all but the
        largest size.
    label_seconds: what one reference energy costs.
    reactions: how many. They come in pairs that share a structure.
    detailed: adds what format 1 lacks: labels, histories, charges, elements, several origins,
        baseline errors and costs, counts of ions, a citation, and drawings if `public`.
    """
    random = np.random.default_rng(random_seed)
    molecules = np.arange(test_structures) // conformers
    protocol = Protocol(min_steps=0).model_dump()
    controls = (
        Control(name="shared", model="m1", target=targets[-1], size=sizes[0]),
        Control(name="borrowed", model="m0", protocol="m1", target=targets[0], size=sizes[-1]),
    ) * deviation
    described = _models(models, configurations, deviation)
    points = [
        (model.id, target, size, "main")
        for model in described
        for target in (targets[:1] if model.base else targets)
        for size in (sizes[:-1] or sizes if model.base else sizes)
    ]
    points += [(c.model, c.target, c.size, c.name) for c in controls]
    planned = [
        RunId(model, target, size, seed, variant)
        for model, target, size, variant in points
        for seed in (seeds if size <= (repeat_up_to or size) else seeds[:1])
    ]
    further = [target for target in targets if target not in TARGETS]
    test_set = _test_set(molecules, ["delta", *further], detailed, public)
    counts = {"ions": 12, "radicals": 3, "duplicates": 2} if detailed else {}
    description = Description(
        title="A synthetic study",
        citation=Citation(**_CITATION if detailed else {}),
        data=DataInfo(
            name="Synthetic molecules",
            level="no theory",
            credit="Invented for tests",
            fingerprint="d" * 16,
            structures=test_structures + 10 * max(sizes) + VALIDATION,
            min_atoms=3,
            max_atoms=21,
            elements=("H", "C", "N", "O", "S") if detailed else ("H", "C", "O"),
            public=public,
            label_cpu_seconds=label_seconds,
            reactions=reactions + 2 if reactions else None,
            **counts,
        ),
        baseline=_baseline("delta", test_set, sizes[0], detailed, public),
        baselines={t: _baseline(t, test_set, sizes[0], detailed, public) for t in further},
        split=SplitInfo(
            fingerprint="s" * 16,
            rule="origins",
            test_origins=tuple(sorted(set(test_set.origins))),
            pool=10 * max(sizes),
            validation=VALIDATION,
            test=test_structures,
            extrapolation_above=8,
        ),
        test_set=test_set,
        reactions=[_reaction(number, test_structures, public) for number in range(reactions)],
        protocol=protocol,
        models=described,
        controls=controls,
        planned=planned,
    )
    score = scorer(description)
    hardness = random.lognormal(0, 0.4, test_structures)[molecules]
    hardness = hardness * np.array(test_set.heavy_atoms) / 7
    runs = []
    for run in planned:
        architecture, _, width = run.model[1:].partition("-wide")
        rank = int(architecture) / max(models - 1, 1) + 0.15 * int(width or 0)
        reference = _reference_error(run.target)
        level = reference * (0.5 if run.target == "direct" else 0.35) * 0.4**rank
        level *= (run.train_size / 100) ** -(0.35 + 0.15 * rank) * random.lognormal(0, 0.04)
        shared, own = random.normal(size=(2, test_structures))
        errors = (level * hardness * (shared[molecules] + 0.2 * own)).astype(np.float32)
        labels, price = run.train_size + VALIDATION, _baseline_seconds(run.target)
        values = {
            "reference_mae": reference * (1 + run.train_size**-0.5 + 0.002 * run.seed),
            "train_cpu_seconds": 0.02 * 20**rank * run.train_size * random.uniform(0.9, 1.1),
            "baseline_cpu_seconds": price and price * labels,
            "eval_cpu_seconds": 0.001 * test_structures,
            "early_stopped": bool(random.random() < 0.2),
            "epochs": protocol["epochs"],
            "labels": labels if detailed else None,
            "label_cpu_seconds": None if label_seconds is None else label_seconds * labels,
        }
        if detailed and int(architecture) < max(models - 1, 1):
            values |= _history(run, level, values["early_stopped"])
        deviates = deviation and (run.model, run.variant) in (("m1", "main"), ("m0", "borrowed"))
        runs.append(
            Run(
                **run._asdict(),
                **score(errors),
                **values,
                errors=errors,
                parameters=100_000 * (1 + int(width or 0)) + 1000 * int(architecture),
                path="fast",
                settings=next(model.settings for model in described if model.id == run.model),
                processor="Synthetic processor",
                protocol=protocol | (DEVIATION.protocol if deviates else {}),
                versions={"headstart": "0"},
                key=f"key-{run}",
            )
        )
    if detailed and public:
        scored = Results(description, tuple(runs))
        places = sorted({place for t in targets for place in hardest(scored, t, DRAWN)})
        drawings = [_ring(place, test_set.heavy_atoms[place]) for place in places]
        description = description.model_copy(update={"drawings": tuple(drawings)})
    return Results(description, tuple(sorted(runs, key=lambda run: run.id)))


_CITATION = {
    "authors": ("Synthetic Author One", "Synthetic Author Two"),
    "date": "2026-05-01",
    "licence": "CC-BY-4.0",
    "repository": "https://example.org/synthetic-study",
    "doi": "10.0000/synthetic",
}


def _models(count, configurations, deviation):
    return [
        ModelInfo(
            id=f"m{m}",
            name=f"Model {chr(65 + m)}",
            summary="An invented model.",
            needs_baseline=m == count - 1,
            reads="charges" if m == count - 1 else None,
            tuned=m == count - 1,
            deviation=DEVIATION if deviation and m == 1 else None,
        )
        for m in range(count)
    ] + [
        ModelInfo(
            id=f"m0-wide{width}",
            name=f"Model A, wide {width}",
            summary="An invented model.",
            base="m0",
            settings={"features": 128 * (width + 1)},
        )
        for width in range(1, configurations + 1)
    ]


def _reference_error(target):
    return {"direct": 20.0, "delta": 10.0, "pbe0": 3.0}.get(target, 14.0)


def _baseline_seconds(target):
    return {"direct": 0.008, "delta": 0.008, "pbe0": None}.get(target, 0.005)


def _test_set(molecules, baselines, detailed, public):
    heavy = (4 + molecules % 7).tolist()
    origins = ("synthetic", "invented", "made up") if public else ("0", "1", "2")
    details = {}
    if detailed:
        random = np.random.default_rng(1)
        noise = random.normal(size=(len(baselines), 2, len(molecules)))
        details = {
            "charges": [{3: 1, 7: -1}.get(molecule % 10, 0) for molecule in molecules],
            "elements": [ELEMENTS[molecule % len(ELEMENTS)] for molecule in molecules],
            "baseline_errors": {
                target: (_reference_error(target) * (shared[molecules] + 0.03 * own)).tolist()
                for target, (shared, own) in zip(baselines, noise, strict=True)
            },
        }
    return TestSet(
        ids=[f"t{i}" if public else str(i) for i in range(len(molecules))],
        atoms=[2 * n + 1 for n in heavy],
        heavy_atoms=heavy,
        origins=[origins[molecule // 5 % 3 * detailed] for molecule in molecules],
        molecules=molecules.tolist(),
        **details,
    )


def _baseline(target, test_set, fit_size, detailed, public):
    name = "Synthetic baseline" if target == "delta" else f"Synthetic {target.upper()}"
    example = WorkedExample(
        id=test_set.ids[0],
        formula="C3H5O",
        reference_kcal=-320_000.0,
        baseline_kcal=-20_000.0,
        direct_fit_kcal=-320_021.5,
        delta_fit_kcal=-299_991.25,
        fit_size=fit_size,
    )
    return BaselineInfo(
        name=name,
        version="1",
        fingerprint="b" * 16 if target == "delta" else (target * 16)[:16],
        charges="Synthetic baseline" if target == "pbe0" else name,
        difference_mean_kcal=-2e5,
        difference_std_kcal=2e4,
        difference_min_kcal=-3e5,
        difference_max_kcal=-1e5,
        example=example if public else None,
        cpu_seconds=_baseline_seconds(target) if detailed else None,
    )


def _reaction(number, test_structures, public):
    places = [(7 * (number // 2) + step) % test_structures for step in (0, 3 + 2 * (number % 2))]
    return Reaction(
        name=f"r{number}" if public else str(number),
        set=("isomers", "barriers")[number // 2 % 2] if public else str(number // 2 % 2),
        structures=places,
        coefficients=(-1, 1),
    )


def _history(run, level, early_stopped):
    """A run that stopped early had levelled off. Of the others, the larger ones still improve."""
    epochs = 6 * np.arange(1, 9 if early_stopped else 11)
    shares = epochs / 60
    settled = early_stopped or run.train_size < 1000
    errors = level * (0.9 + (np.exp(-14 * shares) * 3 if settled else 1 / shares - 1))
    return {
        "history_steps": (epochs * math.ceil(run.train_size / 16)).tolist(),
        "epochs": int(epochs[-1]),
        "history_mae": errors.tolist(),
        "validation_mae": float(errors.min()),
    }


def _ring(place, heavy_atoms):
    """A ring with one double bond and a hydroxyl group."""
    corners = heavy_atoms - 1
    radius = 0.5 / math.sin(math.pi / corners)
    angles = [2 * math.pi * corner / corners for corner in range(corners)]
    return Drawing(
        structure=place,
        formula=f"C{corners}H{2 * corners - 2}O",
        atoms=[
            *(("", radius * math.cos(angle), radius * math.sin(angle)) for angle in angles),
            ("OH", radius + 1, 0),
        ],
        bonds=[
            *((at, (at + 1) % corners, 2 if at == 1 else 1) for at in range(corners)),
            (0, corners, 1),
        ],
    )
