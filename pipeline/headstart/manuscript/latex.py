"""Tables, figures and numbers in LaTeX, in which every name stays text."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import batched

from headstart.report.figures.table import Cell, Column, Table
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
_LINES_ON_A_PAGE, _LONG_TEXT, _DENSE = 40, 24, 8


def _character(sign: str) -> str:
    if sign in _IN_TEXT or sign.isascii():
        return _IN_TEXT.get(sign, sign)
    if sign in _IN_MATHS:
        return rf"\ensuremath{{{_IN_MATHS[sign]}}}"
    if ord(sign) in _LETTERS and (greek := _GREEK.fullmatch(unicodedata.name(sign, ""))):
        name = greek["small"].lower() if greek["small"] else greek["capital"].capitalize()
        return rf"\ensuremath{{\{name.replace('amda', 'ambda')}}}"
    if script := _SCRIPTS.get(unicodedata.decomposition(sign).partition(" ")[0]):
        return f"{script}{{{text(unicodedata.normalize('NFKD', sign))}}}"
    if re.fullmatch(
        "[A-Za-z][\u0300-\u030c\u0327]|[ßæÆøØœŒłŁ°µ]", unicodedata.normalize("NFD", sign)
    ):
        return sign
    # XeTeX and LuaTeX take any character. pdfTeX would stop, so it prints the character's number.
    return rf"{{\ifdefined\Umathchar {sign}\else[U+{ord(sign):04X}]\fi}}"


def text(words: str) -> str:
    plain = unicodedata.normalize("NFC", one_line(words))
    # TeX would join a doubled hyphen, comma or apostrophe into another sign.
    return "{}".join("".join(map(_character, part)) for part in _DOUBLED.split(plain))


def _cell(cell: Cell) -> str:
    written = rf"\texttt{{{text(cell.text)}}}" if cell.code else text(cell.text)
    if cell.bold:
        written = rf"\textbf{{{written}}}"
    sign = rf"\textsuperscript{{{text(cell.sign)}}}" * bool(cell.sign)
    return text("≈") * (cell.mark == "tied") + written + sign


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _lines(row: Sequence[Cell]) -> list[str]:
    """Intervals and remarks stand in small type under their numbers, as on the page."""
    below = [[cell.interval_text for cell in row], [cell.remark for cell in row]]
    small = (
        _row(rf"{{\scriptsize {text(words)}}}" if words else "" for words in line)
        for line in below
        if any(line)
    )
    return [_row(map(_cell, row)), *small]


def _alignments(columns: Sequence[Column]) -> str:
    """Columns of long text wrap, and share the width that the others leave."""
    lengths = [max(len(cell.text) for cell in column.cells) for column in columns]
    long = [n > _LONG_TEXT and not c.numeric for n, c in zip(lengths, columns, strict=True)]
    taken = sum(max(n, 8) + 2 for n, wraps in zip(lengths, long, strict=True) if not wraps)
    share = max(0.9 - taken / 100, 0.2) / max(sum(long), 1)
    return "".join(
        "r" if column.numeric else rf"p{{{share:.2f}\linewidth}}" if wraps else "l"
        for column, wraps in zip(columns, long, strict=True)
    )


def _heading(column: Column) -> str:
    """A long one takes several lines, so that it does not widen its column."""
    width = max(10, *(len(cell.text) for cell in column.cells))
    lines = textwrap.wrap(column.heading.text, width, break_long_words=False)
    if len(lines) < 2:
        return text(column.heading.text)
    side, stacked = "r" if column.numeric else "l", r"\\ ".join(map(text, lines))
    return rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}{stacked}\end{{tabular}}"


def table_tex(table: Table) -> str:
    """A `tabular` with its title and notes below. A long one is cut into page-long pieces."""
    rows = [_lines(row) for row in table.cells]
    if table.footer:
        rows[-1].insert(0, r"\midrule")
    opening = [
        rf"\noindent\begin{{tabular}}{{@{{}}{_alignments(table.columns)}@{{}}}}",
        r"\toprule",
        _row(map(_heading, table.columns)),
        r"\midrule",
    ]
    dense = len(table.columns) > _DENSE
    lines = [r"\begingroup" + r"\scriptsize" * dense + r"\footnotesize" * (not dense)]
    lines.append(rf"\setlength{{\tabcolsep}}{{{3 if dense else 4}pt}}")
    for piece in batched(rows, _LINES_ON_A_PAGE // max(map(len, rows), default=1)):
        body = [line for row in piece for line in row]
        lines += [*opening, *body, r"\bottomrule", r"\end{tabular}\par\smallskip"]
    about = text(" ".join([f"{table.title}.", *table.notes]))
    return "\n".join([*lines, rf"\noindent {about}\par", r"\endgroup", ""])


def macro_tex(name: str, value: str, comment: str) -> str:
    return rf"\newcommand{{\{name}}}{{{text(value)}}} % {one_line(comment)}" + "\n"
