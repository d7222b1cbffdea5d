"""Text that stays text in LaTeX and BibTeX."""

import re
import unicodedata

from headstart.report.markup import one_line

_IN_TEXT = {sign: f"\\{sign}" for sign in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    # At the start of a row, the line break before them would take these as its own.
    "[": "{[}",
    "*": "{*}",
    "–": "--{}",
    "—": "---{}",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
    "…": r"\dots{}",
    "‘": "{`}",  # noqa: RUF001
    "’": "{'}",
    "“": "{``}",
    "”": "{''}",
}
_IN_MATHS = {
    "−": "-",
    "×": r"\times",
    "÷": r"\div",
    "±": r"\pm",
    "·": r"\cdot",
    "≈": r"\approx",
    "≤": r"\leq",
    "≥": r"\geq",
    "→": r"\rightarrow",
}
_GREEK = re.compile(
    r"GREEK (?:SMALL LETTER (?!OMICRON)(?P<small>[A-Z]{2,7})|CAPITAL LETTER "
    r"(?P<capital>GAMMA|DELTA|THETA|LAMDA|XI|PI|SIGMA|UPSILON|PHI|PSI|OMEGA))"
)
_LETTERS = range(ord("Α"), ord("ω") + 1)  # noqa: RUF001
_DOUBLED = re.compile(r"(?<=-)(?=-)|(?<=,)(?=,)|(?<=')(?=')")
_SCRIPTS = {"<super>": r"\textsuperscript", "<sub>": r"\textsubscript"}


def _character(sign: str) -> str:
    if sign in _IN_TEXT or sign.isascii():
        return _IN_TEXT.get(sign, sign)
    if sign in _IN_MATHS:
        return rf"\ensuremath{{{_IN_MATHS[sign]}}}"
    if ord(sign) in _LETTERS and (greek := _GREEK.fullmatch(unicodedata.name(sign, ""))):
        name = greek["small"].lower() if greek["small"] else greek["capital"].capitalize()
        return rf"\ensuremath{{\{name.replace('amda', 'ambda')}}}"
    if script := _SCRIPTS.get(unicodedata.decomposition(sign).partition(" ")[0]):
        return f"{script}{{{latex_text(unicodedata.normalize('NFKD', sign))}}}"
    if re.fullmatch(
        "[A-Za-z][\u0300-\u030c\u0327]|[ßæÆøØœŒłŁ°µ]", unicodedata.normalize("NFD", sign)
    ):
        return sign
    # XeTeX and LuaTeX take any character. pdfTeX would stop, so it prints the character's number.
    return rf"{{\ifdefined\Umathchar {sign}\else[U+{ord(sign):04X}]\fi}}"


def latex_text(words: str) -> str:
    plain = unicodedata.normalize("NFC", one_line(words))
    # TeX would join a doubled hyphen, comma or apostrophe into another sign.
    return "{}".join("".join(map(_character, part)) for part in _DOUBLED.split(plain))
