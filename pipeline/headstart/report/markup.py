"""The inline HTML of bound values and claims, written so that Markdown leaves it as it is."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from markdown import markdown as convert

from headstart.errors import InputError
from headstart.paths import DOWNLOAD, RESULTS, STUDY
from headstart.report.explaining import claim_explanation

# Every ASCII sign that Markdown, one of its extensions, Jinja or HTML could give a meaning to.
_ACTIVE = re.compile(r"""[!"#$&'()*+/:<=>@\[\\\]^_`{|}~]|(?<=-)-|(?<=\.)\.""")
_BLOCK_START = re.compile(r"[ \t]*(?:(?:>|[-*+:]\s|\d+\.\s|#+\s|\[\^[^\]]+\]:)[ \t]*)*")
_FENCES = ("```", "~~~")
_WORDLESS = re.compile(r"[\s|:=*-]*")
_HTML_BLOCK = re.compile(r"</?(?:figure|div)\b")
_TITLED = re.compile(r'(?:!!!|\?\?\?|===)[^"]*(?:"(.*)")?')
TABLE_RULE = re.compile(r"^(?=.*\|)(?=.*-)[ \t>|:-]+$", re.MULTILINE)
_CELL = re.compile(r"(?:\\.|(`+).*?\1|[^|])+")


@dataclass(frozen=True)
class Links:
    """Addresses as seen from the page being bound."""

    results: str | None = "results/"
    """None if the study has no results page."""
    article: str = "./"
    download: str = DOWNLOAD
    study_file: str = STUDY.as_posix()
    results_file: str = RESULTS.as_posix()
    """These two are paths in the study's folder, for the commands that run it again."""


@dataclass(frozen=True)
class Html:
    """Markup of our own, which is printed as it is."""

    text: str


class Printed(Protocol):
    """A value as a page printed it."""

    @property
    def expression(self) -> str: ...
    @property
    def kind(self) -> str: ...
    @property
    def text(self) -> str: ...


def one_line(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f\ufffe\uffff]", " ", text).split())


def inert(text: str) -> str:
    """Text that stays text in HTML, in an attribute and in Markdown."""
    return _ACTIVE.sub(lambda match: f"&#{ord(match[0])};", one_line(text))


def link(text: str, address: str) -> Html:
    return Html(f'<a href="{inert(address)}">{inert(text)}</a>')


def _inert_lines(text: str) -> str:
    return "&#10;".join(map(inert, text.splitlines()))


def value_html(value: Printed, tip: str = "", address: str = "") -> str:
    marks = f'data-hs-value="{inert(value.expression)}" data-hs-kind="{value.kind}"'
    explained = f'aria-description="{_inert_lines(tip)}" {marks}'
    if address:
        return f'<a class="hs-number" href="{inert(address)}" {explained}>{inert(value.text)}</a>'
    return f"<span {explained if tip else marks}>{inert(value.text)}</span>"


def claim_html(body: str, expression: str, number: int, evidence: Sequence[str] = ()) -> str:
    """Wraps each paragraph, heading, item, title or cell, since a span cannot reach across them."""
    said = _inert_lines(claim_explanation(evidence))
    marks = f'data-hs-claim="{inert(expression)}" data-hs-index="{number}"'
    opening = f'<span {marks} data-hs-evidence="{said}">'

    def wrapped(text: str) -> str:
        return re.sub(r"\S(?:.*\S)?", lambda words: f"{opening}{words[0]}</span>", text)

    lines: list[str] = []
    continues, has_table = False, TABLE_RULE.search(body)
    for line in body.split("\n"):
        rest = line[len(marker := _marker(line)) :]
        joins, continues = continues and not marker.strip(), False
        if rest.startswith(_FENCES) or (_HTML_BLOCK.match(rest) and plain_text(rest)):
            raise InputError(
                "wording in a code block or on a line of HTML cannot be marked as a claim, so "
                "nothing could check it. Move the claim's tags so that they hold only text."
            )
        if title := _TITLED.match(rest):
            if title[1]:
                rest = rest[: title.start(1)] + wrapped(title[1]) + rest[title.end(1) :]
        elif _WORDLESS.fullmatch(rest) or _HTML_BLOCK.match(rest):
            pass
        elif rest.startswith("|") or " | " in rest or (has_table and "|" in rest):
            rest = _CELL.sub(lambda cell: wrapped(cell[0]), rest)
        else:
            rest, continues = wrapped(rest), "#" not in marker
            if joins:
                lines[-1] = "".join(lines[-1].rsplit("</span>", 1))
                rest = rest.replace(opening, "", 1)
        lines.append(marker + rest)
    return "\n".join(lines)


def _marker(line: str) -> str:
    match = _BLOCK_START.match(line)
    return match[0] if match else ""


def plain_text(markdown: str) -> str:
    """What a reader sees of a short passage."""
    return one_line(html.unescape(re.sub(r"<[^<>]*>", "", convert(markdown))))
