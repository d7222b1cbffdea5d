import pytest
import torch
from torch.testing import assert_close

from headstart.models.kernels.linear import linear, mix, product


def random(*shape, dtype=torch.float64):
    return torch.randn(shape, dtype=dtype, requires_grad=True)


def assert_same_gradients(ours, expected, inputs):
    assert_close(ours, expected)
    weights = [torch.randn_like(each) for each in ours]
    assert_close(*(torch.autograd.grad(each, inputs, weights) for each in (ours, expected)))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


# Widths leave one remainder, since each remainder is a compilation. The large cases take several
# blocks of columns and of the summed axis.
@pytest.mark.parametrize(
    ("rows", "inputs", "outputs"),
    [(0, 5, 5), (1, 5, 69), (21, 69, 5), (200, 133, 1605), (9, 1605, 69)],
)
def test_linear_equals_torch(rows, inputs, outputs):
    arguments = random(rows, inputs), random(outputs, inputs), random(outputs)
    expected = torch.nn.functional.linear(*arguments)
    assert_same_gradients([linear(*arguments)], [expected], arguments)


def test_float32_loses_no_more_than_its_rounding():
    left, right = random(50, 64), random(64, 128)
    assert_close(product(left.float(), right.float()), (left @ right).float(), atol=2e-5, rtol=0)


def test_product_takes_copies_and_any_strides():
    left, right, bias = random(3, 11, 14)[..., ::2].mT, random(3, 5, 11).mT, random(3, 5)
    assert_close(product(left, right, bias), left @ right + bias[:, None])


def test_mix_gives_each_group_its_matrix_and_an_empty_group_no_gradient():
    blocks, weights = [random(9, 1, 5), random(9, 3, 69)], random(74, 3, 5)
    group = torch.tensor([0] * 2 + [2] * 7)
    expected = [
        scale * torch.einsum("nmi,ino->nmo", block, part[:, group])
        for block, part, scale in zip(blocks, weights.split([5, 69]), (0.5, -3.0), strict=True)
    ]
    ours = mix(blocks, weights, (0.5, -3.0), 5, torch.tensor([0, 2, 2, 9]))
    assert_same_gradients(list(ours), expected, [weights, *blocks])


@pytest.mark.parametrize(
    "call",
    [
        lambda: linear(random(2, 3), random(4, 5)),
        lambda: linear(random(2, 3), random(4, 3), random(3)),
        lambda: linear(random(2, 3, dtype=torch.float32), random(4, 3)),
        lambda: product(random(2, 2, 3), random(1, 3, 4)),
        lambda: product(random(2, 3).to("meta"), random(3, 4)),
        lambda: mix([random(4, 3)], random(3, 2, 5), [1.0], 5, torch.tensor([0, 2, 7])),
    ],
)
def test_what_would_read_the_wrong_memory_is_refused(call):
    with pytest.raises(ValueError, match=r"cannot|must|takes"):
        call()
