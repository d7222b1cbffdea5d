"""Numbers that were typed into a page: in its prose, front matter, alt text and formulas."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator

from headstart.report.binding.front_matter import entries
from headstart.report.binding.headings import heading_unit
from headstart.report.binding.syntax import prose, tokens
from headstart.units import read_unit
from headstart.verify.constants import printed_constants
from headstart.verify.formats import SHOWN_KEYS
from headstart.verify.references import citations
from headstart.verify.wording import blanked, numbers, without_list_marks

_UNSEEN = re.compile(
    r"""
      <(style|script|svg)\b.*?</\1>
    | </?[a-zA-Z][\w-]*(?:\s[^<>]*)?/?>
    | (?<=\])\((?:[^()\n]|\([^()\n]*\))*\)       # where a link leads
    | (?<=\])\[[^\]\n]*\] | ^[ ]*\[[^^\]\n]+\]:[^\n]*
    | \[\^[^\]\s]+\]                             # a footnote's label
    | \{:?[ ]*(?:[.\#][a-zA-Z]|[\w-]+=)[^{}\n]*\}  # attributes
    | &\#?\w+;
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
# Within those, what a reader is shown all the same: alt text, and the title of a link.
_SHOWN = re.compile(
    r"""(?:\b(?:alt|title|aria-label)\s*=\s*|(?<=[^\s=])[ ](?="[^"]*"\)?$))("[^"]*"|'[^']*')"""
)
_SCRIPT = re.compile(r"(?<=[a-zA-Z)])<(su[bp])>[-−+\d]*</\1>|(?<=[.,;])<sup>[\d,–]+</sup>")
_IN_TEX = re.compile(r"\d+(?:(?:\.|\{,\}|,(?=\d{3})|\\,)\d+)*")
_TEX_LAYOUT = re.compile(r"\\(?:text\w*|mathrm|rm|operatorname|[,;:! ])|[{}~$]|\\(?=%)")
_RELATION = re.compile(r"(?:^|[=<>]|\\(?:approx|sim(?:eq)?|[lg]eq?|pm))\s*[-+]?\s*$")
_OPERAND_ENDS = re.compile(r"\s*(?:$|[,.;=<>]|\\(?:q?quad|pm)|\\\\)")
_FACTOR = re.compile(r"\\times\s*$")
_EXPONENT = re.compile(r"(?<!10)[\^_]\{?-?$")
_REACH = 60

Typed = tuple[int, str]
"""A number's line and text."""


def typed_numbers(source: str) -> Iterator[Typed]:
    """Each number that a reader sees and the results do not account for."""
    yield from _typed(source, lambda text, after: True)
    yield from dict.fromkeys(printed_constants(source))


def typed_results(source: str) -> Iterator[Typed]:
    """Of those, the ones in a unit that results have: of energy or computing, a share, a factor."""
    return _typed(source, _is_result)


def _is_result(text: str, after: str) -> bool:
    unit = read_unit(after := after.lstrip("*_ \n"))
    if unit and unit.typed != "J":  # as in J. Chem. Phys.
        return unit.kind != "time" or bool(unit.device)
    return text.endswith(("%", "cent")) or re.match(r"(?:×|-?fold\b)(?!\s*\d)", after) is not None


def _typed(source: str, counts: Callable[[str, str], bool]) -> Iterator[Typed]:
    """`counts` is asked about each number, with the text after it."""
    for key, text, line, _ in entries(source):
        found = _typed(f" {text}", counts if key in SHOWN_KEYS else _is_result)
        yield from ((line + within - 1, number) for within, number in found)
        if key in SHOWN_KEYS and counts is not _is_result:
            yield from ((line, number) for _, number in printed_constants(text))

    visible = _UNSEEN.sub(_only_shown, _SCRIPT.sub(blanked, written := prose(source)))
    cited = {at for start, end in citations(written) for at in range(start, end)}
    line_ends = [match.end() for match in re.finditer("\n", visible)]
    for token in numbers(without_list_marks(visible, source)):
        text, after = visible[token.start : token.end], visible[token.end : token.end + _REACH]
        is_locator = token.start in cited and "." not in text and not _is_result(text, after)
        if heading := heading_unit(visible, token.end):
            after = after if read_unit(after) else f" {heading.typed}"
        if counts(text, after) and not is_locator:
            yield bisect_right(line_ends, token.start) + 1, text
    yield from ((line, text) for line, text, after in _in_formulas(source) if counts(text, after))


def _only_shown(markup: re.Match[str]) -> str:
    letters = list(blanked(markup))
    for shown in () if markup[1] else _SHOWN.finditer(markup[0]):
        letters[shown.start(1) : shown.end(1)] = shown[1]
    return "".join(letters)


def _in_formulas(source: str) -> Iterator[tuple[int, str, str]]:
    """The numbers that state a value. Small whole ones, as in 1/N or r^{12}, are mathematics."""
    pieces = list(tokens(source))
    tex, first_line = "", 0
    for piece, following in zip(pieces, [*pieces[1:], None], strict=True):
        if piece.kind == "formula_start":
            tex, first_line = "", piece.line
        elif piece.kind == "tex":
            tex += piece.text
        elif piece.setting == "formula" and piece.kind != "formula_end":
            tex += re.sub(r"[^\n]", "x", piece.text)
        elif piece.kind == "formula_end":
            beyond = following.text[:_REACH] if following else ""
            for number in _IN_TEX.finditer(tex):
                before, rest = tex[: number.start()][-_REACH:], tex[number.end() :][:_REACH]
                after = _TEX_LAYOUT.sub(" ", f"{_FACTOR.sub('×', rest)} {beyond}")
                stands_alone = _RELATION.search(before) and _OPERAND_ENDS.match(rest)
                has_unit = _is_result("", after) and not _EXPONENT.search(before)
                if len(number[0]) > 2 or has_unit or (stands_alone and number[0] not in "01"):
                    yield first_line + tex.count("\n", 0, number.start()), number[0], after
