"""Prints the tags of a page as it is rendered, and keeps a record of each."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate

from jinja2 import TemplateError, Undefined

from headstart.errors import InputError
from headstart.report.binding.bound import (
    Bound,
    Claim,
    Fault,
    Figure,
    Formula,
    Kind,
    PrintedValue,
    formula_mark,
    placeholder,
)
from headstart.report.binding.rewrite import Tag
from headstart.report.binding.tex import tex_number, tex_text, unbalanced
from headstart.report.binding.unit_check import unit_fault
from headstart.report.explaining import evidence, explanation
from headstart.report.figures.anchors import Anchors
from headstart.report.figures.chart import Chart
from headstart.report.figures.table import Table
from headstart.report.markup import Html, Links, claim_html, inert, one_line, plain_text, value_html
from headstart.report.name import Name
from headstart.report.points import PointIndex
from headstart.report.quantity import Quantity, Range, Verdict, as_quantity
from headstart.report.rounding import number_text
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
OnFigure = Callable[[Chart | Table], None]
# Control characters, which no printed text holds, keep a place until its surroundings are known.
_NUMBER_END = re.compile(r"\x0e(\d+)\x0f")
_IN_FORMULA = re.compile(r"\x10(\d+)\x11")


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


@lru_cache(maxsize=2)
def _anchors(index: PointIndex) -> Anchors:
    """Kept between pages and between the builds of a preview, as it makes whole tables."""
    return Anchors(index)


class TagPrinter:
    """The handlers that a rewritten template calls."""

    def __init__(self, index: PointIndex, links: Links, on_figure: OnFigure | None = None) -> None:
        self.tags: list[Tag] = []
        self.faults: list[Fault] = []
        self._index, self._links, self._on_figure = index, links, on_figure
        self._anchors = _anchors(index)
        self._values: list[PrintedValue] = []
        self._claims: list[Claim] = []
        self._figures: list[Figure] = []
        self._formulas: list[Formula] = []
        self._numbers: list[tuple[Quantity, Tag]] = []
        self._with_unit: dict[float, Quantity] = {}
        self._kept: object = None
        self._plain = False
        self._pieces: list[tuple[str, str]] | None = None
        """The TeX and the HTML of what is printed in the formula that is open, if one is."""
        self._actual: list[str] | None = None
        self._evidence: list[str] = []
        self._refusal = ""

    def handlers(self) -> dict[str, Callable[..., str]]:
        return {
            "_verbatim": lambda number: self.tags[number].text,
            "_mark": lambda number, plain: (
                "" if plain else self._piece("", self.faults[number].mark)
            ),
            "_keep": self._keep,
            "_print": self._print,
            "_check": self._check,
            "_word": self._word,
            "_formula": self._formula,
        }

    def note_call(
        self, name: str, args: tuple[object, ...], kwargs: dict[str, object], answer: object
    ) -> None:
        number = answer.mae if isinstance(answer, Result) else answer
        if isinstance(number, Quantity) and number.unit and isinstance(number.value, float):
            self._with_unit[number.value] = number
        if self._actual is not None:
            given = [*map(_argument, args), *(f"{k}={_argument(v)}" for k, v in kwargs.items())]
            self._actual.append(f"{name}({', '.join(given)}) = {_shown(answer)}")
            self._evidence += [] if isinstance(answer, Typed) else evidence(name, args, answer)

    def with_units_checked(self, printed: str) -> str:
        """Only the finished text says what follows a number that a loop or a macro printed."""
        first, *rest = _NUMBER_END.split(printed)
        numbers, texts = rest[::2], rest[1::2]
        whole, parts = first + "".join(texts), [first]
        ends = accumulate(map(len, texts), initial=len(first))
        for number, text, end in zip(numbers, texts, ends, strict=False):
            quantity, tag = self._numbers[int(number)]
            if wrong := unit_fault(quantity, whole, end):
                parts.append(self._fault(tag, wrong))
            parts.append(text)
        return "".join(parts)

    def finish(self, markdown: str, meta: dict[str, str]) -> Bound:
        faults = sorted(dict.fromkeys(self.faults), key=lambda f: (f.place, f.column or 0))
        records = tuple(self._values), tuple(self._claims), tuple(self._figures), tuple(faults)
        return Bound(markdown, *records, tuple(self._formulas), meta)

    def _piece(self, tex: str, html: str) -> str:
        if self._pieces is None:
            return html
        self._pieces.append((tex, html))
        return f"\x10{len(self._pieces) - 1}\x11"

    def _fault(self, tag: Tag, message: str) -> str:
        self.faults.append(Fault(f"{tag.text}: {message}", tag.place, tag.column))
        return "" if tag.plain or self._plain else self._piece("", self.faults[-1].mark)

    def _keep(self, answer: object, *variables: tuple[str, object]) -> str:
        self._kept = answer
        for name, value in variables:
            if self._actual is not None and not callable(value):
                self._actual.append(f"{name} = {_shown(value)}")
                self._evidence += [] if isinstance(value, Typed) else evidence(name, (), value)
        return ""

    def _answer(self, caller: Body) -> object:
        caller()
        if isinstance(self._kept, Undefined):
            str(self._kept)  # raises, with the unknown name
        return self._kept

    def _print(self, number: int, caller: Body) -> str:
        tag, outside = self.tags[number], self._plain
        self._plain |= tag.plain  # also for the tags of a macro that this one calls
        try:
            return self._html(self._answer(caller), tag)
        except PAGE_FAULTS as error:
            return self._fault(tag, reason(error))
        finally:
            self._plain = outside

    def _html(self, answer: object, tag: Tag) -> str:
        match answer:
            case Html():
                return answer.text
            case Table() | Chart():
                return self._figure(answer)
            case Range(low, high):
                ends = {"low": low} if low.text == high.text else {"low": low, "high": high}
                return self._words(" to ").join(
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
                return self._words(" and ").join(filter(None, [", ".join(items[:-1]), items[-1]]))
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

    def _words(self, text: str) -> str:
        return self._piece(tex_text(text), text)

    def _value(self, value: PrintedValue, tex: str, tip: str = "", address: str = "") -> str:
        self._values.append(value)
        if self._plain:
            return inert(value.text)
        return self._piece(f"{{{tex}}}", value_html(value, tip, address))

    def _text(self, value: str, text: str, kind: Kind, tag: Tag) -> str:
        text = one_line(text)
        tex = text if kind == "literal" else tex_text(text)
        return self._value(PrintedValue(tag.text, value, text, kind, tag.place), tex)

    def _number(self, quantity: Quantity, tag: Tag) -> str:
        lost, results = self._index.lost_seeds(quantity.runs), self._links.results
        value = PrintedValue(
            tag.text, quantity.printed[0], quantity.text, "number", tag.place, quantity.label + lost
        )
        is_linked = quantity.anchor and results is not None
        address = f"{results}#{self._anchors.of(quantity)}" if is_linked else ""
        printed = self._value(value, tex_number(value.text), explanation(quantity, lost), address)
        # `| float` and `.value` drop the unit, but the number still is what it was.
        measured = quantity if quantity.label else self._with_unit.get(quantity.value, quantity)
        if measured.printed[1] != quantity.printed[1]:
            measured = quantity
        self._numbers.append((measured, replace(tag, plain=self._plain)))
        return f"{printed}\x0e{len(self._numbers) - 1}\x0f"

    def _figure(self, content: Table | Chart) -> str:
        if self._plain or self._pieces is not None:
            raise InputError("put it in a paragraph of its own")
        if repeats := sum(figure.id.split("--")[0] == content.id for figure in self._figures):
            content = replace(content, id=f"{content.id}--{repeats + 1}")
        self._figures.append(Figure(content.id, content.kind, content))
        if self._on_figure:
            self._on_figure(content)
        return placeholder(content.id, len(self._figures) - 1)

    def _formula(self, number: int, caller: Body) -> str:
        tag, outside = self.tags[number], self._pieces
        self._pieces = pieces = list[tuple[str, str]]()
        try:
            parts = _IN_FORMULA.split(caller())
        finally:
            self._pieces = outside
        typed = [(part, _as_html(part)) for part in parts[::2]]
        printed = [*(pieces[int(part)] for part in parts[1::2]), ("", "")]
        tex, html = (
            "".join(one[side] + other[side] for one, other in zip(typed, printed, strict=True))
            for side in (0, 1)
        )
        tex = _NUMBER_END.sub("", tex)
        if unbalanced(tex):
            return html + self._fault(replace(tag, text=one_line(tex)), "its braces do not pair up")
        self._formulas.append(Formula(tag.text, tex, tag.place, tag.column))
        return formula_mark(len(self._formulas) - 1, html.strip())

    def _check(self, number: int, caller: Body) -> str:
        tag, holds = self.tags[number], False
        self._actual = found = list[str]()
        self._evidence, self._refusal = [], ""
        try:
            answer = self._answer(caller)
            if not isinstance(answer, bool | Verdict):
                raise InputError("a claim must be true or false, as a comparison is")
            if not (holds := bool(answer)):
                details = "".join(f"\n    {line}" for line in dict.fromkeys(found))
                self.faults.append(Fault(f"false claim: {tag.text}{details}", tag.place))
                self._refusal = self.faults[-1].mark
        except PAGE_FAULTS as error:
            self._refusal = self._fault(tag, reason(error))
        self._actual = None
        self._claims.append(Claim(tag.text, holds, "", tuple(dict.fromkeys(found)), tag.place))
        return ""

    def _word(self, tag_number: int | None, caller: Body) -> str:
        if tag_number is None:  # its expression is miswritten
            return caller()
        tag, number = self.tags[tag_number], len(self._claims) - 1
        lines, refusal, body = self._evidence, self._refusal, caller()
        wording = plain_text(_NUMBER_END.sub("", body))
        self._claims[number] = replace(self._claims[number], wording=wording)
        if tag.plain or self._plain:
            return body
        if self._pieces is not None:
            return body + self._fault(tag, "put the claim around the formula, not inside it")
        words = body.rstrip()
        try:
            return claim_html(words, tag.text, number, lines) + refusal + body[len(words) :]
        except InputError as error:
            return body + self._fault(tag, str(error))


def _as_html(tex: str) -> str:
    """On one line, with its spaces and the marks of its numbers."""
    return re.sub(r"[^\s\x0e\x0f]+", lambda word: inert(word[0]), re.sub(r"\s+", " ", tex))
