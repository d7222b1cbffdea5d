"""A study's BibTeX entry, from what its study file states and nothing else."""

import re
import unicodedata
from urllib.parse import quote

from headstart.report.latex import latex_text
from headstart.results.description import Description


def _text(text: str) -> str:
    """BibTeX counts braces even behind a backslash."""
    return latex_text(text).replace(r"\{", r"\textbraceleft{}").replace(r"\}", r"\textbraceright{}")


def _braced(text: str) -> str:
    """Two braces in a row would look like a tag that was not filled in. BibTeX drops the spaces."""
    return f"{{ {text} }}" if text.startswith("{") or text.endswith("}") else f"{{{text}}}"


def _author(name: str) -> str:
    """BibTeX would split one that holds an "and", or several commas."""
    is_whole = re.search(r"\sand\s|,.*,", name, re.IGNORECASE)
    return _braced(_text(name)) if is_whole else _text(name)


def _address(address: str) -> str:
    return quote(address, safe="/:?#[]@!$&'()*+,;=%")


def bare_doi(doi: str) -> str:
    return _address(re.sub(r"(?i)^(https?://(dx\.)?doi\.org/|doi:\s*)", "", doi.strip()))


def _key(description: Description) -> str:
    citation = description.citation
    surname = citation.authors[0].partition(",")[0].split()[-1:] if citation.authors else []
    words = [*surname, (citation.date or "")[:4], *description.title.split()[:3]]
    plain = unicodedata.normalize("NFKD", "".join(words))
    return re.sub(r"[^a-z0-9]", "", plain.lower()) or "study"


def bibtex(description: Description) -> str:
    citation = description.citation
    fields = {
        "author": " and ".join(map(_author, citation.authors)),
        "title": _braced(_text(description.title)),
        "year": (citation.date or "")[:4],
        "date": citation.date,
        "doi": citation.doi and bare_doi(citation.doi),
        "url": citation.repository and _address(citation.repository),
        "note": citation.licence and f"Licence: {_text(citation.licence)}",
    }
    lines = [f"  {name} = {_braced(value)}," for name, value in fields.items() if value]
    return "\n".join([f"@misc{{{_key(description)},", *lines, "}"])
