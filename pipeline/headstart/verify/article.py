"""Level 4: an outside article, such as the copy on a blog."""

import re
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path

from markdown import markdown

from headstart.errors import InputError
from headstart.report.binding.bind import bind
from headstart.report.binding.bound import Bound
from headstart.report.points import PointIndex
from headstart.verify.bindings import Binding
from headstart.verify.documents import VisibleText
from headstart.verify.findings import Check, Finding, clipped, counted, shown
from headstart.verify.formats import (
    EXTENSIONS,
    asides,
    front_matter_of,
    line_finder,
    read_article,
)
from headstart.verify.matching import (
    Found,
    Stranger,
    divide,
    is_quoted,
    misplaced,
    occurrences,
    wrong_numbers,
)
from headstart.verify.project import Project
from headstart.verify.sentences import ASIDE, Sentence, sentences
from headstart.verify.texts import read_text
from headstart.verify.typed import typed_numbers
from headstart.verify.wording import spelling, tokenise


def check_article(
    path: Path, index: PointIndex, binding: Binding, bindings_file: str, project: Project | None
) -> tuple[Check, list[str]]:
    """The check, and the sentences that fail it only until their author accepts them."""
    name, (copy, raw) = shown(path), read_article(path, binding.selector, binding.section)
    if not copy.tokens:
        raise InputError(f"{name}: has no text to check.")
    source, faults = _source(binding.source, index, project) if binding.source else ([], [])
    phrases, problems = _phrases(binding, index, bindings_file)
    literals = [s for text in binding.literals for s in sentences(escape(text), whole=True)]
    faults += [Finding("article", bindings_file, None, problem) for problem in problems]

    found = divide(copy, [*source, *_titles(index, project)])
    recurring = [(span, sentence) for span, sentence in found if sentence]
    quoted = occurrences(copy, phrases)
    excused = [each for each in occurrences(copy, literals) if not any(wrong_numbers(copy, *each))]
    wrong = {at: text for each in recurring + quoted for at, text in wrong_numbers(copy, *each)}

    held = [{at for span, _ in spans for at in span} for spans in (quoted, excused)]
    strangers = [each for each in _new(found, source) if not is_quoted(copy, each.span, *held)]
    models = [model.name for model in index.description.models]
    strangers += misplaced(copy, found, source, models)
    accepted = {words for text in binding.accepted for words in _spellings(text)}
    failing = [s for s in strangers if spelling(tokenise(copy.quote(s.span))) not in accepted]

    told = [(span.start, f'"{clipped(copy.quote(span))}" {reason}') for span, reason in failing]
    line_of = line_finder(raw, copy)
    faults += [
        Finding("article", name, line_of(at), m) for at, m in sorted([*wrong.items(), *told])
    ]
    present = {quotation for _, quotation in quoted + excused}
    whole = [f'"{clipped(q.text)}" does not occur' for q in phrases + literals if q not in present]
    unrelated = _unrelated(source, [sentence for _, sentence in recurring + quoted], bool(phrases))
    faults += [Finding("article", name, None, problem) for problem in whole + unrelated]

    acceptable = [] if unrelated else list(dict.fromkeys(copy.quote(s.span) for s in failing))
    cure = "mend the copy or, if its sentences are right as they are, add --accept"
    part = binding.section or binding.selector
    on_trust = len({each.span for each in strangers} - {each.span for each in failing})
    left_out = {s for s in source if s.states_result and not s.in_figure}
    left_out -= {sentence for _, sentence in recurring}
    unchecked = {
        f"{counted(on_trust, 'accepted sentence')} of {name}": on_trust,
        f"{counted(len(literals), 'literal')} of {name}": literals,
        f"{counted(len(left_out), 'bound sentence')} that {name} leaves out": left_out,
        f"{name} outside {part!r}": part,
        "the images, emphasis and navigation of copies": True,
    }
    summary = counted(len(found), "sentence") + (f" in {part!r}" if part else "")
    against = shown(binding.source) if binding.source else "its phrases"
    check = Check(
        "article",
        name,
        summary + (f", {on_trust:,} of them accepted" if on_trust else ""),
        faults,
        [Finding("article", name, None, cure)] if acceptable else [],
        checked=f"{name} against {against}",
        unchecked=[text for text, applies in unchecked.items() if applies],
    )
    return check, acceptable


