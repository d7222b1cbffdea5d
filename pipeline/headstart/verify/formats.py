"""An outside article, read from HTML, Markdown, Word or plain text."""

import re
import string
import tomllib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from html import escape
from pathlib import Path

from bs4 import Tag
from bs4.dammit import EncodingDetector
from markdown import Markdown
from mkdocs.utils.meta import get_data
from soupsieve import SelectorSyntaxError

from headstart.errors import InputError, suggest
from headstart.report.binding.syntax import Token
from headstart.report.binding.syntax import tokens as source_tokens
from headstart.report.markup import inert
from headstart.verify.documents import HEADINGS, INVISIBLE, VisibleText, parse_html, read_html
from headstart.verify.docx import docx_to_html
from headstart.verify.formulas import tex_as_words
from headstart.verify.texts import MAX_BYTES, read_bytes, read_text
from headstart.verify.wording import BLOCK, without_list_marks

MARKDOWN_SUFFIXES = (".md", ".markdown")
SHOWN_KEYS = ("title", "subtitle", "description", "summary", "abstract", "excerpt")
"""What a front matter or a page's head tells its reader."""
_HTML_SUFFIXES = (".html", ".htm", ".xhtml")
EXTENSIONS = ("extra", "admonition", "pymdownx.details", "pymdownx.superfences")
_TOML_FRONT_MATTER = re.compile(r"\A\+\+\+\n(.*?)\n\+\+\+\n", re.DOTALL)
# Jekyll's statements, and Hugo's shortcodes and variables. `{{ 0.5 }}` is shown, so it stays.
_FOREIGN_TAG = re.compile(r"\{%.*?%\}|\{\{(?:[<%]|-?\s*[.$a-zA-Z]).*?\}\}", re.DOTALL)
_PIECE = re.compile(r"\w+(?:[.,]\d+)*")
_MAIN = ["article", "main"]
_CONTROLS = ["a", "button", "footer", "form", "label"]


def read_article(path: Path, selector: str | None, section: str | None) -> tuple[VisibleText, str]:
    """The whole, or the part that `selector` or `section` picks; and the lines of the file."""
    suffix, content = path.suffix.lower(), read_bytes(path)
    if suffix == ".docx":
        raw, html = "", docx_to_html(path, content, 10 * MAX_BYTES)
    elif suffix in MARKDOWN_SUFFIXES:
        html = _markdown_to_html(raw := read_text(path))
    elif suffix in _HTML_SUFFIXES or re.match(rb"\W*<(!doctype|html)", content, re.IGNORECASE):
        raw = html = read_text(path, _declared_charset(content))
    elif selector or section:
        raise InputError(f"{path}: plain text has no sections to pick. Remove that key.")
    else:
        raw = read_text(path)
        text = re.sub(r"\n\s*\n", BLOCK, tex_as_words(raw.translate(INVISIBLE)))
        return VisibleText(without_list_marks(text)), raw
    root = _content(parse_html(html))
    reading = read_html(_selected(path, root, selector) if selector else root)
    return _section(path, reading, section) if section else reading, raw


def asides(texts: Iterable[object]) -> str:
    """HTML for texts with no place among the sentences. A title may join two with a dash."""
    parts = (re.sub(r"\s[-–—|·]\s", "<br>", escape(str(text))) for text in texts)
    return "".join(f"<aside>{part}</aside>" for part in parts)


def front_matter_of(markdown: str) -> dict[str, object]:
    return get_data(markdown)[1] if markdown.startswith("---") else {}


