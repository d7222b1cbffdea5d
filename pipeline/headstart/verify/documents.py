"""What a reader sees of HTML, Markdown or text."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bs4 import BeautifulSoup, Tag
from bs4.element import NavigableString, PageElement
from markdown import Markdown, markdown
from soupsieve import SelectorSyntaxError

from headstart.errors import InputError, suggest
from headstart.report.binding.syntax import tokens as source_tokens
from headstart.verify.wording import BLOCK, RAISE, Word, tokenise, without_list_marks

MAX_BYTES = 20_000_000
MARKDOWN_SUFFIXES = (".md", ".markdown")
_HTML_SUFFIXES = (".html", ".htm", ".xhtml")
_MARKDOWN_EXTENSIONS = ("extra", "admonition", "pymdownx.details", "pymdownx.superfences")

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCKS = {
    *HEADINGS,
    *("address", "article", "aside", "blockquote", "caption", "dd", "details", "div", "dt"),
    *("figcaption", "figure", "footer", "header", "hr", "li", "main", "p", "pre", "section"),
    *("summary", "table"),
}
_SEPARATORS = {"td": " | ", "th": " | ", "br": "\n"}
_UNSEEN = {"head", "title", "nav", "script", "style", "svg", "template"}
_TOML_FRONT_MATTER = re.compile(r"\A\+\+\+\n.*?\n\+\+\+\n", re.DOTALL)
# Jekyll's statements, and Hugo's shortcodes and variables. `{{ 0.5 }}` is shown, so it stays.
_FOREIGN_TAG = re.compile(r"\{%.*?%\}|\{\{(?:[<%]|-?\s*[.$a-zA-Z]).*?\}\}", re.DOTALL)
_PIECE = re.compile(r"\w+(?:[.,]\d+)*")
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200c\u200d\u2060\ufeff"))


@dataclass(frozen=True)
class Reading:
    """The visible text, and the stretch of it that each element holds."""

    text: str
    spans: Sequence[tuple[int, int, Tag]] = ()

    @cached_property
    def tokens(self) -> list[Word]:
        return tokenise(self.text)

    @cached_property
    def _ends(self) -> list[int]:
        return [token.end for token in self.tokens]

    def within(self, start: int, end: int) -> range:
        """The positions of the tokens that reach into a stretch."""
        first = last = bisect_right(self._ends, start)
        while start < end and last < len(self.tokens) and self.tokens[last].start < end:
            last += 1
        return range(first, last)

    def quote(self, positions: range, margin: int = 0) -> str:
        first = self.tokens[max(positions.start - margin, 0)]
        last = self.tokens[min(positions.stop + margin, len(self.tokens)) - 1]
        words = " ".join(self.text[first.start : last.end].split())
        return f'"{words}"' if len(words) < 240 else f'"{words[:240]}…"'


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: is above the limit of {MAX_BYTES // 10**6} MB for a page.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or error}).") from None
    except UnicodeError:
        raise InputError(
            f"{path}: is not UTF-8 text. Save it as HTML, Markdown or text, in UTF-8."
        ) from None


def parse_html(html: str) -> Tag:
    # Browsers take `<![...>`, which word processors write, for a comment. Ours may refuse it.
    return BeautifulSoup("<div>" + html.replace("<![", "<!_["), "html.parser")


def to_html(source: str) -> str:
    return markdown(_body(source), extensions=_MARKDOWN_EXTENSIONS)


def _body(source: str) -> str:
    return "".join(piece.text for piece in source_tokens(source) if piece.kind != "front_matter")


def _copy_to_html(copy: str) -> str:
    """Pasted prose is often indented, so only a fence makes code."""
    converter = Markdown(extensions=_MARKDOWN_EXTENSIONS)
    converter.parser.blockprocessors.deregister("code")
    pieces = source_tokens(_body(_TOML_FRONT_MATTER.sub("", copy)))
    text = "".join(
        _FOREIGN_TAG.sub("", piece.text) if piece.kind != "verbatim" else piece.text
        for piece in pieces
    )
    return converter.convert(text)


def read_html(root: Tag) -> Reading:
    pieces: list[str] = []
    spans, length = [], 0
    # An entry with a start closes its element. No recursion: unclosed tags nest without limit.
    pending: list[tuple[PageElement, int | None]] = [(root, None)]
    while pending:
        node, start = pending.pop()
        piece = ""
        if type(node) is NavigableString:
            piece = re.sub(r"[ \t\r\n]+", " ", node.translate(_INVISIBLE))
            piece = piece.lstrip(" ") if pieces and pieces[-1].endswith(" ") else piece
            piece = piece.translate(RAISE) if node.parent and node.parent.name == "sup" else piece
        elif isinstance(node, Tag) and not _is_unseen(node):
            is_block = node.name in _BLOCKS and not (node.name == "p" and _in_cell(node))
            piece = BLOCK if is_block else _SEPARATORS.get(node.name, "")
            if start is None:
                pending.append((node, length))
                pending += [(child, None) for child in reversed(node.contents)]
                piece = "" if node.name in _SEPARATORS else piece
            else:
                spans.append((start, length, node))
        if piece:
            pieces.append(piece)
            length += len(piece)
    return Reading("".join(pieces), sorted(spans, key=lambda span: span[0]))


def read_article(path: Path, raw: str, selector: str | None, section: str | None) -> Reading:
    """An outside article, or the part that a CSS `selector` or a `section`'s heading picks."""
    suffix = path.suffix.lower()
    if suffix in MARKDOWN_SUFFIXES:
        root = parse_html(_copy_to_html(raw))
    elif suffix in _HTML_SUFFIXES or re.match(r"\s*<(!doctype|html)", raw, re.IGNORECASE):
        root = parse_html(raw)
    elif selector or section:
        raise InputError(f"{path}: plain text has no sections to pick. Remove that key.")
    else:
        return Reading(without_list_marks(re.sub(r"\n\s*\n", BLOCK, raw.translate(_INVISIBLE))))
    for footer in root.find_all("footer"):
        if not footer.find_parent(["article", "main"]):
            footer.extract()
    reading = read_html(_selected(path, root, selector) if selector else root)
    return _section(path, reading, section) if section else reading


