"""Level 2: the site's Markdown. Every claim holds, and no number is merely typed."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from headstart.report.binding.bind import bind
from headstart.report.binding.sandbox import FUNCTIONS
from headstart.report.binding.syntax import tokens
from headstart.report.points import PointIndex
from headstart.verify.documents import read_text
from headstart.verify.findings import Check, Finding, counted, shown
from headstart.verify.typed import typed_numbers


def is_source(text: str) -> bool:
    """Whether a page has tags of ours. Jekyll and Hugo write theirs in the same braces."""
    ours = re.compile(rf"^{{%-?\s*claim\b|(?<![\w.])(?:{'|'.join(FUNCTIONS)})\(")
    return any(ours.search(t.text) for t in tokens(text) if t.kind in ("value", "statement"))


def check_sources(
    label: str, pages: Sequence[Path], index: PointIndex, notes: Mapping[str, str] = {}
) -> Check:
    faults, values, claims = [], 0, 0
    for page in pages:
        name, source = shown(page), read_text(page)
        bound = bind(source, index, name)
        values += sum(value.kind == "number" for value in bound.values)
        claims += len(bound.claims)
        faults += [Finding("sources", *fault.place, fault.message) for fault in bound.faults]
        faults += _typed(name, source)
    for topic, note in notes.items():
        faults += _typed(f"notes.{topic}", note)
    summary = f"{counted(values, 'bound number')} and {counted(claims, 'claim')}"
    return Check("sources", label, f"{summary} on {counted(len(pages), 'page')}", faults)


def _typed(name: str, source: str) -> Iterator[Finding]:
    for line, text in typed_numbers(source):
        cure = f'Bind it to the results or, if it is no result, write {{{{ literal("{text}") }}}}'
        yield Finding("sources", name, line, f"{text} is typed. {cure}")
