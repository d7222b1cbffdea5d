"""A bound source as sentences, with the quantity behind each of their numbers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from headstart.report.binding.bound import PrintedValue
from headstart.verify.documents import HEADINGS, VisibleText, parse_html, read_html
from headstart.verify.wording import Number, Word, agrees, numbers

ASIDE = -1
"""The rank of a sentence that may stand anywhere: a title, alt text, a footnote."""


@dataclass(frozen=True)
class Tie:
    """What one number stands for."""

    origin: str
    text: str
    printed: Number
    value: Decimal | None
    """At full precision. None for a literal, which may not be rounded."""

    def accepts(self, number: Number) -> bool:
        if number.percent != self.printed.percent:
            return False
        if number.value == self.printed.value and self._as_coarse(number):
            return True
        return self.value is not None and agrees(number, self.value)

    def _as_coarse(self, number: Number) -> bool:
        """`1.50` claims a digit that the source's `1.5` does not."""
        places = [int(each.value.as_tuple().exponent) for each in (number, self.printed)]
        return self.value is None or places[0] >= min(places[1], 0)


@dataclass(frozen=True, eq=False)
class Sentence:
    """A sentence, heading or table. A number is tied only where all of it recurs."""

    text: str
    tokens: tuple[Word, ...]
    ties: tuple[Tie | None, ...]
    states_result: bool
    rank: int
    """Its place in the source. The parts of a figure share one, as a caption may go below."""
    heading: int
    """Its level, if it is a heading, and 0 otherwise."""
    in_figure: bool

    @property
    def wording(self) -> tuple[str, ...]:
        return tuple(token.wording for token in self.tokens)


def sentences(
    html: str, values: Sequence[PrintedValue] = (), *, whole: bool = False
) -> list[Sentence]:
    """Those of the HTML that printed these `values`. With `whole`, all of it is one."""
    root = parse_html(html)
    for footnotes in root.select("div.footnote"):
        footnotes.name = "aside"
    for formula in root.select("[data-hs-formula]"):
        if formula.select_one("[data-hs-kind=number]"):
            formula["data-hs-figure"] = "the formula"  # its numbers are tied as they are printed
        formula.string = rf"\({formula.get_text()}\)"
    reading = read_html(root)
    ties, claimed = dict(_ties(reading, values)), _claimed(reading)
    headings, figures = reading.inside(*HEADINGS), reading.inside("figure")
    asides, ranks = reading.inside("aside", "img"), dict[int, int]()
    found = []
    spans = [range(len(reading.tokens))] if whole and reading.tokens else reading.sentences()
    for place, span in enumerate(spans):
        first, own = span.start, tuple(ties.get(at) for at in span)
        rank = ranks.setdefault(id(figures[first]), place) if first in figures else place
        sentence = Sentence(
            reading.quote(span),
            tuple(reading.tokens[span.start : span.stop]),
            own,
            any(tie and tie.value is not None for tie in own) or not claimed.isdisjoint(span),
            ASIDE if first in asides else rank,
            int(headings[first].name[1]) if first in headings else 0,
            first in figures,
        )
        found.append(sentence)
    return found


def _claimed(reading: VisibleText) -> set[int]:
    claims = (span for span in reading.spans if span[2].has_attr("data-hs-claim"))
    return {at for start, end, _ in claims for at in reading.within(start, end)}


def _ties(reading: VisibleText, values: Sequence[PrintedValue]) -> Iterator[tuple[int, Tie]]:
    """By position. A later one is the more exact."""

    def tied(span: range, origin: str, scale: Decimal | None) -> Iterator[tuple[int, Tie]]:
        for at in span:
            if number := (token := reading.tokens[at]).number:
                text = reading.text[token.start : token.end]
                yield at, Tie(origin, text, number, scale and number.value * scale)

    # Footnotes move values out of the page's order, so each is looked up by what it prints.
    by_print = defaultdict(list)
    for value in reversed(values):
        by_print[" ".join(value.expression.split()), value.text].append(value)
    yield from tied(range(len(reading.tokens)), "the source", None)
    for start, end, element in reading.spans:
        if figure := element.get("data-hs-figure"):
            yield from tied(reading.within(start, end), str(figure), Decimal(1))
        elif (expression := element.get("data-hs-value")) and (
            alike := by_print.get((str(expression), element.get_text()))
        ):
            value = alike.pop() if len(alike) > 1 else alike[0]
            scale = None if isinstance(value.value, str) else _scale(value.text, value.value)
            yield from tied(reading.within(start, end), value.expression, scale)


def _scale(text: str, value: float) -> Decimal:
    """The value over what is printed of it, which holds after a typed `minus` or `million` too."""
    printed = next(token.number for token in numbers(text) if token.number)
    exact = Decimal(repr(float(value)))
    return exact / printed.value if printed.value and agrees(printed, exact) else Decimal(1)