def _source(
    path: Path, index: PointIndex, project: Project | None
) -> tuple[list[Sentence], list[Finding]]:
    text = read_text(path)
    bound = bind(text, index, shown(path))
    html = project.convert(bound.markdown) if project else _to_html(bound)
    meta = asides(_texts({**front_matter_of(text), **bound.meta}))
    faults = [Finding("article", *fault.place, fault.message) for fault in bound.faults]
    html = meta + bound.expand(html, project.cache if project else None)
    found = sentences(html, bound.values)
    # A figure that is pasted from a browser brings along its link and its words for screen readers.
    if (pasted := re.sub("hs-unseen|hs-download", "", html)) != html:
        known = {sentence.wording for sentence in found}
        found += [each for each in sentences(pasted, bound.values) if each.wording not in known]
    return found, faults


def _texts(value: object) -> list[object]:
    """All keys and values of some YAML. Pandoc prints authors, a date and `Abstract` too."""
    if isinstance(value, dict):
        return [*value, *_texts(list(value.values()))]
    return [text for item in value for text in _texts(item)] if isinstance(value, list) else [value]


def _to_html(bound: Bound) -> str:
    return markdown(bound.markdown, extensions=EXTENSIONS)


def _titles(index: PointIndex, project: Project | None) -> list[Sentence]:
    """What a copy's head or title page may take from the study instead of from the source."""
    description = index.description
    texts: list[object] = [
        description.title,
        *description.citation.authors,
        description.citation.date,
    ]
    if project:
        texts += _texts([project.config[key] for key in ("site_name", "site_description", "nav")])
    return sentences(asides(filter(None, texts)))


def _phrases(binding: Binding, index: PointIndex, where: str) -> tuple[list[Sentence], list[str]]:
    found: dict[tuple[str, ...], Sentence] = {}
    problems = []
    for text in binding.phrases:
        if typed := next(typed_numbers(text), None):
            raise InputError(
                f"{where}: the phrase {clipped(text)!r} has the typed number {typed[1]}. "
                f'Bind it, or write {{{{ literal("{typed[1]}") }}}}.'
            )
        bound = bind(text, index, where)
        problems += [f"in the phrase {clipped(text)!r}: {fault.message}" for fault in bound.faults]
        for phrase in sentences(bound.expand(_to_html(bound)), bound.values, whole=True):
            if not bound.faults and all(token.number for token in phrase.tokens):
                raise InputError(f"{where}: {text!r} needs the words around its number.")
            if found.setdefault(phrase.wording, phrase) is not phrase and not bound.faults:
                raise InputError(
                    f'{where}: the phrases "{clipped(found[phrase.wording].text)}" and '
                    f'"{clipped(phrase.text)}" have the same words. Quote more of each.'
                )
    return list(found.values()), problems


def _new(found: Sequence[Found], source: Sequence[Sentence]) -> Iterator[Stranger]:
    """Each with what the source has in its place, if the copy lacks that."""
    body = [sentence for sentence in source if sentence.rank != ASIDE]
    following = dict(zip([None, *body], body, strict=False))
    present, due = {sentence for _, sentence in found}, following.get(None)
    for span, sentence in found:
        if sentence:
            due = following.get(sentence, due)
        elif due and due not in present:
            yield Stranger(span, f'is not in the source, which here has "{clipped(due.text)}"')
            due = following.get(due)
        else:
            yield Stranger(span, "is not in the source" if source else "is in no phrase")


def _spellings(accepted: str) -> Iterator[tuple[object, ...]]:
    """An author may list several sentences as one."""
    tokens = (reading := VisibleText(accepted)).tokens
    yield spelling(tokens)
    yield from (spelling(tokens[span.start : span.stop]) for span in reading.sentences())


def _unrelated(source: Sequence[Sentence], met: Sequence[Sentence], has_phrases: bool) -> list[str]:
    """Such as a login page that was saved in the article's place. Accepting it is no cure."""
    if not source:
        return (
            [] if has_phrases else ["there is nothing to hold it to. Give --source or --bindings"]
        )
    needed = {sentence for sentence in source if sentence.states_result} or {*source}
    if needed.isdisjoint(met) and not has_phrases:
        return ["it has none of the source's bound sentences, so is no copy of it"]
    return []
