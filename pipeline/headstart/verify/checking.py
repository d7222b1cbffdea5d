"""Decides which levels apply, and runs them. Each imports only what it needs."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from headstart.errors import InputError
from headstart.paths import RESULTS
from headstart.results.file import InvalidResultsError, read_results
from headstart.results.schema import Results
from headstart.verify import EXTENSION
from headstart.verify.findings import Check, Finding, counted, shown

if TYPE_CHECKING:
    from headstart.report.points import PointIndex
    from headstart.verify.bindings import Binding
    from headstart.verify.project import Project

CONFIG = Path("mkdocs.yml")


@dataclass(frozen=True)
class Request:
    """The command line. What it leaves out comes from the study folder."""

    article: Path | None = None
    results: Path | None = None
    config: Path | None = None
    build: Path | None = None
    source: Path | None = None
    bindings: Path | None = None
    complete: bool = False


def find_project(config: Path | None) -> Project | None:
    """The site that `config` describes, or else the one in this folder, if it binds numbers."""
    if config is None and not (CONFIG.is_file() and EXTENSION.encode() in CONFIG.read_bytes()):
        return None
    from headstart.verify.project import read_project

    return read_project(config or CONFIG)


def verify(request: Request) -> list[Check]:
    # Someone else's site may be here by chance; but if it is all there is to check, it must bind.
    means_site = request.build or (not request.results and CONFIG.is_file())
    project = find_project(request.config or (CONFIG if means_site else None))
    path = request.results or (project.results if project else RESULTS)
    try:
        results = read_results(path)
    except InvalidResultsError as error:
        faults = [Finding("file", shown(path), None, fault) for fault in error.faults]
        return [Check("file", shown(path), "nothing is checked against an invalid file", faults)]
    checks = [check_file(path, results, request.complete)]
    if not (project or request.article or request.bindings):
        return checks
    asked = request.article or request.config or request.build or request.bindings
    is_other_file = project is not None and path.resolve() != project.results.resolve()
    if project and is_other_file and not asked:
        reason = (
            f"it is built from {shown(project.results)}; pass --config to check it all the same"
        )
        return [*checks, Check("sources", shown(project.sources), reason, skipped=True)]

    from headstart.report.points import PointIndex

    index = PointIndex(results)
    if project and not request.article:
        checks += _site_checks(project, index, path, request.build)
    if is_other_file and not (request.article or request.bindings):
        return checks  # the listed articles quote the site's own file
    return checks + _article_checks(request, project, index)


def check_file(path: Path, results: Results, complete: bool) -> Check:
    """Level 1, for a file that has passed the rules of reading."""
    name, failed, missing = shown(path), results.failed, results.missing
    gaps = [f"run {run.id} failed: {run.failure}" for run in failed]
    gaps += [f"run {run} is missing" for run in missing]
    findings = [Finding("file", name, None, gap) for gap in gaps]
    recomputed = sum(run.errors is not None for run in results.finished)
    summary = (
        f"{counted(len(results.finished), 'run')} finished, {len(failed):,} failed, "
        f"{len(missing):,} missing; {recomputed:,} recomputed from per-molecule errors"
    )
    return Check("file", name, summary, findings if complete else [], [] if complete else findings)


def _site_checks(
    project: Project, index: PointIndex, results: Path, build: Path | None
) -> list[Check]:
    from headstart.verify.built import check_build
    from headstart.verify.sources import check_sources

    sources = check_sources(
        shown(project.sources), list(project.pages), index, index.description.notes
    )
    build = build or project.build
    if not build.is_dir():
        return [sources, Check("build", shown(build), "it has not been built", skipped=True)]
    try:
        return [sources, check_build(project, results, build)]
    except InputError as error:
        cause = "its sources have faults" if sources.faults else str(error)
        fault = Finding("build", shown(build), None, f"it cannot be built now: {cause}")
        return [sources, Check("build", shown(build), "no fresh build to compare with", [fault])]


def _article_checks(request: Request, project: Project | None, index: PointIndex) -> list[Check]:
    from headstart.verify.article import check_article
    from headstart.verify.bindings import BINDINGS, Binding, read_bindings
    from headstart.verify.documents import MARKDOWN_SUFFIXES, read_text
    from headstart.verify.sources import check_sources, is_source

    file = request.bindings or (project.file.parent if project else Path()) / BINDINGS
    bindings = list(read_bindings(file).articles) if request.bindings or file.is_file() else []
    if article := request.article:
        bindings = _bindings_of(article, bindings, request)
        if not (bindings or request.source) and article.suffix.lower() in MARKDOWN_SUFFIXES:
            pages = [page.resolve() for page in project.pages] if project else []
            if article.resolve() in pages or is_source(read_text(article)):
                return [check_sources(shown(article), [article], index)]
        bindings = bindings or [Binding(file=article)]

    checks = []
    for binding in bindings:
        if not (path := article or binding.file):
            raise InputError(f"{file}: names no `file`. Add it, or run `headstart verify ARTICLE`.")
        default = project.article if project and not binding.phrases else None
        binding = binding.model_copy(update={"source": request.source or binding.source or default})
        checks.append(check_article(path, index, binding, shown(file), project))
    return checks


def _bindings_of(article: Path, bindings: list[Binding], request: Request) -> list[Binding]:
    own = [each for each in bindings if (each.file or article).resolve() == article.resolve()]
    if own or not request.bindings:
        return own
    if len(bindings) != 1:
        raise InputError(f"{request.bindings}: none of its articles is {article}. Add it.")
    return bindings
