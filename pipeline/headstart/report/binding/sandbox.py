"""What a page's tags may touch. Notes come from a results file, which anyone may have written."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from types import CodeType
from typing import Any, NoReturn

from jinja2 import StrictUndefined, TemplateSyntaxError
from jinja2.environment import TemplateModule
from jinja2.runtime import Context, LoopContext, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import Cycler, Namespace, missing
from pydantic import BaseModel

from headstart.errors import InputError, suggest
from headstart.report.binding.printer import TagPrinter
from headstart.report.figures.catalogue import chart, table
from headstart.report.markup import Html
from headstart.report.points import PointIndex
from headstart.report.quantity import Name, Quantity
from headstart.report.results_page import PageHelpers
from headstart.report.vocabulary import QUANTITIES
from headstart.report.vocabulary.accuracy import Result

FUNCTIONS: dict[str, Callable[..., object]] = QUANTITIES | {"table": table, "chart": chart}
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
    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        listed = attr in _parts(obj) or (isinstance(obj, _OPEN) and not isinstance(obj, Quantity))
        return listed and super().is_safe_attribute(obj, attr, value)

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        """An author's macro returns Markdown that is already bound, not text to escape."""
        answer = super().call(context, function, *args, **kwargs)
        return Html(answer) if isinstance(function, Macro) else answer

    def _compile(self, source: str, filename: str) -> CodeType:
        """Jinja leaves some mistakes, such as a repeated argument, for Python to find."""
        try:
            return super()._compile(source, filename)
        except SyntaxError as error:
            # The generated code ends with pairs of a template's line and its own.
            pairs = re.findall(r"(\d+)=(\d+)", source.rpartition("debug_info")[2])
            lines = [int(own) for own, python in pairs if int(python) <= (error.lineno or 0)]
            message = re.sub(r"\bl_\d+_", "", error.msg)
            raise TemplateSyntaxError(message, [1, *lines][-1], filename, filename) from None


class Unknown(StrictUndefined):
    """Fails on any use, and names the nearest thing that exists."""

    def _fail_with_undefined_error(self, *args: Any, **kwargs: Any) -> NoReturn:
        name, owner = str(self._undefined_name), self._undefined_obj
        if self._undefined_hint:
            raise InputError(self._undefined_hint)
        if owner is not missing:
            raise InputError(f"there is no part {name!r}. {suggest(name, _parts(owner))}")
        if not (hint := suggest(name, FUNCTIONS)).startswith("Did"):
            hint = "Text, such as a model's id, goes in quotes."
        raise InputError(f"unknown name {name!r}. {hint}")

    __call__ = __str__ = __bool__ = __iter__ = __eq__ = __ne__ = _fail_with_undefined_error
    __hash__ = _fail_with_undefined_error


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
