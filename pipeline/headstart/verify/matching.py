"""The rule for a copy: each sentence recurs in the source, or the author has accepted it."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from headstart.verify.documents import HEADINGS, VisibleText
from headstart.verify.sentences import ASIDE, Sentence
from headstart.verify.wording import Word, spelling, tokenise

_CLAUSE_END = re.compile(r"[,;:()—|\n]")
# As in `As of 3 March` or `A 5 min read`. More of them could make a statement.
_WORDS_BESIDE_A_LITERAL = 3
_CANDIDATES_TRIED = 50


class Found(NamedTuple):
    span: range
    """Positions among the copy's tokens."""
    sentence: Sentence | None


class Stranger(NamedTuple):
    """A sentence that fails until the author accepts it."""

    span: range
    reason: str


@dataclass
class Wordings:
    """Sentences word by word, with every number alike, so that finding one takes its length."""

    ending: list[Sentence] = field(default_factory=list)
    following: dict[str, "Wordings"] = field(default_factory=dict)

    @classmethod
    def of(cls, sentences: Iterable[Sentence]) -> "Wordings":
        root = cls()
        for sentence in sorted(sentences, key=lambda sentence: sentence.rank):
            node = root
            for word in sentence.wording:
                node = node.following.get(word) or node.following.setdefault(word, cls())
            node.ending.append(sentence)
        return root

    def starting(
        self, tokens: Sequence[Word], start: int
    ) -> Iterator[tuple[range, list[Sentence]]]:
        """The sentences that are worded as the tokens from `start` on, shortest first."""
        node, at = self, start
        while at < len(tokens) and (following := node.following.get(tokens[at].wording)):
            node, at = following, at + 1
            if node.ending:
                yield range(start, at), node.ending


def wrong_numbers(copy: VisibleText, span: range, sentence: Sentence) -> Iterator[tuple[int, str]]:
    for at, tie in zip(span, sentence.ties, strict=True):
        if tie and (number := copy.tokens[at].number) and not tie.accepts(number):
            near = range(max(at - 6, span.start), min(at + 7, span.stop))
            printed = copy.text[copy.tokens[at].start : copy.tokens[at].end]
            yield at, f'{printed} should be {tie.text}, from {tie.origin}: "{copy.quote(near)}"'


def divide(copy: VisibleText, source: Sequence[Sentence]) -> list[Found]:
    """The whole copy, as the source's sentences and those between them.

    A line break may be wrapping or may end a heading, so a known sentence may start at either.
    """
    tokens, wordings, asides = copy.tokens, Wordings.of(source), copy.inside("aside", "img")
    breaks = [at for at, token in enumerate(tokens) if token.opens_sentence or token.opens_line]
    breaks.append(len(tokens))
    may_end, found, used = set(breaks), list[Found](), set[Sentence]()
    at = rank = 0
    while at < len(tokens):
        if known := [each for each in wordings.starting(tokens, at) if each[0].stop in may_end]:
            span, candidates = known[-1]
            # Of sentences with one wording, the next in the source is meant.
            due = bisect_left(candidates, rank, key=lambda sentence: sentence.rank)
            due += due < len(candidates) and candidates[due] in used
            free = [c for c in candidates[:_CANDIDATES_TRIED] if c.rank == ASIDE or at in asides]
            tried = [candidates[min(due, len(candidates) - 1)], *free]
            sentence = next((c for c in tried if not any(wrong_numbers(copy, span, c))), tried[0])
            if sentence.rank != ASIDE and at not in asides:
                rank = sentence.rank
                used.add(sentence)
            found.append(Found(span, sentence))
        else:
            runs_on = found and not found[-1].sentence and not tokens[at].opens_sentence
            start = found.pop().span.start if runs_on else at
            found.append(Found(range(start, breaks[bisect_right(breaks, at)]), None))
        at = found[-1].span.stop
    return found


def occurrences(copy: VisibleText, quotations: Sequence[Sentence]) -> list[tuple[range, Sentence]]:
    wordings = Wordings.of(quotations)
    return [
        (span, quotation)
        for at in range(len(copy.tokens))
        for span, alike in wordings.starting(copy.tokens, at)
        for quotation in alike
    ]


