"""A size that is left out never compares unlike sizes, and no ranking drops a model."""

import pytest

from headstart.report.binding.bind import bind
from headstart.report.points import PointIndex
from tests.report.studies import imported, read, run, words

SMALL = [
    run("small", target, size, mae, train_cpu_seconds=size, reference_mae=10)
    for target, maes in {"direct": (6.12, 3.05), "delta": (1.48, 0.83)}.items()
    for size, mae in zip((1000, 5000), maes, strict=True)
]
LARGE = [run("large", "direct", 1000, 4.4), run("large", "delta", 1000, 1.1)]
UNEVEN = imported(*SMALL, *LARGE)
SHORT_DELTA = imported(*SMALL[:3], *LARGE)


def faults(expression, results):
    bound = bind(f"{{% set answer = {expression} %}}", PointIndex(results))
    return " ".join(fault.message for fault in bound.faults)


def printed(expression, results):
    return words(read(f"{{{{ {expression} }}}}", results))


@pytest.mark.parametrize(
    ("expression", "results"),
    [
        ('mae("small", "delta") < mae("large", "delta")', UNEVEN),
        ('mae("small", "delta") < mae("small", "direct")', SHORT_DELTA),
        ('cost("small", "delta") < cost("small", "direct")', SHORT_DELTA),
        ('reference_mae("delta")', SHORT_DELTA),
        *((f'{name}("delta")', UNEVEN) for name in ("best", "worst", "ranking", "leaders")),
        ('best("delta", 5000)', UNEVEN),
        ('best_point("delta", 5000)', UNEVEN),
    ],
)
def test_the_build_fails_and_names_the_size_to_give(expression, results):
    assert "size=1000" in faults(expression, results)


@pytest.mark.parametrize("expression", ['error_ratio("large")', 'beats_all("large", "delta")'])
def test_a_comparison_within_a_function_is_at_one_size_for_all_models(expression):
    assert "Finished sizes: 1000" in faults(expression, UNEVEN).replace(",", "")


@pytest.mark.parametrize(
    ("expression", "results", "text"),
    [
        ('mae("small", "delta")', UNEVEN, "0.830"),
        ('ranking("delta", 1000)', UNEVEN, "LARGE and SMALL"),
        ('ranking("delta", strict=false)', UNEVEN, "LARGE and SMALL"),
        ('ranking("delta", 5000, strict=false)', UNEVEN, "SMALL"),
        ('best_point("delta").model', UNEVEN, "SMALL"),
        ('best("delta")', SHORT_DELTA, "LARGE"),
        ('error_ratio("large")', SHORT_DELTA, "4.00"),
    ],
)
def test_what_is_unambiguous_builds(expression, results, text):
    assert printed(expression, results) == text
