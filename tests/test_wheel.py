"""The wheel, in a clean environment outside the checkout. Needs a package index."""

import shutil
import subprocess
import sys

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


def reinstall(uv, environment, arguments, cwd):
    options = ("--python", environment, "--no-deps", "--reinstall")
    program(uv, "pip", "install", *options, *arguments, cwd=cwd)


def test_the_example_builds_and_its_workflow_installs_a_working_copy(uv, environment, tmp_path):
    assert "torch" not in program(uv, "pip", "list", "--python", environment)
    run(environment, "headstart init study", tmp_path)
    study = tmp_path / "study"
    run(environment, "mkdocs build --strict", study)

    workflow = yaml.safe_load((study / ".github" / "workflows" / "pages.yml").read_text())
    reinstall(uv, environment, [workflow["env"]["HEADSTART"]], study)
    assert "ok      build:" in run(environment, "headstart verify --build build", study)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree, committed."""
    git, copy = require_program("git"), tmp_path_factory.mktemp("repository")
    listed = program(git, "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in (name for name in listed.split("\0") if (ROOT / name).is_file()):
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, copy / name, follow_symlinks=False)
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.org")
    for arguments in (["init"], ["add", "."], [*author, "commit", "--message", "Copy"]):
        program(git, *arguments, cwd=copy)
    return copy


def zip_download(uv, repository, folder):
    program("git", "archive", "--output", folder / "main.zip", "HEAD", cwd=repository)
    shutil.unpack_archive(folder / "main.zip", folder / "main")
    return [folder / "main"]


def windows_clone(uv, repository, folder):
    defaults = ("--config", "core.symlinks=false", "--config", "core.autocrlf=true")
    program("git", "clone", *defaults, repository, folder / "clone")
    assert b"\r\n" in (folder / "clone" / "mkdocs.yml").read_bytes()
    return [folder / "clone"]


def git_address(uv, repository, folder):
    return [f"headstart @ git+{repository.as_uri()}"]


def source_archive(uv, repository, folder):
    program(uv, "build", "--python", sys.executable, "--sdist", "--out-dir", folder, repository)
    return list(folder.glob("*.tar.gz"))


def editable(uv, repository, folder):
    return ["--editable", repository]


@pytest.mark.parametrize(
    "way", [zip_download, windows_clone, git_address, source_archive, editable]
)
def test_each_way_of_installing_gives_a_whole_headstart(uv, environment, repository, tmp_path, way):
    reinstall(uv, environment, way(uv, repository, tmp_path), tmp_path)
    run(environment, "headstart init study", tmp_path)
    study = tmp_path / "study"
    run(environment, "mkdocs build --strict", study)
    assert "Verified" in run(environment, "headstart verify --build build", study)
    assert "# Your own data" in run(environment, "headstart manual own-data", study)
    assert str(tmp_path.parent) not in (study / ".github/workflows/pages.yml").read_text()
    assert "manual/" not in (study / "mkdocs.yml").read_text()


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
