"""Which optional parts of headstart are installed."""

from importlib.util import find_spec

from headstart.errors import InputError

_MODULES = {
    "compute": ("torch", "ase", "numba", "rdkit", "rich", "tblite"),
    "cluster": ("distributed",),
}


def require_extra(extra: str) -> None:
    if not all(find_spec(module) for module in _MODULES[extra]):
        raise InputError(
            f"this needs the extra `{extra}`. Install headstart again with it; from its "
            f"folder, that is: pip install '.[{extra}]'"
        )
