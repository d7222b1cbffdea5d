"""Bound values as TeX, in the commands that LaTeX, MathJax, KaTeX and latex2mathml all know."""

import re

from headstart.report.markup import one_line

_SIGNS = {"\\": r"\backslash", "^": r"\wedge", "~": r"\sim"} | {c: f"\\{c}" for c in "#$%&_{}"}


def tex_text(text: str) -> str:
    """Words that stay words. Signs stand outside `\\text`, where no two typesetters agree."""
    parts = re.split(r"([^\w\s.,()/+-]|_)", text)
    return "".join(
        f"{{{_SIGNS.get(part, part)}}}" if at % 2 else rf"\text{{{part}}}"
        for at, part in enumerate(parts)
        if part
    )


def tex_number(text: str) -> str:
    """A number as the page prints it, with the words before and after it."""
    before, number, after = re.split(r"(−?\d[\d,.]*)", one_line(text), maxsplit=1)
    return tex_text(before) + number.replace(",", "{,}").replace("−", "-") + tex_text(after)


def unbalanced(tex: str) -> bool:
    depth = 0
    for sign in re.findall(r"\\.|%.*|[{}]", tex):
        if (depth := depth + (sign == "{") - (sign == "}")) < 0:
            return True
    return depth > 0