def line_finder(raw: str, reading: VisibleText) -> Callable[[int], int | None]:
    """Conversion forgets lines. But the third `error` that is read is the third in the file."""
    lines = defaultdict(list)
    for number, line in enumerate(raw.split("\n"), 1):
        for piece in _PIECE.findall(line):
            lines[piece].append(number)
    seen, turns = Counter[str](), []
    for token in reading.tokens:
        pieces = _PIECE.findall(reading.text[token.start : token.end]) or [""]
        turns.append((pieces[0], seen[pieces[0]]))
        seen.update(pieces)

    def line_of(position: int) -> int | None:
        near = [*turns[position : position + 4], *turns[max(position - 4, 0) : position][::-1]]
        return next((lines[p][turn] for p, turn in near if len(lines[p]) == seen[p]), None)

    return line_of


def _declared_charset(content: bytes) -> str | None:
    charset = EncodingDetector.strip_byte_order_mark(content)[1]
    charset = charset or EncodingDetector.find_declared_encoding(content, is_html=True)
    # Browsers read these three as the superset that their writers mean.
    return "windows-1252" if charset in ("iso-8859-1", "latin1", "us-ascii") else charset


def _markdown_to_html(copy: str) -> str:
    body, front_matter = copy, front_matter_of(copy)
    if toml := _TOML_FRONT_MATTER.match(copy):
        with suppress(tomllib.TOMLDecodeError):
            body, front_matter = copy[toml.end() :], tomllib.loads(toml[1])
    converter = Markdown(extensions=EXTENSIONS)
    converter.parser.blockprocessors.deregister("code")  # pasted prose is often indented
    converter.ESCAPED_CHARS = list(string.punctuation)  # as in CommonMark and pandoc
    text = "".join(map(_as_markdown, source_tokens(body)))
    return asides(filter(None, map(front_matter.get, SHOWN_KEYS))) + converter.convert(text)


def _as_markdown(piece: Token) -> str:
    if piece.setting == "formula":
        delimiters = {"formula_start": r"\(", "formula_end": r"\)"}
        return inert(delimiters.get(piece.kind, piece.text))
    if piece.kind == "front_matter":
        return ""
    return piece.text if piece.kind == "verbatim" else _FOREIGN_TAG.sub("", piece.text)


def _content(root: Tag) -> Tag:
    """Without the controls around the article, and with what the page's head says of it."""
    has_main = root.find(_MAIN) is not None
    for element in root.find_all(_CONTROLS if has_main else "footer"):
        if not (element.find_parent([*_MAIN, "h1", "p"]) or element.find(_MAIN)):
            element.extract()
    texts = [title.get_text() for title in root.find_all("title") if not title.find_parent("svg")]
    for meta in root.find_all("meta", content=True):
        name = str(meta.get("name") or meta.get("property")).lower()
        if name.rpartition(":")[2] in (*SHOWN_KEYS, "alt"):
            texts.append(str(meta["content"]))
    root.insert(0, parse_html(asides(texts)))
    return root


def _selected(path: Path, root: Tag, selector: str) -> Tag:
    try:
        found = root.select(selector)
    except (SelectorSyntaxError, NotImplementedError):
        raise InputError(f"{path}: {selector!r} is not a CSS selector of an element.") from None
    if len(found) != 1:
        raise InputError(f"{path}: the selector {selector!r} picks {len(found)} elements, not one.")
    return found[0]


def _section(path: Path, reading: VisibleText, title: str) -> VisibleText:
    """From below that heading to the next of its rank or above."""
    headings = [
        (start, end, tag.name, " ".join(reading.text[start:end].strip("¶#\n ").split()))
        for start, end, tag in reading.spans
        if tag.name in HEADINGS
    ]
    found = [heading for heading in headings if heading[3].casefold() == title.casefold()]
    if len(found) != 1:
        hint = "" if found else suggest(title, [heading[3] for heading in headings])
        raise InputError(f"{path}: has {len(found)} headings {title!r}, not one. {hint}")
    _, first, rank, _ = found[0]
    ends = (start for start, _, name, _ in headings if start > first and name <= rank)
    last = next(ends, len(reading.text))
    spans = [(a - first, b - first, tag) for a, b, tag in reading.spans if first <= a < last]
    return VisibleText(reading.text[first:last], spans)
