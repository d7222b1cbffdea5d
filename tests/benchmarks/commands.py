"""Everyday commands on the example study, each beside the imports that it cannot avoid.

    python -m tests.benchmarks.commands

Wall time of whole processes, so it needs an idle machine.
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ase.build import molecule

from tests.conftest import ROOT
from tests.studies import write_study

REPEATS = 5
NEEDS = {
    "mpnn/direct": "torch, numba, ase",
    "sorf/delta": "torch, numba, ase, qmllib.representations, tblite.interface",
    "esorf/delta": "torch, numba, ase, qmllib.representations, tblite.interface",
    "schnet/delta": "schnetpack, numba, tblite.interface",
    "mace/delta": "mace.modules, numba, tblite.interface",
}


def seconds(*arguments, cwd):
    start = time.perf_counter()
    subprocess.run([sys.executable, *map(str, arguments)], cwd=cwd, check=True, capture_output=True)
    return time.perf_counter() - start


def compare(work, command, imports, folder, before=lambda: None):
    ours, theirs = [], []
    for _ in range(1 + REPEATS):  # the first fills the user's cache of compiled code
        before()
        ours.append(seconds("-m", "headstart", *command, cwd=folder))
        theirs.append(seconds("-c", f"import {imports}", cwd=folder))
    ours, theirs = statistics.median(ours[1:]), statistics.median(theirs[1:])
    print(f"| {work} | {ours:.2f} s | {theirs:.2f} s | {ours / theirs:.2f} |", flush=True)


def main():
    print("| Work | Ours | Imports alone | Ratio |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        example, small = Path(name, "example"), Path(name, "small")
        example.mkdir()
        for file in ("study.toml", "molecules.parquet", "results.parquet"):
            shutil.copy(ROOT / "data" / file, example)

        def empty_cache():
            shutil.rmtree(example / ".headstart", ignore_errors=True)

        compare(
            "`run`, nothing to do, no cache", ["run", "study.toml"], "torch", example, empty_cache
        )
        dry_run = ["run", "study.toml", "--dry-run"]
        compare("`run --dry-run`, nothing to do", dry_run, "torch", example)
        study = example / "study.toml"
        study.write_text(study.read_text().replace("sizes = [100,", "sizes = [50, 100,"))
        compare("`run --dry-run`, a size to do, cached", dry_run, "torch", example)

        write_study(small, models=[run.partition("/")[0] for run in NEEDS], epochs=1)
        seconds("-m", "headstart", "run", "study.toml", "--only", ",".join(NEEDS), cwd=small)
        molecule("CH3CH2OH").write(small / "one.xyz")
        for run, imports in NEEDS.items():
            command = ["predict", f"{run}/40", "one.xyz", "--results", "results.parquet"]
            compare(f"`predict`, one molecule, `{run}`", command, imports, small)


if __name__ == "__main__":
    main()
