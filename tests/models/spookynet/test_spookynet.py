import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import expit, softmax

from headstart.errors import InputError
from headstart.models.elements import electron_descriptors
from headstart.models.spookynet.model import BernsteinBasis, SpookyNet
from tests.models.networks import energies, energies_and_gradients, g2, perturbed, varied

paths = pytest.mark.parametrize("fast", [False, True])
DIVISORS = [86, 2, 2, 6, 2, 6, 2, 10, 6, 2, 10, 6, 2, 14, 10, 6, 2, 6, 10, 14]


def by_the_equations(network, molecule):
    """One molecule's energy in float64, pair by pair, sharing no code with the network."""
    w = {name: values.double().numpy() for name, values in network.state_dict().items()}
    settings, numbers = network.settings, molecule.numbers
    width, count, cutoff = settings.features, settings.radial_functions, settings.cutoff

    def layer(name, depth, copy, x):
        x = w[f"{name}.alpha"][depth, copy] * x * expit(w[f"{name}.beta"][depth, copy] * x)
        bias = w[f"{name}.bias"][depth, copy] if f"{name}.bias" in w else 0
        return x @ w[f"{name}.weight"][depth, copy].T + bias

    def residual(name, x, copy=0):
        return x + layer(name, 1, copy, layer(name, 0, copy, x))

    def mlp(name, x, copy=0):
        return layer(name, 2, copy, residual(name, x, copy))

    x = nuclear = (w["element_table"] + electron_descriptors() @ w["descriptor_projection"].T)[
        numbers
    ]
    signed = [max(molecule.charge, 0), max(-molecule.charge, 0)]
    for name, amounts in (("charge", signed), ("spin", [molecule.unpaired])):
        queries = nuclear @ w[f"{name}.query"].T + w[f"{name}.query_bias"]
        claims = np.logaddexp(0, queries @ (w[f"{name}.key"] @ np.minimum(amounts, 1)) / width**0.5)
        shares = claims / (claims.sum() + 1e-8)
        x = x + mlp(f"{name}.mlp", np.outer(shares, w[f"{name}.value"] @ amounts))

    energy = w["element_bias"][numbers].sum()
    for module in (f"interactions.{n}" for n in range(settings.interactions)):
        h = residual(f"{module}.before", x)
        own, *sent, q, k, v = (mlp(f"{module}.branches", h, copy) for copy in range(7))
        u = [np.zeros((len(x), 2 * degree + 1, width)) for degree in range(3)]
        for i, j in np.ndindex(len(x), len(x)):
            vector = molecule.positions[j] - molecule.positions[i]
            if not 0 < (r := np.linalg.norm(vector)) < cutoff:
                continue
            t = math.exp(-np.logaddexp(0, w["basis.raw_decay"]) * r)
            rho = [math.comb(count - 1, n) * t ** (count - n) * (1 - t) ** n for n in range(count)]
            radial = w[f"{module}.radial"] @ rho * math.exp(-(r**2) / (cutoff**2 - r**2))
            a, b, c = vector / r
            d = 3**0.5 * np.array(
                [a * b, a * c, b * c, (3 * c * c - 1) / 12**0.5, (a * a - b * b) / 2]
            )
            for degree, angular in enumerate(([1], [a, b, c], d)):
                u[degree][i] += np.outer(angular, radial.reshape(3, -1)[degree] * sent[degree][j])
        local = own + u[0][:, 0]
        for tensor, stacked in zip(u[1:], w[f"{module}.projections"], strict=True):
            local += ((tensor @ stacked[:width].T) * (tensor @ stacked[width:].T)).sum(axis=1)
        far = softmax(q @ k.T / width**0.5, axis=1) @ v
        x = residual(f"{module}.after", h + mlp(f"{module}.local", local) + far)
        energy += (mlp(f"{module}.output", x) @ w["readout"]).sum()
    return energy


@paths
def test_it_follows_the_published_equations(fast):
    network = perturbed(
        SpookyNet, fast, features=22, interactions=2, radial_functions=7, cutoff=2.5
    )
    expected = [by_the_equations(network, molecule) for molecule in varied()]
    np.testing.assert_allclose(energies(network, varied()).detach(), expected, rtol=1e-4, atol=1e-4)


def test_the_radial_basis_has_its_known_values():
    [values] = BernsteinBasis(16, 5.291772)(torch.ones(1)).detach()
    assert values.sum() == pytest.approx(0.3746, abs=5e-5)
    assert values.argmax() == 9
    assert values[9] == pytest.approx(0.0771, abs=5e-5)


