"""What the processes of the training benchmark run."""

import io
import logging
import sys
import tempfile
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from time import process_time
from unittest import mock

import numpy as np
import torch

from headstart.training.checkpoint import pack
from headstart.training.learner import Learner, Recipe, one_thread
from headstart.training.loop import Trainer, network_outputs
from headstart.training.protocol import Protocol

USUAL_OPTIMISERS = {
    "mace": partial(torch.optim.Adam, amsgrad=True),
    "schnet": torch.optim.AdamW,
}
_prepared = {}


def prepare(model, fast, elements, examples, batch):
    network = Learner.build(Recipe(model=model, fast=fast), elements).model
    _prepared["round"] = (_ours if fast else partial(_peer, model))(network, examples, batch)
    # Compilation, and the passes that TorchScript takes to settle.
    for _ in range(3):
        _prepared["round"](warming=True)


def one_round():
    """The seconds of one pass of training, and of one of prediction."""
    return _prepared["round"](warming=False)


def _ours(network, examples, batch):
    molecules = examples.molecules
    trainer = Trainer(network, examples, Protocol(batch_size=batch), seed=0)

    def run(warming):
        with one_thread():
            network.train()
            start = process_time()
            for _ in range(1 if warming else trainer.steps_per_epoch):
                trainer.step()
            trained = process_time()
            network_outputs(network, molecules, network.batcher(molecules))
            return trained - start, process_time() - trained

    return run


def _peer(model, network, examples, batch):
    network.calibrate(examples.molecules)
    batcher = network.batcher(examples.molecules)
    targets = torch.tensor(examples.targets_kcal, dtype=torch.float32)
    groups = [np.arange(1), *np.arange(len(targets)).reshape(-1, batch)]
    tiny, *prebuilt = [(batcher(rows), targets[rows]) for rows in groups]
    optimiser = USUAL_OPTIMISERS[model](network.parameters())

    def run(warming):
        batches = [tiny] if warming else prebuilt
        network.train()
        start = process_time()
        for inputs, wanted in batches:
            optimiser.zero_grad()
            torch.nn.functional.l1_loss(network(inputs), wanted).backward()
            optimiser.step()
        trained = process_time()
        network.eval()
        with torch.no_grad():
            for inputs, _ in batches:
                network(inputs)
        return trained - start, process_time() - trained

    return run


def parts_with_smiles(examples, size):
    """Training, validation and test examples, and the SMILES of our graph of each molecule."""
    from rdkit import Chem

    from headstart.models.chemprop.bonds import GraphSource, bond_graphs

    some = examples.take(np.arange(min(2 * size, len(examples.molecules))))
    smiles = {
        row: Chem.MolToSmiles(graph)
        for row, (graph, source) in enumerate(bond_graphs(some.molecules))
        if source != GraphSource.SINGLE_BONDS
    }
    rows = list(smiles)[: size + size // 5]
    held = len(rows) // 12
    parts = np.split(rows, [len(rows) - 2 * held, len(rows) - held])
    return [some.take(part) for part in parts], [[smiles[row] for row in part] for part in parts]


def chemprop_train(parts, smiles, batch, epochs):
    """The process's CPU clock at the end of each epoch, and at the end of the command."""
    from chemprop.cli.main import main
    from chemprop.models import MPNN

    logging.disable(logging.WARNING)

    clock = []

    def end_epoch(_):
        clock.append(process_time())

    lines = ["smiles,split,target"] + [
        f"{text},{split},{target}"
        for split, part, texts in zip(("train", "val", "test"), parts, smiles, strict=True)
        for text, target in zip(texts, part.targets_kcal, strict=True)
    ]
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "molecules.csv")
        table.write_text("\n".join(lines))
        command = ["chemprop", "train", "-i", table, "-o", Path(folder, "out"), "-b", batch]
        command += ["--epochs", epochs, "--splits-column", "split", "--target-columns", "target"]
        with (
            mock.patch.object(sys, "argv", [*map(str, command), "--accelerator", "cpu"]),
            mock.patch.object(MPNN, "on_train_epoch_end", end_epoch),
            redirect_stdout(io.StringIO()),
            redirect_stderr(io.StringIO()),
        ):
            main()
    return [*clock, process_time()]


def our_chemprop_run(parts, _, batch, epochs):
    """The same work and the same clock: it validates after each epoch, tests, and saves."""
    training, validation, test = parts
    clock = []

    def validate(*arguments):
        outputs = network_outputs(*arguments)
        clock.append(process_time())
        return outputs

    protocol = Protocol(
        epochs=epochs, min_steps=0, batch_size=batch, validations=epochs, patience=epochs
    )
    elements = tuple(sorted({number for part in parts for number in part.molecules.elements}))
    learner = Learner.build(Recipe(model="chemprop", fast=True, protocol=protocol), elements)
    with mock.patch("headstart.training.loop.network_outputs", validate):
        learner.fit(training, validation)
    learner.predict(test.molecules)
    with tempfile.TemporaryFile() as file:
        file.write(pack(learner.state()))
    return [*clock, process_time()]
