"""The manual's examples work, and its tables hold every key, column and command."""

import re
import shlex
import subprocess
import sys
import tomllib

import click
import pytest

from headstart.cli import main
from headstart.results.description import Description
from headstart.results.file import read_results
from headstart.results.schema import Run
from headstart.study.file import ControlSpec, Grid, ModelSpec, Study
from headstart.training.protocol import Protocol
from tests.conftest import ROOT
from tests.manual import code_blocks
from tests.studies import headstart, write_study

MANUAL = ROOT / "site" / "manual"
PAGES = sorted(path.stem for path in MANUAL.glob("*.md"))


def first_cells(page, heading):
    """The code names in the first column of the table whose first heading is this."""
    table = (MANUAL / f"{page}.md").read_text().split(f"\n| {heading} |")[1].split("\n\n")[0]
    rows = [line.split("|") for line in table.splitlines()[2:]]
    return {name: row[2].strip() for row in rows for name in re.findall(r"`\[*(\w+)", row[1])}


@pytest.mark.parametrize(
    ("page", "heading", "record"),
    [
        ("study-file", "Key or table", Study),
        ("study-file", "`[grid]`", Grid),
        ("study-file", "`[protocol]`", Protocol),
        ("study-file", "`[models.ID]`", ModelSpec),
        ("study-file", "`[[controls]]`", ControlSpec),
        ("results-format", "Column", Run),
        ("results-format", "Field", Description),
    ],
)
def test_a_table_lists_every_field(page, heading, record):
    assert first_cells(page, heading).keys() == record.model_fields.keys()


def test_the_protocols_defaults_are_as_stated():
    stated = first_cells("study-file", "`[protocol]`")
    text = "\n".join(f"{key} = {value.strip('`')}" for key, value in stated.items())
    assert tomllib.loads(text) == Protocol().model_dump()


def test_every_command_line_parses_and_every_command_is_shown():
    lines = [
        line for page in PAGES for block in code_blocks(page, "sh") for line in block.splitlines()
    ]
    shown = set()
    for words in (shlex.split(re.split(" > | && ", line)[0], comments=True) for line in lines):
        if words[:1] == ["headstart"]:
            command = main.commands[words[1]]
            _, left_over, _ = command.make_parser(click.Context(command)).parse_args(words[2:])
            assert not left_over
            shown.add(words[1])
    assert shown == main.commands.keys()


def test_the_example_study_file_runs(tmp_path):
    study = write_study(tmp_path)
    study.write_text("\n".join(code_blocks("study-file", "toml")))
    headstart("run", study, "--only", "sorf/delta/50", "--workers", 1)
    results = read_results(tmp_path / "results.parquet")
    assert (len(results.finished), len(results.missing)) == (1, 8)
    assert results.description.models[1].name == "Kernel model"


def test_the_example_of_reading_results_runs():
    [script] = code_blocks("results-format", "python")
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    lowest = min(run.mae for run in read_results(ROOT / "data" / "results.parquet").finished)
    assert float(printed.split()[-1]) == pytest.approx(lowest, rel=1e-5)
