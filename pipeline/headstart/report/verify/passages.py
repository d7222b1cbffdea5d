"""A bound source as sentences and tables, with the quantity behind each of their numbers."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise

from headstart.report.bound import Bound, Claim, Value
from headstart.report.cache import Cache
from headstart.report.verify.documents import Reading, parse_html, read_html
from headstart.report.verify.wording import Number, Token, agrees, numbers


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


@dataclass(frozen=True)
class Passage:
    """Wording that gives numbers their meaning. A number is tied only where all of it recurs."""

    quote: str
    tokens: tuple[Token, ...]
    ties: tuple[Tie | None, ...]
    claims: tuple[Claim, ...]
    is_bound: bool
    """It prints something from the results file, be it only a name."""
    is_sentence: bool
    """Words added before or after it would change what it says."""

    @property
    def outline(self) -> tuple[str, ...]:
        return outline(self.tokens)


def outline(tokens: tuple[Token, ...] | list[Token]) -> tuple[str, ...]:
    """The wording, with every number alike."""
    return tuple("#" if token.number else token.word for token in tokens)


def sentences(reading: Reading) -> list[range]:
    starts = [at for at, token in enumerate(reading.tokens) if token.opens_sentence]
    return [range(*pair) for pair in pairwise([*starts, len(reading.tokens)])]


def passages(
    bound: Bound, convert: Callable[[str], str], cache: Cache | None = None, *, phrase: bool = False
) -> list[Passage]:
    """The sentences of a page, or the one passage that a quoted `phrase` is."""
    root = parse_html(bound.expand(convert(bound.markdown), cache))
    for link in root.select(".hs-download"):  # a copy may have it beside the caption, or not
        link.extract()
    reading = read_html(root)
    ties, claims, printed = _annotations(reading, bound)
    captions = {
        at
        for start, end, element in reading.spans
        if element.name == "figcaption"
        for at in reading.within(start, end)
    }
    is_fragment = phrase and not reading.text.rstrip().endswith((".", "!", "?"))
    whole = [range(len(reading.tokens))] if reading.tokens else []
    return [
        Passage(
            reading.quote(span),
            tuple(reading.tokens[span.start : span.stop]),
            tuple(ties.get(at) for at in span),
            tuple(dict.fromkeys(claim for at in span for claim in claims[at])),
            is_bound=not printed.isdisjoint(span),
            is_sentence=not is_fragment and span.start not in captions,
        )
        for span in (whole if phrase else sentences(reading))
    ]


def _annotations(
    reading: Reading, bound: Bound
) -> tuple[dict[int, Tie], dict[int, list[Claim]], set[int]]:
    ties: dict[int, Tie] = {}
    claims: dict[int, list[Claim]] = defaultdict(list)
    printed: set[int] = set()
    # Footnotes move values out of the page's order, so each is looked up by what it prints.
    values = defaultdict(list)
    for value in bound.values:
        values[" ".join(value.expression.split()), value.text].append(value)

    def tie(positions: range, origin: str, exact: Callable[[Number], Decimal | None]) -> None:
        for at in positions:
            token = reading.tokens[at]
            if token.number:
                text = reading.text[token.start : token.end]
                ties[at] = Tie(origin, text, token.number, exact(token.number))

    spelt = (at for at, token in enumerate(reading.tokens) if token.word and token.number)
    for at in spelt:
        tie(range(at, at + 1), "the source", lambda _: None)
    for start, end, element in reading.spans:
        if element.name in ("code", "pre"):
            tie(reading.within(start, end), "the source", lambda _: None)
        elif element.has_attr("data-hs-figure"):
            tie(reading.within(start, end), str(element["data-hs-figure"]), _as_printed)
            if element.find("table"):
                printed.update(reading.within(start, end))
        elif element.has_attr("data-hs-claim"):
            for at in reading.within(start, end):
                claims[at].append(bound.claims[int(str(element["data-hs-index"]))])
        elif alike := values.get((str(element.get("data-hs-value")), element.get_text())):
            value = alike.pop(0) if len(alike) > 1 else alike[0]
            tie(reading.within(start, end), value.expression, _exact(value))
            if value.kind != "literal":
                printed.update(reading.within(start, end))
    return ties, claims, printed


def _as_printed(number: Number) -> Decimal:
    return number.value


def _exact(value: Value) -> Callable[[Number], Decimal | None]:
    def exact(in_context: Number) -> Decimal | None:
        if isinstance(value.value, str):
            return None
        # A typed `minus` or `million` beside the tag scales its value too.
        alone = next(token.number.value for token in numbers(value.text) if token.number)
        return Decimal(repr(value.value)) * (in_context.value / alone if alone else 1)

    return exact
