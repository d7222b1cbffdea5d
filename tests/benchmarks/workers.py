"""The same grid through `headstart run` on one worker, two local ones and two Dask workers.

    python -m tests.benchmarks.workers

It compares wall time, so it needs two idle cores.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from headstart.results.file import read_results
from tests.cluster import loopback_cluster
from tests.studies import assert_same_errors, write_study

TARGET = 1.8


def timed_run(study, output, *options):
    command = [sys.executable, "-m", "headstart", "run", study, "--output", output, *options]
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start, read_results(output)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=300, help="sets the length of the 8 runs")
    epochs = parser.parse_args().epochs
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        study = write_study(folder, models=("mpnn",), sizes=(96,), seeds=range(4), epochs=epochs)
        timed_run(study, folder / "warm.parquet", "--only", "seed=0")  # compiles the kernels
        timings = {
            "One local worker": timed_run(study, folder / "one.parquet", "--workers", "1"),
            "Two local workers": timed_run(study, folder / "two.parquet", "--workers", "2"),
        }
        with loopback_cluster() as cluster:
            options = "--scheduler", cluster.scheduler_address
            timings["Two Dask workers"] = timed_run(study, folder / "dask.parquet", *options)
    alone, expected = timings["One local worker"]
    print("| Where | Wall time | Speed-up | Target | Training CPU time |\n|---|--:|--:|--:|--:|")
    for where, (seconds, results) in timings.items():
        assert_same_errors(results, expected)
        charged = sum(run.train_cpu_seconds for run in results.runs)
        print(
            f"| {where} | {seconds:.0f} s | {alone / seconds:.2f}× | {TARGET}× | {charged:.0f} s |"
        )


if __name__ == "__main__":
    main()
