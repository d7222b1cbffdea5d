"""Where a study folder keeps its files, unless it says otherwise."""

from pathlib import Path

RESULTS = Path("data/results.parquet")
CACHE = Path(".cache/headstart")
DOWNLOAD = "results.parquet"
"""The results file, as the site offers it."""
