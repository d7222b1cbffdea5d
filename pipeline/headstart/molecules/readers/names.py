"""Finding a column by name, in any letter case."""

from collections.abc import Sequence

from headstart.errors import InputError, listing


def find_column(present: Sequence[str], *names: str) -> str | None:
    """The first of `names` that is present."""
    for name in names:
        if name in present:
            return name
        alike = [each for each in present if each.strip().lower() == name.lower()]
        if len(alike) == 1:
            return alike[0]
    return None


def require_column(present: Sequence[str], names: Sequence[str], key: str, where: object) -> str:
    """As `find_column`. `key` is the setting that names the column, such as `[data] energy`."""
    if found := find_column(present, *names):
        return found
    raise InputError(
        f"{where}: has no column {' or '.join(map(repr, names))}. Its columns are: "
        f"{listing(present, 50) or 'none'}. Name the right one with {key} in the study file."
    )
