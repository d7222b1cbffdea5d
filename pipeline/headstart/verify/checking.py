"""Decides which levels apply, and runs them. Each imports only what it needs."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from headstart.errors import InputError
from headstart.paths import DOWNLOAD, RESULTS, SITE_CONFIG, in_study_folder, study_file_beside
from headstart.results.contradictions import contradictions
from headstart.results.file import InvalidResultsError, read_results
from headstart.results.schema import Results
from headstart.verify import EXTENSION
from headstart.verify.findings import Check, Finding, clipped, counted, shown
from headstart.verify.study_file import unreflected

if TYPE_CHECKING:
    from headstart.report.points import PointIndex
    from headstart.verify.bindings import Binding
    from headstart.verify.project import Project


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
    accept: bool = False


@dataclass
class _Files:
    """The results files in use. Each is read and checked once."""

    main: Path
    project: Project | None
    complete: bool
    checks: list[Check] = field(default_factory=list)
    _results: dict[Path, Results] = field(default_factory=dict)
    _indexes: dict[Path, PointIndex] = field(default_factory=dict)

    def read(self, path: Path) -> Results:
        if (full := path.resolve()) not in self._results:
            self._results[full] = read_results(path)
            self.checks.append(check_file(path, self._results[full], self.complete))
        return self._results[full]

    def index_for(self, page: Path | None) -> PointIndex:
        from headstart.report.binding.front_matter import results_file
        from headstart.report.points import PointIndex
        from headstart.verify.texts import read_text

        root = self.project.file.parent if self.project else Path()
        path = results_file(read_text(page), root, self.main) if page else self.main
        if (full := path.resolve()) not in self._indexes:
            self._indexes[full] = PointIndex(self.read(path))
        return self._indexes[full]


def find_project(config: Path | None) -> Project | None:
    """The site that `config` describes, or else the study folder's, if it binds numbers."""
    own = in_study_folder(SITE_CONFIG)
    if config is None and not (own.is_file() and EXTENSION.encode() in own.read_bytes()):
        return None
    from headstart.verify.project import read_project

    return read_project(config or own)


def verify(request: Request) -> list[Check]:
    # Someone else's site may be here by chance; but if it is all there is to check, it must bind.
    config = in_study_folder(SITE_CONFIG)
    means_site = request.build or (not request.results and config.is_file())
    project = find_project(request.config or (config if means_site else None))
    files = _Files(request.results or _default_results(project), project, request.complete)
    try:
        files.read(files.main)
        checks = _page_checks(request, project, files)
    except InvalidResultsError as error:
        name, summary = shown(error.path), "nothing is checked against an invalid file"
        faults = [Finding("file", name, None, fault) for fault in error.faults]
        checks = [Check("file", name, summary, faults, checked=f"the format of {name}")]
    return files.checks + checks


def _default_results(project: Project | None) -> Path:
    if project:
        return project.results
    own = in_study_folder(RESULTS)
    return Path(DOWNLOAD) if Path(DOWNLOAD).is_file() and not own.is_file() else own


def check_file(path: Path, results: Results, complete: bool) -> Check:
    """Level 1, for a file that has passed the rules of reading."""
    name, failed, missing = shown(path), results.failed, results.missing
    gaps = [f"run {run.id} failed: {clipped(run.failure or '')}" for run in failed]
    gaps += [f"run {run} is missing" for run in missing]
    found, unchecked = contradictions(results), ["that the runs took place as the file says"]
    study_file = study_file_beside(path)
    if study_file.is_file() and (difference := unreflected(study_file, results.description)):
        unchecked.append(f"{shown(study_file)}, which the results do not reflect")
        cure = "`headstart run`"
        if results.runs and not results.description.test_set:
            cure = f"`headstart import TABLE --study {shown(study_file)} --same-study`"
        told = f"the results do not reflect {shown(study_file)}: {difference.cause}. Run {cure}"
        (found if difference.is_contradiction else gaps).insert(0, told)
    recomputed = sum(run.errors is not None for run in results.finished)
    if stated := len(results.finished) - recomputed:
        unchecked.append(f"the mean errors of {counted(stated, 'run')} from a table")
    summary = (
        f"{counted(len(results.finished), 'run')} finished, {len(failed):,} failed, "
        f"{len(missing):,} missing; {recomputed:,} recomputed from per-molecule errors"
    )
    faults, notes = (
        [Finding("file", name, None, message) for message in messages]
        for messages in (found + gaps * complete, gaps * (not complete))
    )
    return Check("file", name, summary, faults, notes, f"{name} against itself", unchecked)


