"""The parts of a page that cite other work, whose years, volumes and pages are no results."""

import re
from collections.abc import Iterator

_HEADING = re.compile(r"^#+[ \t]*(.*)$", re.MULTILINE)
_BIBLIOGRAPHY = re.compile(
    r"\W*(r[ée]f[ée]ren[cz]|bibliogra|literatur|works cited|further read)", re.I
)
_MARK = r"[ \t>]*(?:[-*+][ \t]|\d+[.)][ \t]|\[\^?\w[^\]\s]*\]:?[ \t])"
_ENTRY = re.compile(rf"^(?P<mark>{_MARK})?[^\n]+(?:\n(?!{_MARK}|#)[ \t]*\S[^\n]*)*", re.MULTILINE)
_NAME = r"\b[^\W\da-z][^\W\dA-Z]+"
_YEAR = r"(?:1[89]|20)\d\d[a-z]?\b"
_AUTHORS = re.compile(
    rf"\b[A-Z]\.[ \n-]|{_NAME}(?:\set\sal\b|\s[A-Z]{{1,3}}[,.]|(?:,|\sand|\s&)\s{_NAME})"
)
# A number that no sentence holds: it follows punctuation or `vol`, and no word follows it.
_LOCATOR = re.compile(r"(?:[,.:;(–*_-]|\b(?:vol|no|pp?|pages?)\b)\s*\d++[a-z]?\b(?!\s+[a-z]|\.\d)")
_IN_TEXT = re.compile(rf"(?:{_NAME}|\bal\.)(?:,?\s|\s\()(?P<year>{_YEAR})(?=[);])")


def citations(source: str) -> Iterator[tuple[int, int]]:
    """Where each starts and ends: a year as in `Smith (2015)`, or an entry from its authors on.

    An entry is a footnote, an item of a list, or a paragraph under a heading such as References.
    """
    yield from (match.span("year") for match in _IN_TEXT.finditer(source))
    in_bibliography = False
    for entry in _ENTRY.finditer(source):
        if heading := _HEADING.match(entry[0]):
            in_bibliography = _BIBLIOGRAPHY.match(heading[1]) is not None
        authors = _AUTHORS.search(source, *entry.span())
        if authors and (entry["mark"] or in_bibliography):
            ends = [
                match.end() for match in _LOCATOR.finditer(source, authors.start(), entry.end())
            ]
            if ends and re.search(rf"\b{_YEAR}", source[authors.start() : ends[-1]]):
                yield authors.start(), ends[-1]
