"""Finds the Jinja tags and formulas of a Markdown source, and the parts to be left alone."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

STRING = r""" "(?:[^"\\\n]|\\.)*+" | '(?:[^'\\\n]|\\.)*+' """
_FLAGS = re.VERBOSE | re.DOTALL | re.MULTILINE
FRONT_MATTER = re.compile(
    r"""\A\ufeff?---[ \t]*\n (?=\s*[\w"'\#]) (?P<yaml>.*?\n) (?:---|\.\.\.)[ \t]*(?:\n|\Z)""",
    _FLAGS,
)
_VALUE = rf"\{{\{{ (?>{STRING}|(?!\{{\{{).)*? \}}\}}"
_STATEMENT = rf"\{{% (?>{STRING}|(?!\{{%).)*? %\}}"
_RAW = r"\{%-?\s*raw\s*-?%\} .*? \{%-?\s*endraw\s*-?%\}"
_TAGS = rf"""
      (?P<raw> {_RAW} ) | (?P<comment> \{{\#\s .*? \#\}} )
    | (?P<value> {_VALUE} ) | (?P<statement> {_STATEMENT} ) | (?P<unclosed> \{{[{{%] )
"""
# TeX doubles its braces too. A tag in it has no backslash or brace outside its strings.
_TEX_VALUE = rf"\{{\{{ (?>{STRING}|[^\\$\{{\}}])*+ \}}\}}"
_NEXT_LINE = r"\n(?![ \t>]*\n)"
_TEX = rf"(?>{_TEX_VALUE}|\\.|[^\\$`\n]|{_NEXT_LINE})"
_AMOUNT = rf"(?:\d[\d,.]*+|{_TEX_VALUE})"
# In "$5 to $10", "$5-$10" and "5$/h or 6$/h" the dollars are money. In "CO$_2$" they are not.
_DOLLAR_FORMULA = rf"""
    (?:(?<![\d$])|(?=\$[\^_\\])) \$ (?![\s$]|{_AMOUNT}(?:\s+[a-z]{{2,}}){{2}})
    (?P<money>(?={_AMOUNT}))?+ {_TEX}++ (?<![\s(]) (?<!\bUS) \$ (?(money)(?!{_AMOUNT}))
"""
_FORMULA = rf"""
      \$\$ {_TEX}++ \$\$ | {_DOLLAR_FORMULA} | \\\( (?:(?!\\[()]){_TEX}|\$)++ \\\)
    | \\\[ (?![\d\s,–-]*\\\]) (?:(?!\\[][]){_TEX}|\$)++ \\\] (?=[ \t]*$)
    | \\begin\{{(?P<environment>[a-z]+\*?)\}}
      (?:(?!\\begin\{{(?P=environment)\}}){_TEX}|\$)+? \\end\{{(?P=environment)\}}
"""
_SCRIPT = r"<(?P<script>script|style)\b.*?</(?P=script)>"
# Alt text, a link's target, an HTML tag, a list of attributes: no markup can stand in these.
_PLAIN = rf"""
      {_SCRIPT}
    | !\[ (?>{_VALUE}|\[[^][\n]*\]|[^][\n]|{_NEXT_LINE})*+ (?=\][(\[])
    | \]\( (?>{_VALUE}|\([^()\n]*\)|[^()\n])*+ \)
    | <[a-zA-Z][\w-]*+[\s:] (?>{_VALUE}|{_STATEMENT}|"[^"\n]*"|[^<>$\n]|{_NEXT_LINE})*+ >
    | \{{(?::|\ *(?:[.\#][\w-]+\ +)*[\w-]+=) (?>{_VALUE}|[^{{}}\n])*+ \}}
"""
_PAGE = re.compile(
    rf"""
      (?P<fence> ^[ \t>]*(?P<ticks>`{{3,}}+(?=[^`\n]*$)|~{{3,}}+) .*? ^[ \t>]*(?P=ticks)[ \t]*$ )
    | (?P<indented> (?:(?<=\n\n)|\A) (?:(?:\ {{4}}|\t)[^\n]*(?:\n+|\Z))+ )
    | (?=[\\`<{{$!\]]) (?:
        (?P<escape> \\[\\`$] )
      | (?P<code> (?<!`)(?P<quote>`++) (?:[^\n]|\n(?![ \t]*\n))+? (?<!`)(?P=quote)(?!`) )
      | (?P<html> <!--.*?--> | <(?P<element>pre|code)\b.*?</(?P=element)> )
      | {_TAGS} | (?P<formula> {_FORMULA} ) | (?P<plain> {_PLAIN} ) )
    """,
    _FLAGS,
)
_IN_PLAIN = re.compile(_TAGS, _FLAGS)
_IN_FORMULA = re.compile(
    rf"""
      (?P<raw> {_RAW} ) | (?P<value> {_TEX_VALUE} ) | (?P<statement> (?=\{{%[-\ ]) {_STATEMENT} )
    | (?P<stray> \{{\{{? \s* [a-z_]{{3,}} \(" [^{{}}]* \}}+ )
    """,
    _FLAGS,
)
_DELIMITER = re.compile(r"\$\$?|\\[(\[]|")
_ASSIGNED = re.compile(r"\{%-?\s*(?:set|for|with|macro)\s+(\w+(?:\s*,\s*\w+)*)")
# Below one of these, an indented paragraph belongs to it and is not code.
_CONTAINER = re.compile(r"[-*+:]\s|\d+[.)]\s|!!!|\?\?\?|===|\[\^|<|\{%")
_VERBATIM = {"fence", "indented", "code", "html"}
_BRACES = re.compile(
    rf"\\.|(?<![\w%])%\}}|\{{\s*+(?P<inside>(?:[^{{}}\n]|{_NEXT_LINE})*+)\}}|[{{}}]|\n\s*\n"
)
_BINDING_KEY = re.compile(
    r"""\{[{%] | \{\s*\w+\( | \)\s*\}\} | ^["']?(?i:results?)["']?\s*:""", _FLAGS
)
_TAG_KINDS = {"raw", "comment", "value", "statement", "unclosed", "stray"}

