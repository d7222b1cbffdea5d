"""Which pages of a site belong to one study, where a site has several."""

import os
import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from headstart.files import fingerprint
from headstart.paths import DOWNLOAD, study_file_beside
from headstart.report.binding.front_matter import results_file
from headstart.report.binding.syntax import binds, tokens
from headstart.report.building.page import SitePage, Sources

_INCLUDE = re.compile(r"""\{%-?\s*include\s+["']results\.md["']""")


def is_results_page(source: str) -> bool:
    return bool(_INCLUDE.search(source)) and any(
        token.kind == "statement" and _INCLUDE.match(token.text) for token in tokens(source)
    )


def download_of(results: Path, page: SitePage, default: Path) -> str:
    """Always under the same file name, which the results page's commands use."""
    if results.resolve() == default.resolve():
        return DOWNLOAD
    path = os.path.normpath(results).removeprefix(os.path.normpath(page.root)).replace(os.sep, "/")
    name = re.sub(r"[^A-Za-z0-9]+", "-", results.stem)
    return f"downloads/{name}-{fingerprint(path)[:6]}/{DOWNLOAD}"


def _files(results: Path, root: Path, default: Path) -> dict[str, str | None]:
    """Where a further study is kept. A path outside the site's folder is not published."""
    if results.resolve() == default.resolve():
        return {}
    files = {"study_file": study_file_beside(results), "results_file": results}
    places = {name: Path(os.path.relpath(path, root)) for name, path in files.items()}
    return {
        name: each.name if ".." in each.parts else each.as_posix() for name, each in places.items()
    }


class _Study(NamedTuple):
    results_pages: list[str]
    articles: list[str]
    """Its home pages, or if it has none, the first page that binds it."""


@lru_cache(maxsize=8)
def _study(sources: Sources, results: Path, root: Path, default: Path) -> _Study:
    own = {
        name: source
        for name, source in sorted(sources)
        if results_file(source, root, default).resolve() == results
    }
    tables = [name for name, source in own.items() if is_results_page(source)]
    tables = tables or [name for name in own if name == "results.md"]
    bound = [name for name in own if name not in tables and ("/" not in name or binds(own[name]))]
    homes = [name for name in bound if Path(name).name.startswith("index.")]
    return _Study(tables, homes or [name for name in bound if binds(own[name])][:1] or ["index.md"])


def links(page: SitePage, results: Path, default: Path) -> dict[str, str | None]:
    """To the results page, the article and the download of the study that a page binds."""

    def nearest(names: list[str]) -> str | None:
        addresses = map(page.address, names)
        return min(addresses, key=lambda address: address.count("/"), default=None)

    study = _study(page.sources(), results.resolve(), page.root, default)
    return _files(results, page.root, default) | {
        "results": "" if page.name in study.results_pages else nearest(study.results_pages),
        "article": nearest(study.articles),
        "download": page.address(download_of(results, page, default)),
    }