def _page_checks(request: Request, project: Project | None, files: _Files) -> list[Check]:
    of_articles = request.article or request.bindings
    if project is None or request.article:
        return _article_checks(request, project, files) if of_articles else []
    is_other_file = files.main.resolve() != project.results.resolve()
    if is_other_file and not (request.config or request.build or request.bindings):
        reason = f"it is built from {shown(project.results)}; add --config to check it all the same"
        return [Check("sources", shown(project.sources), reason)]
    checks = _site_checks(project, files, request.build or project.build)
    # The listed articles quote the site's own file.
    if of_articles or not is_other_file:
        checks += _article_checks(request, project, files)
    return checks


def _site_checks(project: Project, files: _Files, build: Path) -> list[Check]:
    from headstart.verify.built import check_build
    from headstart.verify.sources import check_sources, in_site_names

    bound = {page: files.index_for(page) for page in project.bound_pages}
    exempt = [page for page in project.pages if page not in bound and project.is_exempt(page)]
    others = [page for page in project.pages if page not in bound and page not in exempt]
    sources = check_sources(shown(project.sources), bound, others, exempt)
    sources.faults.extend(in_site_names(project))
    if not build.is_dir():
        return [sources, Check("build", shown(build), "it has not been built")]
    try:
        return [sources, check_build(project, files.main, build)]
    except InputError as error:
        cause = "its sources have faults" if sources.faults else clipped(str(error), 400)
        fault = Finding("build", shown(build), None, f"it cannot be built now: {cause}")
        return [sources, Check("build", shown(build), "no fresh build to compare with", [fault])]


def _article_checks(request: Request, project: Project | None, files: _Files) -> list[Check]:
    from headstart.verify.article import check_article
    from headstart.verify.bindings import BINDINGS, Binding, accept, read_bindings
    from headstart.verify.formats import MARKDOWN_SUFFIXES
    from headstart.verify.sources import check_sources, is_source
    from headstart.verify.texts import read_text

    own = project.file.parent / BINDINGS if project else in_study_folder(BINDINGS)
    file = request.bindings or own
    must_exist = request.bindings and not request.accept
    listed = read_bindings(file).articles if must_exist or file.is_file() else ()
    entries: dict[int | None, Binding] = dict(enumerate(listed))
    if article := request.article:
        entries = _entries_of(article, entries, request)
        if not (entries or request.source) and article.suffix.lower() in MARKDOWN_SUFFIXES:
            pages = [page.resolve() for page in project.bound_pages] if project else []
            if article.resolve() in pages or is_source(read_text(article)):
                return [check_sources(shown(article), {article: files.index_for(article)})]
        entries = entries or {None: Binding(file=article, source=request.source)}

    checks = []
    for place, entry in entries.items():
        if not (path := article or entry.file):
            raise InputError(f"{file}: names no `file`. Add it, or run `headstart verify ARTICLE`.")
        default = project.article if project and not entry.phrases else None
        binding = entry.model_copy(update={"source": request.source or entry.source or default})
        index = files.index_for(binding.source)
        check, new = check_article(path, index, binding, shown(file), project)
        if request.accept and new:
            accept(file, place, entry, new)
            binding = binding.model_copy(update={"accepted": (*binding.accepted, *new)})
            check, _ = check_article(path, index, binding, shown(file), project)
            told = (f'accepted in {shown(file)}: "{clipped(text)}"' for text in new)
            check.notes.extend(Finding("article", check.path, None, note) for note in told)
        checks.append(check)
    return checks


def _entries_of(
    article: Path, entries: dict[int | None, Binding], request: Request
) -> dict[int | None, Binding]:
    wanted = article.resolve()
    own = {at: each for at, each in entries.items() if (each.file or article).resolve() == wanted}
    if own or not request.bindings:
        return own
    if len(entries) < 2:
        return entries
    if request.accept:
        return {}
    raise InputError(f"{request.bindings}: none of its articles is {article}. Add it.")
