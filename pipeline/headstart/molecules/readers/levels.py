"""The level of theory that a program's log states, in words that are equal for equal levels."""

import re

_GAUSSIAN_MODIFIER = re.compile(
    r"(?<![^\s,])(?:EMP\w*|EM|SCRF|DKH\w*|DOUGLAS\w*)(?:=?\([^)]*\)|=[^\s,]+)?"
)
_ORCA_KEYWORDS = re.compile(r"^\| *\d+> *!([^#\n]*)", re.MULTILINE)
_ORCA_SOLVENT = re.compile(r'^\| *\d+>[^#\n]*SMDsolvent +"([^"]*)"', re.MULTILINE | re.IGNORECASE)
_ORCA_NEUTRAL = re.compile(
    r"(?:VERY)?(?:TIGHT|NORMAL|LOOSE|SLOPPY|STRONG|EXTREME|CRUDE)?(?:SCF|[CZ]?OPT(?:TS|H)?)"
    r"|SP|ENERGY|(?:NUM|AN)?FREQ|(?:EN|NUM)GRAD|SCANTS|NMR|(?:R|U|RO)(?:HF|KS)|HF|DFT"
    r"|\w*CONV|(?:NO)?(?:K?DIIS|SOSCF|TRAH|DAMP|LSHIFT|USESYM|AUTOSTART)|DIRECT|SCFCONV\d+"
    r"|PAL\d+|\w*PRINT\w*|\w*POP|NBO|NPA|MULLIKEN|LOEWDIN|MAYER|HIRSHFELD|CHELPG|AIM|UNO|UCO"
    r"|MOREAD|PMODEL|PATOM|HUECKEL|HCORE|KEEP\w+|(?:XYZ|PDB)FILE|BOHRS|ANGS"
    r"|\w*GRID\w*|(?:NO)?RI(?:J(?:COSX|ONX|K)?)?|AUTOAUX|\S+/(?:J|JK|C)"
)
"""Keywords for the kind of job, convergence, output, grids and density fitting."""


def gaussian_level(job: str, route: str, method: str) -> str:
    """Gaussian prints one name for the many spellings of a basis set."""
    basis = re.search(r"Standard basis: +(\S+)", job) or re.search(r"/([^\s=]+)(?!\S)", route)
    options = " ".join(_GAUSSIAN_MODIFIER.findall(route))
    words = {word for word in re.split(r"[\s(),=]+", options) if not word.startswith("EM")} - {""}
    return " ".join([f"Gaussian {method}/{basis[1] if basis else 'GEN'}", *sorted(words)])


def orca_level(text: str) -> str:
    """The keywords of the input that ORCA echoes, but for those that leave the level alone."""
    words = " ".join(_ORCA_KEYWORDS.findall(text)).upper().replace("!", " ").split()
    words += [f"SMD({solvent.upper()})" for solvent in _ORCA_SOLVENT.findall(text)]
    return " ".join(["ORCA", *sorted({w for w in words if not _ORCA_NEUTRAL.fullmatch(w)})])
