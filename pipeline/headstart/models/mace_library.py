"""mace-torch and e3nn, imported in the order that works and without their side effects."""

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from unittest import mock


@contextmanager
def quietly() -> Iterator[None]:
    """Both libraries print and warn about optional packages and TorchScript."""
    with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):
        yield


# `import mace` lets every `torch.load` unpickle anything, through an environment variable. e3nn
# needs that to read its own constants, so mace comes first; then the environment is put back.
with quietly(), mock.patch.dict(os.environ):
    modules = import_module("mace.modules")
    o3 = import_module("e3nn.o3")
