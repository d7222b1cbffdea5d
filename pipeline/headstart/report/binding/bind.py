"""Binds a Markdown source to a results file. It knows no site generator."""

import traceback

from jinja2 import FunctionLoader, TemplateNotFound, TemplateSyntaxError

from headstart.errors import InputError
from headstart.paths import TEMPLATES
from headstart.report.binding.bound import Bound, Fault, Place
from headstart.report.binding.printer import PAGE_FAULTS, TagPrinter, reason
from headstart.report.binding.rewrite import rewrite
from headstart.report.binding.sandbox import FUNCTIONS, Offered, Sandbox, Unknown
from headstart.report.markup import Links
from headstart.report.points import PointIndex
from headstart.report.quantity import Quantity, as_quantity, maybe
from headstart.report.results_page import PageHelpers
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
        return None if source is None else (rewrite(f"{source}\n", path, log.tags), path, None)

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


def bind(source: str, index: PointIndex, path: str = "page", links: Links | None = None) -> Bound:
    """Every fault of the page is collected in the answer; none is raised."""
    links = links or Links()
    log = TagPrinter(index, links)
    environment = _environment(index, links, log)
    markdown = ""
    try:
        template = rewrite(source.replace("\r\n", "\n"), path, log.tags)
        code = environment.compile(template, path, path)
        markdown = environment.template_class.from_code(
            environment, code, environment.make_globals(None)
        ).render()
    except TemplateNotFound as error:
        log.faults.append(Fault(f"there is no template {error.name!r}", _place_of(error, path)))
    except PAGE_FAULTS as error:
        log.faults.append(Fault(reason(error), _place_of(error, path)))
    return log.finish(markdown)


def evaluate(expression: str, index: PointIndex) -> Quantity:
    """The one number that an expression stands for."""
    environment = _environment(index, Links(), TagPrinter(index, Links()))
    try:
        answer = environment.compile_expression(expression, undefined_to_none=False)()
        if isinstance(answer, tuple | list):
            raise InputError("this is several values; pick one, as with .low or [0]")
        return as_quantity(answer)
    except PAGE_FAULTS as error:
        raise InputError(f"{expression}: {reason(error)}") from None
