"""A bound page as the Markdown that pandoc reads, with nothing in it of the site's own."""

import html
import json
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup
from mkdocs.utils.meta import get_data

from headstart.report.binding.bound import Bound, Formula, fill_placeholders
from headstart.report.binding.syntax import prose
from headstart.report.figures.chart import Chart
from headstart.report.figures.table import Cell, Table
from headstart.report.markup import one_line

_ACTIVE = re.compile(r"""[\\`*_{}\[\]<>|$^~@#&"']|(?<=-)-|(?<=\.)\.|^[-+:(]""")
_VALUE = re.compile(r"<(a|span) [^<>]*data-hs-value=[^<>]*>(.*?)</\1>")
_SPAN = re.compile(r"<span\b[^<>]*>|</span>")
_LINK = re.compile(r"(!?)\[((?:\[[^][]*\]|[^][])*)\]\(\s*(<[^<>]*>|[^()\s]+)([^()]*)\)")
_DEFINITION = re.compile(r"^ {0,3}\[([^][^][^][]*)\]:[ \t]*(\S.*)\n?", re.MULTILINE)
_REFERENCE = re.compile(r"\[((?:\[[^][]*\]|[^][])*)\](?: ?\[([^][]*)\])?+(?!\()")
_IMAGE_TAG = re.compile(r"""<img\b(?:"[^"]*"|'[^']*'|[^<>"'])*>""", re.IGNORECASE)
_ATTRIBUTES = re.compile(r"[ \t]*\{(?::|(?= *[.#][\w-]))([^{}\n]*)\}")
_BOX = re.compile(r'([ \t]*)(?:!!!|\?\?\?\+?|===) +([\w-]*)[^"]*(?:"(.*)")?\s*')
_GAP = re.compile(r"([^\s>])\n((?:[> ]*\n){2,})")
_SITE_KEYS = {"article", "hide", "icon", "results", "search", "status", "template"}


class Article(NamedTuple):
    markdown: str
    images: dict[str, Path]
    """The author's own pictures, by the path that the Markdown gives them."""


def _text(words: str) -> str:
    return _ACTIVE.sub(r"\\\g<0>", one_line(words))


def _cell(cell: Cell) -> str:
    written = f"**{_text(cell.text)}**" if cell.bold else _text(cell.text)
    small = [f"({_text(words)})" for words in (cell.interval_text, cell.remark) if words]
    return " ".join(["≈ " * (cell.mark == "tied") + written + _text(cell.sign), *small])


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _figure(figure: Chart | Table) -> str:
    name = figure.id.partition("--")[0]  # a page numbers a figure that it repeats
    if isinstance(figure, Chart):
        return f"![{_text(f'{figure.title}. {figure.note}')}](figures/{name}.png)"
    # Pandoc shares out the width of a wide table by these dashes.
    widths = [min(max(len(_cell(c)) for c in each.cells), 40) + 4 for each in figure.columns]
    lines = [
        f"Table: {_text(figure.title)}",
        "",
        _row(_text(column.heading.text) for column in figure.columns),
        _row("-" * n + ":" * c.numeric for n, c in zip(widths, figure.columns, strict=True)),
        *(_row(map(_cell, row)) for row in figure.cells),
    ]
    return "\n".join([*lines, "", _text(" ".join(figure.notes))]).rstrip()


def _with_figures(markdown: str, figures: list[str]) -> str:
    """Each is a block of its own, indented like the line that held its place."""
    lines = []
    for line in markdown.split("\n"):
        filled = fill_placeholders(line, [f"\n\n{figure}\n\n" for figure in figures])
        indent = line[: len(line) - len(line.lstrip(" \t>"))]
        lines.append(filled.replace("\n", f"\n{indent}"))
    return "\n".join(lines)


def _unmarked(markdown: str) -> str:
    """Without the elements around bound values and claims."""
    claims: list[bool] = []

    def span(tag: re.Match[str]) -> str:
        if tag[0] != "</span>":
            claims.append("data-hs-claim=" in tag[0])
            return "" if claims[-1] else tag[0]
        return "" if claims and claims.pop() else tag[0]

    def value(found: re.Match[str]) -> str:
        """One that opens a line must not be read as the number of a list's item."""
        line = markdown[markdown.rfind("\n", 0, found.start()) + 1 : found.start()]
        opens = not _SPAN.sub("", line).strip(" \t>")
        numbers_an_item = opens and markdown.startswith((". ", ") "), found.end())
        return _text(html.unescape(found[2])) + "\\" * numbers_an_item

    return _SPAN.sub(span, _VALUE.sub(value, markdown))


def _in_prose(pattern: re.Pattern[str], change: Callable[[re.Match[str]], str], text: str) -> str:
    mask = prose(text)
    return pattern.sub(lambda m: change(m) if mask[m.start() : m.end()].strip() else m[0], text)


