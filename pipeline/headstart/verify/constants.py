"""Numbers that a page's tags print without asking the results file."""

import re
from collections import defaultdict
from collections.abc import Iterator

from jinja2 import Environment, TemplateSyntaxError, nodes

from headstart.report.binding.syntax import tokens
from headstart.verify.wording import numbers

_CLAIM = re.compile(r"\{%-?\s*(?:end)?claim\b")
# These print their arguments. Those of other functions and filters only select or format.
_PASSING = {"span", "range", "dict", "namespace", "cycler", "cycle", "default", "format", "replace"}

Assigned = dict[str, list[nodes.Node]]
"""The expressions that each variable may hold."""


def printed_constants(source: str) -> Iterator[tuple[int, str]]:
    """The line and text of each."""
    tags = (
        piece.text
        if piece.kind in ("value", "statement") and not _CLAIM.match(piece.text)
        else "\n" * piece.text.count("\n")
        for piece in tokens(source)
    )
    try:
        template = Environment().parse("".join(tags))
    except (TemplateSyntaxError, RecursionError):
        return  # binding reports it
    assigned: Assigned = defaultdict(list)
    for name, value in _assignments(template):
        assigned[name].append(value)
    for output in template.find_all(nodes.Output):
        for printed in output.nodes:
            for text in _constants(printed, assigned):
                yield from ((printed.lineno, text[t.start : t.end]) for t in numbers(text))


def _assignments(template: nodes.Template) -> Iterator[tuple[str, nodes.Node]]:
    for assignment in template.find_all(nodes.Assign):
        yield from _unpacked(assignment.target, assignment.node)
    for block in template.find_all(nodes.With):
        yield from _unpacked(nodes.Tuple(block.targets, "store"), nodes.List(block.values))
    for loop in template.find_all(nodes.For):
        is_listed = isinstance(loop.iter, nodes.List | nodes.Tuple)
        for item in loop.iter.iter_child_nodes() if is_listed else [loop.iter]:
            yield from _unpacked(loop.target, item)
    for macro in template.find_all(nodes.Macro):
        names = [argument.name for argument in macro.args]
        yield from zip(reversed(names), reversed(macro.defaults), strict=False)
        for call in template.find_all(nodes.Call):
            if getattr(call.node, "name", None) == macro.name:
                yield from zip(names, call.args, strict=False)
                yield from ((keyword.key, keyword.value) for keyword in call.kwargs)


def _unpacked(target: nodes.Node, value: nodes.Node) -> Iterator[tuple[str, nodes.Node]]:
    match target, value:
        case nodes.Name(name=name) | nodes.NSRef(name=name), _:
            yield name, value
        case nodes.Tuple(items=targets), nodes.Tuple(items=values) | nodes.List(items=values):
            for pair in zip(targets, values, strict=False):
                yield from _unpacked(*pair)
        case nodes.Tuple(items=targets), _:
            for each in targets:
                yield from _unpacked(each, value)


def _constants(node: nodes.Node | None, assigned: Assigned) -> list[str]:
    """What an expression may print without asking the results file."""
    parts: list[nodes.Node | None] = []
    match node:
        case nodes.Const(value=value):
            return [str(value)]
        case nodes.Name(name=name):
            parts += assigned.get(name, [])
            assigned = {other: values for other, values in assigned.items() if other != name}
            if any(_accumulates(part, name) for part in parts if part):
                return []  # a running total, which a typed zero only starts
        case nodes.CondExpr(expr1=one, expr2=other):
            parts += [one, other]
        case nodes.Or() | nodes.And():
            parts += [node.left, node.right]
        case nodes.BinExpr(left=left, right=right):
            sides = _constants(left, assigned), _constants(right, assigned)
            return [*sides[0], *sides[1]] if all(sides) else []
        case nodes.Getattr(node=owner) | nodes.Getitem(node=owner):
            parts += [owner]
        case nodes.Filter(name=name) | nodes.Call(node=nodes.Name(name=name)):
            parts += [*node.args, *node.kwargs] if name in _PASSING else []
            parts += [node.node] if isinstance(node, nodes.Filter) else []
        case nodes.Call(node=nodes.Getattr(attr=name)):
            parts += [node.node, *([*node.args, *node.kwargs] if name in _PASSING else [])]
        case nodes.Compare() | nodes.Test() | None:
            return []
        case _:
            parts += node.iter_child_nodes()
    return [text for part in parts for text in _constants(part, assigned)]


def _accumulates(node: nodes.Node, name: str) -> bool:
    """Whether the variable is added to or multiplied by the answer of a function."""
    return isinstance(node, nodes.BinExpr) and (
        node.find(nodes.Call) is not None and any(n.name == name for n in node.find_all(nodes.Name))
    )
