"""Turns a Markdown source into a Jinja template whose tags report to a recorder.

Each expression runs inside a call block, so that its fault can be caught and the page can go on.
Line numbers are kept.
"""

import re
from dataclasses import dataclass

from jinja2 import TemplateSyntaxError

from headstart.report.binding.bound import Place
from headstart.report.binding.syntax import STRING, Token, tokens

_TAG = re.compile(r"\{[{%](-?)(.*?)(-?)[}%]\}", re.DOTALL)
_CLAIM = re.compile(r"\s*(claim|endclaim)\b(.*)", re.DOTALL)
_VARIABLE = re.compile(rf"{STRING} | (?<![\w.]) ([A-Za-z]\w*)", re.VERBOSE)
_KEYWORDS = {"and", "or", "not", "in", "is", "if", "else", "loop", "caller", "self", "super"}


@dataclass(frozen=True)
class Tag:
    """An expression, or a piece of code that is printed verbatim."""

    text: str
    place: Place


def _evaluation(expression: str, handler: str, number: int, variables: bool) -> str:
    names = sorted(set(_VARIABLE.findall(expression)) - _KEYWORDS - {""}) if variables else []
    seen = "".join(f", ({name!r}, {name})" for name in names)
    return f"call {handler}({number}) %}}{{{{ _keep(({expression}){seen}) }}}}{{% endcall"


def _without_tag_lines(pieces: list[Token]) -> list[Token]:
    """A statement alone on its line leaves no blank line, which would end a paragraph."""
    edited = list(pieces)
    for at in range(1, len(pieces), 2):
        before, tag, after = pieces[at - 1 : at + 2]
        starts_line = re.search(r"\n[ \t]*\Z" if at > 1 else r"(?:\A|\n)[ \t]*\Z", before.text)
        rest = re.match(r"[ \t]*\n", after.text)
        if tag.kind in ("statement", "comment") and starts_line and rest:
            edited[at - 1] = before._replace(text=edited[at - 1].text.rstrip(" \t"))
            edited[at + 1] = after._replace(text="{# \n#}" + after.text[rest.end() :])
    return edited


def rewrite(source: str, path: str, tags: list[Tag]) -> str:
    """The template. Its tags are appended to `tags`, and refer to their place in that list."""
    parts: list[str] = []
    open_claims: list[int] = []
    for kind, text, line in _without_tag_lines(list(tokens(source))):
        same_lines = "\n" * text.count("\n")
        place = Place(path, line)
        tag = _TAG.fullmatch(text) if kind in ("value", "statement") else None
        claim = _CLAIM.match(tag[2]) if tag and kind == "statement" else None
        if kind == "unclosed":
            closing = "}}" if text == "{{" else "%}"
            raise TemplateSyntaxError(f"{text} is never closed by {closing}", line, path, path)
        if kind == "front_matter":
            text = f"{{# {same_lines} #}}"
        elif kind == "verbatim":
            tags.append(Tag(text, place))
            text = f"{{{{ _verbatim({len(tags) - 1}){same_lines} }}}}"
        elif tag and claim and claim[1] == "endclaim":
            if not open_claims:
                raise TemplateSyntaxError("endclaim has no claim before it", line, path, path)
            open_claims.pop()
            text = f"{{%{tag[1]} endcall {same_lines}{tag[3]}%}}"
        elif tag and (claim or kind == "value"):
            expression = claim[2] if claim else tag[2]
            if not expression.strip():
                raise TemplateSyntaxError("the tag holds no expression", line, path, path)
            tags.append(Tag(re.sub(r"\s*\n\s*", " ", expression.strip()), place))
            handler = "_check" if claim else "_print"
            body = _evaluation(expression, handler, len(tags) - 1, variables=bool(claim))
            if claim:
                open_claims.append(line)
                body += " %}{% call _word()"
            text = f"{{%{tag[1]} {body} {tag[3]}%}}"
        parts.append(text)
    if open_claims:
        raise TemplateSyntaxError("this claim has no endclaim", open_claims[-1], path, path)
    return "".join(parts)
