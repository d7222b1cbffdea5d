"""Which pages of a site belong to one study, where a site has several."""

import os
import re
from pathlib import Path

from headstart.files import fingerprint
from headstart.paths import DOWNLOAD
from headstart.report.binding.front_matter import results_file
from headstart.report.binding.syntax import binds, tokens
from headstart.report.building.page import SitePage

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


def links(page: SitePage, results: Path, default: Path) -> dict[str, str | None]:
    """To the results page, the article and the download of the study that a page binds."""
    sources = {name: page.source(name) for name in page.pages()}
    own = sorted(
        (
            name
            for name, source in sources.items()
            if results_file(source, page.root, default).resolve() == results.resolve()
        ),
        # The nearest first, so that a translation in a folder of its own keeps to itself.
        key=lambda name: (page.address(name).count("../"), name.count("/"), name),
    )
    tables = [name for name in own if is_results_page(sources[name])]
    tables += [name for name in own if name == "results.md"]
    articles = (name for name in own if name not in tables and binds(sources[name]))
    homes = [name for name in own if Path(name).name.startswith("index.") and name not in tables]
    home = next((name for name in homes if "/" not in name or binds(sources[name])), None)
    article = home or next(articles, None) or "index.md"
    return {
        "results": "" if page.name in tables else page.address(tables[0]) if tables else None,
        "article": page.address(article),
        "download": page.address(download_of(results, page, default)),
    }
