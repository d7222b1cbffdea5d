"""A first build of the results page for 504 synthetic runs, beside that of the example.

python -m tests.benchmarks.large_study
"""

import resource
import tempfile
from pathlib import Path

from headstart.results.file import read_results
from tests.conftest import ROOT
from tests.report.studies import build, make_site
from tests.synthetic import rich_results


def build_seconds(folder):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    build(folder, "--quiet").check_returncode()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main():
    large = rich_results(
        models=7,
        configurations=0,
        sizes=(100, 250, 500, 1000, 2500, 5000),
        test_structures=49_235,
        reactions=2000,
    )
    seconds = []
    for results in (read_results(ROOT / "data/results.parquet"), large):
        with tempfile.TemporaryDirectory() as folder:
            site = make_site(Path(folder), results, "# An article\n")
            seconds.append(build_seconds(site))
            megabytes = (site / "data/results.parquet").stat().st_size / 1e6
        tested = len(results.description.test_set.ids)
        size = f"{len(results.runs)} runs × {tested:,} errors, {megabytes:.0f} MB"
        print(f"{size}: {seconds[-1]:.1f} s of CPU time")
    print(f"The large study takes {seconds[1] / seconds[0]:.1f} times as long.")


if __name__ == "__main__":
    main()
