"""Checking a large results file, and starting the command, each beside a pandas process.

The file is synthetic. Times are CPU seconds of whole processes, taken in turn.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from headstart.results.file import write_results
from tests.synthetic import synthetic_results

REPEATS = 7
SIZES = (1000, 2000, 5000, 10_000, 20_000, 50_000)


def cpu_seconds(arguments, folder):
    process = subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return usage.ru_utime + usage.ru_stime


def row(work, ours, peer, limit, folder):
    pairs = [(cpu_seconds(ours, folder), cpu_seconds(peer, folder)) for _ in range(REPEATS + 1)][1:]
    mine, theirs = map(statistics.median, zip(*pairs, strict=True))
    ratios = sorted(one / other for one, other in pairs)
    ratio = statistics.median(ratios)
    print(
        f"| {work} | {mine:.2f} s | {theirs:.2f} s | {ratio:.2f} ({ratios[0]:.2f} to "
        f"{ratios[-1]:.2f}) | below {limit}: {'met' if ratio < limit else 'MISSED'} |",
        flush=True,
    )


def main():
    print("| Work | headstart | pandas | Ratio (range) | Target |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        row("`--help`", ["-m", "headstart", "--help"], ["-c", "import pandas"], 1, folder)
        for errors in map(int, sys.argv[1:] or [49_235]):
            study = synthetic_results(models=6, sizes=SIZES, test_structures=errors)
            write_results(Path(folder, "results.parquet"), study)
            row(
                f"`verify`, {len(study.runs)} runs × {errors:,} errors",
                ["-m", "headstart", "verify", "--results", "results.parquet"],
                ["-c", "import pandas; pandas.read_parquet('results.parquet')"],
                3,
                folder,
            )


if __name__ == "__main__":
    main()
