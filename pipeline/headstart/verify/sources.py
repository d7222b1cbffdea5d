"""Level 2: the site's Markdown. Every claim holds, and no number is merely typed."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from headstart.report.binding.bind import bind
from headstart.report.binding.sandbox import FUNCTIONS
from headstart.report.binding.syntax import tokens
from headstart.report.points import PointIndex
from headstart.verify.findings import Check, Finding, counted, shown
from headstart.verify.project import Project
from headstart.verify.texts import read_text
from headstart.verify.typed import typed_numbers, typed_results


def is_source(text: str) -> bool:
    """Whether a page has tags of ours. Jekyll and Hugo write theirs in the same braces."""
    ours = re.compile(rf"^{{%-?\s*claim\b|(?<![\w.])(?:{'|'.join(FUNCTIONS)})\(")
    return any(ours.search(t.text) for t in tokens(text) if t.kind in ("value", "statement"))


def check_sources(
    label: str,
    pages: Mapping[Path, PointIndex],
    without_tags: Sequence[Path] = (),
    exempt: Sequence[Path] = (),
) -> Check:
    """Each of `pages` comes with the results that it binds."""
    faults, values, claims = [], 0, 0
    for page, index in pages.items():
        name, source = shown(page), read_text(page)
        bound = bind(source, index, name)
        values += sum(value.kind == "number" for value in bound.values)
        claims += len(bound.claims)
        faults += [Finding("sources", *fault.place, fault.message) for fault in bound.faults]
        faults += _typed(name, source)
    for index in dict.fromkeys(pages.values()):
        for topic, note in index.description.notes.items():
            faults += _typed(f"notes.{topic}", note)
    cure = (
        "Bind it or, if the page is not about this study, give it the front matter `article: false`"
    )
    faults += [
        Finding("sources", shown(page), line, f"{text} is typed, in the unit of a result. {cure}")
        for page in without_tags
        for line, text in typed_results(read_text(page))
    ]
    unchecked = {
        "wording outside claims, literals, references, code, images and included files": pages,
        f"unitless numbers on {counted(len(without_tags), 'page')} with no tags": without_tags,
        f"{counted(len(exempt), 'page')} marked `article: false`": exempt,
    }
    on_pages = counted(len(pages), "page")
    return Check(
        "sources",
        label,
        f"{counted(values, 'bound number')} and {counted(claims, 'claim')} on {on_pages}",
        faults,
        checked=f"the numbers, units and claims of {on_pages}",
        unchecked=[text for text, applies in unchecked.items() if applies],
    )


def in_site_names(project: Project) -> Iterator[Finding]:
    for key in ("site_name", "site_description"):
        for _, text in typed_results(project.config[key] or ""):
            message = f"{key} has the typed result {text}. Bind it in a page's front matter"
            yield Finding("sources", shown(project.file), None, message)


def _typed(name: str, source: str) -> Iterator[Finding]:
    for line, text in typed_numbers(source):
        cure = f'Bind it to the results or, if it is no result, write {{{{ literal("{text}") }}}}'
        yield Finding("sources", name, line, f"{text} is typed. {cure}")
