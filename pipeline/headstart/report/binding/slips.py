"""Mistakes in how a tag is written, each with the author's own line and column."""

import re
from collections.abc import Iterator

from jinja2 import Environment, TemplateSyntaxError, nodes

from headstart.report.binding.bound import Fault, Place
from headstart.report.binding.syntax import STRING, Token

_CURLY = re.compile("[\u2018-\u201f«»]")
_FOREIGN = re.compile(rf"{STRING} | ( [^\w\s()\[\]{{}}+\-*/%~=<>.:|,!] | !(?!=) )", re.VERBOSE)
_MOST_LOOPS = 19  # Python compiles no deeper
_AS_TEXT = "To print such braces, put them between {% raw %} and {% endraw %}"


def fault_at(token: Token, path: str, message: str, offset: int = 0) -> Fault:
    before = token.text[:offset]
    column = offset - before.rfind("\n") if "\n" in before else token.column + offset
    return Fault(message, Place(path, token.line + before.count("\n")), column)


def lost_brace(token: Token, path: str) -> Fault:
    if token.kind == "unclosed":
        closing = "}}" if token.text == "{{" else "%}"
        return fault_at(token, path, f"{token.text} is never closed by {closing}. {_AS_TEXT}")
    return fault_at(
        token,
        path,
        f"{token.text}: this tag has lost a brace. Write {{{{ ... }}}} or {{% ... %}}. {_AS_TEXT}",
    )


def foreign_sign(token: Token, path: str) -> Fault | None:
    """Jinja would count its place from the start of the rewritten page."""
    if not (sign := next((m for m in _FOREIGN.finditer(token.text) if m[1]), None)):
        return None
    if sign[1] in "\"'" or _CURLY.match(sign[1]):
        # A string that opens straight and closes curly goes wrong further on.
        if curly := _CURLY.search(token.text, 0 if sign[1] in "\"'" else sign.start()):
            message = f'{curly[0]} is a curly quote. Tags need straight ones: "'
            return fault_at(token, path, message, curly.start())
        return fault_at(token, path, "a quote in this tag is never closed", sign.start())
    return fault_at(token, path, f"{sign[1]} cannot stand in a tag, but in quotes", sign.start())


def parse(template: str, environment: Environment, path: str) -> nodes.Template:
    """Also raises for what Jinja leaves to Python, which cannot tell the template's line."""
    tree = environment.parse(template, path, path)
    for node, message in _mistakes(tree, environment):
        raise TemplateSyntaxError(message, node.lineno, path, path)
    return tree


def _mistakes(
    node: nodes.Node, environment: Environment, loops: int = 0
) -> Iterator[tuple[nodes.Node, str]]:
    names = []
    match node:
        case nodes.Filter(name=name) if name not in environment.filters:
            yield node, f"there is no filter {name!r}"
        case nodes.Test(name=name) if name not in environment.tests:
            yield node, f"there is no test {name!r}"
        case nodes.Call() | nodes.Filter() | nodes.Test():
            names = [keyword.key for keyword in node.kwargs]
        case nodes.Macro() | nodes.CallBlock():
            names = [argument.name for argument in node.args]
        case nodes.For() if (loops := loops + 1) > _MOST_LOOPS:
            yield node, "too many loops are nested here"
    yield from ((node, f"an argument is repeated: {n}") for n in names if names.count(n) > 1)
    for child in node.iter_child_nodes():
        yield from _mistakes(child, environment, loops)
