"""Zensical. It runs no plugins, so what a page cannot do is done to the site once it is written."""

import atexit
import filecmp
import shutil
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from headstart.errors import InputError
from headstart.report.building.naming import UNNAMED
from headstart.report.building.not_found import make_portable
from headstart.report.building.page import SitePage, Sources, relative

_NO_CACHE = "build: !!python/object/apply:time.time []"


@dataclass
class _LastTouches:
    folder: Path
    has_address: bool
    downloads: dict[str, Path] = field(default_factory=dict)
    site_name: str = UNNAMED

    def apply(self) -> None:
        for download, results in self.downloads.items():
            (self.folder / download).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(results, self.folder / download)
        for page in self.folder.rglob("*.html") if self.site_name != UNNAMED else []:
            frame, article, rest = page.read_bytes().partition(b"<article")
            frame = frame.replace(UNNAMED.encode(), self.site_name.encode())
            page.write_bytes(frame + article + rest)
        if not self.has_address:
            make_portable(self.folder)


@cache
def _last_touches(folder: Path, has_address: bool) -> _LastTouches:
    touches = _LastTouches(folder, has_address)
    atexit.register(touches.apply)
    return touches


def _read(page: Path) -> str:
    return page.read_text("utf-8-sig", errors="replace")  # Zensical reports a wrong encoding


@cache
def _sources(docs: Path) -> Sources:
    return tuple((file.relative_to(docs).as_posix(), _read(file)) for file in docs.rglob("*.md"))


@dataclass(frozen=True)
class ZensicalPage(SitePage):
    touches: _LastTouches
    always_built: bool
    """Zensical's own cache is off, so that no build goes without the extension."""

    @classmethod
    def of(cls, context: Any, *, always_built: bool) -> "ZensicalPage":
        config, page = context.config, context.page
        root = Path(config["root_dir"])
        touches = _last_touches(root / config["site_dir"], bool(config["site_url"]))
        return cls(root, config, page.path.replace("\\", "/"), page.meta, touches, always_built)

    def source(self) -> str:
        file = self.docs / self.name
        return _read(file) if file.is_file() else ""  # else a plugin made the page

    def sources(self) -> Sources:
        return _sources(self.docs)

    def address(self, name: str) -> str:
        """Zensical reads every link as one between sources, in raw HTML too."""
        return quote(relative(name, self.name))

    def follow(self, results: Path) -> None:
        watched = [self.root / path for path in self.config["watch"]]
        if not (self.always_built or any(map(results.is_relative_to, watched))):
            raise InputError(_cure(f"Zensical would not notice a change of {results.name}"))

    def offer(self, results: Path, download: str) -> None:
        if self.always_built:
            self.touches.downloads[download] = results
        elif not ((copy := self.docs / download).is_file() and filecmp.cmp(copy, results, False)):
            raise InputError(_cure(f"Zensical cannot offer {results.name} for download"))

    def set_meta(self, key: str, text: str) -> None:
        super().set_meta(key, text)
        if key == "description":  # the one that its theme escapes
            self.meta[key] = text

    def name_site(self, name: str) -> None:
        if self.always_built:
            self.touches.site_name = name


def _cure(problem: str) -> str:
    return f"{problem}. In mkdocs.yml, below headstart.report.extension, add: {_NO_CACHE}"
