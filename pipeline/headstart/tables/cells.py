"""What one cell says."""

import math
import re
import unicodedata
from collections.abc import Sequence

UNCOMPUTED = "#UNCOMPUTED!"
"""Stands for a formula whose result the workbook does not hold."""

# Excel translates its errors, and a CSV export holds them as text.
_ERROR = re.compile(r"#(N/?[ADV]|GETTING_DATA|[^\s\d]\S*[!?])|Err:\d{3}")


def cell_text(cell: object) -> str:
    if cell is None:
        return ""
    if isinstance(cell, float):  # a workbook stores 7 as 7.0
        return str(int(cell)) if cell.is_integer() else "" if math.isnan(cell) else str(cell)
    return unicodedata.normalize("NFC", " ".join(str(cell).split()))


def cell_texts(cells: Sequence[object]) -> list[str]:
    """`cell_text` of each. Most columns are ASCII without a space, which it would not change."""
    texts = [cell if isinstance(cell, str) else cell_text(cell) for cell in cells]
    joined = "".join(texts)
    is_tidy = joined.isascii() and joined.isprintable() and " " not in joined
    return texts if is_tidy else list(map(cell_text, texts))


def is_error(text: str) -> bool:
    return bool(_ERROR.fullmatch(text))


def first_error(texts: Sequence[str]) -> tuple[int, str] | None:
    """The place of the first cell that a spreadsheet failed to fill, and the problem in words."""
    joined = "".join(texts)
    for place, text in enumerate(texts if "#" in joined or "Err:" in joined else ()):
        if text == UNCOMPUTED:
            cure = "Open the workbook in a spreadsheet program, recalculate it and save it as xlsx."
            return place, f"holds a formula that was never computed. {cure}"
        if is_error(text):
            return place, f"holds the error {text[:60]}. Mend its formula, or empty the cell."
    return None
