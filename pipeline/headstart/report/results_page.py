"""What the results page's own templates need besides the public names. They see it as `page`."""

import posixpath
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from headstart.report import findings
from headstart.report.citation import bare_doi, bibtex
from headstart.report.figures import wording
from headstart.report.figures.method_tables import settings_text
from headstart.report.figures.table import Table
from headstart.report.markup import Html, Links, inert, link
from headstart.report.name import Name
from headstart.report.points import Id, PointIndex, Size, choose
from headstart.report.quantity import Quantity
from headstart.report.subsets import DIFFERENCES
from headstart.report.uncertainty import Outcome
from headstart.report.vocabulary import (
    accuracy,
    claims,
    convergence,
    costs,
    study,
    whole_cost,
    worth,
)
from headstart.report.vocabulary.accuracy import Result
from headstart.results.description import DIRECT, MAIN, Control, ModelInfo

_MOST_OPEN_ROWS = 8


class Departure(NamedTuple):
    """A model's deviation, with the controls that test it."""

    model: Name
    heirs: list[Name]
    """Its configurations that share the deviation."""
    reason: str | None
    protocol: str
    settings: str
    own_controls: list[Html]
    """The model under the shared settings."""
    other_controls: list[Html]
    """Other models under its protocol."""
    unfinished: list[Html]


def _code(text: str) -> Html:
    return Html(f"<code>{inert(text)}</code>")


def _code_block(text: str) -> Html:
    lines = (" " * (len(line) - len(line.lstrip())) + inert(line) for line in text.splitlines())
    return Html(f'<pre class="hs-code"><code>{"&#10;".join(lines)}</code></pre>')


def _web_link(text: str, address: str) -> Html:
    """Only addresses that lead to a page: `javascript:` from a results file must not run."""
    safe = re.fullmatch(r"(?i)https?://.*|[^:]*", address)
    return link(text, address) if safe else Html(inert(text))


