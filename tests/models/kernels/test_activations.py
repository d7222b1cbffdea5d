import math

import pytest
import torch

from headstart.models.kernels.activations import shifted_softplus, swish
from headstart.models.kernels.layers import apply

# Far into both tails, where a careless exponential overflows.
VALUES = torch.cat([torch.linspace(-20, 20, 3990), torch.tensor([0, 1e-30, 90, 1e4, 1e30])])
VALUES = torch.cat([VALUES, -VALUES[-5:]]).double().reshape(2, 20, 100)


def value_and_gradients(function, inputs, dtype):
    inputs = [each.to(dtype).requires_grad_() for each in inputs]
    result = function(*inputs)
    return [each.double() for each in (result, *torch.autograd.grad(result.sum(), inputs))]


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-6), (torch.float64, 1e-8)])
def test_shifted_softplus_is_exact_to_rounding(dtype, tolerance):
    found = value_and_gradients(lambda x: apply(shifted_softplus, x), [VALUES], dtype)
    expected = [torch.logaddexp(VALUES, VALUES * 0) - math.log(2), VALUES.sigmoid()]
    torch.testing.assert_close(found, expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.float64, 1e-10)])
def test_swish_is_exact_to_rounding(dtype, tolerance):
    torch.manual_seed(0)
    inputs = [VALUES, *torch.randn(2, 2, 100)]

    def plain(x, alpha, beta):
        return alpha[:, None] * x * torch.sigmoid(beta[:, None] * x)

    found = value_and_gradients(lambda *each: apply(swish, *each), inputs, dtype)
    expected = value_and_gradients(plain, inputs, torch.float64)
    torch.testing.assert_close(found, expected, rtol=tolerance, atol=tolerance)


def test_a_diverged_value_stays_visible():
    values, ones = torch.full((1, 1, 64), math.nan), torch.ones(1, 64)
    assert apply(shifted_softplus, values).isnan().all()
    assert apply(swish, values, ones, ones).isnan().all()
