"""Learning-curve studies of molecular energy models, published from one validated file.

`load_results` needs only the base install; `run` and `load_model` need the extra `compute`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from headstart.errors import InputError

if TYPE_CHECKING:
    from headstart.interface.models import load_model
    from headstart.interface.results import StudyResults, load_results
    from headstart.interface.running import run

__all__ = ["InputError", "StudyResults", "load_model", "load_results", "run"]

_MODULES = {
    "load_model": "models",
    "StudyResults": "results",
    "load_results": "results",
    "run": "running",
}


def __getattr__(name: str) -> Any:
    """Imported on first use, so that the command line starts at once."""
    if name not in _MODULES:
        raise AttributeError(f"module 'headstart' has no attribute {name!r}")
    return getattr(import_module(f"headstart.interface.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
