"""What the results page's own templates need besides the public names. They see it as `page`."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from headstart.report.figures.method_tables import settings_text
from headstart.report.markup import Html, Links, inert, link
from headstart.report.points import Id, PointIndex, Size
from headstart.report.quantity import Name, Quantity
from headstart.report.uncertainty import Outcome
from headstart.report.vocabulary import accuracy, claims, costs, study, worth
from headstart.report.vocabulary.accuracy import Result
from headstart.results.description import MAIN, Control, ModelInfo


class Departure(NamedTuple):
    """A model's deviation, with the controls that test it."""

    model: Name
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
            "with_test": any(each.shares is not None for each in known),
            "without_test": any(each.shares is None for each in known),
        }

    def pair_outcomes(self) -> dict[str, Quantity]:
        """How often delta's error is lower, higher, tied or unknown against direct at its size."""
        index = self._index
        found = Counter[str](
            claims.outcome(*(accuracy.mae(index, model, t, size) for t in ("delta", "direct")))
            for model in index.models
            for size in worth.paired_sizes(index, model)
        )
        found["all"] = found.total()
        label = "Comparisons of delta with direct at equal model and size"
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
        return self._names(self._index.models.keys() - finished)

    def with_failed_seed(self, target: Id | None = None, size: Size = None) -> list[Name]:
        keys = [point.key for point in self._index.select(None, target, size)]
        return self._names(key.model for key in keys if self._index.gaps.get(key) == "failed")

    def unpriced_winners(self, beyond_noise: bool) -> list[Name]:
        return self._names(p.key.model for p in worth.unpriced_wins(self._index, beyond_noise))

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

    def baseline_untimed(self) -> list[Name]:
        return self._names(
            point.key.model
            for point in self._index.select()
            if costs.device_of(point) == "cpu"
            and costs.uses_baseline(self._index, point)
            and costs.baseline_hours(point) is None
        )

    def processors(self) -> list[str]:
        """Of the runs whose core-hours are compared."""
        runs = [run for point in self._index.select() for run in costs.timed_runs(point)]
        return sorted({run.processor or "not recorded" for run in runs if run.device == "cpu"})

    def _departure(self, model: ModelInfo) -> Departure | None:
        if (deviation := model.deviation) is None:
            return None
        finished = {key.variant for key in self._index.points} - {MAIN}
        controls = self.description.controls
        own = [c for c in controls if c.model == model.id and c.protocol == "shared"]
        other = [c for c in controls if c.model != model.id and c.protocol == model.id]

        def names(chosen: list[Control], done: bool) -> list[Html]:
            return [_code(c.name) for c in chosen if (c.name in finished) == done]

        return Departure(
            study.name(self._index, model.id),
            deviation.reason,
            settings_text(deviation.protocol),
            settings_text(deviation.settings),
            names(own, done=True),
            names(other, done=True),
            names(own + other, done=False),
        )

    def deviations(self) -> list[Departure]:
        return [found for model in self._index.models.values() if (found := self._departure(model))]