Setting = Literal["prose", "plain", "formula"]


class Token(NamedTuple):
    kind: str
    """`text`, `front_matter` or `verbatim`; `raw`, `comment`, `value` or `statement`; `unclosed` or
    `stray`, for what is left of a tag that lost a brace; `formula_start`, `tex`, `formula_end`."""
    text: str
    line: int
    column: int
    setting: Setting


_Piece = tuple[str, str, Setting]


def tokens(source: str, *, plain: bool = False) -> Iterator[Token]:
    """The whole source, piece by piece. A `plain` one is no Markdown: it has text and tags."""
    variables = {name for names in _ASSIGNED.findall(source) for name in re.findall(r"\w+", names)}
    line = column = 1
    for kind, text, setting in _plain(source, variables) if plain else _page(source, variables):
        yield Token(kind, text, line, column, setting)
        line += text.count("\n")
        column = len(text) - text.rfind("\n") if "\n" in text else column + len(text)


def _page(source: str, variables: set[str]) -> Iterator[_Piece]:
    done = position = depth = 0
    if front_matter := FRONT_MATTER.match(source):
        yield "front_matter", front_matter[0], "prose"
        done = position = front_matter.end()
    while True:
        match = _PAGE.search(source, position)
        kind = (match and match.lastgroup) or ""
        if match and (kind == "escape" or _is_text(kind, source, match.start())):
            position = match.end() if kind == "escape" else match.start() + 1
            continue
        text = source[done : match.start() if match else None]
        pieces, depth = _with_strays(text, "prose", variables, depth)
        yield from pieces
        if not match:
            return
        if kind == "formula":
            yield from _formula(match[0], variables)
        elif kind == "plain":
            yield from _plain(match[0], variables)
        else:
            yield "verbatim" if kind in _VERBATIM else kind, match[0], "prose"
        done = position = match.end()


