"""What a reader is told about a number or a claim: words and values, one thought a line."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from headstart.report.name import Name
from headstart.report.quantity import Quantity, Range, Verdict

_RUNS_NAMED, _LINES_SHOWN, _LONGEST_SUM = 3, 8, 120


def _first_lines(lines: Sequence[str]) -> list[str]:
    more = len(lines) - _LINES_SHOWN
    return [*lines[:_LINES_SHOWN], f"… and {more:,} more."] if more > 1 else list(lines)


def _runs(quantity: Quantity) -> str:
    seeds = defaultdict(list)
    for run in quantity.runs:
        model, target, size, seed, *control = str(run).split("/")
        seeds["/".join([model, target, size, *control])].append(seed)
    points = [
        f"{point} (seed{'s' * (len(numbers) > 1)} {', '.join(numbers)})"
        for point, numbers in seeds.items()
    ]
    more = f" and more, {len(quantity.runs):,} in all" if len(points) > _RUNS_NAMED else ""
    return f"Runs: {'; '.join(points[:_RUNS_NAMED])}{more}." if points else ""


def _amount(quantity: Quantity) -> str:
    """A cost that the page prints in hours is also given as a person would say it."""
    said = replace(quantity, spoken=True)
    return repr(quantity) + f" ({said!r})" * (said.printed[0] != quantity.printed[0])


def _stated(quantity: Quantity) -> str:
    return f"{quantity.label}: {_amount(quantity)}"


def explanation(quantity: Quantity, remark: str = "") -> str:
    """What it is, how it was calculated and from which runs. `remark` follows its label."""
    if not quantity.label:
        return ""
    working = quantity.working
    if working is None:
        lines = [f"{quantity.label}{remark}: {_amount(quantity)}."]
    else:
        cut = len(working.text) > _LONGEST_SUM
        terms = f"{working.text[:_LONGEST_SUM].rpartition(' ')[0]} …" if cut else working.text
        lines = [
            f"{'Calculated before rounding' if working.binding else quantity.label}{remark}:",
            f"{terms} = {_amount(quantity)}",
            *_first_lines([f"• {_stated(each)}" for each in working.inputs]),
        ]
    return "\n".join(filter(None, [*lines, _runs(quantity)]))


def _words(value: object) -> str:
    if isinstance(value, Quantity | Range):
        return repr(value)
    if isinstance(value, list | tuple):
        # What each item of a curve starts with, its model and target, is said once.
        items = [_words(each).rpartition(", ") for each in value]
        return "; ".join(
            item[2] if at and item[0] == items[at - 1][0] else "".join(item)
            for at, item in enumerate(items)
        )
    return f"{value:,}" if type(value) is int else str(value)


def evidence(name: str, arguments: Iterable[object], answer: object) -> list[str]:
    """What a function or variable within a claim came to."""
    match answer:
        case Verdict():
            return [answer.evidence]
        case Quantity(working=working) if working and working.binding and working.inputs:
            return [f"{working.text} = {answer!r}", *map(_stated, working.inputs)]
        case Quantity() if answer.label:
            return [_stated(answer)]
        case Range():
            return [_stated(end) if end.label else repr(end) for end in answer]
        case list() | tuple() if all(isinstance(each, Quantity) for each in answer):
            return [line for each in answer for line in evidence(name, (), each)]
        case list() if not any(isinstance(each, str | Name) for each in answer):
            return [_words(answer)]
    about = ", ".join(
        _words(each) for each in arguments if isinstance(each, str | int | Name | Quantity)
    )
    subject = name.replace("_", " ").capitalize() + f" ({about})" * bool(about)
    return [f"{subject}: {_words(answer)}"]


def claim_explanation(evidence: Sequence[str]) -> str:
    lines = [f"• {line}" for line in dict.fromkeys(evidence)]
    return "\n".join(
        ["Checked against the results file" + (":" if lines else "."), *_first_lines(lines)]
    )
