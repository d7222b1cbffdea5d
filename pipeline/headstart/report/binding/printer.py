"""Prints the tags of a page as it is rendered, and keeps a record of each."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from jinja2 import TemplateError, Undefined

from headstart.errors import InputError
from headstart.report.binding.bound import Bound, Claim, Fault, Figure, Kind, Value, placeholder
from headstart.report.binding.rewrite import Tag
from headstart.report.figures.chart import Chart
from headstart.report.figures.table import Table
from headstart.report.markup import (
    Html,
    Links,
    claim_html,
    one_line,
    origin,
    plain_text,
    value_html,
)
from headstart.report.points import PointIndex
from headstart.report.quantity import Name, Quantity, Range, Verdict, as_quantity, number_text
from headstart.report.vocabulary.accuracy import Result
from headstart.report.vocabulary.printing import Typed

# What an author's expression can raise.
PAGE_FAULTS = (
    InputError,
    TemplateError,
    ArithmeticError,
    AttributeError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
)
Body = Callable[[], str]


def reason(error: BaseException) -> str:
    if isinstance(error, RecursionError):
        return "the page includes or calls itself without end"
    return str(error.message if isinstance(error, TemplateError) else error)


def _shown(answer: object) -> str:
    """An answer for an error message, with more digits than the page prints."""
    match answer:
        case Quantity():
            number = number_text(answer.value, None if isinstance(answer.value, int) else 5)
            return f"{answer.bound} {number} {answer.unit}".strip()
        case Verdict():
            return f"{str(answer.holds).lower()} ({answer.evidence})"
        case Name():
            return f'"{answer.value}"'
        case str():
            return f'"{answer}"'
        case tuple() | list():
            return f"[{', '.join(map(_shown, answer))}]"
    return str(answer)


def _argument(given: object) -> str:
    return f"{given.value:g}" if isinstance(given, Quantity) else _shown(given)


class TagPrinter:
    """The handlers that a rewritten template calls."""

    def __init__(self, index: PointIndex, links: Links) -> None:
        self.tags: list[Tag] = []
        self.faults: list[Fault] = []
        self._index, self._links = index, links
        self._values: list[Value] = []
        self._claims: list[Claim] = []
        self._figures: list[Figure] = []
        self._kept: object = None
        self._actual: list[str] | None = None

    def handlers(self) -> dict[str, Callable[..., str]]:
        return {
            "_verbatim": lambda number: self.tags[number].text,
            "_keep": self._keep,
            "_print": self._print,
            "_check": self._check,
            "_word": self._word,
        }

    def note_call(
        self, name: str, args: tuple[object, ...], kwargs: dict[str, object], answer: object
    ) -> None:
        if self._actual is not None:
            given = [*map(_argument, args), *(f"{k}={_argument(v)}" for k, v in kwargs.items())]
            self._actual.append(f"{name}({', '.join(given)}) = {_shown(answer)}")

    def finish(self, markdown: str) -> Bound:
        faults = tuple(dict.fromkeys(self.faults))
        return Bound(
            markdown, tuple(self._values), tuple(self._claims), tuple(self._figures), faults
        )

    def _keep(self, answer: object, *variables: tuple[str, object]) -> str:
        self._kept = answer
        for name, value in variables:
            if self._actual is not None and not callable(value):
                self._actual.append(f"{name} = {_shown(value)}")
        return ""

    def _answer(self, caller: Body) -> object:
        caller()
        if isinstance(self._kept, Undefined):
            str(self._kept)  # raises, with the unknown name
        return self._kept

    def _print(self, number: int, caller: Body) -> str:
        tag = self.tags[number]
        try:
            return self._html(self._answer(caller), tag)
        except PAGE_FAULTS as error:
            self.faults.append(Fault(f"{tag.text}: {reason(error)}", tag.place))
            return ""

    def _html(self, answer: object, tag: Tag) -> str:
        match answer:
            case Html():
                return answer.text
            case Table() | Chart():
                return self._figure(answer)
            case Range(low, high):
                ends = {"low": low} if low.text == high.text else {"low": low, "high": high}
                return " to ".join(
                    self._html(end, replace(tag, text=f"({tag.text}).{name}"))
                    for name, end in ends.items()
                )
            case list() | tuple() | Iterator():
                items = [
                    self._html(item, replace(tag, text=f"({tag.text})[{at}]"))
                    for at, item in enumerate(answer)
                ]
                if not items:
                    raise InputError("the list is empty")
                return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
            case bool() | Verdict():
                raise InputError("this is true or false; state it with {% claim %}")
            case Quantity() | int() | float():
                return self._number(as_quantity(answer), tag)
            case Name():
                return self._text(answer.value, answer.text, "name", tag)
            case Typed():
                return self._text(answer.text, answer.text, "literal", tag)
            case str():
                return self._text(answer, answer, "text", tag)
            case Result():
                raise InputError("pick a part of it: .model, .target, .size or .mae")
        if callable(answer):
            raise InputError("call it, with brackets")
        raise InputError("this is nothing that can be printed")

    def _text(self, value: str, text: str, kind: Kind, tag: Tag) -> str:
        self._values.append(Value(tag.text, value, one_line(text), kind, tag.place))
        return value_html(self._values[-1])

    def _number(self, quantity: Quantity, tag: Tag) -> str:
        quantity = replace(quantity, label=quantity.label + self._index.lost_seeds(quantity.runs))
        self._values.append(
            Value(tag.text, quantity.printed[0], quantity.text, "number", tag.place, quantity.label)
        )
        address = f"{self._links.results}#{quantity.anchor}" if quantity.anchor else ""
        return value_html(self._values[-1], origin(quantity), address)

    def _figure(self, content: Table | Chart) -> str:
        if repeats := sum(figure.id.split("--")[0] == content.id for figure in self._figures):
            content = replace(content, id=f"{content.id}--{repeats + 1}")
        self._figures.append(Figure(content.id, content.kind, content))
        return placeholder(content.id, len(self._figures) - 1)

    def _check(self, number: int, caller: Body) -> str:
        tag, holds = self.tags[number], False
        self._actual = found = list[str]()
        try:
            answer = self._answer(caller)
            if not isinstance(answer, bool | Verdict):
                raise InputError("a claim must be true or false, as a comparison is")
            if not (holds := bool(answer)):
                details = "".join(f"\n    {line}" for line in dict.fromkeys(found))
                self.faults.append(Fault(f"false claim: {tag.text}{details}", tag.place))
        except PAGE_FAULTS as error:
            self.faults.append(Fault(f"{tag.text}: {reason(error)}", tag.place))
        self._actual = None
        self._claims.append(Claim(tag.text, holds, "", tuple(dict.fromkeys(found)), tag.place))
        return ""

    def _word(self, caller: Body) -> str:
        number = len(self._claims) - 1
        claim, body = self._claims[number], caller()
        self._claims[number] = replace(claim, wording=plain_text(body))
        try:
            return claim_html(body, claim.expression, number)
        except InputError as error:
            self.faults.append(Fault(f"{claim.expression}: {error}", claim.place))
            return body