def test_a_pair_rounded_onto_or_past_the_cutoff_counts_for_nothing():
    basis = BernsteinBasis(16, 5.0)
    values = basis(torch.tensor([4.9999995, 5.0, 5.0000005]))
    values.sum().backward()
    assert not values.any()
    assert basis.raw_decay.grad == 0


@pytest.mark.parametrize(
    ("number", "occupations", "valence"),
    [
        (1, [1], [1, 0, 0, 0]),
        (6, [2, 2, 2], [2, 2, 0, 0]),
        (17, [2, 2, 6, 2, 5], [2, 5, 0, 0]),
        (24, [2, 2, 6, 2, 6, 1, 5], [1, 0, 5, 0]),
        (29, [2, 2, 6, 2, 6, 1, 10], [1, 0, 10, 0]),
        (35, [2, 2, 6, 2, 6, 2, 10, 5], [2, 5, 10, 0]),
        (46, [2, 2, 6, 2, 6, 2, 10, 6, 0, 10], [0, 0, 10, 0]),
        (53, [2, 2, 6, 2, 6, 2, 10, 6, 2, 10, 5], [2, 5, 10, 0]),
        (86, DIVISORS[1:16], [2, 6, 10, 14]),
    ],
)
def test_the_descriptor_holds_the_ground_state(number, occupations, valence):
    expected = [number, *occupations, *[0] * (15 - len(occupations)), *valence]
    np.testing.assert_allclose(electron_descriptors()[number] * DIVISORS, expected)


@paths
def test_each_charge_and_spin_state_has_its_own_energy(fast):
    states = [(0, 0), (0, 2), (1, 1), (-1, 1), (2, 0), (-2, 0)]
    found = energies(perturbed(SpookyNet, fast, 0.05), [g2("H2O", *state) for state in states])
    assert found.sort().values.diff().min() > 1e-4


@paths
def test_an_ion_in_the_batch_leaves_a_neutral_singlet_alone(fast):
    network = perturbed(SpookyNet, fast, 0.05)
    beside = energies(network, [g2("H2O"), g2("C4H4S", charge=1, unpaired=1)])
    torch.testing.assert_close(beside[:1], energies(network, [g2("H2O")]))


@paths
def test_huge_attention_scores_neither_overflow_nor_reach_another_molecule(fast):
    network = perturbed(SpookyNet, fast, 0.02)
    with torch.no_grad():
        network.interactions[0].branches.weight[2, 4:6] *= 1000
    alone = torch.cat([energies(network, [molecule]) for molecule in varied()])
    torch.testing.assert_close(energies(network, varied()), alone, rtol=1e-3, atol=1e-3)


@paths
def test_a_mirror_image_has_the_same_energy(fast):
    mirrored = [replace(molecule, positions=-molecule.positions) for molecule in varied()]
    network = perturbed(SpookyNet, fast, 0.05)
    torch.testing.assert_close(energies(network, mirrored), energies(network, varied()))


def test_the_published_start_gives_zero_and_teaches_no_geometry():
    torch.manual_seed(0)
    network = SpookyNet(SpookyNet.Settings(zero_embedding=True), (1, 6), fast=False)
    found = energies_and_gradients(network, varied())
    assert not found["energies"].any()
    assert not found["interactions.0.local.weight"].any()


def test_the_default_start_teaches_geometry_from_the_first_step():
    torch.manual_seed(0)
    network = SpookyNet(SpookyNet.Settings(), (1, 6), fast=False)
    bent = replace(g2("H2O"), positions=g2("H2O").positions * 1.2)
    one, other = (energies_and_gradients(network, [m]) for m in (g2("H2O"), bent))
    name = "interactions.0.local.weight"
    assert (one[name] - other[name]).abs().max() > 1e-3


@paths
def test_weights_loaded_after_eval_replace_the_whole_embedding(fast):
    trained = perturbed(SpookyNet, fast, 0.05)
    torch.manual_seed(1)
    loaded = SpookyNet(trained.settings, trained.elements, fast=fast).eval()
    energies(loaded, varied())
    loaded.load_state_dict(trained.state_dict())
    assert torch.equal(energies(loaded, varied()), energies(trained, varied()))


def test_numpys_global_generator_decides_nothing():
    first = energies(perturbed(SpookyNet, spread=0.05), varied())
    np.random.random()
    assert torch.equal(energies(perturbed(SpookyNet, spread=0.05), varied()), first)


def test_an_element_beyond_radon_is_refused():
    with pytest.raises(InputError, match=r"up to Rn.*with U"):
        SpookyNet(SpookyNet.Settings(), (8, 92), fast=False)
