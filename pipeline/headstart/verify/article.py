"""Level 4: an outside article, such as the copy on a blog."""

from html import escape
from pathlib import Path

from headstart.errors import InputError
from headstart.report.binding.bind import bind
from headstart.report.binding.bound import Bound
from headstart.report.points import PointIndex
from headstart.verify.bindings import Binding
from headstart.verify.documents import line_finder, read_article, read_text, to_html
from headstart.verify.findings import Check, Finding, counted, shown
from headstart.verify.matching import compare
from headstart.verify.passages import Passage, passages
from headstart.verify.project import Project
from headstart.verify.typed import typed_numbers

_HOW_TO_TIE = (
    "a number is tied by a sentence that stands word for word in the bound source, or by a phrase "
    "in a bindings file. List dates and the like there under `literals`"
)


def check_article(
    path: Path, index: PointIndex, binding: Binding, bindings_file: str, project: Project | None
) -> Check:
    name, raw = shown(path), read_text(path)
    article = read_article(path, raw, binding.selector, binding.section)
    if not article.tokens:
        raise InputError(f"{name}: has no text to check.")

    faults: list[Finding] = []
    source: list[Passage] = []
    if binding.source:
        bound = bind(read_text(binding.source), index, shown(binding.source))
        faults += [Finding("article", *fault.place, fault.message) for fault in bound.faults]
        source = (
            passages(bound, project.convert, project.cache) if project else passages(bound, to_html)
        )
    phrases, problems = _phrases(binding, index, bindings_file)
    faults += [Finding("article", bindings_file, None, problem) for problem in problems]

    names = [model.name for model in index.description.models]
    comparison, line_of = compare(article, source, phrases, names), line_finder(raw, article)
    faults += [
        Finding("article", name, None if at is None else line_of(at), message)
        for at, message in comparison.mismatches
    ]
    untied = any("is tied to nothing" in message for _, message in comparison.mismatches)
    summary = f"{counted(comparison.numbers, 'number')}, {counted(comparison.claims, 'claim')}"
    if part := binding.section or binding.selector:
        summary += f" in {part!r}"
    notes = [Finding("article", name, None, _HOW_TO_TIE)] * untied
    if comparison.numbers_in_code:
        skipped = f"not checked: {counted(comparison.numbers_in_code, 'number')} in code blocks"
        notes.append(Finding("article", name, None, skipped))
    return Check("article", name, summary, faults, notes)


def _phrases(binding: Binding, index: PointIndex, where: str) -> tuple[list[Passage], list[str]]:
    found: dict[tuple[str, ...], Passage] = {}
    problems = []
    for phrase in binding.phrases:
        if typed := next(typed_numbers(phrase), None):
            raise InputError(
                f"{where}: the phrase {phrase!r} has the typed number {typed[1]}. "
                f'Bind it, or write {{{{ literal("{typed[1]}") }}}}.'
            )
        bound = bind(phrase, index, where)
        problems += [f"in the phrase {phrase!r}: {fault.message}" for fault in bound.faults]
        for passage in passages(bound, to_html, phrase=True):
            if not bound.faults and all(token.number for token in passage.tokens):
                raise InputError(f"{where}: {phrase!r} needs the words around its number.")
            if found.setdefault(passage.outline, passage) is not passage and not bound.faults:
                raise InputError(
                    f"{where}: the phrases {found[passage.outline].quote} and {passage.quote} have "
                    "the same words. Quote more of each."
                )
    literals = [
        passage
        for text in binding.literals
        for passage in passages(
            Bound(f"<code>{escape(text)}</code>", (), (), (), ()), str, phrase=True
        )
    ]
    return [*found.values(), *literals], problems
