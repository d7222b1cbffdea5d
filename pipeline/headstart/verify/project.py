"""A study's site, as its mkdocs.yml describes it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from markdown import markdown
from mkdocs.config import load_config
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import MkDocsException
from mkdocs.structure.files import get_files

from headstart.errors import InputError
from headstart.paths import CACHE, RESULTS
from headstart.report.binding.syntax import binds
from headstart.report.cache import Cache
from headstart.verify import EXTENSION
from headstart.verify.formats import front_matter_of
from headstart.verify.texts import read_text

ARTICLE = "index.md"
_FOLDER_META = ".meta.yml"  # where Material keeps the front matter that a folder's pages share


@dataclass(frozen=True)
class Project:
    file: Path
    config: MkDocsConfig

    @property
    def results(self) -> Path:
        settings = self.config.mdx_configs.get(EXTENSION, {})
        return self.file.parent / str(settings.get("results", RESULTS))

    @property
    def sources(self) -> Path:
        return Path(self.config.docs_dir)

    @property
    def build(self) -> Path:
        return Path(self.config.site_dir)

    @property
    def cache(self) -> Cache:
        return Cache(self.file.parent / CACHE)

    @property
    def article(self) -> Path | None:
        return self.sources / ARTICLE if (self.sources / ARTICLE).is_file() else None

    @cached_property
    def pages(self) -> list[Path]:
        with mkdocs_errors(self.file):
            files = get_files(self.config).documentation_pages()
        return [self.sources / file.src_uri for file in files]

    @cached_property
    def bound_pages(self) -> list[Path]:
        """The article, and every other page that binds something."""
        return [page for page in self.pages if page == self.article or binds(read_text(page))]

    def is_exempt(self, page: Path) -> bool:
        """Whether it says `article: false`, or else the nearest .meta.yml of its folders does."""
        folders = (folder for folder in page.parents if folder.is_relative_to(self.sources))
        files = (folder / _FOLDER_META for folder in folders)
        texts = [read_text(page), *(f"---\n{read_text(f)}\n---\n" for f in files if f.is_file())]
        marks = (front_matter_of(text).get("article") for text in texts)
        return next((mark for mark in marks if mark is not None), True) is False

    def convert(self, source: str) -> str:
        """Markdown that is already bound, as HTML."""
        extensions = [name for name in self.config.markdown_extensions if name != EXTENSION]
        return markdown(source, extensions=extensions, extension_configs=self.config.mdx_configs)


def read_project(file: Path, site_dir: Path | None = None) -> Project:
    with mkdocs_errors(file):
        config = load_config(str(file), site_dir=site_dir and str(site_dir.absolute()))
    if EXTENSION not in config.markdown_extensions:
        raise InputError(f"{file}: binds no numbers. Add {EXTENSION} to its markdown_extensions.")
    return Project(file, config)


@contextmanager
def mkdocs_errors(file: Path) -> Iterator[None]:
    """MkDocs logs the cause and raises only a summary. This raises the cause, and logs nothing."""
    logger, causes = logging.getLogger("mkdocs"), list[str]()

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            causes.append(record.getMessage())

    logger.addHandler(collector := Collector(logging.ERROR))
    try:
        yield
    except (MkDocsException, OSError, UnicodeError) as error:
        raise InputError(f"{file}: {' '.join(causes) or error}") from None
    finally:
        logger.removeHandler(collector)
