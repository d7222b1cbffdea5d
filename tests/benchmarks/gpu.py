"""A training step of each network on a GPU, beside its peer.

Every contestant has a process. All get ready at once, and then take turns on the same molecules.
Times are wall time. A library makes its forward pass on batches that are already on the GPU, with
its usual optimiser, fused. Ours is the study's own step, which also builds the batch, clips the
gradient and averages the weights. A network without a library has its own stock path for a peer.
"""

import argparse
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache

import numpy as np
import torch

from headstart.models import fused
from headstart.training.learner import Learner, Recipe
from headstart.training.loop import Trainer
from headstart.training.protocol import Protocol
from headstart.workers.machine import library_versions, processor_name, tune_process
from tests.benchmarks.contestants import USUAL_OPTIMISERS
from tests.benchmarks.training import DATA_SETS, shuffled_examples, speed_up

OURS, PLAIN, STOCK = "ours", "ours without cuEquivariance", "the stock path"
ACCELERATED = "mace-torch with cuEquivariance"
PEERS = {
    "mace": ("mace-torch", ACCELERATED),
    "schnet": ("SchNetPack",),
    "spookynet": (STOCK,),
    "mpnn": (STOCK,),
    "chemprop": (STOCK,),
}
MOLECULES, ROUNDS = 1024, 5
STEPS = {OURS: 128, PLAIN: 128}
"""In a round. A peer makes 16."""
_prepared = {}


@cache
def examples_of(data):
    every = shuffled_examples(*DATA_SETS[data])
    return every.take(np.arange(min(MOLECULES, len(every.molecules))))


def prepare(model, contestant, data, batch):
    """The seconds that it took."""
    examples, start = examples_of(data), time.perf_counter()
    if contestant == PLAIN:
        fused.LIBRARIES = ()
    recipe = Recipe(model=model, fast=contestant in (OURS, PLAIN))
    network = Learner.build(recipe, examples.molecules.elements).model
    if contestant in (OURS, PLAIN, STOCK):
        protocol = Protocol(batch_size=batch, device="cuda", min_steps=10_000)
        trainer = Trainer(network, examples, protocol, seed=0)
        trainer.passes.warm_up()
        _prepared["step"] = lambda _: trainer.step()
    else:
        _prepared["step"] = library_step(model, contestant, network, examples, batch)
    seconds_per_step(16)  # TorchScript takes some passes to settle
    return time.perf_counter() - start


def library_step(model, contestant, network, examples, batch):
    network.calibrate(examples.molecules)
    network.to("cuda")
    if contestant == ACCELERATED:
        from mace.cli.convert_e3nn_cueq import run

        network.network = run(network.network, device="cuda")
    batcher = network.batcher(examples.molecules)
    targets = torch.tensor(examples.targets_kcal, dtype=torch.float32, device="cuda")
    groups = np.arange(len(targets) // batch * batch).reshape(-1, batch)[:16]
    prebuilt = [(batcher(rows).to("cuda"), targets[rows]) for rows in groups]
    optimiser = USUAL_OPTIMISERS[model](network.parameters(), fused=True)

    def step(number):
        inputs, wanted = prebuilt[number % len(prebuilt)]
        optimiser.zero_grad()
        torch.nn.functional.l1_loss(network(inputs), wanted).backward()
        optimiser.step()

    return step


def seconds_per_step(steps):
    torch.cuda.synchronize()
    start = time.perf_counter()
    for number in range(steps):
        _prepared["step"](number)
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / steps


def compare(processes, data, batch):
    getting_ready = {
        entrant: process.submit(prepare, *entrant, data, batch)
        for entrant, process in processes.items()
    }
    ready = {entrant: future.result() for entrant, future in getting_ready.items()}
    times = {entrant: [] for entrant in processes}
    for _ in range(ROUNDS):
        for entrant, process in processes.items():
            steps = STEPS.get(entrant[1], 16)
            times[entrant].append(1e3 * process.submit(seconds_per_step, steps).result())
    for (model, contestant), ours in times.items():
        if contestant in (OURS, PLAIN):
            peers = {peer: np.median(times[model, peer]) for peer in PEERS[model]}
            best = times[model, min(peers, key=peers.get)]
            cells = [model, contestant, data, batch, speed_up(best, ours), f"{np.median(ours):.3g}"]
            cells.append(", ".join(f"{ms:.3g} ({peer})" for peer, ms in peers.items()))
            cells.append(f"{ready[model, contestant]:.1f}")
            print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=PEERS, default=PEERS)
    parser.add_argument("--batches", nargs="+", type=int, default=[16, 128])
    parser.add_argument("--data", nargs="+", choices=DATA_SETS, default=DATA_SETS)
    options = parser.parse_args()
    if not (torch.cuda.is_available() and fused.LIBRARIES):
        parser.error("it needs a GPU, and the `gpu` extra")
    entrants = [
        (model, contestant)
        for model in options.models
        for contestant in (OURS, *[PLAIN] * (model != "chemprop"), *PEERS[model])
    ]
    print(torch.cuda.get_device_name(), processor_name(), library_versions(fused.LIBRARIES))
    print(
        "\n| Model | Contestant | Data | Batch | Speed-up (range) | Ours, ms a step | Peers, ms "
        "| Getting ready, s |\n" + "|---" * 8 + "|"
    )
    spawn = multiprocessing.get_context("spawn")
    tune_process()
    with ExitStack() as stack:
        processes = {
            entrant: stack.enter_context(ProcessPoolExecutor(1, spawn, tune_process))
            for entrant in entrants
        }
        for data in options.data:
            for batch in options.batches:
                compare(processes, data, batch)


if __name__ == "__main__":
    main()
