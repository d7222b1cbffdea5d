"""The unit that an author types after a bound number must be the number's own."""

import html
import math
import re

from headstart.report.binding.headings import heading_unit
from headstart.report.quantity import Quantity
from headstart.units import Unit, read_unit

_REACH = 3000
"""How much of the bound Markdown after a number can matter. Most of it is attributes."""
_BLOCK_END = re.compile(
    r"\n[ \t>]*(?:\n|[-*+]\s|\#|\d+\.\s) | \| | </?(?:p|li|t[dh]|div|h\d|fig\w+)\b",
    re.VERBOSE,
)
_MARKUP = re.compile(r"<[^<>]*>|\]\([^()]*\)|\[\^[^\]]*\]|\{:[^{}]*\}|(?<=\n)[ \t>]+")
_TEX = re.compile(r"\\(?:(?:math|text)[a-z]*|rm|mbox|operatorname|unit|si|left|right)(?![a-z])")
_TEX_SIGNS = {"pm": "±", "cdot": "·", "%": "%", "quad": " ", ",": " ", ";": " ", ":": " ", " ": " "}
_NUMBER = r"(?:(?:more|less)\sthan\s)?[−-]?\d(?:[\d,.]*\d)?"
_JOINED = re.compile(rf"\s*(?:to|[-–—−±]+|\+/?-)\s*{_NUMBER}")
_LISTED = re.compile(rf"[\s,()]*(?:(?:to|and|or|vs\.?|versus|against|[-–—−±]+)\s*)?{_NUMBER}")
_ADJACENT = re.compile(r"[-\u2011](?=\w)|(?:\s*(?:more|fewer|extra|wall[- ]clock)\b)*")
_ASIDE = re.compile(r"[\s,()]*(?:in\s)?")
_PER_ATOM = re.compile(r"\s*(?:/|per\s)\s*(?:heavy\s)?atom|[\s·]+atom\^?[-−⁻]")
_AS_FACTOR = re.compile(r"[\s-]*(×|x\b|times\b|fold\b)(?!\s*[\d(−])")
_SCALES = {"k": 1e3, "thousand": 1e3, "M": 1e6, "million": 1e6}
_SCALE = re.compile(rf"\s?({'|'.join(_SCALES)})(?![\w-])")
_FACTOR = re.compile(r"([×÷]) (\d[\d,.]*)|(\d[\d,.]*)(?= ×)")


def _as_read(markdown: str) -> str:
    """The words up to the end of the block, without their emphasis, links, HTML and TeX."""
    text = _MARKUP.sub("", _BLOCK_END.split(markdown, 1)[0])
    text = _TEX.sub("", html.unescape(text))
    text = re.sub(r"\\([a-z]+|.)", lambda sign: _TEX_SIGNS.get(sign[1], "\0"), text)
    return re.sub(r"[*_{}\[\]`=\u00ad\u200b\u2060]|\^\^", "", text.replace("~", " "))


def _after(pattern: re.Pattern[str], text: str) -> str:
    found = pattern.match(text)
    return text[found.end() :] if found else text


def _typed_unit(text: str, own: Unit | None, is_share: bool) -> tuple[Unit, str] | None:
    """The unit that a reader takes for the number's, and the words after it."""
    if is_share and _after(_JOINED, text).lstrip().startswith("%"):  # as in "0.2 to 64%"
        text = _after(_JOINED, text)
    rest = _after(_ADJACENT, text)
    if not (unit := read_unit(rest)) and own:
        # The numbers of a range or a list share the unit that follows the last.
        while _LISTED.match(text):
            text = _after(_LISTED, text)
        rest = _after(_ASIDE, text)
        unit = shared if (shared := read_unit(rest)) and shared.kind == own.kind else None
    return (unit, rest.partition(unit.typed)[2]) if unit else None


def _scaled_by(number: Quantity, factor: float) -> bool:
    """Whether the author has converted it, as with `* 4.184` or `* 100`."""
    for sign, right, left in _FACTOR.findall(number.working.text if number.working else ""):
        typed = float((right or left).replace(",", ""))
        if math.isclose(1 / factor if sign == "÷" else factor, typed, rel_tol=2e-3):
            return True
    return False


def _stands_under(number: Quantity, own: Unit | None, heading: Unit) -> bool:
    """A cell may hold more than its heading says, such as the size at which an error was found."""
    is_share = own is None and isinstance(number.value, float) and not number.unit
    return heading.kind == (own.kind if own else "percent" if is_share else None)


def _scale_fault(number: Quantity, text: str) -> str | None:
    """Words that make it a factor, or a thousand times itself."""
    is_divided = number.working and "÷" in number.working.text  # perhaps by a typed threshold
    if number.unit not in ("", "×") and not is_divided and (factor := _AS_FACTOR.match(text)):
        return f'this is in {number.unit}, but "{factor[1]}" follows it, as if it were a ratio'
    scale = _SCALE.match(text)
    if scale and number.label and not _scaled_by(number, 1 / _SCALES[scale[1]]):
        return f'"{scale[1]}" follows it, so divide it by {_SCALES[scale[1]]:.0f}'
    return None


def unit_fault(number: Quantity, markdown: str, end: int) -> str | None:
    """What is wrong with the unit of the number that ends there in the bound Markdown."""
    text = _as_read(markdown[end : end + _REACH])
    if printed := number.printed[1]:
        again = read_unit(text)
        return again and f'this prints "{printed}" itself. Remove the "{again.typed}" after it'
    own = read_unit(number.unit)
    if found := _typed_unit(text, own, not own and isinstance(number.value, float)):
        (typed, rest), where = found, "follows it"
    elif (above := heading_unit(markdown, end)) and _stands_under(number, own, above):
        typed, rest, where = above, "", "stands in its table's heading"
    else:
        return _scale_fault(number, text)
    said = f'"{typed.typed}" {where}'
    if own is None:
        if typed.kind == "percent" and not _scaled_by(number, 100):
            if number.label or abs(number.value) < 1:
                return (
                    f"this is no percentage, but {said}. Write (...) | percent, which prints the %"
                )
        elif typed.kind != "percent" and (number.runs or number.unit):
            return f"this number is no {typed.kind}, but {said}"
        return None
    if typed.kind != own.kind or (typed.device and own.device and typed.device != own.device):
        return f"this is in {number.unit}, but {said}"
    if typed.size != own.size and not _scaled_by(number, own.size / typed.size):
        return (
            f"this is in {number.unit}, but {said}. Type {own}, or convert it with "
            f'(...) | to("{typed.name}") and no factor of your own'
        )
    if number.estimate is not None and _PER_ATOM.match(rest):
        return "this is an error for a whole molecule, but the unit after it is per atom"
    return None
