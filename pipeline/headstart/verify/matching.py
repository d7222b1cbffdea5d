"""Holds an outside article to the passages found in it, and to those that are not."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby

from headstart.verify.documents import Reading
from headstart.verify.locating import Found, in_order, locate
from headstart.verify.passages import Passage, mentions, outline, sentences

# Of two passages' words, the share that makes one a rewording of the other.
_ALIKE = 0.6

Mismatch = tuple[int | None, str]
"""The position of a token, if there is one to point at, and what is wrong."""


@dataclass(frozen=True)
class Comparison:
    mismatches: list[Mismatch]
    numbers: int
    claims: int
    numbers_in_code: int


def compare(
    article: Reading, source: Sequence[Passage], phrases: Sequence[Passage], names: Sequence[str]
) -> Comparison:
    """Hold an article to the sentences of its `source`, and to `phrases` quoted from it.

    `names` are those of the study's models.
    """
    copied, quoted = locate(article, source, phrases)
    found = [*copied, *quoted]
    mismatches: list[Mismatch] = []
    tied = set()
    for _, passage, span in found:
        for at, tie in zip(span, passage.ties, strict=True):
            if tie and (number := article.tokens[at].number):
                tied.add(at)
                if not tie.accepts(number):
                    problem = f"should be {tie.text}, from {tie.origin}"
                    mismatches.append((at, _about_number(article, at, problem)))
    blocks = (span for span in article.spans if span[2].name == "pre")
    code = {at for start, end, _ in blocks for at in article.within(start, end)} - _held(found)
    digits = [at for at, token in enumerate(article.tokens) if not token.word]
    printed = [at for at in digits if at not in code]
    mismatches += [
        (at, _about_number(article, at, "is tied to nothing")) for at in printed if at not in tied
    ]

    present = {id(match.passage) for match in quoted}
    mismatches += [
        (None, f"the phrase {phrase.quote} does not occur. Quote the article as it is now")
        for phrase in phrases
        if id(phrase) not in present
    ]
    movable = [match for match in copied if match.passage.is_sentence]  # a caption may go below
    chain = in_order(movable)
    mismatches += _moved(movable, chain)
    mismatches += _other_subjects(article, source, copied, names)
    mismatches += _rewordings(article, source, copied, quoted, chain, code, names)
    mismatches += _unrelated(source, phrases, found, has_numbers=bool(printed))
    claims = {claim for match in found for claim in match.passage.claims}
    mismatches.sort(key=lambda mismatch: (mismatch[0] is None, mismatch[0]))
    return Comparison(mismatches, len(printed), len(claims), len(digits) - len(printed))


def _held(found: Sequence[Found]) -> set[int]:
    return {at for match in found for at in match.span}


def _about_number(article: Reading, at: int, problem: str) -> str:
    number = range(at, at + 1)
    return f"{article.quote(number)[1:-1]} {problem}: {article.quote(number, margin=6)}"


def _unrelated(
    source: Sequence[Passage], phrases: Sequence[Passage], found: Sequence[Found], has_numbers: bool
) -> Iterator[Mismatch]:
    """Such as a login page that was saved in the article's place."""
    if not source:
        if not (phrases or has_numbers):
            yield None, "there is nothing to hold it to. Give --source or --bindings"
    elif any(passage.states_result for passage in source):
        if not any(match.passage.states_result for match in found):
            yield None, "it has none of the source's bound numbers or claims, so is no copy of it"
    elif not found:
        yield None, "it has no sentence of the source, so is no copy of it"


def _moved(copied: Sequence[Found], chain: Sequence[Found]) -> Iterator[Mismatch]:
    """A table of contents or a pull quote may repeat a passage that also stands in its place."""
    in_place = {match.number for match in chain}
    for number, passage, span in copied:
        if number not in in_place:
            yield span.start, f"{passage.quote} is out of the source's order"


