"""TeX as MathML, which browsers draw with no script, font file or other host."""

import html
import re
from xml.etree.ElementTree import Element, tostring

from latex2mathml.converter import convert_to_element

from headstart.errors import InputError
from headstart.report.binding.bound import Formula
from headstart.report.binding.tex import unbalanced

_OTHER_TYPESETTER = "The manual's page on articles says how to use MathJax or KaTeX instead"
# What latex2mathml knows under another name.
_SYNONYMS = {
    r"\\(begin|end)\{(?:aligned|eqnarray\*?)\}": r"\\\1{align*}",
    r"\\(begin|end)\{(?:gathered|gather\*?|multline\*?)\}": r"\\\1{matrix}",
    r"\\label\{[^{}]*\}|\\(?:nonumber|notag)\b": "",
    r"\\AA\b": r"\\text{Å}",
    r"(?<=\d)\{,\}(?=\d)": r"\\text{,}",  # as an operator, it would be followed by a space
}
_PARTS = {"mfrac": 2, "mroot": 2, "msub": 2, "msup": 2, "msubsup": 3}


def _converted(formula: Formula) -> Element:
    tex = formula.tex
    if unbalanced(tex):
        raise InputError("its braces do not pair up")
    if all(line.lstrip().startswith(">") for line in tex.split("\n")[1:]):  # in a quotation
        tex = re.sub(r"\n[ \t>]*", "\n", tex)
    for pattern, replacement in _SYNONYMS.items():
        tex = re.sub(pattern, replacement, tex)
    try:
        return convert_to_element(tex, display="block" if formula.display else "inline")
    except Exception:  # its errors share no base class
        raise InputError("this TeX is incomplete or malformed") from None


def _check(element: Element) -> None:
    """latex2mathml passes on what it does not understand."""
    if element.tag == "mi" and re.fullmatch(r"\\[a-zA-Z]+|&", element.text or ""):
        raise InputError(f"{element.text} cannot be typeset here. {_OTHER_TYPESETTER}")
    if len(element) < _PARTS.get(element.tag, 0):
        raise InputError("a fraction, root or index lacks one of its parts")


def typeset(formula: Formula) -> tuple[str, str]:
    """Its HTML, and its mere signs, which stand for it in a title or a table of contents."""
    math = _converted(formula)
    for element in math.iter():
        _check(element)
        element.text = element.text and html.unescape(element.text)
    signs = "".join(math.itertext())
    semantics, source = Element("semantics"), Element("annotation", encoding="application/x-tex")
    source.text = formula.tex.strip()
    semantics.extend([*math, source])
    math[:] = [semantics]
    markup = tostring(math, "unicode", short_empty_elements=False)
    # A wide one scrolls, which must be possible by keyboard.
    marks = (
        'class="hs-formula hs-display" tabindex="0"' if formula.display else 'class="hs-formula"'
    )
    return f"<span {marks}>{markup}</span>", signs
