"""What a page's tags may touch. Notes come from a results file, which anyone may have written."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, NoReturn

from jinja2 import StrictUndefined, TemplateRuntimeError, UndefinedError
from jinja2.environment import TemplateModule
from jinja2.runtime import Context, LoopContext, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import Cycler, Namespace, missing
from pydantic import BaseModel

from headstart.errors import InputError, suggest
from headstart.report.binding.printer import TagPrinter
from headstart.report.figures.catalogue import chart, table
from headstart.report.markup import Html
from headstart.report.name import Name
from headstart.report.points import PointIndex
from headstart.report.quantity import Quantity, refuse_mixed_percent
from headstart.report.results_page import PageHelpers
from headstart.report.vocabulary import QUANTITIES
from headstart.report.vocabulary.accuracy import Result

FUNCTIONS: dict[str, Callable[..., object]] = QUANTITIES | {"table": table, "chart": chart}
_QUOTES = "Text, such as a model's id, goes in quotes."
_PLAIN = (str, int, float, tuple, list, dict)
_OPEN = (*_PLAIN, LoopContext, Namespace, Cycler, TemplateModule, PageHelpers, Result, Name)


def _parts(owner: object) -> list[str]:
    """Listed, since a record's or an array's own methods can read and write files."""
    if isinstance(owner, BaseModel):
        return list(type(owner).model_fields)
    if isinstance(owner, Quantity):
        return ["value", "text", "unit", "bound"]
    return [part for part in dir(owner) if part[0] != "_"] if isinstance(owner, _OPEN) else []


class Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset("+-*/")

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        refuse_mixed_percent(left, right)
        return super().call_binop(context, operator, left, right)

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        listed = attr in _parts(obj) or (isinstance(obj, _OPEN) and not isinstance(obj, Quantity))
        return listed and super().is_safe_attribute(obj, attr, value)

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        """An author's macro returns Markdown that is already bound, not text to escape."""
        answer = super().call(context, function, *args, **kwargs)
        return Html(answer) if isinstance(function, Macro) else answer


class Unknown(StrictUndefined):
    """Fails on any use, and names the nearest thing that exists."""

    def __init__(
        self,
        hint: str | None = None,
        obj: Any = missing,
        name: str | None = None,
        exc: type[TemplateRuntimeError] = UndefinedError,
    ) -> None:
        if not hint and obj is not missing:
            hint = f"there is no part {name!r}. {suggest(str(name), _parts(obj))}"
        elif not hint:
            nearest = get_close_matches(str(name).lower(), FUNCTIONS, n=1)
            cure = suggest(nearest[0], nearest) if nearest else _QUOTES
            hint = f"unknown name {name!r}. {cure}"
        super().__init__(hint, obj, name, exc)


def usage(name: str) -> str:
    """How a page calls a function."""

    def spelt(parameter: inspect.Parameter) -> str:
        default = parameter.default
        if default is parameter.empty:
            return parameter.name
        value = f'"{default}"' if isinstance(default, str) else str(default).lower()
        return f"{parameter.name}={value}"

    _, *parameters = inspect.signature(FUNCTIONS[name]).parameters.values()
    return f"{name}({', '.join(map(spelt, parameters))})"


@dataclass(frozen=True, repr=False)
class Offered:
    """A function as a page calls it: without the index, and with each answer noted."""

    name: str
    index: PointIndex
    log: TagPrinter

    def __call__(self, *args: object, **kwargs: object) -> object:
        function = FUNCTIONS[self.name]
        for argument in (*args, *kwargs.values()):
            if isinstance(argument, Unknown):
                argument()
        try:
            inspect.signature(function).bind(self.index, *args, **kwargs)
        except TypeError as error:
            raise InputError(f"{error}. Write {usage(self.name)}.") from None
        answer = function(self.index, *args, **kwargs)
        self.log.note_call(self.name, args, kwargs, answer)
        return answer

    def __bool__(self) -> NoReturn:
        raise InputError(f"{self.name} needs its brackets: write {usage(self.name)}")

    __str__ = __bool__
