"""A bound source as sentences and tables, with the quantity behind each of their numbers."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import pairwise

from headstart.report.binding.bound import Bound, Claim, Value
from headstart.report.cache import Cache
from headstart.verify.documents import HEADINGS, Reading, parse_html, read_html
from headstart.verify.wording import SENTENCE_END, Number, Word, agrees, numbers, tokenise

_TITLE = re.compile(r"info\(\W+title\W+\)")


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
    tokens: tuple[Word, ...]
    ties: tuple[Tie | None, ...]
    claims: tuple[Claim, ...]
    is_bound: bool
    """It prints something from the results file, be it only a name."""
    is_sentence: bool
    """Words added before or after it would change what it says."""
    has_full_stop: bool
    heading: int
    """Its rank, if it is a heading, and 0 otherwise."""
    in_figure: bool
    prints_name: bool
    """A name or text from the results file, other than the title, which a blog may change."""

    @cached_property
    def outline(self) -> tuple[str, ...]:
        return outline(self.tokens)

    @property
    def states_result(self) -> bool:
        return bool(self.claims) or any(tie and tie.value is not None for tie in self.ties)


def outline(tokens: tuple[Word, ...] | list[Word]) -> tuple[str, ...]:
    """The wording, with every number alike."""
    return tuple("#" if token.number else token.word for token in tokens)


def mentions(tokens: Sequence[Word], names: Iterable[str]) -> list[tuple[int, str]]:
    """The position of each of these names. Of two that start alike, the longer is meant."""
    wordings = defaultdict(list)
    for name in sorted(names, key=len, reverse=True):
        if words := tuple(map(_spelling, tokenise(name))):
            wordings[words[0]].append((words, name))
    text, found, done = tuple(map(_spelling, tokens)), [], 0
    for at, word in enumerate(text):
        for words, name in wordings.get(word, ()):
            if at >= done and text[at : at + len(words)] == words:
                found.append((at, name))
                done = at + len(words)
    return found


def _spelling(token: Word) -> object:
    return token.word or (token.number and token.number.value)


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
    captions, figures = _inside(reading, "figcaption"), _inside(reading, "figure")
    ranks = {at: rank for rank, name in enumerate(HEADINGS, 1) for at in _inside(reading, name)}
    names = {
        at
        for start, end, element in reading.spans
        if element.get("data-hs-kind") in ("name", "text")
        and not _TITLE.fullmatch(str(element["data-hs-value"]))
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
            has_full_stop=_has_full_stop(reading, span),
            heading=ranks.get(span.start, 0),
            in_figure=span.start in figures,
            prints_name=not names.isdisjoint(span),
        )
        for span in (whole if phrase else sentences(reading))
    ]


def _inside(reading: Reading, name: str) -> set[int]:
    spans = (span for span in reading.spans if span[2].name == name)
    return {at for start, end, _ in spans for at in reading.within(start, end)}


def _has_full_stop(reading: Reading, span: range) -> bool:
    following = reading.tokens[span.stop].start if span.stop < len(reading.tokens) else None
    gap = reading.text[reading.tokens[span.stop - 1].end - 1 : following]
    return SENTENCE_END.search(f"{gap} ") is not None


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
