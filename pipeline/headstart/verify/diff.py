"""`headstart diff`: which runs, numbers and claims differ between two results files."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from headstart.errors import listing
from headstart.report.binding.bind import bind
from headstart.report.binding.bound import Bound, Claim, PrintedValue
from headstart.report.binding.front_matter import results_file
from headstart.report.points import PointIndex
from headstart.report.rounding import number_text
from headstart.results.description import Description
from headstart.results.schema import Results, Run
from headstart.verify.checking import find_project
from headstart.verify.findings import clipped, counted, first_lines, shown
from headstart.verify.texts import read_text

Topic = Literal["study", "runs", "numbers", "claims", "faults"]
_HEADINGS: dict[Topic, str] = {
    "study": "The study",
    "runs": "Runs",
    "numbers": "Numbers and names",
    "claims": "Claims",
    "faults": "What stops the build",
}
_CHANGES_SHOWN = 20
_COUNTED_PARTS = {"reactions": "reaction", "drawings": "drawing"}


@dataclass(frozen=True)
class Change:
    topic: Topic
    subject: str
    old: str | None
    """None if it is new."""
    new: str | None
    """None if it is gone."""
    only_times: bool = field(default=False, kw_only=True)
    """The run took another time and is otherwise the same, as when a study is run again."""

    def __str__(self) -> str:
        if self.old is None or self.new is None:
            return f"{'+' if self.old is None else '-'} {self.subject}: {self.old or self.new}"
        return f"~ {self.subject}: {self.old} -> {self.new}"


def pages_of(config: Path | None, *files: Path) -> dict[str, str]:
    """By name, the site's pages that bind one of these files, or else the site's own file.

    Without a site, the results page alone.
    """
    if not (project := find_project(config)):
        return {"the results page": '{% include "results.md" %}'}
    by_file: dict[Path, dict[str, str]] = defaultdict(dict)
    for page in project.bound_pages:
        source = read_text(page)
        file = results_file(source, project.file.parent, project.results)
        by_file[file.resolve()][shown(page)] = source
    named = (by_file[file.resolve()] for file in (*files[::-1], project.results))
    return next(filter(None, named), {})


def changes(old: Results, new: Results, pages: Mapping[str, str]) -> list[Change]:
    """`pages` maps names to Markdown sources, which are bound to each file in turn."""
    found = [*_study_changes(old, new), *_run_changes(old, new)]
    if not found:
        return []
    before, after = PointIndex(old), PointIndex(new)
    for name, source in pages.items():
        found += _page_changes(bind(source, before, name), bind(source, after, name))
    return sorted(found, key=lambda change: list(_HEADINGS).index(change.topic))


def as_text(found: list[Change]) -> str:
    lines = []
    for topic, heading in _HEADINGS.items():
        if own := [change for change in found if change.topic == topic]:
            lines.append(f"{heading} ({counted(len(own), 'change')})")
            listed = [clipped(str(change), 300) for change in own if not change.only_times]
            lines += first_lines(listed, _CHANGES_SHOWN, "change")
            if timed := len(own) - len(listed):
                lines.append(f"  {counted(timed, 'run')} with the same errors and other times")
    return "\n".join(lines) or "No run, number or claim changed."


def _differing[K, V](
    old: Mapping[K, V], new: Mapping[K, V]
) -> Iterator[tuple[K, V | None, V | None]]:
    for key in {**old, **new}:
        if old.get(key) != new.get(key):
            yield key, old.get(key), new.get(key)


def _flat(value: object, place: str = "") -> dict[str, str]:
    """Nested settings as dotted names and short texts."""
    if isinstance(value, dict):
        parts = (_flat(item, f"{place}.{key}".lstrip(".")) for key, item in value.items())
        return {name: text for part in parts for name, text in part.items()}
    if isinstance(value, tuple):
        return {place: ", ".join(map(str, value))} if value else {}
    return {} if value is None else {place: str(value)}


def _study_changes(old: Results, new: Results) -> Iterator[Change]:
    one, other = old.description, new.description
    before, after = _described(one), _described(other)
    # A model, a control or a baseline that only one file has is one change, not one for each part.
    for group in ("models", "controls", "baselines"):
        for name in sorted(before[group].keys() ^ after[group].keys()):
            was, now = (each[group].pop(name, {}).get("name") for each in (before, after))
            yield Change("study", f"{group}.{name}", was, now)
    for name, was, now in _differing(_flat(before), _flat(after)):
        yield Change("study", name, was and clipped(was, 100), now and clipped(now, 100))
    for part, noun in _COUNTED_PARTS.items():
        if (items := getattr(one, part)) != (others := getattr(other, part)):
            yield Change(
                "study", f"other {part}", *(counted(len(n), noun) for n in (items, others))
            )
    sets = [dict(each.test_set or ()) for each in (one, other)]
    if columns := [name for name, _, _ in _differing(*sets)]:
        sizes = (counted(len(each["ids"]), "structure") if each else None for each in sets)
        yield Change("study", f"the test set's {listing(columns)}", *sizes)


def _described(description: Description) -> dict[str, Any]:
    values = description.model_dump(exclude={"test_set", "planned", *_COUNTED_PARTS})
    values["models"] = {model["id"]: model for model in values["models"]}
    values["order of models"] = ", ".join(values["models"])
    values["controls"] = {control["name"]: control for control in values["controls"]}
    return values


def _run_changes(old: Results, new: Results) -> Iterator[Change]:
    before, after = (
        dict.fromkeys(results.missing, "missing") | {run.id: run for run in results.runs}
        for results in (old, new)
    )
    for run, was, now in _differing(before, after):
        if not (isinstance(was, Run) and isinstance(now, Run)):
            yield Change("runs", str(run), _outcome(was), _outcome(now))
            continue
        fields = [_flat(each.model_dump(exclude={"errors", "mae"})) for each in (was, now)]
        others = [name for name, _, _ in _differing(*fields)]
        if not np.array_equal(was.errors, now.errors):  # type: ignore[arg-type]
            others.append("errors")
        detail = f" (differs in {listing(others)})" if others else ""
        if was.mae and now.mae and was.mae != now.mae:
            detail = f", {now.mae / was.mae - 1:+.2%}{detail}"
        only_times = was.mae == now.mae and all(name.endswith("_seconds") for name in others)
        yield Change(
            "runs", str(run), _outcome(was), f"{_outcome(now)}{detail}", only_times=only_times
        )


def _outcome(run: Run | str | None) -> str | None:
    if not isinstance(run, Run):
        return run
    return f"mae {number_text(run.mae, digits=4)}" if run.mae else f"failed: {run.failure}"


def _keyed[T: (PrintedValue, Claim)](items: Iterable[T]) -> dict[Hashable, T]:
    """A tag in a loop prints many things, which their labels and then their order tell apart."""
    seen: Counter[Hashable] = Counter()
    keyed: dict[Hashable, T] = {}
    for item in items:
        key = (item.place, item.expression, getattr(item, "label", ""))
        seen[key] += 1
        keyed[key, seen[key]] = item
    return keyed


def _page_changes(old: Bound, new: Bound) -> Iterator[Change]:
    values = _keyed(old.values), _keyed(new.values)
    gone, come = ([own[k] for k in own if k not in other] for own, other in (values, values[::-1]))
    pairs: list[tuple[PrintedValue | None, PrintedValue | None]] = [
        (value, values[1][key]) for key, value in values[0].items() if key in values[1]
    ]
    for was in gone:  # the same tag may now mean another run, as `best` does
        tag = (was.place, was.expression)
        now = next((value for value in come if (value.place, value.expression) == tag), None)
        pairs.append((was, now and come.pop(come.index(now))))
    pairs += [(None, value) for value in come]
    for first, second in pairs:
        texts = [value.text if value else None for value in (first, second)]
        if (value := second or first) and texts[0] != texts[1]:
            yield Change("numbers", f"{value.place} {value.label or value.expression}", *texts)

    tables = (
        {figure.id: figure.html() for figure in page.figures if figure.kind == "table"}
        for page in (old, new)
    )
    for table, before, after in _differing(*tables):
        subject = table.replace("table-", "the table ", 1)
        yield Change("numbers", subject, before and "old values", after and "new values")

    claims = _keyed(old.claims), _keyed(new.claims)
    verdicts = ({k: "holds" if c.holds else "FALSE" for k, c in each.items()} for each in claims)
    for key, held, holds in _differing(*verdicts):
        claim = claims[1].get(key) or claims[0][key]
        actual = f" ({'; '.join(claim.actual)})" if holds and claim.actual else ""
        yield Change("claims", f'{claim.place} "{claim.wording}"', held, holds and holds + actual)

    of_claims = {claim.place for claim in new.claims if not claim.holds}
    for fault in new.faults:
        is_told = fault.place in of_claims and fault.message.startswith("false claim")
        if fault not in old.faults and not is_told:
            yield Change("faults", str(fault.place), None, fault.message)