def _other_subjects(
    article: Reading, source: Sequence[Passage], copied: Sequence[Found], names: Sequence[str]
) -> Iterator[Mismatch]:
    """`It reaches 1.5` is about the models named last before it."""
    subjects, named = list(_subjects(source, names)), mentions(article.tokens, names)
    for number, passage, span in copied:
        if (due := subjects[number]) and passage.states_result:
            end = bisect_left(named, (span.start, ""))
            if (read := [name for _, name in named[max(end - len(due), 0) : end]]) != due:
                here = " and ".join(read) or "no model"
                problem = f"follows {here} here, but {' and '.join(due)} in the source"
                yield span.start, f"{passage.quote} {problem}"


def _subjects(source: Sequence[Passage], names: Sequence[str]) -> Iterator[list[str]]:
    """For each passage that names no model, those that its section named last."""
    subject: list[str] = []
    rank = 0
    for passage in source:
        own = [name for _, name in mentions(passage.tokens, names)]
        if passage.heading and not 0 < rank < passage.heading:
            subject = []
        yield [] if own else subject
        if passage.in_figure:  # a copy may show it as an image
            subject = [] if own else subject
        elif own:
            subject, rank = own, passage.heading


def _rewordings(
    article: Reading,
    source: Sequence[Passage],
    copied: Sequence[Found],
    quoted: Sequence[Found],
    chain: Sequence[Found],
    code: set[int],
    names: Sequence[str],
) -> Iterator[Mismatch]:
    """A sentence may be left out, unless it states a claim. A bound one may not be altered."""
    restated = {claim.expression for match in quoted for claim in match.passage.claims}
    rebound = _held([match for match in quoted if match.passage.is_bound])
    known = (_held(copied) | code) - _held(quoted)
    strangers = []
    for sentence in sentences(article):
        for is_known, run in groupby(sentence, known.__contains__):
            if not is_known and (positions := list(run)):
                strangers.append(range(positions[0], positions[-1] + 1))

    wording, present = outline(article.tokens), {match.number for match in copied}
    for number, passage in enumerate(source):
        claims = [claim for claim in passage.claims if claim.expression not in restated]
        if number in present or (passage.claims and not claims):
            continue
        nearest = _nearest(passage, wording, strangers) if claims or passage.is_bound else None
        if claims:
            now = f"now reads {article.quote(nearest)}" if nearest else "was changed or left out"
            yield (
                nearest.start if nearest else None,
                f"the claim {passage.quote} ({claims[0].place}) {now}",
            )
            continue
        gap = _place_of(number, chain, len(wording))
        if not nearest and gap and _is_stand_in(article, gap, passage, names):
            nearest = gap
        if nearest and rebound.isdisjoint(nearest):
            kind = "bound wording" if passage.is_bound else "source's"
            yield nearest.start, f"{article.quote(nearest)} differs from the {kind} {passage.quote}"


def _place_of(number: int, chain: Sequence[Found], length: int) -> range:
    """What stands where an absent passage would."""
    at = bisect_left(chain, number, key=lambda match: match.number)
    start = chain[at - 1].span.stop if at else 0
    return range(start, chain[at].span.start if at < len(chain) else length)


def _is_stand_in(article: Reading, gap: range, passage: Passage, names: Sequence[str]) -> bool:
    """Nothing may take a bound name's place, and no other model a typed name's."""
    if passage.prints_name or passage.in_figure:
        return passage.prints_name
    due, read = (
        {name for _, name in mentions(tokens, names)}
        for tokens in (passage.tokens, article.tokens[gap.start : gap.stop])
    )
    return bool(due and read) and not due <= read


def _nearest(passage: Passage, wording: tuple[str, ...], spans: Sequence[range]) -> range | None:
    matcher = SequenceMatcher(b=passage.outline, autojunk=False)
    best, nearest = _ALIKE, None
    for span in spans:
        matcher.set_seq1(wording[span.start : span.stop])
        if matcher.real_quick_ratio() >= best and (ratio := matcher.ratio()) >= best:
            best, nearest = ratio, span
    return nearest
