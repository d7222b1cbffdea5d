"""The base install's commands, as a user meets them."""

import re
import shlex
import subprocess
import sys
import urllib.request
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from bs4 import BeautifulSoup

from headstart.results.file import write_results
from tests.conftest import ROOT, require_program
from tests.verify.studies import faults, headstart, messages, module, program, results

NAME = r"=<b>x</b> *y* {{ 7 }} $\alpha$"
TITLE = "<i>Ours</i>: & {{ 8 }}"
TABLE = f"study,model,target,train_size,mae\n{TITLE},{NAME},delta,100,1.25\n,b,direct,100,3.5\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("runs.csv").write_text(TABLE)


def test_from_a_table_to_a_deployed_site(tmp_path, monkeypatch):
    git = require_program("git")
    assert headstart("init", "study", "--from", "runs.csv").exit_code == 0
    program(git, "init", "--bare", "remote.git")
    monkeypatch.chdir("study")
    program(git, "init")
    program(git, "config", "user.name", "Test")
    program(git, "config", "user.email", "test@example.org")
    program(git, "remote", "add", "origin", tmp_path / "remote.git")
    program(git, "add", ".")
    program(git, "commit", "--message", "Start")

    module("mkdocs", "gh-deploy", "--strict")

    html = program(git, "show", "gh-pages:index.html", cwd=tmp_path / "remote.git")
    page = BeautifulSoup(html, "html.parser")
    assert f"1.25 kcal/mol, which {NAME} reaches" in " ".join(page.article.text.split())
    assert (page.h1.text.rstrip("¶"), page.select("b, i")) == (TITLE, [])
    assert "results.parquet" in program(git, "ls-tree", "gh-pages", cwd=tmp_path / "remote.git")
    assert program(git, "status", "--porcelain") == ""
    assert faults() == []
    (tmp_path / "deployed.html").write_text(html)
    assert faults(tmp_path / "deployed.html") == []


def test_import_says_what_it_did():
    assert "2 added, 0 replaced, 0 unchanged" in headstart("import", "runs.csv").stdout
    assert "0 added, 0 replaced, 2 unchanged" in headstart("import", "runs.csv").stdout
    assert "2 runs finished" in headstart("verify").stdout


def test_import_finds_the_study_from_a_subfolder(monkeypatch):
    headstart("init", "study", "--from", "runs.csv")
    Path("runs.csv").write_text(TABLE.replace("b,direct,100", "b,direct,200"))
    monkeypatch.chdir("study/site")
    done = headstart("import", "../../runs.csv", "--prune")
    assert "1 added, 0 replaced, 1 unchanged; 2 in all.\nRemoved b/direct/100/0." in done.stdout
    assert not Path("data").exists()


def test_verify_notices_an_edit_of_the_study_file_that_init_wrote(monkeypatch):
    headstart("init", "study", "--from", "runs.csv")
    monkeypatch.chdir("study")
    assert faults() == []
    study = Path("data/study.toml")
    study.write_text(study.read_text().replace("# licence", "licence"))
    assert "study.toml" in headstart("verify").stdout
    headstart("import", "../runs.csv", "--study", study)
    assert "study.toml" not in messages()


def test_no_step_leans_on_the_systems_encoding_or_line_ends(tmp_path):
    """Windows has other defaults for both."""
    Path("runs.csv").write_bytes(TABLE.replace(",b,", ",Δ-网,").replace("\n", "\r\n").encode())
    foreign = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    foreign |= {"PYTHONIOENCODING": "cp1252"}
    module("headstart", "init", "study", "--from", "runs.csv", env=foreign)
    study = tmp_path / "study"
    for path in [*study.rglob("*.md"), *study.rglob("*.toml"), study / "mkdocs.yml"]:
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    Path("more.csv").write_text("model,target,train_size,mae\nc,delta,100,2\n")
    more = ("import", "../more.csv", "--study", "data/study.toml", "--same-study")
    assert "not in this table" in module("headstart", *more, cwd=study, env=foreign)
    module("mkdocs", "build", "--strict", cwd=study, env=foreign)
    assert "Verified" in module("headstart", "verify", cwd=study, env=foreign)
    assert "Δ-网" in (study / "build" / "index.html").read_text("utf-8")