def is_quoted(copy: VisibleText, span: range, phrases: set[int], literals: set[int]) -> bool:
    """Whether the phrases hold each clause of a sentence, but for one that only gives a literal."""
    tokens, clauses = copy.tokens, [[span.start]]
    for at in span[1:]:
        if _CLAUSE_END.search(copy.text, tokens[at - 1].end, tokens[at].start):
            clauses.append([])
        clauses[-1].append(at)
    for clause in clauses:
        rest = [tokens[at] for at in clause if at not in phrases and at not in literals]
        is_literal = phrases.isdisjoint(clause) and not literals.isdisjoint(clause)
        if len(rest) > _WORDS_BESIDE_A_LITERAL * is_literal or not all(t.word for t in rest):
            return False
    return True


def misplaced(
    copy: VisibleText, found: Sequence[Found], source: Sequence[Sentence], models: Sequence[str]
) -> Iterator[Stranger]:
    """True sentences make a false one under another heading, or after another model's name."""
    asides, headings = copy.inside("aside", "img"), copy.inside(*HEADINGS)
    body = [each for each in found if each.span.start not in asides]
    placed = [(span, sentence) for span, sentence in body if sentence and sentence.rank != ASIDE]
    in_order = {placed[at][0] for at in _rising([sentence.rank for _, sentence in placed])}
    in_place = {sentence for span, sentence in placed if span in in_order}
    for span, sentence in placed:
        # A list of contents or a pull quote repeats what also stands in its place.
        may_repeat = sentence in in_place and not (sentence.in_figure or span.start in headings)
        if span not in in_order and not may_repeat:
            yield Stranger(span, "is out of the source's order")

    yield from _under_another_heading(body, source, headings)

    names = _Names(models)
    subjects, last = dict(_subjects(source, names)), list[str]()
    for span, known in body:
        due = subjects.get(known) if known and span in in_order else None
        if due and due != last[-len(due) :]:
            here = " and ".join(last[-len(due) :]) or "no model"
            yield Stranger(span, f"follows {here} here, but {' and '.join(due)} in the source")
        if not (known and known.in_figure):
            last += names.among(copy.tokens[span.start : span.stop])


def _under_another_heading(
    body: Sequence[Found], source: Sequence[Sentence], headings: Collection[int]
) -> Iterator[Stranger]:
    """Where a heading is left out, its results fall to the section before it."""
    above: dict[Sentence, list[Sentence]] = {}
    chain: list[Sentence] = []
    for sentence in source:
        if sentence.heading:
            chain = [*(each for each in chain if each.heading < sentence.heading), sentence]
        above[sentence] = chain
    last = None
    for span, known in body:
        if known is None:
            # A new heading is its author's to accept. In plain text any sentence may be one.
            last = None if span.start in headings or not headings else last
        elif known.heading:
            last = known
        elif last and known.states_result and known.rank != ASIDE:
            own = above[known]
            if own and last not in own and last.rank < own[-1].rank:
                told = f'stands under "{last.text}" here, but under "{own[-1].text}" in the source'
                yield Stranger(span, told)


def _rising(ranks: Sequence[int]) -> Iterator[int]:
    """The positions of the most ranks that never fall."""
    tails: list[int] = []
    before: list[int | None] = []
    for at, rank in enumerate(ranks):
        length = bisect_right(tails, rank, key=ranks.__getitem__)
        before.append(tails[length - 1] if length else None)
        tails[length : length + 1] = [at]
    link = tails[-1] if tails else None
    while link is not None:
        yield link
        link = before[link]


class _Names:
    def __init__(self, names: Iterable[str]) -> None:
        self._names = {spelling(tokenise(name)): name for name in names}
        self._lengths = sorted({*map(len, self._names)} - {0}, reverse=True)

    def among(self, tokens: Sequence[Word]) -> list[str]:
        """Of two that start alike, the longer is meant."""
        words, found, at = spelling(tokens), [], 0
        while at < len(words):
            length = next((n for n in self._lengths if words[at : at + n] in self._names), 0)
            found += [self._names[words[at : at + length]]] if length else []
            at += length or 1
        return found


def _subjects(source: Sequence[Sentence], names: _Names) -> Iterator[tuple[Sentence, list[str]]]:
    """`It reaches 1.5` is about the models that its section named last."""
    subject: list[str] = []
    level = 0
    for sentence in source:
        if sentence.in_figure or sentence.rank == ASIDE:
            continue
        if sentence.heading and not 0 < level < sentence.heading:
            subject = []
        if own := names.among(sentence.tokens):
            subject, level = own, sentence.heading
        elif sentence.states_result:
            yield sentence, subject
