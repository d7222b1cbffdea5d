import os
import subprocess
import sys
from pathlib import Path

import numba
import torch

from headstart.models.kernels import compiler
from headstart.models.kernels.vectors import lanes, loop


def scale(values, *, factor):
    for row in loop(0, values.shape[0]):
        for span in lanes(values):
            values[row, span] *= factor


def test_each_variant_is_compiled_once_and_then_read_from_disk(monkeypatch, tmp_path):
    numba.core.config.reload_config()  # or the first compilation would, undoing the next line
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    scaled = compiler.kernel(fixed_shapes=True)(scale)
    saved = []
    for _ in range(2):
        compiler._compile.cache_clear()
        for factor, channels in ((2.0, 19), (3.0, 19), (3.0, 5)):
            values = torch.ones(3, channels)
            scaled(values[:2], factor=factor)
            assert values.tolist() == [[factor] * channels] * 2 + [[1] * channels]
        saved.append({path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.nbc")})
    assert len(saved[0]) == 3
    assert saved[0] == saved[1]


def test_the_kernels_hold_on_a_processor_with_narrow_vectors():
    """As on Arm. The other tests see only this machine's width."""
    test = Path(__file__).with_name("test_convolution.py")
    environment = os.environ | {"NUMBA_CPU_NAME": "generic"}
    command = [sys.executable, "-m", "pytest", "-q", test, test.with_name("test_linear.py")]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