def test_the_readme_leads_to_the_manual(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    headstart("init", "study", "--from", "runs.csv")
    page = re.search(r"`headstart manual ([\w-]+)`", Path("study/README.md").read_text())[1]
    assert headstart("manual", page).stdout == (ROOT / f"site/manual/{page}.md").read_text()

    command = [sys.executable, "-m", "headstart", "manual"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            line = next(line for line in server.stdout if "http" in line)
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with direct.open(re.search(r"http://127\.0\.0\.1\S+", line)[0] + "own-results/") as got:
                assert "Your own results" in got.read().decode()
        finally:
            server.terminate()


def edit(path, change=lambda table: table, metadata=lambda text: text):
    with pq.ParquetFile(path) as file:
        table, description = file.read(), file.metadata.metadata[b"headstart"]
    pq.write_table(
        change(table).replace_schema_metadata({"headstart": metadata(description)}), path
    )


def with_mae(*values):
    def change(table):
        column = [*values, *table["mae"].to_pylist()[len(values) :]]
        return table.set_column(table.column_names.index("mae"), "mae", pa.array(column))

    return lambda path: edit(path, change)


DAMAGE = {
    "truncated": (lambda path: path.write_bytes(path.read_bytes()[:2000]), 2, "truncated"),
    "foreign": (lambda path: pq.write_table(pa.table({"a": [1]}), path), 2, "another kind"),
    "pandas": (lambda path: pd.read_parquet(path).to_parquet(path), 2, "dropped the metadata"),
    "newer": (
        lambda path: edit(path, metadata=lambda text: text.replace(b'version":2', b'version":99')),
        2,
        "Upgrade headstart",
    ),
    "duplicate": (lambda path: edit(path, lambda t: pa.concat_tables([t, t[:1]])), 1, "has 2 rows"),
    "nan": (with_mae(float("nan")), 1, "finite number"),
    "zero": (with_mae(0.0), 1, "greater than 0"),
    "edited": (with_mae(1.0), 1, "but its errors give"),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_file_is_named_by_every_command_and_left_alone(kind):
    damage, verify_status, cause = DAMAGE[kind]
    bad = Path("bad.parquet")
    write_results(bad, results())
    write_results(Path("good.parquet"), results())
    damage(bad)
    before = bad.read_bytes()
    for command, status in [
        ("verify --results bad.parquet", verify_status),
        ("diff good.parquet bad.parquet", 2),
        ("import runs.csv --output bad.parquet", 2),
    ]:
        done = headstart(*command.split())
        assert done.exit_code == status
        assert re.search(rf"bad\.parquet: .*{cause}", done.output), done.output
    assert bad.read_bytes() == before
    # A pandas copy has lost its description, but is still a table of runs.
    done = headstart("init", "new", "--from", bad)
    assert (done.exit_code, Path("new").exists()) == ((0, True) if kind == "pandas" else (2, False))


def test_every_fault_of_the_file_is_listed():
    write_results(Path("data/results.parquet"), results())
    with_mae(0.0, 1.0, 1.0)(Path("data/results.parquet"))
    assert len(messages().splitlines()) == 3


@pytest.mark.parametrize(
    "command",
    [
        "verify",
        "verify --source runs.csv",
        "import absent.csv",
        "import runs.csv --output runs.csv",
        "import runs.csv --output runs.csv/results.parquet",
        "import runs.csv --study runs.csv",
        "init runs.csv",
        "init runs.csv/new --from runs.csv",
        "init new --sheet x",
        "init new --unit eV",
        "init new --data runs.csv --from runs.csv",
        "init new --data absent.xyz",
        "init new --data runs.csv --set unit",
        "manual ../../README",
        "diff a b",
    ],
)
def test_bad_arguments(command):
    done = headstart(*command.split())
    assert (done.exit_code, Path("runs.csv").read_text()) == (2, TABLE)
    assert "Error: " in done.stderr


def test_the_manuals_examples_work(monkeypatch):
    """A block with a title is saved under that name, and a `sh` block is run, without MkDocs."""
    manual = ROOT / "site" / "manual"
    text = (manual / "own-results.md").read_text() + (manual / "verifying.md").read_text()
    commands = 0
    for kind, title, body in re.findall(r'```(\w+)(?: title="(.*?)")?\n(.*?)```', text, re.DOTALL):
        if title:
            Path(title).write_text(body)
        for line in body.splitlines() if kind == "sh" else ():
            name, *arguments = shlex.split(line, comments=True)
            if name == "cd":
                monkeypatch.chdir(arguments[0])
            elif name == "cp":
                Path(arguments[1]).write_bytes(Path(arguments[0]).read_bytes())
            elif name == "headstart":
                done = headstart(*arguments)
                assert done.exit_code == 0, f"{line}\n{done.output}"
                commands += 1
    assert commands >= 6
