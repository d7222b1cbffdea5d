"""Small synthetic studies, and sites built from them."""

import os
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from bs4 import BeautifulSoup
from markdown import markdown

from headstart.report.binding.bind import bind
from headstart.report.points import PointIndex
from headstart.results.description import Description, ModelInfo
from headstart.results.file import write_results
from headstart.results.schema import Results, Run
from tests.conftest import ROOT, require_program
from tests.synthetic import synthetic_results

RESULTS_PAGE = '{% include "results.md" %}'
HOSTILE = [
    '<img src=x onerror="window.hacked=1"></svg></style>',
    "**bold** _it_ `code` [link](x) a|b # {: .c } :smile: &amp;",
    '{{ 7 * 7 }} {% raw %} {# x #} " datum.x',
    r"$\frac{a}{b}$ \(x\) ^2^ --- ...",
    "=HYPERLINK(1+1)",
]
ENVIRONMENT = {k: v for k, v in os.environ.items() if k != "HEADSTART_RESULTS"} | {
    "NO_MKDOCS_2_WARNING": "1"
}
SUB_PATH = "/group/study/"
_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def run(model, target, size, mae, seed=0, **columns):
    return Run(
        model=model, target=target, train_size=size, seed=seed, mae=mae, imported=True, **columns
    )


def imported(*runs, needs_baseline=(), **described):
    """Runs with few columns, whose values a test chooses."""
    models = [
        ModelInfo(id=model, name=model.upper(), needs_baseline=model in needs_baseline)
        for model in dict.fromkeys(each.model for each in runs)
    ]
    return Results(Description(title="Invented", models=models, **described), runs)


def described(results, **changes):
    return replace(results, description=results.description.model_copy(update=changes))


def with_gaps(results, failed, missing):
    """`failed` and `missing` are the leading parts of run ids."""
    runs = [
        Run(**each.id._asdict(), status="failed", failure="the loss diverged")
        if each.id[: len(failed)] == failed
        else each
        for each in results.runs
        if each.id[: len(missing)] != missing
    ]
    return replace(results, runs=tuple(runs))


def hostile_results():
    results = synthetic_results(models=len(HOSTILE), sizes=(100, 500), deviation=True)
    old = results.description
    models = [
        model.model_copy(update={"name": name, "summary": name})
        for model, name in zip(old.models, HOSTILE, strict=True)
    ]
    everything = " ".join(HOSTILE)
    return described(
        results,
        title=everything,
        models=tuple(models),
        article_url="javascript:window.hacked=1",
        data=old.data.model_copy(update={"credit": everything, "url": " JavaScript:alert(1)"}),
        baseline=old.baseline.model_copy(update={"name": everything}),
    )


def read(source, results, figures=True):
    """The page as a reader gets it, without a site generator."""
    bound = bind(source, PointIndex(results))
    bound.raise_faults()
    html = markdown(bound.markdown, extensions=["extra", "admonition", "toc", "pymdownx.details"])
    return BeautifulSoup(bound.expand(html) if figures else html, "html.parser")


def words(element):
    return " ".join(element.get_text().split())


def make_site(folder, results, article):
    (folder / "site").mkdir(parents=True)
    settings = (ROOT / "mkdocs.yml").read_text()
    (folder / "mkdocs.yml").write_text(settings[: settings.index("\nnav:")])
    shutil.copy(ROOT / "site/results.md", folder / "site")
    (folder / "site/index.md").write_text(article, "utf-8")
    write_results(folder / "data/results.parquet", results)
    return folder


def build(folder, *options, generator="mkdocs", python=()):
    command = [sys.executable, *python, "-m", generator, "build", *options]
    return subprocess.run(
        command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True, check=False
    )


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    program = require_program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_QUIET)


class _Host(SimpleHTTPRequestHandler):
    def translate_path(self, path):
        inside = path.startswith(SUB_PATH)
        return super().translate_path(path.removeprefix(SUB_PATH) if inside else "/elsewhere")

    def send_error(self, code, *arguments):
        self.send_response(code)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(Path(self.directory, "404.html").read_bytes())

    def log_message(self, *arguments):
        pass


@contextmanager
def hosted(built):
    """The address of a built site, served as GitHub Pages would: under a sub-path, with its 404."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Host, directory=built)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}{SUB_PATH}"
        finally:
            server.shutdown()
