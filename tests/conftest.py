import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from headstart.workers.machine import tune_process

ROOT = Path(__file__).parent.parent
GSCDB = ROOT / "data" / "wb97mv"
GSCDB_SPLIT = {
    "test_origins": [
        *("Amino20x4", "Bauza30", "FH51", "HCP32", "HEAVY28", "HEAVYSB11", "IDISP", "INV23"),
        *("ISO34", "ISOL23", "MCONF", "P34AE", "PCONF21", "S22", "TAUT15"),
    ],
    "on_overlap": "drop-from-pool",
    "validation": 200,
    "extrapolation_above": 13,
}

pytest_plugins = ["tests.fixtures"]
tune_process()
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


def require_program(name):
    """The program's path. CI installs every one, so only elsewhere is its absence a skip."""
    if path := shutil.which(name):
        return path
    if os.environ.get("CI"):
        pytest.fail(f"{name} is not installed")
    pytest.skip(f"{name} is not installed")
