"""Prose as a row of words and numbers, whatever its typography."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal

from headstart.report.rounding import Limit

BLOCK = "\n\n"
"""Ends a paragraph, heading or table. A single line break may be mere wrapping."""

_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺"
RAISE = str.maketrans("0123456789-+−", _RAISED + "⁻")
_LOWER = str.maketrans(_RAISED + "−", "0123456789-+-")
_PLAIN_SIGNS = str.maketrans("’\u2010−", "'--")
_SPACE = r"[ \n\u00a0\u2009\u202f]"
_SCALES = {"k": 3, "K": 3, "thousand": 3, "M": 6, "million": 6, "billion": 9}
_SPELT = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen"),
    *("eighteen", "nineteen", "twenty"),
)
PER_MOLE = rf"(?:{_SPACE}*(?:/|per){_SPACE}*mole?\b|(?:{_SPACE}|[·⋅.])*mol\^?[-−–⁻][1¹]\^?)"
_TOKEN = re.compile(
    rf"""
      (?P<molar> kcal | kJ ) {PER_MOLE}
    | (?P<name>
          (?:https?://|www\.|doi:|arXiv:?\ ?(?=\d))[^\s<>]*[\w/]
        | 10\.\d{{4,}}/[^\s<>]*\w                                    # a DOI
        | \d-\d{{2,3}}\+*G\**(?:\([\w,'+]*\))?                       # 6-31G(2df,p)
        | \d(?:,\d)+-[^\W\d]\w*                                      # 1,3-butadiene
        | \d+(?![KM]\b|[KMGT]i?B\b|Ha\b|X\b|E[-+]?\d)[A-Z]\w*        # 3D, 3BPA
      )
    | (?P<number>
        (?: (?P<minus> (?:[Mm]inus|[Nn]egative){_SPACE} | (?<![\w%)])[-–] | − ) | (?<!\w)\+ )?
        (?P<digits>
            (?: [1-9]\d{{0,2}} (?P<group>[,'’\u00a0\u2009\u202f]) \d{{3}}
                (?:(?P=group)\d{{3}})* (?!\d)
              | (?:[1-9]\d?|[1-9]\d\d(?=\ 0)) (?:\ \d{{3}})+ (?!\d)  # but 100 250 is a list
              | \d+
            ) (?:\.\d+)?
          | (?<![\w.])\.\d+
        )
        (?: (?:[eE]|{_SPACE}?[×x]{_SPACE}?10(?:\^|(?=[{_RAISED}])))
            (?P<exponent>[-+−]?\d{{1,3}}(?!\d)|[⁻⁺]?[{_RAISED[:10]}]{{1,3}})
          | (?P<power>(?<=\b10)[⁻⁺]?[{_RAISED[:10]}]{{1,3}})
        )?
        (?: (?P<scale>[kKM]|{_SPACE}(?:thousand|million|billion))\b )?
        (?P<percent> {_SPACE}?(?:%|per\ ?cent\b) )?
      )
    | (?P<times> × | (?<=\d)[xX]\b | (?<=\d)-?fold\b )
    | (?P<word> [^\W\d][\w{_RAISED}\u0300-\u036f]*
        (?: ['’][^\W\d]+
          | [-\u2010\u2011](?!\d+[.,]\d)\d\w* | (?<=\d)\.\d+ | \^[-−]?\d )*
      | [<>≤≥=±?]
      )
    """,
    re.VERBOSE,
)
_RANGE = re.compile(rf"{_SPACE}?[-–\u2011]{_SPACE}?")
_SENTENCE_END = re.compile(r"""[.!?]["'”’)\]*_]*\s""")
_RAISED_LIST = rf"[{_RAISED[:10]}]++(?:[,–⁻][ ]?[{_RAISED[:10]}]++)*"
# Raised digits after a stop, a word or a number, but not R² or 10³; or digits in brackets.
_FOOTNOTE_MARK = re.compile(
    rf"""
      (?: (?<=[.,;:!?)”%]) | (?<=[^\W\d]{{3}}) | (?<=[\d.]\d)(?<!\b10) ) {_RAISED_LIST}
    | \[ (?: {_RAISED_LIST} | \^\w+ | \d\d?(?:[,–-]\ ?\d\d?)* ) \]
      (?! \s* (?:kcal|kJ|m?eV|[Hh]artree|core|GPU|%|×) )  # an interval
    """,
    re.VERBOSE,
)
_ABBREVIATIONS = {"vs", "al", "fig", "eq", "ref", "approx", "ca", "cf", "g", "e", "dr"}
_LIMITS: dict[str, Limit] = {
    **dict.fromkeys(("more than", "at least", "over", "above", ">", "≥"), "more than"),
    **dict.fromkeys(
        ("less than", "fewer than", "at most", "under", "below", "<", "≤"), "less than"
    ),
}
_LIST_MARK = re.compile(r"^[ \t>#]*(\d{1,3})[.)](?=[ \t])", re.MULTILINE)


@dataclass(frozen=True)
class Number:
    value: Decimal
    """Its exponent is the precision printed."""
    percent: bool = False
    limit: Limit = ""
    """What the words before it make of it."""


@dataclass(frozen=True)
class Word:
    word: str
    """In one spelling. Empty for a number in digits; `six` is both a word and a number."""
    start: int
    end: int
    number: Number | None = None
    opens_sentence: bool = False
    opens_line: bool = False

    @property
    def wording(self) -> str:
        """With every number alike."""
        return "#" if self.number else self.word


def tokenise(text: str) -> list[Word]:
    """Without punctuation and footnote marks. `3–5%` reads as `3% to 5%`, `2×` as `2 times`."""
    text = _FOOTNOTE_MARK.sub(blanked, text)
    tokens: list[Word] = []
    for match in _TOKEN.finditer(text):
        token = _token(match)
        if not tokens:
            tokens.append(replace(token, opens_sentence=True))
            continue
        last, gap = tokens[-1], text[tokens[-1].end : token.start]
        if token.number and not token.word and not last.word and _RANGE.fullmatch(gap):
            tokens.append(Word("to", last.end, token.start))
        if token.number:
            token = replace(token, number=replace(token.number, limit=_limit(tokens[-2:])))
            _share_percent(tokens, token)
        stops = _SENTENCE_END.search(text[last.end - 1 : token.start + 1]) is not None
        stops &= last.word not in _ABBREVIATIONS
        tokens.append(replace(token, opens_sentence=stops or BLOCK in gap, opens_line="\n" in gap))
    return tokens


def blanked(match: re.Match[str]) -> str:
    """Spaces in its place, so that all else keeps its line and offset."""
    return re.sub(r"[^\n]", " ", match[0])


def spelling(tokens: Iterable[Word]) -> tuple[object, ...]:
    """What is said, whatever its typography."""
    return tuple(token.word or token.number for token in tokens)


def numbers(text: str) -> Iterator[Word]:
    """The numbers written in digits. Names such as QM9 are not among them."""
    return (token for token in tokenise(text) if not token.word)


def without_list_marks(text: str, original: str | None = None) -> str:
    """Blanks the `1.`, `2.`, ... of lists, but not a number that happens to start a line."""
    letters, expected = list(text), {1}
    for match in _LIST_MARK.finditer(original or text):
        if int(match[1]) in expected:
            expected.add(int(match[1]) + 1)
            letters[match.start(1) : match.end(1)] = " " * len(match[1])
    return "".join(letters)


def agrees(printed: Number, value: Decimal) -> bool:
    """Whether `value` rounds to what is printed: down after `more than`, up after `less than`."""
    _, digits, exponent = printed.value.as_tuple()
    if exponent == 0:
        # The zeros of 433,000 only hold places. Those of 1,000 count for two more digits.
        kept = len(printed.value.normalize().as_tuple().digits)
        exponent = max(len(digits) - (kept if kept > 1 else 3), 0)
    step = Decimal(1).scaleb(int(exponent))
    excess = value - printed.value
    if printed.value == 0 and not printed.limit:
        return value == 0
    if printed.limit:
        return 0 <= (excess if printed.limit == "more than" else -excess) < step
    return abs(excess) <= step / 2


def _token(match: re.Match[str]) -> Word:
    if match["times"]:
        return Word("times", *match.span())
    if match["molar"]:
        return Word(f"{match['molar']}/mol", *match.span())
    if not match["number"]:
        word = unicodedata.normalize("NFKC", match[0]).translate(_PLAIN_SIGNS)
        word = word.lower() if word[1:] == word[1:].lower() else word  # MeV is not meV
        spelt = Number(Decimal(_SPELT.index(word.lower()))) if word.lower() in _SPELT else None
        return Word(word, *match.span(), spelt)
    digits = "1" if match["power"] else re.sub(r"[^\d.]", "", match["digits"])
    exponent = int((match["exponent"] or match["power"] or "0").translate(_LOWER))
    exponent += _SCALES.get((match["scale"] or "").strip(), 0)
    value = Decimal(f"{'-' if match['minus'] else ''}{digits}e{exponent}")
    return Word("", *match.span(), Number(value, percent=bool(match["percent"])))


def _limit(before: list[Word]) -> Limit:
    words = [token.word.lower() for token in before]
    return _LIMITS.get(" ".join(words)) or _LIMITS.get(words[-1], "")


def _share_percent(tokens: list[Word], high: Word) -> None:
    if len(tokens) > 1 and tokens[-1].word == "to" and high.number and high.number.percent:
        low = tokens[-2]
        if low.number and not low.word:
            tokens[-2] = replace(low, number=replace(low.number, percent=True))