def _is_text(kind: str, source: str, start: int) -> bool:
    """Whether what looks like code or a formula is none, for what stands before it."""
    if kind == "formula" and source.startswith("\\[", start):  # within a line, a mere bracket
        return bool(source[source.rfind("\n", 0, start) + 1 : start].strip(" \t>"))
    while kind == "indented" and start > 0:
        end, start = start, max(source.rfind("\n\n", 0, start), 0)
        if outer := [line for line in source[start:end].splitlines() if line[:4].strip()]:
            return any(_CONTAINER.match(line.lstrip()) for line in outer)
    return False


def _plain(source: str, variables: set[str]) -> Iterator[_Piece]:
    def text(part: str) -> list[_Piece]:
        if re.match(r"<(?:script|style)\b|\{[^{%]", source):  # these have braces of their own
            return [("text", part, "plain")]
        return _with_strays(part, "plain", variables, 0)[0]

    done = 0
    for match in _IN_PLAIN.finditer(source):
        yield from text(source[done : match.start()])
        yield match.lastgroup or "", match[0], "plain"
        done = match.end()
    yield from text(source[done:])


def _formula(source: str, variables: set[str]) -> Iterator[_Piece]:
    width = len(_DELIMITER.findall(source)[0])
    tex, done = source[width : len(source) - width], 0
    yield "formula_start", source[:width], "formula"
    for match in _IN_FORMULA.finditer(tex):
        inside = match[0][2:-2]
        if (
            not match["value"]
            or inside.startswith((" ", "- "))
            or _is_expression(inside, variables)
        ):
            yield "tex", tex[done : match.start()], "formula"
            yield match.lastgroup or "", match[0], "formula"
            done = match.end()
    yield "tex", tex[done:], "formula"
    yield "formula_end", source[len(source) - width :], "formula"


def _is_expression(text: str, variables: set[str]) -> bool:
    """Whether it calls a function or uses one of the page's variables, as no TeX or prose does."""
    if re.match(r"""[\d\s(*/+-]*[a-z_]{4,}\(.*\)|.*\b[a-z_]{3,}\(["']""", text, re.DOTALL):
        return True
    return not variables.isdisjoint(re.findall(r"(?:^\s*|[(*/+-]\s*)(\w+)\s*(?:$|[|.*/+-])", text))


def _with_strays(
    text: str, setting: Setting, variables: set[str], depth: int
) -> tuple[list[_Piece], int]:
    """The text, cut where a tag lost a brace, and how many braces its paragraph leaves open."""
    pieces: list[_Piece] = []
    done = 0
    for match in _BRACES.finditer(text):
        sign, inside = match[0], match["inside"]
        if inside is not None:
            stray = (
                (not depth and text.startswith("}", match.end()))
                or inside.endswith((" %", "-%"))
                or (_is_expression(inside, variables) and not inside.isalpha())
                or (len(inside) > 1 and inside in variables)
            )
        else:
            stray = sign == "%}" or (sign == "}" and not depth and text[match.end() :][:1] == "}")
        depth = 0 if sign[0] == "\n" else max(depth + (sign == "{") - (sign == "}"), 0)
        if stray and match.start() >= done:
            end = match.end() + text.startswith("}", match.end())
            pieces.append(("text", text[done : match.start()], setting))
            pieces.append(("stray", text[match.start() : end], setting))
            done = end
    return [*pieces, ("text", text[done:], setting)], depth


def is_tag(token: Token) -> bool:
    return token.kind in _TAG_KINDS


def binds(source: str) -> bool:
    """Whether the page has a tag outside its code, or names a results file."""
    source = source.replace("\r\n", "\n")
    if (front_matter := FRONT_MATTER.match(source)) and _BINDING_KEY.search(front_matter["yaml"]):
        return True
    return any(map(is_tag, tokens(source)))


def prose(source: str) -> str:
    """What the author typed for the reader: all else is blanked, and stays in its place."""
    return "".join(
        token.text
        if token.kind in ("text", "raw") and token.setting != "formula"
        else re.sub(r"[^\n]", " ", token.text)
        for token in tokens(source)
    )
