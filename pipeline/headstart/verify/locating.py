"""Where the words of a passage stand in an outside article."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from headstart.verify.documents import Reading
from headstart.verify.passages import Passage, outline


class Found(NamedTuple):
    number: int
    """The passage's place among those looked for."""
    passage: Passage
    span: range


def locate(
    article: Reading, source: Sequence[Passage], phrases: Sequence[Passage]
) -> tuple[list[Found], list[Found]]:
    """The sentences of the source in the article's order, and every occurrence of a phrase."""
    matches = list(_same_words(article, [*source, *phrases]))
    # Between two known passages, a line break is a seam and not mere wrapping.
    known = [
        match.span
        for match in matches
        if not match.passage.is_sentence
        or all(_may_open(article, edge) for edge in (match.span.start, match.span.stop))
    ]
    starts, stops = {span.start for span in known}, {span.stop for span in known}
    standing = [
        match
        for match in matches
        if not match.passage.is_sentence
        or (_begins(article, match, stops) and _ends(article, match, starts))
    ]
    sentences = [match for match in standing if match.number < len(source)]
    return list(_one_reading(sentences)), [m for m in standing if m.number >= len(source)]


def in_order(found: Sequence[Found]) -> list[Found]:
    """The most passages that keep the source's order. The others were moved, or are repeats."""
    tails: list[int] = []
    before: list[int | None] = []
    for at, match in enumerate(found):
        length = bisect_left(tails, match.number, key=lambda tail: found[tail].number)
        before.append(tails[length - 1] if length else None)
        tails[length : length + 1] = [at]
    chain, link = [], tails[-1] if tails else None
    while link is not None:
        chain.append(found[link])
        link = before[link]
    return chain[::-1]


def _same_words(article: Reading, passages: Sequence[Passage]) -> Iterator[Found]:
    wording = outline(article.tokens)
    by_first_word = defaultdict(list)
    for number, passage in enumerate(passages):
        by_first_word[passage.outline[0]].append(number)
    for at, word in enumerate(wording):
        for number in by_first_word.get(word, ()):
            words = passages[number].outline
            if wording[at : at + len(words)] == words:
                yield Found(number, passages[number], range(at, at + len(words)))


def _may_open(article: Reading, at: int) -> bool:
    tokens = article.tokens
    return at == len(tokens) or tokens[at].opens_sentence or tokens[at].opens_line


def _begins(article: Reading, match: Found, stops: set[int]) -> bool:
    at = match.span.start
    first, previous = article.tokens[at], article.tokens[at - 1]
    if first.opens_sentence or not first.opens_line:
        return first.opens_sentence
    # Plain text may set a byline or a heading apart by one line break alone.
    runs_on = previous.word.islower() or "," in article.text[previous.end : first.start]
    is_heading = bool(match.passage.heading) and not match.passage.claims
    return at in stops or is_heading or not runs_on


def _ends(article: Reading, match: Found, starts: set[int]) -> bool:
    at = match.span.stop
    if at == len(article.tokens) or (following := article.tokens[at]).opens_sentence:
        return True
    if match.passage.has_full_stop or not following.opens_line:
        return False
    return at in starts or not (match.passage.claims or following.word.islower())


def _one_reading(matches: Sequence[Found]) -> Iterator[Found]:
    """Of sentences with the same wording, the next one in the source is meant."""
    by_start = defaultdict(list)
    for match in matches:
        by_start[match.span.start].append(match)
    done, last = 0, -1
    for start, candidates in by_start.items():
        if start >= done:
            best = min(candidates, key=lambda m: (-len(m.span), m.number <= last, m.number))
            done, last = best.span.stop, best.number
            yield best
