"""Level 2: the site's Markdown. Every claim holds, and no number is merely typed."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from headstart.report.binding import bind
from headstart.report.facts import Facts
from headstart.report.syntax import prose, tokens
from headstart.report.verify.documents import read_text
from headstart.report.verify.findings import Check, Finding, counted, shown
from headstart.report.verify.wording import numbers, without_list_marks

_UNSEEN = re.compile(
    r"""
      <(style|script|svg)\b.*?</\1>
    | </?[a-zA-Z][\w-]*(?:\s[^<>]*)?/?>
    | (?<=\])\((?:[^()\n]|\([^()\n]*\))*\)       # where a link leads
    | (?<=\])\[[^\]\n]*\] | ^[ ]*\[[^^\]\n]+\]:[^\n]*
    | \[\^[^\]\s]+\]                             # a footnote's label
    | \{:?[ ]*(?:[.\#][a-zA-Z]|[\w-]+=)[^{}\n]*\}  # attributes
    | &\#?\w+;
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_SCRIPT = re.compile(r"(?<=[a-zA-Z)])<(su[bp])>[-−+\d]*</\1>")
_QUOTED = re.compile(r""""[^"]*"|'[^']*'""")


def typed_numbers(source: str) -> Iterator[tuple[int, str]]:
    """The line and text of each number that a reader sees and no tag accounts for."""
    visible = prose(source)
    for hidden in (_SCRIPT, _UNSEEN):
        visible = hidden.sub(lambda match: re.sub(r"[^\n]", " ", match[0]), visible)
    for token in numbers(without_list_marks(visible, source)):
        yield visible.count("\n", 0, token.start) + 1, visible[token.start : token.end]
    for piece in tokens(source):  # {{ 1.5 }} is typed too
        if piece.kind == "value" and not re.search(r"[A-Za-z]", _constant_part(piece.text)):
            for token in numbers(piece.text):
                yield piece.line, piece.text[token.start : token.end]


def _constant_part(tag: str) -> str:
    return _QUOTED.sub("", tag).partition("|")[0]


def check_sources(label: str, pages: Sequence[Path], facts: Facts) -> Check:
    faults, values, claims = [], 0, 0
    for page in pages:
        name, source = shown(page), read_text(page)
        bound = bind(source, facts, name)
        values += sum(value.kind == "number" for value in bound.values)
        claims += len(bound.claims)
        faults += [Finding("sources", *fault.place, fault.message) for fault in bound.faults]
        faults += [
            Finding(
                "sources",
                name,
                line,
                f"{text} is typed. Bind it to the results or, if it is no result, write "
                f'{{{{ literal("{text}") }}}}',
            )
            for line, text in typed_numbers(source)
        ]
    summary = f"{counted(values, 'bound number')} and {counted(claims, 'claim')}"
    return Check("sources", label, f"{summary} on {counted(len(pages), 'page')}", faults)
