"""Binds a Markdown source to a results file. It knows no site generator."""

import inspect
import traceback
from collections.abc import Callable
from typing import Any, NoReturn

from jinja2 import FunctionLoader, StrictUndefined, TemplateNotFound, TemplateSyntaxError
from jinja2.runtime import Context, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import missing

from headstart.errors import InputError, suggest
from headstart.report.bound import Bound, Fault, Place
from headstart.report.cache import TEMPLATES
from headstart.report.facts import Facts
from headstart.report.figures.catalogue import chart, table
from headstart.report.markup import Html, Links
from headstart.report.outline import Outline
from headstart.report.quantity import Quantity, as_quantity, maybe
from headstart.report.recorder import PAGE_FAULTS, Recorder, reason
from headstart.report.rewrite import rewrite
from headstart.report.vocabulary import FILTERS
from headstart.report.vocabulary import FUNCTIONS as QUANTITIES

FUNCTIONS: dict[str, Callable[..., object]] = QUANTITIES | {"table": table, "chart": chart}
_NOTES = "notes."


class _Unknown(StrictUndefined):
    """Fails on any use, and names the nearest thing that exists."""

    def _fail_with_undefined_error(self, *args: Any, **kwargs: Any) -> NoReturn:
        name, owner = str(self._undefined_name), self._undefined_obj
        if self._undefined_hint:
            raise InputError(self._undefined_hint)
        if owner is missing:
            raise InputError(f"unknown name {name!r}. {_nearest(name)}")
        parts = [part for part in dir(owner) if not part.startswith("_")]
        raise InputError(f"there is no part {name!r}. {suggest(name, parts)}")

    __call__ = __str__ = __bool__ = __iter__ = __eq__ = __ne__ = _fail_with_undefined_error
    __hash__ = _fail_with_undefined_error


class _Sandbox(ImmutableSandboxedEnvironment):
    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        """An author's macro returns Markdown that is already bound, not text to escape."""
        answer = super().call(context, function, *args, **kwargs)
        return Html(answer) if isinstance(function, Macro) else answer


def _nearest(name: str) -> str:
    hint = suggest(name, FUNCTIONS)
    return hint if hint.startswith("Did") else "Text, such as a model's id, goes in quotes."


def _offered(name: str, function: Callable[..., object], facts: Facts, log: Recorder) -> Any:
    """The function as a page calls it: without `facts`, and with each answer noted."""

    def call(*args: object, **kwargs: object) -> object:
        for argument in (*args, *kwargs.values()):
            if isinstance(argument, _Unknown):
                argument()
        try:
            answer = function(facts, *args, **kwargs)
        except TypeError:
            try:
                inspect.signature(function).bind(facts, *args, **kwargs)
            except TypeError as error:
                raise InputError(f"{error}. Write {usage(name, function)}.") from None
            raise
        log.note_call(name, args, kwargs, answer)
        return answer

    return call


def usage(name: str, function: Callable[..., object]) -> str:
    """How a page calls a function."""
    _, *parameters = inspect.signature(function).parameters.values()
    spelt = (
        each.name
        if each.default is each.empty
        else f'{each.name}="{each.default}"'
        if isinstance(each.default, str)
        else f"{each.name}={str(each.default).lower()}"
        for each in parameters
    )
    return f"{name}({', '.join(spelt)})"


def _environment(facts: Facts, links: Links, log: Recorder) -> ImmutableSandboxedEnvironment:
    def load(name: str) -> tuple[str, str, None] | None:
        if name.startswith(_NOTES):
            source, path = facts.description.notes.get(name.removeprefix(_NOTES)), name
        else:
            known = {file.relative_to(TEMPLATES).as_posix() for file in TEMPLATES.rglob("*.md")}
            source = (TEMPLATES / name).read_text("utf-8") if name in known else None
            path = f"templates/{name}"
        return None if source is None else (rewrite(f"{source}\n", path, log.tags), path, None)

    environment = _Sandbox(
        loader=FunctionLoader(load),
        undefined=_Unknown,
        comment_start_string="{# ",  # `{#id}` is Markdown's
        keep_trailing_newline=True,
        optimized=False,
    )
    environment.filters.update(FILTERS)
    del environment.filters["random"], environment.globals["lipsum"]  # builds are repeatable
    environment.globals.update(
        {name: _offered(name, each, facts, log) for name, each in FUNCTIONS.items()},
        maybe=maybe,
        page=Outline(facts, links),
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


def bind(source: str, facts: Facts, path: str = "page", links: Links | None = None) -> Bound:
    """Every fault of the page is collected in the answer; none is raised."""
    links = links or Links()
    log = Recorder(links)
    environment = _environment(facts, links, log)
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


def evaluate(expression: str, facts: Facts) -> Quantity:
    """The one number that an expression stands for."""
    environment = _environment(facts, Links(), Recorder(Links()))
    try:
        answer = environment.compile_expression(expression, undefined_to_none=False)()
        if isinstance(answer, tuple | list):
            raise InputError("this is several values; pick one, as with .low or [0]")
        return as_quantity(answer)
    except PAGE_FAULTS as error:
        raise InputError(f"{expression}: {reason(error)}") from None
