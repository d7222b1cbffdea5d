"""Tables and numbers in LaTeX."""

import textwrap
from collections.abc import Iterable, Sequence
from itertools import batched

from headstart.report.figures.table import Cell, Column, Table
from headstart.report.latex import latex_text
from headstart.report.markup import one_line

_LINES_ON_A_PAGE, _LETTERS_IN_A_LINE, _LONG_TEXT, _DENSE = 40, 44, 24, 8
# A table too wide for its line is shrunk, if the paper loads graphicx.
_FITTED = r"""\providecommand{\resizebox}[3]{#3}%
\noindent\ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\usebox0}\else\usebox0\fi\par\vskip3pt"""


def _cell(cell: Cell) -> str:
    written = rf"\texttt{{{latex_text(cell.text)}}}" if cell.code else latex_text(cell.text)
    if cell.bold:
        written = rf"\textbf{{{written}}}"
    sign = rf"\textsuperscript{{{latex_text(cell.sign)}}}" * bool(cell.sign)
    return latex_text("≈") * (cell.mark == "tied") + written + sign


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _lines(row: Sequence[Cell]) -> list[str]:
    """Intervals and remarks stand in small type under their numbers, as on the page."""
    below = [[cell.interval_text for cell in row], [cell.remark for cell in row]]
    small = (
        _row(rf"{{\scriptsize {latex_text(words)}}}" if words else "" for words in line)
        for line in below
        if any(line)
    )
    return [_row(map(_cell, row)), *small]


def _alignment(column: Column) -> str:
    longest = max(len(cell.text) for cell in column.cells)
    if column.numeric or longest <= _LONG_TEXT:
        return "r" if column.numeric else "l"
    return f"p{{{min(longest, _LETTERS_IN_A_LINE) // 2}em}}"


def _height(row: Sequence[Cell]) -> int:
    """In lines, about."""
    return len(_lines(row)) + max(len(cell.text) for cell in row) // _LETTERS_IN_A_LINE


def _heading(column: Column) -> str:
    """A long one takes several lines, so that it does not widen its column."""
    width = max(10, *(len(cell.text) for cell in column.cells))
    lines = textwrap.wrap(column.heading.text, width, break_long_words=False)
    if len(lines) < 2:
        return latex_text(column.heading.text)
    side, stacked = "r" if column.numeric else "l", r"\\ ".join(map(latex_text, lines))
    return rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}{stacked}\end{{tabular}}"


def table_tex(table: Table) -> str:
    """A `tabular` with its title and notes below. A long one is cut into page-long pieces."""
    rows = [_lines(row) for row in table.cells]
    if table.footer:
        rows[-1].insert(0, r"\midrule")
    alignments = "".join(map(_alignment, table.columns))
    opening = [
        rf"\sbox0{{\begin{{tabular}}{{@{{}}{alignments}@{{}}}}",
        r"\toprule",
        _row(map(_heading, table.columns)),
        r"\midrule",
    ]
    dense = len(table.columns) > _DENSE
    lines = [r"\begingroup" + r"\scriptsize" * dense + r"\footnotesize" * (not dense)]
    lines.append(rf"\setlength{{\tabcolsep}}{{{3 if dense else 4}pt}}")
    for piece in batched(rows, _LINES_ON_A_PAGE // max(map(_height, table.cells), default=1) or 1):
        body = [line for row in piece for line in row]
        lines += [*opening, *body, r"\bottomrule", r"\end{tabular}}", _FITTED]
    about = latex_text(" ".join([f"{table.title}.", *table.notes]))
    return "\n".join([*lines, rf"\noindent {about}\par", r"\endgroup", ""])


def macro_tex(name: str, value: str, comment: str) -> str:
    return rf"\newcommand{{\{name}}}{{{latex_text(value)}}} % {one_line(comment)}" + "\n"
