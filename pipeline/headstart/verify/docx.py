"""A Word file's text as HTML, with its footnotes, formulas and alt text."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from html import escape
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, fromstring

from headstart.errors import InputError

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_ELEMENTS = {"tbl": "table", "tr": "tr", "tc": "td", "oMath": "math"}
_ELEMENTS |= {"footnote": "aside", "endnote": "aside"}
_SPACES = {"tab": " ", "br": "<br>", "noBreakHyphen": "-"}
_DELETED = ("del", "moveFrom", "Fallback")
_STRUCK, _OFF = ("strike", "dstrike", "vanish"), ("0", "false", "off")
_PARTS = ("word/document.xml", "word/footnotes.xml", "word/endnotes.xml", "docProps/core.xml")


def docx_to_html(path: Path, content: bytes, max_bytes: int) -> str:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            present = [_PARTS[0], *(name for name in _PARTS[1:] if name in archive.namelist())]
            if sum(archive.getinfo(name).file_size for name in present) > max_bytes:
                raise InputError(f"{path}: its text is above the limit of {max_bytes // 10**6} MB.")
            return "".join(
                piece for name in present for piece in _html(fromstring(archive.read(name)))
            )
    except (zipfile.BadZipFile, zlib.error, KeyError, ParseError, RecursionError):
        raise InputError(f"{path}: is damaged, or no Word file. Save it again as .docx.") from None


def _html(element: Element) -> Iterator[str]:
    name = element.tag.rpartition("}")[2]
    if name == "t":
        yield escape(element.text or "")
    elif name in ("title", "description"):
        yield f'<meta name="{name}" content="{escape(element.text or "")}">'
    elif name == "docPr":
        yield f'<img alt="{escape(element.get("descr", ""))}">'
    elif name in _SPACES:
        yield _SPACES[name]
    elif name not in _DELETED:
        tag = _ELEMENTS.get(name) or _styled(element, name)
        yield f"<{tag}>" * bool(tag)
        for child in element:
            yield from _html(child)
        yield f"</{tag}>" * bool(tag)


def _styled(element: Element, name: str) -> str:
    if name == "p":
        style = _value(element, "pPr", "pStyle")
        return f"h{style[-1]}" if style[:-1] == "Heading" else "p"
    if element.tag == f"{_W}r":
        marks = (element.find(f"{_W}rPr/{_W}{mark}") for mark in _STRUCK)
        if any(mark is not None and mark.get(f"{_W}val") not in _OFF for mark in marks):
            return "del"
        return "sup" if _value(element, "rPr", "vertAlign") == "superscript" else ""
    return "mi" if name == "r" else ""


def _value(element: Element, *names: str) -> str:
    found = element.find("/".join(_W + name for name in names))
    return "" if found is None else found.get(f"{_W}val", "")
