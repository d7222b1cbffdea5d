import pytest
import torch

from headstart.models import ops
from headstart.models.kernels.convolution import Term, convolve

SCALAR = (Term(),)
MIXED = (
    Term(),
    Term(output=1, harmonic=1, filter=1, coefficient=0.5),
    Term(output=1, feature=1, harmonic=4, filter=1, coefficient=-2.0),
    Term(output=3, feature=1, harmonic=9, filter=2, coefficient=0.3),
)


def by_definition(features, filters, pairs, harmonics, terms):
    result = features.new_zeros(len(features), 1 + max(t.output for t in terms), features.shape[2])
    for t in terms:
        odd = t.harmonic in (1, 2, 3) or 9 <= t.harmonic < 16
        for receiver, sender, sign in ((*pairs, 1), (*pairs.flip(0), -1 if odd else 1)):
            weight = sign * t.coefficient * harmonics[:, t.harmonic, None] * filters[:, t.filter]
            result[:, t.output].index_add_(0, receiver, weight * features[sender, t.feature])
    return result


@pytest.mark.parametrize("terms", [SCALAR, MIXED])
@pytest.mark.parametrize("fast", [False, True])
def test_values_and_gradients_follow_the_definition(terms, fast):
    torch.manual_seed(0)
    pairs = torch.tensor([[0, 0, 1, 4], [1, 2, 2, 5]])
    features = torch.randn(6, 2, 37, dtype=torch.float64, requires_grad=True)
    filters = torch.randn(4, 3, 37, dtype=torch.float64, requires_grad=True)
    inputs = (features, filters, pairs, torch.randn(4, 16, dtype=torch.float64), terms)
    expected = by_definition(*inputs)
    with ops.back_end(fast=fast):
        [ours] = ops.convolve([features], *inputs[1:], (expected.shape[1],))
    torch.testing.assert_close(ours, expected)
    weights = torch.randn_like(ours)
    torch.testing.assert_close(
        torch.autograd.grad(ours, inputs[:2], weights),
        torch.autograd.grad(expected, inputs[:2], weights),
    )


@pytest.mark.parametrize(
    "change",
    [
        {"pairs": torch.tensor([[0], [2]])},
        {"pairs": torch.tensor([[0, 0], [1, 1]])},
        {"filters": torch.ones(1, 1, 3)},
        {"filters": torch.ones(1, 1, 4, dtype=torch.float64)},
        {"terms": MIXED},
    ],
)
def test_what_would_read_the_wrong_memory_is_refused(change):
    arguments = {"filters": torch.ones(1, 1, 4), "pairs": torch.tensor([[0], [1]])}
    arguments |= {"harmonics": torch.ones(1, 1), "terms": SCALAR, "outputs": (1,)}
    with pytest.raises(ValueError, match=r"do not match|all float32"):
        convolve([torch.ones(2, 1, 4)], **arguments | change)
