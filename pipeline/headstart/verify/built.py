"""Level 3: the built site, against a build made now."""

import filecmp
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from difflib import SequenceMatcher
from itertools import zip_longest
from pathlib import Path

from bs4 import Tag

from headstart.errors import InputError
from headstart.verify import EXTENSION
from headstart.verify.documents import parse_html, read_html
from headstart.verify.findings import Check, Finding, counted, shown
from headstart.verify.project import Project, mkdocs_errors, read_project
from headstart.verify.texts import read_text

_CURE = "the build is stale or was edited. Run `mkdocs build`, or `zensical build`"
_BOUND = "[data-hs-value], [data-hs-claim], [data-hs-figure]"
_CONTROLS = ["a", "button", "footer", "header", "label", "nav"]


def check_build(project: Project, results: Path, build: Path) -> Check:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        fresh = Path(folder)
        _build(project.file.absolute(), results.absolute(), fresh)
        # Plugins move and add pages, so only a build can tell which there are.
        pages = sorted(page.relative_to(fresh) for page in fresh.rglob("*.html"))
        problems = [
            (build / page, problem)
            for page in pages
            for problem in _page_problems(build / page, fresh / page)
        ]
        problems += _download_problems(build, fresh)
    for page in sorted(build.rglob("*.html")):
        if page.relative_to(build) not in pages and _is_bound(page):
            problems.append((page, "prints bound values, but no source page gives them"))
    faults = [Finding("build", shown(path), None, problem) for path, problem in problems]
    notes = [Finding("build", shown(build), None, _CURE)] if faults else []
    summary = f"{counted(len(pages), 'page')} against a fresh build"
    return Check("build", shown(build), summary, faults, notes, checked="the built site")


def _build(config_file: Path, results: Path, folder: Path) -> None:
    from mkdocs.commands.build import build

    os.environ.setdefault("NO_MKDOCS_2_WARNING", "1")
    config = read_project(config_file, folder).config
    config.strict = False
    config.mdx_configs.setdefault(EXTENSION, {})["results"] = str(results)
    with mkdocs_errors(config_file), chdir(config_file.parent):
        config.plugins.on_startup(command="build", dirty=False)
        try:
            build(config)
        finally:
            config.plugins.on_shutdown()


def _download_problems(build: Path, fresh: Path) -> Iterator[tuple[Path, str]]:
    for wanted in sorted(fresh.rglob("*.parquet")):
        offered = build / wanted.relative_to(fresh)
        if not offered.is_file():
            yield offered, "is missing"
        elif not filecmp.cmp(offered, wanted, shallow=False):
            yield offered, "is not the current file"


def _is_bound(page: Path) -> bool:
    html = page.read_bytes()
    return b"data-hs-" in html and bool(parse_html(html.decode(errors="replace")).select(_BOUND))


def _page_problems(built: Path, fresh: Path) -> Iterator[str]:
    if not built.is_file():
        yield "is missing"
        return
    if filecmp.cmp(built, fresh, shallow=False):
        return
    try:
        pages = [parse_html(read_text(page)) for page in (built, fresh)]
    except InputError:
        yield "is not a readable page"
        return
    # The fresh page is MkDocs's. Zensical puts the same content into a frame of its own.
    by_zensical = pages[0].select_one("meta[name=generator][content^=zensical]") is not None
    for page in pages if by_zensical else ():
        _level_generators(page)
    markup = [_markup(page, whole=not by_zensical) for page in pages]
    seen, wanted = (_content(page) for page in pages)
    problems = [*_figure_problems(seen, wanted), *_text_problems(seen, wanted)]
    yield from problems or _frame_problems(*pages) or _markup_problems(*markup)


def _content(page: Tag) -> Tag:
    return page.select_one("article") or page.select_one("main, [role=main]") or page


def _level_generators(page: Tag) -> None:
    """Takes out what each generator does in its own way, such as spelling a path in the site."""
    for element in page.select("#__skip"):
        element.extract()
    for element in page.select("[data-search-exclude]"):
        del element["data-search-exclude"]
    for key in ("href", "src"):
        for element in page.select(f"[{key}]:not([{key}*=':'], [{key}^='//'])"):
            element[key] = str(element[key]).partition("#")[2]


def _markup(page: Tag, *, whole: bool) -> list[str]:
    """Each element as it opens, with its own text."""
    content = _content(page)
    elements = page.find_all() if whole else [*content.parents, content, *content.find_all()]
    return [
        f"<{element.name}{''.join(f' {k}={v!r}' for k, v in sorted(element.attrs.items()))}>"
        + " ".join(" ".join(element.find_all(string=True, recursive=False)).split())
        for element in elements
    ]


def _markup_problems(seen: list[str], wanted: list[str]) -> list[str]:
    for built, fresh in zip_longest(seen, wanted, fillvalue="nothing"):
        if built != fresh:
            pairs = enumerate(zip_longest(built, fresh))
            start = max(next(at for at, (one, other) in pairs if one != other) - 40, 0)
            has, due = (each[start : start + 120] for each in (built, fresh))
            return [f"its markup has {has}, where {due} is due"]
    return []


def _frame_problems(seen: Tag, wanted: Tag) -> list[str]:
    """Text around the content. The generators word their controls differently."""
    for page in (seen, wanted):
        if (content := _content(page)) is not page:
            content.extract()
    # Zensical may put a page's name in the navigation before the site's, where MkDocs does not.
    due = {part for text in wanted.strings for part in text.strip().split(" - ")}
    return [
        f'outside its content it reads "{text.strip()[:120]}", which no source gives'
        for text in seen.strings
        if not due.issuperset(text.strip().split(" - "))
        and (re.search(r"\d", text) or not text.find_parent(_CONTROLS))
    ]


def _figure_problems(seen: Tag, wanted: Tag) -> Iterator[str]:
    """Compares the figures with their downloads, and takes them out of both pages."""
    figures = (
        [each.extract() for each in page.select("[data-hs-figure]")] for page in (seen, wanted)
    )
    for built, fresh in zip_longest(*figures):
        if fresh is None:
            yield f"the figure {built['data-hs-figure']} has no source"
        elif built != fresh:
            yield f"the figure {fresh['data-hs-figure']} is not what the file gives now"


def _text_problems(seen: Tag, wanted: Tag) -> Iterator[str]:
    built, fresh = (read_html(page).text.replace("¶", " ").split() for page in (seen, wanted))
    for change, start, end, low, high in SequenceMatcher(None, built, fresh).get_opcodes():
        if change != "equal":
            reads, should = " ".join(built[start:end]), " ".join(fresh[low:high])
            context = " ".join(built[max(start - 6, 0) : start])
            yield f'after "{context}" it reads "{reads[:120]}", where "{should[:120]}" is due'