class PageHelpers:
    def __init__(self, index: PointIndex, links: Links) -> None:
        self._index, self._links = index, links
        self.description = index.description

    code = staticmethod(_code)

    def article_link(self, text: str) -> Html:
        return _web_link(text, self.description.article_url or self._links.article)

    def data_link(self) -> Html | None:
        address = self.description.data.url
        return _web_link(address, address) if address else None

    def download_link(self, text: str) -> Html:
        address = inert(self._links.download)
        return Html(f'<a class="md-button" href="{address}" download>{inert(text)}</a>')

    def repository_link(self) -> Html | None:
        address = self.description.citation.repository
        if address and not address.lower().startswith(("http://", "https://")):
            return _code(address)
        return link(address, address) if address else None

    def doi_link(self) -> Html | None:
        doi = self.description.citation.doi
        return link(bare_doi(doi), f"https://doi.org/{bare_doi(doi)}") if doi else None

    def bibtex(self) -> Html:
        return _code_block(bibtex(self.description))

    def verify_command(self) -> Html:
        file = posixpath.basename(self._links.download)
        return _code_block(shlex.join(["headstart", "verify", file]))

    def repeat_commands(self) -> Html:
        again, links = "again.parquet", self._links
        commands = ["run", links.study_file, "--output", again], ["diff", links.results_file, again]
        return _code_block("\n".join(shlex.join(["headstart", *each]) for each in commands))

    def folded(self, table: Table, always: bool = True) -> Table:
        """Unless `always`, only a long one."""
        return replace(table, folded=always or len(table.rows) > _MOST_OPEN_ROWS)

    def heading(self, target: Id) -> Html:
        """With the attribute that gives its section an id."""
        known = self._index.target(target)
        title = inert(wording.target_title(self._index, known))
        return Html(f"{title} {{: #{self._index.anchor('learning-curves', known)} }}")

    def baseline(self, target: Id) -> Name:
        known = self._index.target(target)
        return Name(known, study.baseline_name(self._index, known), self.description.targets)

    def baseline_targets(self) -> list[Name]:
        """Those with a finished run, or else those that are planned."""
        planned = [t for t in self.description.targets[1:] if self._index.planned(None, t)]
        return [study.target_name(self._index, t) for t in self._index.baselines or planned]

    def described_baselines(self) -> list[Name]:
        """The targets whose baseline the file names, even if only a direct run read it."""
        named = [t for t in self.description.targets[1:] if self.description.baseline_of(t)]
        return [study.target_name(self._index, target) for target in named]

    def worked_target(self) -> str:
        return study.worked_target(self._index)

    def lowest(self) -> Result | None:
        return findings.lowest(self._index)

    def advice(self) -> findings.Advice | None:
        return findings.advice(self._index)

    def saving(self, target: Id) -> findings.Saving | None:
        return findings.saving(self._index, self._index.target(target))

    def need(self, target: Id) -> findings.Need | None:
        return findings.need(self._index, self._index.target(target))

    def differences(self, target: Id, subset: str) -> findings.Differences | None:
        part = choose("subset", subset, DIFFERENCES)
        return findings.differences(self._index, self._index.target(target), part)

    def is_too_few(self, subset: str) -> bool:
        return findings.is_too_few(self._index, choose("subset", subset, DIFFERENCES))

    def examined(self) -> Result | None:
        point = findings.examined(self._index)
        return accuracy.result(self._index, point) if point else None

    def weak_spots(self, at: Result) -> list[findings.WeakSpot]:
        return findings.weak_spots(self._index, self._index.point(at.model, at.target, at.size))

    def size_trend(self, at: Result) -> list[tuple[str, Quantity]]:
        return findings.size_trend(self._index, self._index.point(at.model, at.target, at.size))

    def counts_validation(self) -> bool:
        return whole_cost.counts_validation(self._index)

    def outcome(self, one: claims.Error, other: claims.Error) -> Outcome:
        return claims.outcome(one, other)

    def _names(self, models: Iterable[str]) -> list[Name]:
        chosen = set(models)
        return [study.name(self._index, model) for model in self._index.models if model in chosen]

    def noise(self) -> dict[str, bool]:
        """Which kinds of point the study has."""
        estimates = [self._index.estimate(point) for point in self._index.select()]
        known = [each for each in estimates if each.spread]
        return {
            "known": bool(known),
            "unknown": len(known) < len(estimates),
            "borrowed": any(each.seeds == 1 for each in known),
            "with_test": any(each.sampling is not None for each in known),
            "without_test": any(each.sampling is None for each in known),
        }

    def pair_outcomes(self, target: Id) -> dict[str, Quantity]:
        """How often its error is lower, higher, tied or unknown against direct at its size."""
        index = self._index
        found = Counter[str](
            claims.outcome(*(accuracy.mae(index, model, t, size) for t in (target, DIRECT)))
            for model in index.models
            for size in worth.paired_sizes(index, model, target)
        )
        found["all"] = found.total()
        label = f"Comparisons of {target} with direct at equal model and size"
        return {
            kind: Quantity(found[kind], label=label, anchor="table-error-ratio")
            for kind in ("all", "lower", "higher", "tied", "unknown")
        }

    def seed_counts(self) -> list[Quantity]:
        return [accuracy.seeds(self._index, *point.key) for point in self._index.select()]

    def level_with(self, point: Result, size: Size = None) -> list[Result]:
        """The other points of its target that have exactly its error."""
        return [
            accuracy.result(self._index, other)
            for other in self._index.select(None, point.target, size)
            if other.mean == point.mae.value and other.ids != point.mae.runs
        ]

    def beats_the_rest(self, point: Result) -> bool:
        """Of those with a result at its size."""
        field = self._index.select(None, point.target, point.size)
        others = [accuracy.result(self._index, p) for p in field if p.ids != point.mae.runs]
        return all(claims.outcome(point, other) == "lower" for other in others)

    def without_result(self, target: Id, size: Size) -> list[Name]:
        finished = {point.key.model for point in self._index.select(None, target, size)}
        return self._names({key.model for key in self._index.planned(None, target)} - finished)

    def with_failed_seed(self, target: Id | None = None, size: Size = None) -> list[Name]:
        keys = [point.key for point in self._index.select(None, target, size)]
        return self._names(key.model for key in keys if self._index.gaps.get(key) == "failed")

    def unpriced_winners(self, target: Id, beyond_noise: bool) -> list[Name]:
        points = worth.unpriced_wins(self._index, target, beyond_noise)
        return self._names(point.key.model for point in points)

    def readers(self, target: Id | None = None) -> list[Name]:
        """The models that read a calculation."""
        models = {key.model for key in self._index.planned(None, target)}
        return self._names(each for each in models if study.reads_calculation(self._index, each))

    def with_own_head_start(self) -> list[Name]:
        readers = self.readers(DIRECT)
        return [each for each in readers if study.has_own_head_start(self._index, each)]

    def sources(self, model: Id) -> list[tuple[str, list[Name]]]:
        """What a model reads, and on which targets."""
        found = defaultdict(list)
        for target in dict.fromkeys(key.target for key in self._index.planned(model)):
            text = study.reads(self._index, model, target).text
            found[text].append(study.target_name(self._index, target))
        return list(found.items())

    def trained_here(self, architecture: str) -> list[Name]:
        """The models of one of headstart's architectures that headstart itself trained."""
        own = {run.model for run in self._index.results.finished if not run.imported}
        return self._names(m for m in own if (self._index.models[m].base or m) == architecture)

    def judged_runs(self) -> Quantity:
        count = len(convergence.judged_runs(self._index))
        return Quantity(count, "", "Runs with a validation history", "table-convergence")

    def improving(self) -> list[Name]:
        return self._names(
            r.model for r in self._index.results.runs if convergence.was_improving(r)
        )

    def tuned(self, tuned: bool = True) -> list[Name]:
        return self._names(m.id for m in self._index.models.values() if m.tuned == tuned)

    def needing_baseline(self) -> list[Name]:
        return self._names(m.id for m in self._index.models.values() if m.needs_baseline)

    def imported(self) -> list[Name]:
        return self._names(run.model for run in self._index.results.runs if run.imported)

    def on_path(self, path: str) -> list[Name]:
        return self._names(run.model for run in self._index.results.finished if run.path == path)

    def on_gpu(self) -> list[Name]:
        return self._names(run.model for run in self._index.results.finished if run.device != "cpu")

    def untimed(self) -> list[Name]:
        return self._names(p.key.model for p in self._index.select() if not costs.device_of(p))

    def baseline_untimed(self, target: Id) -> list[Name]:
        return self._names(
            point.key.model
            for point in [*self._index.select(None, DIRECT), *self._index.select(None, target)]
            if costs.device_of(point) == "cpu"
            and costs.uses_baseline(self._index, point)
            and costs.baseline_hours(point) is None
        )

    def processors(self) -> list[str]:
        """Of the runs whose core-hours are compared."""
        runs = [run for point in self._index.select() for run in costs.timed_runs(point)]
        return sorted({run.processor or "not recorded" for run in runs if run.device == "cpu"})

    def _only_inherits(self, model: ModelInfo) -> bool:
        """Whether all that can be said of its deviation is said of its base's."""
        base = self._index.models.get(model.base or "")
        controlled = any(model.id in (c.model, c.protocol) for c in self.description.controls)
        return base is not None and base.deviation == model.deviation and not controlled

    def _departure(self, model: ModelInfo) -> Departure | None:
        if (deviation := model.deviation) is None or self._only_inherits(model):
            return None
        heirs = [m for m in self._index.models.values() if m.base == model.id]
        finished = {key.variant for key in self._index.points} - {MAIN}
        controls = [c for c in self.description.controls if not c.protocol_changes]
        own = [c for c in controls if c.model == model.id and c.protocol == "shared"]
        other = [c for c in controls if c.model != model.id and c.protocol == model.id]

        def names(chosen: list[Control], done: bool) -> list[Html]:
            return [_code(c.name) for c in chosen if (c.name in finished) == done]

        return Departure(
            study.name(self._index, model.id),
            [study.name(self._index, m.id) for m in heirs if self._only_inherits(m)],
            deviation.reason,
            settings_text(deviation.protocol),
            settings_text(deviation.settings),
            names(own, done=True),
            names(other, done=True),
            names(own + other, done=False),
        )

    def deviations(self) -> list[Departure]:
        return [found for model in self._index.models.values() if (found := self._departure(model))]
