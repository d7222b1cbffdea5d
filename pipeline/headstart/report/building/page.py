"""What the extension needs of a site generator."""

import posixpath
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from headstart.report.binding.bound import Fault
from headstart.report.building.naming import escaped

Sources = tuple[tuple[str, str], ...]
"""The name and the source of each page of a site."""


@dataclass(frozen=True)
class SitePage(ABC):
    """The page that is being built. Pages and downloads are named by their path within the site."""

    root: Path
    """The folder of mkdocs.yml."""
    config: Any
    name: str
    meta: dict[str, Any]

    @property
    def docs(self) -> Path:
        return self.root / str(self.config["docs_dir"])

    @property
    def path(self) -> str:
        """As its author would type it."""
        return f"{self.docs.name}/{self.name}"

    @property
    def has_own_typesetter(self) -> bool:
        """Arithmatex only marks formulas, for a script that the site must load."""
        is_marked = "pymdownx.arithmatex" in self.config["markdown_extensions"]
        theme = self.config["theme"]
        overrides = getattr(theme, "custom_dir", None) or dict(theme).get("custom_dir")
        return is_marked and bool(self.config["extra_javascript"] or overrides)

    @property
    def is_previewed(self) -> bool:
        return False

    @abstractmethod
    def source(self) -> str:
        """As its author wrote it."""

    @abstractmethod
    def sources(self) -> Sources: ...

    @abstractmethod
    def address(self, name: str) -> str:
        """What a link on this page must say, to lead to a page or a download."""

    @abstractmethod
    def follow(self, results: Path) -> None:
        """Has the page built again whenever the file changes."""

    @abstractmethod
    def offer(self, results: Path, download: str) -> None:
        """Publishes the very file that the numbers came from."""

    @abstractmethod
    def name_site(self, name: str) -> None: ...

    def set_meta(self, key: str, text: str) -> None:
        self.meta[key] = escaped(text)

    def report(self, faults: Sequence[Fault]) -> None:
        from mkdocs.exceptions import PluginError  # the one kind shown without a traceback

        raise PluginError("\n".join(map(str, faults)))


def relative(target: str, start: str) -> str:
    """One address within the site, as seen from another."""
    path = posixpath.relpath(f"/{target}", f"/{posixpath.dirname(start)}")
    return path + "/" * (target.endswith("/") or not target)