def _image(found: re.Match[str]) -> str:
    """Pandoc leaves HTML out of a Word file."""
    given = BeautifulSoup(found[0], "html.parser").find_all("img")[0]
    sizes = " ".join(f'{key}="{given[key]}"' for key in ("width", "height") if given.get(key))
    address = f"(<{given.get('src', '')}>)"
    return f"![{_text(str(given.get('alt', '')))}]{address}" + f"{{{sizes}}}" * bool(sizes)


def _inline_links(markdown: str) -> str:
    """Every picture and link in the one form that names its address on the spot."""
    addresses: dict[str, str] = {}

    def define(found: re.Match[str]) -> str:
        addresses[one_line(found[1]).lower()] = found[2].strip()
        return ""

    def refer(found: re.Match[str]) -> str:
        words = _REFERENCE.sub(refer, found[1])  # a picture may be a link's words
        address = addresses.get(one_line(found[2] or found[1]).lower())
        return f"[{words}]({address})" if address else found[0]

    markdown = _in_prose(_REFERENCE, refer, _in_prose(_DEFINITION, define, markdown))
    return _in_prose(_IMAGE_TAG, _image, markdown)


def _attributes(found: re.Match[str]) -> str:
    """Pandoc takes them on a heading, link or image only, and without the colon."""
    before = found.string[found.string.rfind("\n", 0, found.start()) + 1 : found.start()]
    if before.startswith("#"):
        return f" {{{found[1].strip()}}}"
    return f"{{{found[1].strip()}}}" if before.endswith(")") else ""


def _blocks(markdown: str) -> str:
    """Boxes, folds and tabs become quotations. Pandoc needs a blank line before a heading."""
    written: list[str] = []
    boxes: list[int] = []
    for line, seen in zip(markdown.split("\n"), prose(markdown).split("\n"), strict=True):
        line = re.sub(r"^\s+", lambda space: space[0].expandtabs(4), line)
        while boxes and line.strip() and len(line) - len(line.lstrip()) < boxes[-1]:
            boxes.pop()
            written[-1:] = [*[written[-1]] * bool(written[-1].strip("> ")), "> " * len(boxes)]
        prefix, rest = "> " * len(boxes), line[boxes[-1] if boxes else 0 :]
        if seen.strip() and (box := _BOX.fullmatch(line)):
            boxes.append(len(box[1]) + 4)
            title = box[2].capitalize() if box[3] is None else box[3]
            written += [prefix, *[f"{prefix}> **{title}**", f"{prefix}>"] * bool(title)]
        else:
            written += [prefix] * bool(seen.strip() and rest.startswith("#")) + [prefix + rest]
    return "\n".join(line if line.strip("> ") else line.rstrip() for line in written)


def _tex(formula: Formula) -> str:
    dollars = "$$" if formula.display else "$"
    return dollars + formula.tex.strip() + dollars if formula.opening else formula.tex


def _front_matter(source: str, bound: Bound) -> str:
    """JSON is YAML too."""
    given = get_data(source)[1] | {key: _text(value) for key, value in bound.meta.items()}
    lines = [
        f"{key}: {json.dumps(value, default=str, ensure_ascii=False)}\n"
        for key, value in given.items()
        if key not in _SITE_KEYS
    ]
    return f"---\n{''.join(lines)}---\n\n" if lines else ""


def plain_article(source: str, bound: Bound, folder: Path) -> Article:
    """`folder` is the page's own, from which its pictures are found."""
    images: dict[str, Path] = {}

    def link(found: re.Match[str]) -> str:
        """The site's other pages are no part of a paper, so a link to one keeps only its words."""
        address = urlsplit(found[3].strip("<>"))
        words = _LINK.sub(link, found[2])
        if address.scheme or address.netloc or not address.path:
            return f"{found[1]}[{words}]({found[3]}{found[4]})"
        if not found[1]:
            return f"[{words}]" if found.string.startswith("{", found.end()) else words
        path = PurePosixPath(unquote(address.path))
        name = "/".join(["images", *("up" if part in ("..", "/") else part for part in path.parts)])
        images[name] = folder / path
        return f"![{found[2]}](<{name}>{found[4]})"

    markdown = _in_prose(_ATTRIBUTES, _attributes, bound.markdown)
    markdown = _with_figures(
        _in_prose(_LINK, link, _inline_links(markdown)), [_figure(f.content) for f in bound.figures]
    )
    markdown = replace(bound, markdown=_unmarked(_blocks(markdown))).with_formulas(_tex)
    body = _in_prose(_GAP, lambda gap: f"{gap[1]}\n{min(gap[2].splitlines(), key=len)}\n", markdown)
    body = re.sub(r"(\n[> ]*)+\Z", "", body.strip())
    return Article(f"{_front_matter(source, bound)}{body}\n", images)
