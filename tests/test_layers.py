"""Imports run one way, and publishing needs no compute library."""

import ast
import re
import subprocess
import sys

import pytest

from tests.conftest import ROOT

PACKAGE = ROOT / "pipeline" / "headstart"
ROWS = [
    line.split("|")[1:-1]
    for line in (ROOT / "site" / "manual" / "architecture.md").read_text().splitlines()
    if re.match(r"\| `\w+/`", line)
]
STARTS = {folder.strip(" `/"): start.strip(" `") for folder, _, start, _ in ROWS}
MAY_IMPORT = {row[0].strip(" `/"): {*re.findall(r"`(\w+)`", row[3])} for row in ROWS[:-1]}
COMPUTE = {"ase", "distributed", "numba", "rdkit", "scipy", "tblite", "torch"}


def layers_imported(paths):
    names = set()
    for node in (node for path in paths for node in ast.walk(ast.parse(path.read_text()))):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            names |= {f"{node.module}.{alias.name}" for alias in node.names}
    parts = {name.split(".")[1] for name in names if name.startswith("headstart.")}
    return parts & {*MAY_IMPORT, "commands", "cli"}


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_imports_run_one_way(layer):
    assert layers_imported((PACKAGE / layer).rglob("*.py")) - {layer} == MAY_IMPORT[layer]


def test_the_manual_lists_every_folder_after_all_that_it_imports():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == STARTS.keys()
    assert all((PACKAGE / folder / start).is_file() for folder, start in STARTS.items())
    order = list(STARTS)
    assert all(used <= {*order[: order.index(layer)]} for layer, used in MAY_IMPORT.items())


def test_the_shared_modules_import_no_layer():
    shared = [
        path for path in PACKAGE.glob("*.py") if path.stem not in ("__init__", "__main__", "cli")
    ]
    assert not layers_imported(shared)


@pytest.mark.parametrize(
    ("modules", "unwanted"),
    [
        ("cli", COMPUTE | {"numpy", "pandas", "pydantic"}),
        ("study.stated importing.joining scaffold.folder report.extension results.merge", COMPUTE),
    ],
)
def test_light_modules_stay_light(modules, unwanted):
    imports = "; ".join(f"import headstart.{module}" for module in modules.split())
    script = f"import sys; {imports}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not unwanted & {*loaded}
