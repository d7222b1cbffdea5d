"""Finds the Jinja tags of a Markdown source, and the parts that are to be left alone."""

import re
from collections.abc import Iterator
from typing import NamedTuple

STRING = r""" "(?:[^"\\\n]|\\.)*+" | '(?:[^'\\\n]|\\.)*+' """
_TOKEN = re.compile(
    rf"""
      (?P<front_matter> \A\ufeff?---[ \t]*\n (?=[\w"'\#]) .*? \n(?:---|\.\.\.)[ \t]*(?:\n|\Z) )
    | (?P<fence> ^[ \t>]*(?P<ticks>`{{3,}}+(?=[^`\n]*$)|~{{3,}}+) .*? ^[ \t>]*(?P=ticks)[ \t]*$ )
    | (?P<indented> (?:(?<=\n\n)|\A) (?:(?:\ {{4}}|\t)[^\n]*(?:\n+|\Z))+ )
    | (?P<escape> \\[\\`] )
    | (?P<code> (?<!`)(?P<quote>`++) (?:[^\n]|\n(?![ \t]*\n))+? (?<!`)(?P=quote)(?!`) )
    | (?P<html> <!--.*?--> | <(?P<element>pre|code)\b.*?</(?P=element)> )
    | (?P<raw> \{{%-?\s*raw\s*-?%\}} .*? \{{%-?\s*endraw\s*-?%\}} )
    | (?P<comment> \{{\#\s .*? \#\}} )
    | (?P<value> \{{\{{ (?>{STRING}|(?!\{{\{{).)*? \}}\}} )
    | (?P<statement> \{{% (?>{STRING}|(?!\{{%).)*? %\}} )
    | (?P<unclosed> \{{[{{%] )
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
# Below one of these, an indented paragraph belongs to it and is not code.
_CONTAINER = re.compile(r"[-*+:]\s|\d+[.)]\s|!!!|\?\?\?|===|\[\^|<|\{%")
_VERBATIM = {"fence", "indented", "code", "html"}


class Token(NamedTuple):
    kind: str
    """`text`, `front_matter`, `verbatim`, `raw`, `comment`, `value`, `statement` or `unclosed`."""
    text: str
    line: int


def _in_container(before: str) -> bool:
    for paragraph in reversed(before.split("\n\n")):
        if outer := [line for line in paragraph.splitlines() if line[:4].strip()]:
            return any(_CONTAINER.match(line.lstrip()) for line in outer)
    return False


def tokens(source: str) -> Iterator[Token]:
    """The whole source, piece by piece."""
    done, position, line = 0, 0, 1
    while match := _TOKEN.search(source, position):
        kind = match.lastgroup or ""
        if kind == "indented" and _in_container(source[: match.start()]):
            position = match.start() + 1
            continue
        position = match.end()
        if kind == "escape":
            continue
        text = source[done : match.start()]
        yield Token("text", text, line)
        line += text.count("\n")
        yield Token("verbatim" if kind in _VERBATIM else kind, match[0], line)
        line += match[0].count("\n")
        done = position
    yield Token("text", source[done:], line)


def binds(source: str) -> bool:
    """Whether the page has a tag outside its code."""
    return any(token.kind not in ("text", "verbatim", "front_matter") for token in tokens(source))


def prose(source: str) -> str:
    """What the author typed for the reader: all else is blanked, and stays in its place."""
    return "".join(
        token.text if token.kind in ("text", "raw") else re.sub(r"[^\n]", " ", token.text)
        for token in tokens(source)
    )
