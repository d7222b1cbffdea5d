"""What `mkdocs serve` shows where a build would fail, and how it follows the results files."""

import html
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from headstart.paths import TEMPLATES
from headstart.report.binding.bound import Fault
from headstart.report.binding.syntax import is_tag, tokens

_POLLING_SECONDS = 0.25


def _excerpt(fault: Fault, source: str) -> str:
    line = "".join(source.split("\n")[fault.place.line - 1 : fault.place.line])
    start, end = (fault.column - 1, fault.column) if fault.column else (0, 0)
    before, sign, after = map(html.escape, (line[:start], line[start:end], line[end:]))
    return line and f'<samp class="hs-source">{before}<mark>{sign}</mark>{after}</samp>'


def fault_list(faults: Mapping[Fault, str]) -> str:
    """Each fault comes with the source of its page."""
    style = (TEMPLATES / "assets" / "preview.css").read_text("utf-8")
    items = "".join(
        f"<li><strong>{html.escape(fault.position)}</strong>: "
        f"<samp>{html.escape(fault.message)}</samp>{_excerpt(fault, source)}</li>"
        for fault, source in faults.items()
    )
    return (
        f'<style>{style}</style><section class="hs-faults" role="alert" data-search-exclude>'
        f"<p>This site will not build until these are mended:</p><ul>{items}</ul></section>"
    )


def in_place(content: str, faults: Sequence[Fault]) -> str:
    for fault in faults:
        cause = html.escape(f"line {fault.place.line}: {fault.message}")
        content = content.replace(fault.mark, f'<samp class="hs-fault">{cause}</samp>')
    return content


def without_results(source: str) -> str:
    """The author's words, with a gap for each value."""
    return "".join(
        "…" * (token.kind == "value") if is_tag(token) else token.text
        for token in tokens(source)
        if token.kind != "front_matter"
    )


def _state(path: Path) -> tuple[int, int] | None:
    try:
        return (status := path.stat()).st_mtime_ns, status.st_size
    except OSError:
        return None


class Watcher:
    """MkDocs can watch only files that exist and go on existing. This tells it of the others."""

    def __init__(self) -> None:
        self._states: dict[Path, tuple[int, int] | None] = {}

    def add(self, path: Path) -> None:
        self._states.setdefault(path, _state(path))

    def start(self) -> Path:
        """A folder whose content changes whenever one of the files does."""
        self._folder = tempfile.TemporaryDirectory(prefix="headstart_")
        threading.Thread(target=self._poll, daemon=True).start()
        return Path(self._folder.name)

    def _poll(self) -> None:
        while True:
            time.sleep(_POLLING_SECONDS)
            for path, known in list(self._states.items()):
                if (state := _state(path)) != known:
                    self._states[path] = state
                    Path(self._folder.name, "changed").write_text(repr((path.name, state)), "utf-8")