def line_finder(raw: str, reading: Reading) -> Callable[[int], int | None]:
    """Markdown forgets lines, so a token's is the one that holds it with most of its neighbours."""
    lines = [set(_PIECE.findall(line)) for line in raw.split("\n")]
    holding = defaultdict(list)
    for index, pieces in enumerate(lines):
        for piece in pieces:
            holding[piece].append(index)

    def pieces_of(first: int, last: int) -> list[str]:
        tokens = reading.tokens[max(first, 0) : last + 1]
        return _PIECE.findall(reading.text[tokens[0].start : tokens[-1].end])

    def line_of(position: int) -> int | None:
        near = set(pieces_of(position - 6, position + 6))
        candidates = [index for piece in pieces_of(position, position) for index in holding[piece]]
        best = max(candidates, key=lambda index: len(near & lines[index]), default=None)
        return None if best is None else best + 1

    return line_of


def _is_unseen(element: Tag) -> bool:
    is_footnote_mark = element.name == "a" and str(element.get("href")).startswith("#fn")
    return element.name in _UNSEEN or is_footnote_mark


def _in_cell(element: Tag) -> bool:
    return element.parent is not None and element.parent.name in ("td", "th")


def _selected(path: Path, root: Tag, selector: str) -> Tag:
    try:
        found = root.select(selector)
    except (SelectorSyntaxError, NotImplementedError):
        raise InputError(f"{path}: {selector!r} is not a CSS selector of an element.") from None
    if len(found) != 1:
        raise InputError(f"{path}: the selector {selector!r} picks {len(found)} elements, not one.")
    return found[0]


def _section(path: Path, reading: Reading, title: str) -> Reading:
    """From that heading to the next of its rank or above."""
    headings = [
        (start, tag.name, " ".join(reading.text[start:end].strip("¶#\n ").split()))
        for start, end, tag in reading.spans
        if tag.name in HEADINGS
    ]
    found = [heading for heading in headings if heading[2].casefold() == title.casefold()]
    if len(found) != 1:
        hint = "" if found else suggest(title, [text for _, _, text in headings])
        raise InputError(f"{path}: has {len(found)} headings {title!r}, not one. {hint}")
    first, rank, _ = found[0]
    ends = (start for start, name, _ in headings if start > first and name <= rank)
    last = next(ends, len(reading.text))
    spans = [(a - first, b - first, tag) for a, b, tag in reading.spans if first <= a < last]
    return Reading(reading.text[first:last], spans)
