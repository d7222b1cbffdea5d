"""A synthetic study folder, and the command line as a user meets it."""

import json
import os
import subprocess
import sys
from dataclasses import replace

from click.testing import CliRunner

from headstart.cli import main
from headstart.results.file import write_results
from headstart.results.scores import scorer
from tests.conftest import ROOT
from tests.synthetic import synthetic_results

ARTICLE = """\
---
title: Synthetic
---

# What {{ count("models") }} models show

We use QM9 at B3LYP/6-31G(2df,p), from {{ literal("2014") }}, with {{ count("pool") }} in the pool.
On the head start, {{ name("m0") }} reaches {{ mae("m0", "delta", 500) }} kcal/mol and
{{ name("m1") }} reaches **{{ mae("m1", "delta", 500) }}** kcal/mol. Sizes are {{ sizes() }}.

{% claim mae("m0", "delta", 500) < mae("m0", "direct", 500) %}
The head start helps.
{% endclaim %}
It cuts the error by {{ (1 - mae("m0", "delta", 500) / mae("m0", "direct", 500)) | percent }},
or {{ error_ratio("m0", 500) }}×. The best model is {{ best("delta") }}.

## Two slopes

1. Take {{ name("m0") }} first. Its slope is {{ slope("m0", "delta") }}.
2. Then there is {{ name("m1") }}. Its slope is {{ slope("m1", "delta") }}.

The interval is {{ interval("m1", "direct", 100) }} kcal/mol, with `--workers 2`.

{{ table("learning-curves", "delta") }}

This closing remark has no figures.
"""


def results():
    return synthetic_results(models=2, sizes=(100, 500), seeds=(0, 1), test_structures=60)


def scaled(study, model, target, factor):
    """As if that model had been trained again."""
    score = scorer(study.description)
    runs = [
        run.model_copy(update={"errors": run.errors * factor, **score(run.errors * factor)})
        if (run.model, run.target) == (model, target)
        else run
        for run in study.runs
    ]
    return replace(study, runs=tuple(runs))


def make_folder(folder, article=ARTICLE):
    write_results(folder / "data" / "results.parquet", results())
    (folder / "site").mkdir()
    (folder / "site" / "index.md").write_text(article)
    (folder / "mkdocs.yml").write_text((ROOT / "mkdocs.yml").read_text().partition("\nnav:")[0])
    return folder


def headstart(*arguments):
    """Anything that would print a traceback is raised."""
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def faults(*arguments):
    done = headstart("verify", "--json", *arguments)
    report = json.loads(done.stdout)
    assert (done.exit_code, report["ok"]) == ((1, False) if report["faults"] else (0, True))
    return report["faults"]


def messages(*arguments):
    return "\n".join(fault["message"] for fault in faults(*arguments))


def program(*command, cwd=None, env=None):
    environment = os.environ | {"NO_MKDOCS_2_WARNING": "1"} | (env or {})
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def module(name, *arguments, cwd=None, env=None):
    return program(sys.executable, "-m", name, *arguments, cwd=cwd, env=env)
