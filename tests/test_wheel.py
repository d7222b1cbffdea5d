"""The wheel, in a clean environment outside the checkout. Needs a package index."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.conftest import ROOT, require_program
from tests.studies import write_study
from tests.verify.studies import program


@pytest.fixture(scope="module")
def uv():
    return require_program("uv")


@pytest.fixture(scope="module")
def environment(uv, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    program(uv, "build", "--python", sys.executable, "--wheel", "--out-dir", folder, ROOT)
    program(uv, "venv", "--python", sys.executable, folder / "venv", cwd=folder)
    (wheel,) = folder.glob("*.whl")
    pinned = ("--constraint", ROOT / "constraints.txt")
    program(uv, "pip", "install", "--python", folder / "venv", *pinned, wheel, cwd=folder)
    return folder / "venv"


def run(environment, command, cwd):
    name, *arguments = command.split()
    return program(environment / "bin" / name, *arguments, cwd=cwd, env={"PYTHONPATH": ""})


def reinstall(uv, environment, requirement, cwd):
    options = ("--python", environment, "--no-deps", "--reinstall")
    program(uv, "pip", "install", *options, requirement, cwd=cwd)


def test_the_example_builds_and_its_workflow_installs_a_working_copy(uv, environment, tmp_path):
    assert "torch" not in program(uv, "pip", "list", "--python", environment)
    run(environment, "headstart init study", tmp_path)
    study = tmp_path / "study"
    run(environment, "mkdocs build --strict", study)

    workflow = yaml.safe_load((study / ".github" / "workflows" / "pages.yml").read_text())
    reinstall(uv, environment, workflow["env"]["HEADSTART"], study)
    assert "ok      build:" in run(environment, "headstart verify --build build", study)


def test_an_install_from_a_git_url_holds_the_example(uv, environment, tmp_path):
    git, clone = require_program("git"), tmp_path / "clone"
    for name in ("data", "pipeline", "site", "templates", ".github"):
        ignored = shutil.ignore_patterns("__pycache__", ".headstart")
        shutil.copytree(ROOT / name, clone / name, symlinks=True, ignore=ignored)
    for name in ("README.md", "mkdocs.yml", "pyproject.toml", ".gitignore"):
        shutil.copy(ROOT / name, clone)
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.org")
    for arguments in (["init"], ["add", "."], [*author, "commit", "--message", "Copy"]):
        program(git, *arguments, cwd=clone)

    reinstall(uv, environment, f"headstart @ git+{clone.as_uri()}", tmp_path)
    run(environment, "headstart init study", tmp_path)
    assert "Verified." in run(environment, "headstart verify", tmp_path / "study")
    assert str(clone) not in Path(tmp_path, "study/.github/workflows/pages.yml").read_text()


def test_running_a_study_asks_for_the_extra_and_works_with_it(uv, environment, tmp_path):
    study = write_study(tmp_path, models=("sorf",), targets=("delta",))
    refusal = subprocess.run([environment / "bin" / "headstart", "run", study], capture_output=True)
    assert refusal.returncode == 2
    assert b"needs the extra `compute`" in refusal.stderr

    (wheel,) = environment.parent.glob("*.whl")
    full = tmp_path / "venv"
    program(uv, "venv", "--python", sys.executable, full, cwd=tmp_path)
    pinned = ("--constraint", ROOT / "constraints.txt")
    program(uv, "pip", "install", "--python", full, *pinned, f"{wheel}[compute]", cwd=tmp_path)
    run(full, "headstart run study.toml --workers 1", tmp_path)
    assert "Verified." in run(
        full, "headstart verify --results results.parquet --complete", tmp_path
    )
    shutil.rmtree(full)  # gigabytes, where the installer could not link to its cache
