"""Binds a Markdown source to a results file. It knows no site generator."""

import html
import traceback
from collections.abc import Iterator

from jinja2 import FunctionLoader, TemplateNotFound, TemplateSyntaxError

from headstart.paths import TEMPLATES
from headstart.report.binding.bound import Bound, Fault, Place
from headstart.report.binding.front_matter import Entry, FrontMatterError, entries
from headstart.report.binding.printer import PAGE_FAULTS, OnFigure, TagPrinter, reason
from headstart.report.binding.rewrite import Rewriter, SlipError
from headstart.report.binding.sandbox import FUNCTIONS, Offered, Sandbox, Unknown
from headstart.report.binding.slips import parse
from headstart.report.binding.syntax import Token, is_tag, tokens
from headstart.report.markup import Links, one_line
from headstart.report.points import PointIndex
from headstart.report.results_page import PageHelpers
from headstart.report.unavailable import maybe
from headstart.report.vocabulary import FILTERS

_NOTES = "notes."


def _environment(index: PointIndex, links: Links, log: TagPrinter) -> Sandbox:
    def load(name: str) -> tuple[str, str, None] | None:
        if name.startswith(_NOTES):
            source, path = index.description.notes.get(name.removeprefix(_NOTES)), name
        else:
            known = {file.relative_to(TEMPLATES).as_posix() for file in TEMPLATES.rglob("*.md")}
            source = (TEMPLATES / name).read_text("utf-8") if name in known else None
            path = f"templates/{name}"
        if source is None:
            return None
        pieces = list(tokens(source.replace("\r\n", "\n") + "\n"))
        template = Rewriter(environment, log.tags, log.faults).template(pieces, path)
        if name.startswith(_NOTES):  # an author's, unlike the rest
            parse(template, environment, path)
        return template, path, None

    environment = Sandbox(
        loader=FunctionLoader(load),
        undefined=Unknown,
        comment_start_string="{# ",  # `{#id}` is Markdown's
        keep_trailing_newline=True,
        optimized=False,
    )
    environment.filters.update(FILTERS)
    del environment.filters["random"], environment.globals["lipsum"]  # builds are repeatable
    environment.globals.update(
        {name: Offered(name, index, log) for name in FUNCTIONS},
        maybe=maybe,
        page=PageHelpers(index, links),
        **log.handlers(),
    )
    return environment


def _place_of(error: BaseException, path: str) -> Place:
    """Jinja gives its frames the template's name and line."""
    if isinstance(error, TemplateSyntaxError):
        return Place(error.filename or path, error.lineno)
    places = [
        Place(frame.f_code.co_filename, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if "__jinja_exception__" in frame.f_globals
    ]
    return places[-1] if places else Place(path, 1)


def _statement_fault(message: str, place: Place, pieces: list[Token], path: str) -> Fault:
    """Jinja knows the line, and that line's first statement gives the column."""
    columns = (t.column for t in pieces if t.kind == "statement" and (path, t.line) == place)
    return Fault(message, place, next(columns, None))


def _render(pieces: list[Token], path: str, environment: Sandbox, log: TagPrinter) -> str:
    """As far as the page gets: a faulty statement ends it."""
    parts: list[str] = []
    try:
        template = Rewriter(environment, log.tags, log.faults).template(pieces, path)
        code = environment.compile(parse(template, environment, path), path, path)
        compiled = environment.template_class.from_code(
            environment, code, environment.make_globals(None)
        )
        parts.extend(compiled.generate())
    except SlipError as error:
        log.faults.append(error.fault)
    except (*PAGE_FAULTS, SyntaxError) as error:
        is_missing = isinstance(error, TemplateNotFound)
        message = f"there is no template {str(error)!r}" if is_missing else reason(error)
        log.faults.append(_statement_fault(message, _place_of(error, path), pieces, path))
    else:
        return log.with_units_checked("".join(parts))
    mark = log.faults[-1].mark
    return log.with_units_checked("".join(parts)) + mark


def _located(entry: Entry, source: str) -> Iterator[Token]:
    """The pieces of a front matter's text, which YAML has unquoted, at their places in the page."""
    lines = source.split("\n", entry.line - 1)
    at = len(source) - len(lines[-1]) + entry.column - 1
    for token in tokens(entry.text, plain=True):
        if is_tag(token):
            at = max(source.find(token.text[:2], at + (token.column > 1)), at)
        line, column = source.count("\n", 0, at) + 1, at - source.rfind("\n", 0, at)
        yield token._replace(line=line, column=column)


def _bound_meta(source: str, path: str, environment: Sandbox, log: TagPrinter) -> dict[str, str]:
    try:
        texts = {entry.key: list(_located(entry, source)) for entry in entries(source, strict=True)}
    except FrontMatterError as error:
        log.faults.append(Fault(str(error), Place(path, error.line), error.column))
        return {}
    return {
        key: one_line(html.unescape(_render(pieces, path, environment, log)))
        for key, pieces in texts.items()
        if any(map(is_tag, pieces))
    }


def bind(
    source: str,
    index: PointIndex,
    path: str = "page",
    links: Links | None = None,
    on_figure: OnFigure | None = None,
) -> Bound:
    """A whole page, with its front matter. Every fault is collected in the answer; none is raised.

    `on_figure` hears of each figure at once, so that it can be drawn meanwhile.
    """
    links, source = links or Links(), source.replace("\r\n", "\n")
    log = TagPrinter(index, links, on_figure)
    environment = _environment(index, links, log)
    meta = _bound_meta(source, path, environment, log)
    return log.finish(_render(list(tokens(source)), path, environment, log), meta)
