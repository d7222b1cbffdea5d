"""mace-torch and e3nn, imported in the order that works and without their side effects."""

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib import import_module


@contextmanager
def quietly() -> Iterator[None]:
    """Both libraries print and warn about optional packages and TorchScript."""
    with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):
        yield


@contextmanager
def _restored(variable: str) -> Iterator[None]:
    before = os.environ.get(variable)
    try:
        yield
    finally:
        os.environ.pop(variable, None)
        if before is not None:
            os.environ[variable] = before


# `import mace` lets every `torch.load` unpickle anything, through an environment variable. e3nn
# needs that to read its own constants, so mace comes first; then the variable is put back.
with quietly(), _restored("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"):
    modules = import_module("mace.modules")
    o3 = import_module("e3nn.o3")
