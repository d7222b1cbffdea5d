import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from headstart.study.machine import tune_process

ROOT = Path(__file__).parent.parent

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


@pytest.fixture(scope="session")
def samples():
    """Outside data that is not ours to ship."""
    folder = ROOT.parent / "shared" / "samples"
    if not folder.is_dir():
        pytest.skip("the outside samples are absent")
    return folder
