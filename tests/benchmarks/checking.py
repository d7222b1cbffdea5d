"""Checking a large results file, and starting the command, each beside a pandas process; and
checking a copy of an article at two lengths, which the argument `copies` does alone.

The file is synthetic. Times are CPU seconds of whole processes, taken in turn.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from itertools import islice, product
from pathlib import Path
from string import ascii_lowercase

from headstart.report.points import PointIndex
from headstart.results.file import write_results
from tests.report.expressions import evaluate
from tests.synthetic import synthetic_results

REPEATS = 7
SIZES = (1000, 2000, 5000, 10_000, 20_000, 50_000)


def cpu_seconds(arguments, folder, expected=0):
    process = subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) == expected, arguments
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


def copies(folder):
    """Each sentence has a bound number. The reworded copy fails, and lists them all."""
    study = synthetic_results(models=2)
    write_results(Path(folder, "results.parquet"), study)
    tag = 'mae("m0", "delta")'
    number = evaluate(tag, PointIndex(study)).text
    print("| Sentences | Honest copy | All reworded |\n|---|---|---|")
    for count in (250, 2500):
        words = ["".join(each) for each in islice(product(ascii_lowercase, repeat=3), count)]
        texts = {
            "source.md": f"In the trial {{}}x it errs by {{{{{{{{ {tag} }}}}}}}} kcal/mol.",
            "honest.md": f"In the trial {{}}x it errs by {number} kcal/mol.",
            "reworded.md": f"In the test {{}}x it errs by {number} kcal/mol.",
        }
        for name, sentence in texts.items():
            Path(folder, name).write_text("\n\n".join(map(sentence.format, words)))
        command = ["-m", "headstart", "verify", "--results", "results.parquet", "--source"]
        honest, reworded = (
            min(cpu_seconds([*command, "source.md", name], folder, status) for _ in range(3))
            for name, status in (("honest.md", 0), ("reworded.md", 1))
        )
        print(f"| {count:,} | {honest:.2f} s | {reworded:.2f} s |", flush=True)


def main():
    with tempfile.TemporaryDirectory() as folder:
        copies(folder)
    if sys.argv[1:] == ["copies"]:
        return
    print()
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
