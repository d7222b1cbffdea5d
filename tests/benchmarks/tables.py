"""Reading a side table, beside pandas, which checks no cell. The table is synthetic."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from headstart.tables.reading import read_table


def ours(path):
    table = read_table(path, ("id", "energy", "charge"))
    return table.texts("id"), table.numbers("energy"), table.integers("charge")


def peer(path):
    frame = pd.read_csv(path)
    return tuple(frame[name].tolist() for name in frame)


def timed(read, path):
    start = time.process_time()
    return read(path), time.process_time() - start


def main():
    print("| Rows | headstart | pandas | Ratio |\n|--:|--:|--:|--:|")
    for rows in (100_000, 1_000_000):
        random = np.random.default_rng(0)
        columns = {
            "id": [f"mol_{row}.xyz" for row in range(rows)],
            "energy": random.uniform(-900, -40, rows).round(8),
            "charge": random.integers(-1, 2, rows),
        }
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "energies.csv")
            pd.DataFrame(columns).to_csv(path, index=False)
            (mine, seconds), (theirs, bare) = timed(ours, path), timed(peer, path)
        assert mine == theirs
        print(f"| {rows:,} | {seconds:.2f} s | {bare:.2f} s | {seconds / bare:.1f} |")


if __name__ == "__main__":
    main()
