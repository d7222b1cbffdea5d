"""Finds passages in an outside article, and compares the numbers that they tie."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby

from headstart.report.verify.documents import Reading
from headstart.report.verify.passages import Passage, outline, sentences

# Of two passages' words, the share that makes one a rewording of the other.
_ALIKE = 0.6

Mismatch = tuple[int | None, str]
"""The position of a token, if there is one to point at, and what is wrong."""


@dataclass(frozen=True)
class Comparison:
    mismatches: list[Mismatch]
    numbers: int
    claims: int


def compare(article: Reading, source: Sequence[Passage], phrases: Sequence[Passage]) -> Comparison:
    """Hold an article to the sentences of its `source`, and to `phrases` quoted from it."""
    wording = outline(article.tokens)
    quoted = [
        (phrase, at)
        for phrase in phrases
        for at, word in enumerate(wording)
        if word == phrase.outline[0] and _stands_at(article, wording, phrase, at)
    ]
    found = [*_in_order(article, wording, source), *quoted]

    mismatches: list[Mismatch] = []
    covered, tied = set(), set()
    for passage, first in found:
        for at, tie in enumerate(passage.ties, first):
            covered.add(at)
            token = article.tokens[at]
            if tie and token.number:
                tied.add(at)
                if not tie.accepts(token.number):
                    problem = f"should be {tie.text}, from {tie.origin}"
                    mismatches.append((at, _about_number(article, at, problem)))
    for start, end, element in article.spans:
        if element.name == "pre":
            covered.update(article.within(start, end))
    in_code = covered - {at for p, first in found for at in range(first, first + len(p.ties))}
    printed = [
        at for at, token in enumerate(article.tokens) if not token.word and at not in in_code
    ]
    mismatches += [
        (at, _about_number(article, at, "is tied to nothing")) for at in printed if at not in tied
    ]

    present = {id(passage) for passage, _ in found}
    mismatches += [
        (None, f"the phrase {phrase.quote} does not occur. Quote the article as it is now")
        for phrase in phrases
        if id(phrase) not in present
    ]
    absent = [passage for passage in source if id(passage) not in present]
    mismatches += _rewordings(article, wording, absent, quoted, covered)
    claims = {claim for passage, _ in found for claim in passage.claims}
    mismatches.sort(key=lambda mismatch: (mismatch[0] is None, mismatch[0]))
    return Comparison(mismatches, len(printed), len(claims))


def _about_number(article: Reading, at: int, problem: str) -> str:
    number = range(at, at + 1)
    return f"{article.quote(number)[1:-1]} {problem}: {article.quote(number, margin=6)}"


def _stands_at(article: Reading, wording: tuple[str, ...], passage: Passage, at: int) -> bool:
    end = at + len(passage.tokens)
    edges = [article.tokens[edge] for edge in (at, end) if edge < len(wording)]
    if passage.is_sentence and not all(each.opens_sentence or each.opens_line for each in edges):
        return False
    return wording[at:end] == passage.outline


def _in_order(
    article: Reading, wording: tuple[str, ...], source: Sequence[Passage]
) -> Iterator[tuple[Passage, int]]:
    """Of sentences with the same wording, the next one in the source is meant."""
    by_first_word = defaultdict(list)
    for index, passage in enumerate(source):
        by_first_word[passage.outline[0]].append(index)
    at, last = 0, -1
    while at < len(wording):
        candidates = [
            (-len(source[index].tokens), index <= last, index)
            for index in by_first_word[wording[at]]
            if _stands_at(article, wording, source[index], at)
        ]
        if candidates:
            last = min(candidates)[-1]
            yield source[last], at
        at += len(source[last].tokens) if candidates else 1


def _rewordings(
    article: Reading,
    wording: tuple[str, ...],
    absent: Sequence[Passage],
    quoted: Sequence[tuple[Passage, int]],
    covered: set[int],
) -> Iterator[Mismatch]:
    """A sentence may be left out, unless it states a claim. A bound one may not be altered."""
    restated = {claim.expression for phrase, _ in quoted for claim in phrase.claims}
    rebound = {at for p, first in quoted if p.is_bound for at in range(first, first + len(p.ties))}
    known = covered - {at for p, first in quoted for at in range(first, first + len(p.ties))}
    strangers = []
    for sentence in sentences(article):
        for is_known, run in groupby(sentence, known.__contains__):
            if not is_known and (positions := list(run)):
                strangers.append(range(positions[0], positions[-1] + 1))

    for passage in absent:
        claims = [claim for claim in passage.claims if claim.expression not in restated]
        if not claims and (passage.claims or not passage.is_bound):
            continue
        nearest = _nearest(passage, wording, strangers)
        if claims:
            now = f"now reads {article.quote(nearest)}" if nearest else "was changed or left out"
            yield (
                nearest.start if nearest else None,
                f"the claim {passage.quote} ({claims[0].place}) {now}",
            )
        elif nearest and rebound.isdisjoint(nearest):
            yield (
                nearest.start,
                f"{article.quote(nearest)} differs from the bound wording {passage.quote}",
            )


def _nearest(passage: Passage, wording: tuple[str, ...], spans: Sequence[range]) -> range | None:
    matcher = SequenceMatcher(b=passage.outline, autojunk=False)
    best, nearest = _ALIKE, None
    for span in spans:
        matcher.set_seq1(wording[span.start : span.stop])
        if matcher.real_quick_ratio() >= best and (ratio := matcher.ratio()) >= best:
            best, nearest = ratio, span
    return nearest
