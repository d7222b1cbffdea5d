"""What a reader sees of HTML or text."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from bs4 import BeautifulSoup, Tag
from bs4.element import NavigableString, PageElement

from headstart.verify.formulas import formula_words, tex_as_words
from headstart.verify.wording import BLOCK, RAISE, Word, tokenise

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCKS = {
    *HEADINGS,
    *("address", "article", "aside", "blockquote", "caption", "dd", "details", "div", "dt"),
    *("figcaption", "figure", "footer", "header", "hr", "li", "main", "p", "pre", "section"),
    *("summary", "table"),
}
_SEPARATORS = {"td": " | ", "th": " | ", "br": "\n"}
_UNSEEN = {"head", "title", "nav", "script", "style", "svg", "template", "del", "s", "strike"}
_UNSEEN_STYLE = re.compile(
    r"display\s*:\s*none|visibility\s*:\s*hidden|line-through", re.IGNORECASE
)
_UNSEEN_CLASSES = {"headerlink", "hs-download", "hs-unseen", "katex-html"}
_FIGURE_LABEL = re.compile(r"(?<=\n\n) ?(?:(?:Figure|Fig\.|Table)\s\d+[.:]|Table:|:)\s")
INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200c\u200d\u2060\ufeff"))


@dataclass(frozen=True)
class VisibleText:
    """The visible text, and the stretch of it that each element holds."""

    text: str
    spans: Sequence[tuple[int, int, Tag]] = ()

    @cached_property
    def tokens(self) -> list[Word]:
        return tokenise(_FIGURE_LABEL.sub(lambda label: " " * len(label[0]), self.text))

    @cached_property
    def _ends(self) -> list[int]:
        return [token.end for token in self.tokens]

    def sentences(self) -> list[range]:
        starts = [at for at, token in enumerate(self.tokens) if token.opens_sentence]
        return [range(*pair) for pair in pairwise([*starts, len(self.tokens)])]

    def within(self, start: int, end: int) -> range:
        """The positions of the tokens that reach into a stretch."""
        first = last = bisect_right(self._ends, start)
        while start < end and last < len(self.tokens) and self.tokens[last].start < end:
            last += 1
        return range(first, last)

    def inside(self, *names: str) -> dict[int, Tag]:
        """For the position of each token within such an element, the outermost one."""
        found: dict[int, Tag] = {}
        done = 0
        for start, end, element in self.spans:
            if element.name in names and start >= done:
                found |= dict.fromkeys(self.within(start, end), element)
                done = end
        return found

    def quote(self, positions: range) -> str:
        first, last = self.tokens[positions[0]], self.tokens[positions[-1]]
        closing = re.match(r"""[.!?"'”’)]*""", self.text[last.end : last.end + 4])
        return " ".join(f"{self.text[first.start : last.end]}{closing and closing[0]}".split())


def parse_html(html: str) -> Tag:
    # Browsers take `<![...>`, which word processors write, for a comment. Ours may refuse it.
    return BeautifulSoup("<div>" + html.replace("<![", "<!_["), "html.parser")


def read_html(root: Tag) -> VisibleText:
    """An image's alt text and title follow the block that it stands in."""
    pieces, length = [BLOCK], len(BLOCK)
    spans: list[tuple[int, int, Tag]] = []
    images: list[Tag] = []

    def add(piece: str) -> None:
        nonlocal length
        if piece := piece.lstrip(" ") if pieces[-1].endswith(" ") else piece:
            pieces.append(piece)
            length += len(piece)

    # An entry with a start closes its element. No recursion: unclosed tags nest without limit.
    pending: list[tuple[PageElement, int | None]] = [(root, None)]
    while pending:
        node, start = pending.pop()
        if type(node) is NavigableString:
            text = tex_as_words(re.sub(r"[ \t\r\n]+", " ", node.translate(INVISIBLE)))
            add(text.translate(RAISE) if node.parent and node.parent.name == "sup" else text)
        if not isinstance(node, Tag) or _is_unseen(node):
            continue
        if start is not None:
            spans.append((start, length, node))
            add(_SEPARATORS.get(node.name, ""))
        if node is root or (node.name in _BLOCKS and not (node.name == "p" and _in_cell(node))):
            add(BLOCK)
            for image in images:
                text = f"{image.get('alt', '')}{BLOCK}{image.get('title', '')}{BLOCK}"
                spans.append((length, length + len(text), image))
                add(text)
            images.clear()
        if node.name == "math":
            add(formula_words(node))
        elif node.name == "img":
            images.append(node)
        elif start is None:
            pending.append((node, length))
            pending += [(child, None) for child in reversed(node.contents)]
    return VisibleText("".join(pieces), sorted(spans, key=lambda span: (span[0], -span[1])))


def _is_unseen(element: Tag) -> bool:
    is_footnote_mark = element.name == "a" and str(element.get("href")).startswith("#fn")
    is_control = not _UNSEEN_CLASSES.isdisjoint(element.get_attribute_list("class"))
    is_hidden = element.has_attr("hidden") or bool(_UNSEEN_STYLE.search(str(element.get("style"))))
    return element.name in _UNSEEN or is_hidden or is_footnote_mark or is_control


def _in_cell(element: Tag) -> bool:
    return element.parent is not None and element.parent.name in ("td", "th")
