"""Small molecules, and networks with random weights, for the tests of single networks."""

from dataclasses import replace

import numpy as np
import torch
from ase.build import molecule as g2_atoms

from headstart.molecules.baselines.electronic import electronic_structure
from headstart.molecules.structures import Molecule, Molecules


def g2(name, charge=0, unpaired=0, smiles=None):
    """A structure of ASE's G2 collection."""
    atoms = g2_atoms(name)
    return Molecule(name, atoms.numbers, atoms.positions, charge, unpaired, smiles)


def varied():
    """Eight elements, ions and radicals, and isolated atoms in the middle and at the end."""
    return [
        g2("CH3CH2OH"),
        g2("Cl", charge=-1),
        g2("CH3CONH2", charge=1, unpaired=1),
        g2("C4H4S"),
        g2("CH3SiH3"),
        g2("CH2_s3B1d", unpaired=2),
        g2("CF3CN", charge=-2),
        g2("C"),
    ]


def with_electronic_structure(molecules):
    by_molecule = [electronic_structure(molecule)[1] for molecule in molecules]
    return replace(molecules, electronic=np.concatenate(by_molecule))


def perturbed(kind, fast=False, spread=0.1, **settings):
    """Every weight is moved off its start, so that no path through the network is zero."""
    torch.manual_seed(0)
    network = kind(kind.Settings(**settings), Molecules.of(varied()).elements, fast=fast)
    with torch.no_grad():
        for weights in network.parameters():
            weights += spread * torch.randn_like(weights)
    return network


def energies(network, molecules):
    batch = network.batcher(Molecules.of(molecules))(np.arange(len(molecules)))
    return network(batch.to(torch.device("cpu")))


def energies_and_gradients(network, molecules):
    predicted = energies(network, molecules)
    loss = predicted @ torch.linspace(0.5, 2, len(predicted))
    parameters = dict(network.named_parameters())
    gradients = torch.autograd.grad(loss, list(parameters.values()), materialize_grads=True)
    return {"energies": predicted.detach(), **dict(zip(parameters, gradients, strict=True))}
