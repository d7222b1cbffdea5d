"""MkDocs. The extension joins its plugins unasked, so that mkdocs.yml needs only one entry."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import click
from mkdocs.plugins import BasePlugin, CombinedEvent, event_priority
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

from headstart.report.binding.bound import Fault
from headstart.report.building.not_found import make_portable
from headstart.report.building.page import SitePage, Sources, relative
from headstart.report.building.preview import Watcher, fault_list

_PLUGIN = "headstart"
_UNSEARCHED = re.compile(r"<figure [^<>]* data-search-exclude>.*?</figure>", re.DOTALL)
_WATCHER = Watcher()  # outlives the configuration, which the preview reads anew for each build


class _Plugin(BasePlugin):  # type: ignore[no-untyped-call, type-arg]
    def __init__(self) -> None:
        self.faults: dict[Fault, str] = {}
        """Each with the source of its page."""
        self._content = ""

    @event_priority(1)
    def _before_search(self, context: Any, /, *, page: Page, **_: Any) -> None:
        """It would parse every chart and table, only to leave them out."""
        self._content = page.content or ""
        page.content = _UNSEARCHED.sub("", self._content)

    @event_priority(-1)
    def _after_search(self, context: Any, /, *, page: Page, **_: Any) -> None:
        # Faults go on every page, as any of them may be the one that is open.
        page.content = (fault_list(self.faults) if self.faults else "") + self._content

    on_page_context = CombinedEvent(_before_search, _after_search)

    def on_post_build(self, *, config: Any) -> None:
        if not config.site_url:
            make_portable(Path(config.site_dir))

    def on_serve(self, server: Any, /, **_: Any) -> None:
        server.watch(str(_WATCHER.start()))


@lru_cache(maxsize=1)
def _sources(files: Files) -> Sources:
    sources = []
    for file in files.documentation_pages():
        with suppress(OSError, UnicodeError):  # MkDocs names such a page when its turn comes
            sources.append((file.src_uri, file.content_string))
    return tuple(sources)


@dataclass(frozen=True)
class MkDocsPage(SitePage):
    file: File
    files: Files

    @classmethod
    def of(cls, link_resolver: Any) -> "MkDocsPage":
        config, file = link_resolver.config, link_resolver.file
        if _PLUGIN not in config.plugins:
            config.plugins[_PLUGIN] = _Plugin()
        root = Path(config.config_file_path).parent
        return cls(root, config, file.src_uri, file.page.meta, file, link_resolver.files)

    @property
    def is_previewed(self) -> bool:
        command = click.get_current_context(silent=True)
        return command is not None and command.command.name == "serve"

    def source(self) -> str:
        return self.file.content_string

    def sources(self) -> Sources:
        return _sources(self.files)

    def address(self, name: str) -> str:
        # Not `get_file_from_path`, which under the i18n plugin picks a translation.
        file = self.files.src_uris.get(name) if name.endswith(".md") else None
        return relative(file.url if file else name, self.file.url)

    def follow(self, results: Path) -> None:
        if self.is_previewed and str(results) not in self.config.watch:
            _WATCHER.add(results)

    def offer(self, results: Path, download: str) -> None:
        file = File(download, None, self.config.site_dir, self.config.use_directory_urls)
        file.abs_src_path = str(results)
        if present := self.files.src_uris.get(download):
            self.files.remove(present)
        self.files.append(file)

    def name_site(self, name: str) -> None:
        self.config.site_name = name

    def report(self, faults: Sequence[Fault]) -> None:
        if not self.is_previewed:
            return super().report(faults)
        known = self.config.plugins[_PLUGIN].faults
        for fault in faults:
            if fault not in known:
                # Not logged: MkDocs counts what is, and a strict site would stop after all.
                click.echo(f"{click.style('ERROR', fg='red')}   -  {fault}", err=True)
                known[fault] = self.source() if fault.place.path == self.path else ""
        return None
