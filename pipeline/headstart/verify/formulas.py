"""A formula as words and numbers, the same from TeX, from MathML and from Word."""

import re
import unicodedata

from bs4 import BeautifulSoup, Tag
from latex2mathml.converter import convert

_TEX = re.compile(r"\\\((.{1,2000}?)\\\)|\\\[(.{1,2000}?)\\\]|\$\$(.{1,2000}?)\$\$", re.DOTALL)
_SYMBOL = re.compile(r"\d+(?:\.\d+)?%?|[^\W\d_]|[-−+<>≤≥=±≈×/]")
_SPOKEN = {"-": "minus", "−": "minus", "+": "plus", "/": "over"}
_WITHIN_A_NUMBER = re.compile(r"(?<=\d)\s*,\s*(?=\d{3}(?!\d))|\s+(?=%)")


def formula_words(math: Tag) -> str:
    """Its symbols in reading order. Programs group letters differently, so each stands alone."""
    leaves = (each.get_text() for each in math.find_all(["mi", "mn", "mo", "ms", "mtext"]))
    text = unicodedata.normalize("NFKC", _WITHIN_A_NUMBER.sub("", " ".join(leaves)))
    return f" {' '.join(_SPOKEN.get(symbol, symbol) for symbol in _SYMBOL.findall(text))} "


def tex_as_words(text: str) -> str:
    """With each formula that a browser's script would typeset read as if it had been."""

    def words(match: re.Match[str]) -> str:
        try:
            mathml = convert(match[match.lastindex or 0])
        except Exception:  # its errors share no base class; what is not TeX stays text
            return match[0]
        return formula_words(BeautifulSoup(mathml, "html.parser"))

    return _TEX.sub(words, text)
