"""A page's source as Markdown for the generator. Nothing heavy is imported if that is cached."""

import json
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from headstart.errors import InputError
from headstart.files import file_digest
from headstart.report.binding.bound import Bound, Fault, Formula, Place, formula_mark
from headstart.report.binding.syntax import tokens
from headstart.report.cache import Cache

if TYPE_CHECKING:
    from headstart.report.points import PointIndex


@dataclass(frozen=True)
class Rendering:
    markdown: str
    figures: list[str] = field(default_factory=list)
    formulas: list[str] = field(default_factory=list)
    """These two hold the HTML that is put in once the Markdown is converted."""
    meta: dict[str, str] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)


class _FaultyError(Exception):
    """Keeps a faulty page out of the cache."""

    def __init__(self, rendering: Rendering) -> None:
        self.rendering = rendering


@dataclass(frozen=True)
class Renderer:
    path: str
    cache: Cache
    leaves_tex: bool

    def bound(self, source: str, results: Path, links: dict[str, str | None]) -> Rendering:
        digest = _digest(results)

        def make() -> Bound:
            from headstart.report.figures.plotter import warm_up

            warm_up(self.cache, digest)  # on another core, while the rest is imported
            from headstart.report.binding.bind import bind
            from headstart.report.figures.html import begin_drawing, build_tables_while_drawing
            from headstart.report.markup import Links

            index = _index(results, digest)
            bound = bind(
                source,
                index,
                self.path,
                Links(**links),  # type: ignore[arg-type]
                on_figure=lambda figure: begin_drawing(figure, self.cache),
            )
            build_tables_while_drawing(index)
            return bound

        return self._cached([source, digest, links], make)

    def unbound(self, text: str, source: str) -> Rendering:
        """A page without tags, which may have formulas."""
        if self.leaves_tex or not re.search(r"[$\\]", text):
            return Rendering(text)
        bound = _with_formulas_only(source, self.path)
        return self._cached([source], lambda: bound) if bound.formulas else Rendering(text)

    def _cached(self, inputs: list[object], make: Callable[[], Bound]) -> Rendering:
        def stored() -> str:
            if (rendering := self._finished(make())).faults:
                raise _FaultyError(rendering)
            return json.dumps(asdict(rendering))

        try:
            return Rendering(**json.loads(self.cache.fetch([*inputs, self.leaves_tex], stored)))
        except _FaultyError as error:
            return error.rendering

    def _finished(self, bound: Bound) -> Rendering:
        formulas, faults = list[str](), list(bound.faults)

        def write(formula: Formula) -> str:
            from headstart.report.building.typesetting import typeset
            from headstart.report.markup import inert, one_line

            try:
                markup, signs = typeset(formula)
            except InputError as error:
                message = f"{one_line(formula.source)}: {error}"
                faults.append(Fault(message, formula.place, formula.column))
                return faults[-1].mark
            formulas.append(markup)
            return formula_mark(len(formulas) - 1, inert(signs))

        markdown = bound.with_formulas((lambda f: f.source) if self.leaves_tex else write)
        figures = [figure.html(self.cache) for figure in bound.figures]
        return Rendering(markdown, figures, formulas, dict(bound.meta), faults)


def _with_formulas_only(source: str, path: str) -> Bound:
    parts, formulas = list[str](), list[Formula]()
    for token in tokens(source):
        if token.kind == "formula_start":
            parts.append(formula_mark(len(formulas), ""))
            formulas.append(Formula(token.text, "", Place(path, token.line), token.column))
        elif token.kind == "tex":
            formulas[-1] = replace(formulas[-1], tex=token.text)
        elif token.kind in ("text", "verbatim"):
            parts.append(token.text)
    return Bound("".join(parts), (), (), (), (), tuple(formulas))


def _digest(results: Path) -> str:
    return file_digest(results) if results.is_file() else ""


@lru_cache(maxsize=2)
def _index(path: Path, digest: str) -> "PointIndex":
    from headstart.report.points import load_index

    index = load_index(path)
    if file_digest(path) != digest:
        raise InputError(f"{path}: it changed during the build. Build again.")
    return index


def study_title(results: Path, cache: Cache) -> str:
    digest = _digest(results)
    return cache.fetch(["title", digest], lambda: _index(results, digest).description.title)
