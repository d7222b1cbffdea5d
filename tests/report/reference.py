"""Writes the manual's reference from the docstrings: `python -m tests.report.reference`."""

# ruff: noqa: E501

import inspect

from headstart.report.binding.sandbox import usage
from headstart.report.figures import catalogue
from headstart.report.vocabulary import SECTIONS, study
from tests.conftest import ROOT

PAGE = ROOT / "site/manual/reference.md"
OPENING = """\
<!-- Made from the docstrings by `python -m tests.report.reference`. -->

# Reference

Every function that an [article](article.md) can bind. [In Python](python.md), each is a method of
a loaded results file.

## Arguments

| Argument | Meaning |
|---|---|
| `model` | A model's id. A model prints as its display name and compares as its id. |
| `target` | `"direct"`, `"delta"` or the name of a further baseline. |
| `size` | A training size; see [below](#a-size-that-is-left-out). |
| `subset` | `"all"`, `"interpolation"` or `"extrapolation"` for total energies; `"conformers"` or `"reactions"` for [energy differences](#energy-differences). |
| `variant` | `"main"`, or the name of a control. |
| `error` | An error in kcal/mol. |
| `strict` | With `false`, the function goes by the finished points, and of exactly level ones takes the first. |

Errors are in kcal/mol, and are means over seeds. Costs are in core-hours, or in GPU-hours for a run
on a GPU; `cost(...) | spoken` prints one with the unit that a person would say, such as "3.0 s".
A *point* has the parts `.model`, `.target`, `.size` and `.mae`.

A *limit* prints as "more than 4" or "less than 100". It can be compared on its known side, but not
calculated with.

### A size that is left out

It is the largest that the study plans, the same for every model and target. A curve that ends
earlier fails the build until you give the size, so that two numbers are never of unlike sizes by
accident.

`best`, `worst`, `ranking`, `leaders` and `beats_all` stay within one target, and take that target's
largest size. Every model of the target must have it, as it must a size that you give them. With
`strict=false` they take the largest finished size that all models plan; with a size as well, they
rank the models that have it.

### Energy differences

| Subset | Mean absolute value of |
|---|---|
| `"conformers"` | Each structure's error minus the mean error of its molecule, over the test molecules with two structures or more. Stereoisomers share a molecule. |
| `"reactions"` | The sum of coefficient × error, over the listed reactions whose structures are all in the test set. |

The results page draws no conclusion from fewer than 10 such structures or reactions.

### Noise

Intervals, `beats` and `tied` cover the noise of training and of the choice of test molecules.

- **Training.** The spread between a curve's seeds is pooled over its sizes. It may rise or fall
  with size, as a power of it. That trend is estimated from the curve and, as far as they agree,
  from the study's other curves, so new runs can move another model's interval a little. One size
  that is several times noisier than its neighbours can get too narrow an interval: give it more
  seeds. So can the noisy end of a curve whose trend runs against that of all the others: about 90% of
  such intervals held the truth in simulations.
  If seeds differ at no size, the noise is unknown, and `beats` and `tied` are both false.
- **Test molecules.** The conformers of a molecule are one unit, and so are reactions that a chain
  of shared molecules links. In a split by structure, the unit is the structure.

Tables and charts leave out an interval whose ends are more than a hundred times apart.
"""
MAYBE = (
    "`maybe(function, ...)`",
    "The function's answer for those arguments, or `none` if the file holds none, as in "
    '`{% if maybe(cost, "schnet", "delta") %}`.',
)


def summary(function):
    assert function.__doc__, f"{function.__name__} needs a docstring"
    return " ".join(inspect.getdoc(function).split()).replace("|", r"\|")


def section(title, headings, rows):
    lines = [f"| {' | '.join(row)} |" for row in [headings, *rows]]
    return "\n".join([title, "", lines[0], "|---" * len(headings) + "|", *lines[1:], ""])


def figures(registry, *extra):
    return [(f'`"{name}"`', *extra, summary(make)) for name, make in registry.items()]


def reference():
    parts = [OPENING]
    for title, functions in SECTIONS.items():
        is_last = title == "Others"
        listed = [*functions, *[catalogue.chart, catalogue.table] * is_last]
        rows = [(f"`{usage(each.__name__)}`", summary(each)) for each in listed]
        meaning = "True when" if title == "Helpers for claims" else "Gives"
        parts.append(section(f"## {title}", ("Name", meaning), rows + [MAYBE] * is_last))
    counts = [(f'`"{k}"`', f"{v}.") for k, v in (study.RUN_COUNTS | study.SPLIT_COUNTS).items()]
    tables = [
        *figures(catalogue.TARGET_TABLES, "needed"),
        *figures(catalogue.JOINT_TABLES, "optional"),
        *figures(catalogue.STUDY_TABLES, "none"),
    ]
    parts += [
        section("## Counts", ("Name", "Counts"), counts),
        section("## Charts", ("Name", "Shows"), figures(catalogue.CHARTS)),
        section("## Tables", ("Name", "Target", "Holds"), tables),
    ]
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
