"""Helpers for claims. Each answers with its evidence."""

from collections.abc import Iterable

from headstart.errors import InputError
from headstart.report.facts import Facts, Id, Key, Size, choose
from headstart.report.quantity import Quantity, UnavailableError, Verdict, number_text
from headstart.report.uncertainty import Estimate, Outcome, compare, ratio_interval
from headstart.report.vocabulary.accuracy import Result, mae
from headstart.report.vocabulary.costs import frontier
from headstart.results.description import MAIN

Error = Quantity | Result


def _estimate(error: object) -> Estimate:
    quantity = error.mae if isinstance(error, Result) else error
    if not isinstance(quantity, Quantity) or quantity.estimate is None:
        raise InputError("only errors as mae(...) gives them can be compared beyond the noise")
    return quantity.estimate


def outcome(one: Error, other: Error) -> Outcome:
    return compare(_estimate(one), _estimate(other))


def _verdict(wanted: Outcome, one: Error, other: Error) -> Verdict:
    first, second = _estimate(one), _estimate(other)
    means = f"{number_text(first.mean)} against {number_text(second.mean)} kcal/mol"
    if limits := ratio_interval(first, second):
        noise = f"95% interval of their ratio {number_text(limits[0])} to {number_text(limits[1])}"
    else:
        noise = "no size has several seeds, so the noise is unknown"
    return Verdict(compare(first, second) == wanted, f"{means}; {noise}")


def beats(facts: Facts, one: Error, other: Error) -> Verdict:
    return _verdict("lower", one, other)


def tied(facts: Facts, one: Error, other: Error) -> Verdict:
    return _verdict("tied", one, other)


def _lower(facts: Facts, one: Error, other: Error) -> Verdict:
    return Verdict(_estimate(one).mean < _estimate(other).mean, beats(facts, one, other).evidence)


def _all(cases: Iterable[tuple[str, Verdict]]) -> Verdict:
    if not (verdicts := list(cases)):
        raise UnavailableError("there is nothing to compare.")
    failures = [f"{case}: {verdict.evidence}" for case, verdict in verdicts if not verdict]
    return Verdict(not failures, " | ".join(failures) or f"in all {len(verdicts)} cases")


def _planned(facts: Facts) -> list[Key]:
    """Finished or not: "every" must not pass over a run that failed or is missing."""
    return [key for key in dict.fromkeys([*facts.points, *facts.gaps]) if key.variant == MAIN]


def beats_all(facts: Facts, model: Id, target: Id, size: Size = None) -> Verdict:
    own = facts.point(model, target, size).key
    error = mae(facts, *own[:3])
    return _all(
        (facts.title(key), beats(facts, error, mae(facts, *key[:3])))
        for key in _planned(facts)
        if key[1:] == own[1:] and key != own
    )


def at_every_size(facts: Facts, one: list[Result], relation: str, other: list[Result]) -> Verdict:
    relations = {"beats": beats, "tied": tied, "lower": _lower}
    test = relations[choose("relation", relation, relations)]
    if not all(isinstance(c, list) and c and isinstance(c[0], Result) for c in (one, other)):
        raise InputError("at_every_size compares two curves, as curve(model, target) gives them")
    curves = [(each[0].model.value, each[0].target.value) for each in (one, other)]
    sizes = sorted({key.size for key in _planned(facts) if key[:2] in curves})
    return _all(
        (f"at {size:,}", test(facts, mae(facts, *curves[0], size), mae(facts, *curves[1], size)))
        for size in sizes
    )


def head_start_helps(facts: Facts, model: Id | None = None, size: Size = None) -> Verdict:
    facts.require(model, None, size)
    pairs = dict.fromkeys(
        (key.model, key.size)
        for key in _planned(facts)
        if (model is None or key.model == facts.model(model).id) and size in (None, key.size)
    )
    return _all(
        (
            f"{facts.models[each].name} at {count:,}",
            beats(facts, mae(facts, each, "delta", count), mae(facts, each, "direct", count)),
        )
        for each, count in pairs
    )


def on_frontier(facts: Facts, model: Id, target: Id, size: Size = None) -> Verdict:
    wanted = {point.key.size for point in facts.require(model, target, size)}
    points = frontier(facts, target)
    holds = any(p.model == facts.model(model).id and p.size.value in wanted for p in points)
    return Verdict(holds, "the frontier is " + ", ".join(f"{p.model} at {p.size}" for p in points))
