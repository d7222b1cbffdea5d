"""The Markdown extension that binds pages, in MkDocs and in Zensical alike.

Nothing heavy is imported for a page that binds nothing, or whose rendering is cached.
"""

import filecmp
import json
import posixpath
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from xml.etree.ElementTree import Element

from markdown import Extension, Markdown
from markdown.postprocessors import Postprocessor
from markdown.preprocessors import Preprocessor
from markdown.treeprocessors import Treeprocessor

from headstart.errors import InputError
from headstart.files import file_digest
from headstart.paths import CACHE, DOWNLOAD, RESULTS, TEMPLATES
from headstart.report.binding.bound import fill_placeholders
from headstart.report.binding.syntax import binds
from headstart.report.cache import Cache

if TYPE_CHECKING:
    from headstart.report.points import PointIndex

RESULTS_PAGE = "results.md"
_LAST = -100


@dataclass(frozen=True)
class _Page:
    """Where a page stands, whichever generator is building it."""

    root: Path
    docs: Path
    source: str
    url: str
    directory_urls: bool

    def address(self, url: str) -> str:
        relative = posixpath.relpath(f"/{url}", f"/{posixpath.dirname(self.url)}")
        return relative + "/" * (url.endswith("/") or not url)

    def links(self) -> dict[str, str]:
        results = self.address("results/" if self.directory_urls else "results.html")
        return {
            "results": "" if self.source == RESULTS_PAGE else results,
            "article": self.address("" if self.directory_urls else "index.html"),
            "download": self.address(DOWNLOAD),
        }


def _locate(md: Markdown) -> _Page:
    if "relpath" in md.treeprocessors:
        mkdocs: Any = md.treeprocessors["relpath"]
        config, source, url = mkdocs.config, mkdocs.file.src_uri, mkdocs.file.url
        root = Path(config.config_file_path).parent
    elif "rendering_context" in md.preprocessors:
        zensical: Any = md.preprocessors["rendering_context"]
        config, source, url = zensical.config, zensical.page.path, zensical.page.url
        root = Path(config["root_dir"])
    else:
        raise InputError("headstart.report.extension works inside MkDocs and Zensical only.")
    return _Page(root, root / config["docs_dir"], source, url, config["use_directory_urls"])


def _offer_download(md: Markdown, page: _Page, results: Path) -> None:
    """The download must be the very file that the numbers came from."""
    if "relpath" in md.treeprocessors:
        from mkdocs.structure.files import File

        mkdocs: Any = md.treeprocessors["relpath"]
        file = File(DOWNLOAD, None, mkdocs.config.site_dir, page.directory_urls)
        file.abs_src_path = str(results)
        if present := mkdocs.files.get_file_from_path(DOWNLOAD):
            mkdocs.files.remove(present)
        mkdocs.files.append(file)
    elif not ((copy := page.docs / DOWNLOAD).is_file() and filecmp.cmp(copy, results, False)):
        raise InputError(
            f"{copy}: Zensical offers this file for download, so it must be a link to {results}, "
            "or a copy of it."
        )


@lru_cache(maxsize=1)
def _index(path: Path, digest: str) -> "PointIndex":
    from headstart.report.points import load_index

    index = load_index(path)
    if file_digest(path) != digest:
        raise InputError(f"{path}: it changed during the build. Build again.")
    return index


def _render(page: _Page, text: str, results: Path) -> tuple[str, list[str]]:
    """The bound Markdown, and the HTML of its figures."""
    cache = Cache(page.root / CACHE)
    digest = file_digest(results) if results.is_file() else ""
    # The generator has cut off the front matter. Blank lines in its place keep line numbers true.
    file = page.docs / page.source
    whole = file.read_text("utf-8-sig") if file.is_file() else text
    offset = max(whole.rstrip().count("\n") - text.rstrip().count("\n"), 0)

    def make() -> str:
        from headstart.report.binding.bind import bind
        from headstart.report.markup import Links

        path = f"{page.docs.name}/{page.source}"
        bound = bind("\n" * offset + text, _index(results, digest), path, Links(**page.links()))
        bound.raise_faults()
        return json.dumps([bound.markdown, [figure.html(cache) for figure in bound.figures]])

    markdown, figures = json.loads(cache.fetch([text, digest, page.links()], make))
    return markdown, figures


class _Binder(Preprocessor):
    def __init__(self, md: Markdown, results: str) -> None:
        super().__init__(md)
        self.results = results

    def run(self, lines: list[str]) -> list[str]:
        text = "\n".join(lines)
        markdown, figures = self._bound(text) if binds(text) else (text, [])
        self.md.treeprocessors.register(_LastStep(self.md, figures), "headstart", _LAST)
        return markdown.split("\n")

    def _bound(self, text: str) -> tuple[str, list[str]]:
        try:
            page = _locate(self.md)
            results = page.root / self.results
            rendered = _render(page, text, results)
            _offer_download(self.md, page, results)
        except InputError as error:
            from mkdocs.exceptions import PluginError  # the one kind shown without a traceback

            raise PluginError(str(error)) from None
        return rendered


class _Finisher(Postprocessor):
    """Puts in the figures, and the site's styles and script, so that a study keeps no copy."""

    def __init__(self, md: Markdown, figures: list[str]) -> None:
        super().__init__(md)
        self.figures = figures

    def run(self, text: str) -> str:
        style, script = (
            (TEMPLATES / "assets" / name).read_text("utf-8") for name in ("page.css", "page.js")
        )
        body = fill_placeholders(text, self.figures)
        return f"<style data-hs-asset>{style}</style>{body}<script data-hs-asset>{script}</script>"


class _LastStep(Treeprocessor):
    """Adds the finisher only now, as headings go through the postprocessors earlier."""

    def __init__(self, md: Markdown, figures: list[str]) -> None:
        super().__init__(md)
        self.finisher = _Finisher(md, figures)

    def run(self, root: Element) -> None:
        self.md.postprocessors.register(self.finisher, "headstart", _LAST)


class HeadstartExtension(Extension):
    def __init__(self, **settings: str) -> None:
        self.config = {"results": [str(RESULTS), "The results file, from mkdocs.yml"]}
        super().__init__(**settings)

    def extendMarkdown(self, md: Markdown) -> None:  # noqa: N802
        # Before snippets (32) and fenced code (31), which would move the lines.
        md.preprocessors.register(_Binder(md, self.getConfig("results")), "headstart", 40)


def makeExtension(**settings: str) -> HeadstartExtension:  # noqa: N802
    return HeadstartExtension(**settings)
