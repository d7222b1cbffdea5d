"""A run's name, as a user types it."""

import re

from headstart.errors import InputError
from headstart.results.description import MAIN, RunId


def parse_run(name: str) -> RunId:
    """From `MODEL/TARGET/SIZE[/SEED[/CONTROL]]`."""
    match = re.fullmatch(r"([^/]+)/([^/]+)/(\d{1,12})(?:/(\d{1,12})(?:/([^/]+))?)?", name)
    if not match:
        raise InputError(
            f"{name!r} is not the name of a run. Write MODEL/TARGET/SIZE or "
            "MODEL/TARGET/SIZE/SEED, such as sorf/delta/1000."
        )
    return RunId(match[1], match[2], int(match[3]), int(match[4] or 0), match[5] or MAIN)
