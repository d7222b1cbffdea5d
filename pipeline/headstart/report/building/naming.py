"""A page's title and description, for its tab, for search engines and for links that are shared."""

import html
import re

UNNAMED = "A learning-curve study"
"""As a site's name, it stands for the title of its study."""

_HEADING = re.compile(r"<h1\b[^<>]*>(.*?)</h1>", re.DOTALL)
_PARAGRAPH = re.compile(r"<p>(.*?)</p>", re.DOTALL)
_MARKUP = re.compile(r'<a class="(?:headerlink|footnote-ref)".*?</a>|<[^<>]*>', re.DOTALL)
_SENTENCE_END = re.compile(r"[.!?](?= [A-Z]|$)")
_SHORTEST, _LONGEST = 40, 200


def _words(markup: str) -> str:
    return " ".join(html.unescape(_MARKUP.sub("", markup)).split())


def escaped(text: str) -> str:
    """The themes print these texts as HTML, also inside an attribute."""
    return html.escape(text, quote=False).replace('"', "&quot;")


def _summary(content: str) -> str:
    """Whole sentences only: half a sentence may say something else."""
    paragraphs = [_words(found[1]) for found in _PARAGRAPH.finditer(content)]
    prose = [text for text in paragraphs if _SENTENCE_END.search(text)]
    text = next((text for text in prose if len(text) >= _SHORTEST), prose[0] if prose else "")
    ends = [found.end() for found in _SENTENCE_END.finditer(text)] or [0]
    return text[: max((end for end in ends if end <= _LONGEST), default=ends[0])]


def described(content: str, site_name: str) -> dict[str, str]:
    """The title and the description that a page's HTML gives, as plain text."""
    heading = _HEADING.search(content)
    title = _words(heading[1]) if heading else ""
    texts = {"title": title * (title != html.unescape(site_name)), "description": _summary(content)}
    return {key: text for key, text in texts.items() if text}
