"""Turns a Markdown source into a Jinja template whose tags report to a printer.

Each expression runs inside a call block, so that its fault can be caught and the page can go on.
Line numbers are kept.
"""

import re
from dataclasses import dataclass

from jinja2 import Environment, TemplateSyntaxError

from headstart.report.binding.bound import Fault, Place
from headstart.report.binding.slips import fault_at, foreign_sign, lost_brace, parse
from headstart.report.binding.syntax import STRING, Token

_TAG = re.compile(r"\A..(-?)(.*?)(-?)..\Z", re.DOTALL)
_CLAIM = re.compile(r"\s*(claim|endclaim)\b(.*)", re.DOTALL)
_VARIABLE = re.compile(rf"{STRING} | (?<![\w.]) ([A-Za-z]\w*+) (?!\s*=[^=])", re.VERBOSE)
_KEYWORDS = {"and", "or", "not", "in", "is", "if", "else", "loop", "caller", "self", "super"}
_KEYWORDS |= {"true", "false", "none", "True", "False", "None"}
_LITERAL = re.compile(rf"{STRING} | \bliteral\(\s*(?:text\s*=\s*)?({STRING})", re.VERBOSE)
_BACKSLASH = re.compile(r"""(\\(?:["'\\]|u[0-9a-fA-F]{4}))|\\""")


@dataclass(frozen=True)
class Tag:
    """An expression, the start of a formula, or a piece of code that is printed verbatim."""

    text: str
    place: Place
    column: int
    plain: bool
    """It stands where no markup can, as in alt text."""


class SlipError(Exception):
    """A mistake that leaves the rest of the page without meaning."""

    def __init__(self, fault: Fault) -> None:
        self.fault = fault


def _lines(token: Token) -> str:
    return "\n" * token.text.count("\n")


def _with_backslashes(tag: str) -> str:
    """To Jinja, the `\\f` of `literal("\\frac")` would be a form feed."""

    def kept(found: re.Match[str]) -> str:
        return _BACKSLASH.sub(lambda sign: sign[1] or "\\\\", found[0]) if found[1] else found[0]

    return _LITERAL.sub(kept, tag)


def _evaluation(expression: str, handler: str, number: int, variables: bool) -> str:
    names = sorted(set(_VARIABLE.findall(expression)) - _KEYWORDS - {""}) if variables else []
    seen = "".join(f", ({name!r}, {name})" for name in names)
    return f"call {handler}({number}) %}}{{{{ _keep(({expression}){seen}) }}}}{{% endcall"


def _without_tag_lines(pieces: list[Token]) -> list[Token]:
    """A statement alone on its line leaves no blank line, which would end a paragraph."""
    edited = list(pieces)
    for at, tag in enumerate(pieces):
        if tag.kind in ("statement", "comment") and tag.setting != "formula":
            before, after = pieces[at - 1], pieces[at + 1]
            starts_line = not before.text.rpartition("\n")[2].strip(" \t") and (
                "\n" in before.text or before.column == 1
            )
            if starts_line and (rest := re.match(r"[ \t]*\n", after.text)):
                edited[at - 1] = before._replace(text=edited[at - 1].text.rstrip(" \t"))
                edited[at + 1] = after._replace(text="{# \n#}" + after.text[rest.end() :])
    return edited


class Rewriter:
    """Its templates refer to their tags and faults by their place in these lists."""

    def __init__(self, environment: Environment, tags: list[Tag], faults: list[Fault]) -> None:
        self._environment, self._tags, self._faults = environment, tags, faults

    def template(self, pieces: list[Token], path: str) -> str:
        open_claims: list[Token] = []
        parts = [self._part(token, path, open_claims) for token in _without_tag_lines(pieces)]
        if open_claims:
            raise SlipError(fault_at(open_claims[-1], path, "this claim has no endclaim"))
        return "{# " + "\n" * (pieces[0].line - 1) + "#}" + "".join(parts)

    def _noted(self, text: str, token: Token, path: str) -> int:
        self._tags.append(
            Tag(text, Place(path, token.line), token.column, token.setting == "plain")
        )
        return len(self._tags) - 1

    def _faulty(self, fault: Fault, token: Token) -> str:
        self._faults.append(fault)
        number = len(self._faults) - 1
        return f"{{{{ _mark({number}, {token.setting == 'plain'}){_lines(token)} }}}}"

    def _part(self, token: Token, path: str, open_claims: list[Token]) -> str:
        match token.kind:
            case "unclosed" | "stray":
                return self._faulty(lost_brace(token, path), token)
            case "front_matter":
                return f"{{# {_lines(token)} #}}"
            case "verbatim" | "tex":
                return f"{{{{ _verbatim({self._noted(token.text, token, path)}){_lines(token)} }}}}"
            case "formula_start":
                return f"{{% call _formula({self._noted(token.text, token, path)}) %}}"
            case "formula_end":
                return "{% endcall %}"
            case "value" | "statement":
                return self._tag(token, path, open_claims)
        return token.text.removesuffix("{") + "{{ '{' }}" * token.text.endswith("{")

    def _slip(self, expression: str, token: Token, path: str) -> Fault | None:
        if not expression.strip():
            return fault_at(token, path, "the tag holds no expression")
        if fault := foreign_sign(token, path):
            return fault
        try:
            parse(f"{{{{ {_with_backslashes(expression)} }}}}", self._environment, path)
        except TemplateSyntaxError as error:
            return fault_at(token, path, f"{' '.join(expression.split())}: {error.message}")
        return None

    def _tag(self, token: Token, path: str, open_claims: list[Token]) -> str:
        left, inside, right = _TAG.findall(token.text)[0]
        claim = _CLAIM.match(inside) if token.kind == "statement" else None
        if token.kind == "statement" and not claim:
            if fault := foreign_sign(token, path):
                raise SlipError(fault)
            return _with_backslashes(token.text)
        if claim and claim[1] == "endclaim":
            if not open_claims:
                raise SlipError(fault_at(token, path, "endclaim has no claim before it"))
            open_claims.pop()
            return f"{{%{left} endcall {_lines(token)}{right}%}}"
        expression = claim[2] if claim else inside
        slip = self._slip(expression, token, path)
        if claim:
            open_claims.append(token)
        if slip:
            return self._faulty(slip, token) + "{% call _word(none) %}" * bool(claim)
        number = self._noted(re.sub(r"\s*\n\s*", " ", expression.strip()), token, path)
        handler = "_check" if claim else "_print"
        body = _evaluation(_with_backslashes(expression), handler, number, variables=bool(claim))
        if claim:
            body += f" %}}{{% call _word({number})"
        return f"{{%{left} {body} {right}%}}"
