"""What several commands share."""

from collections.abc import Callable
from pathlib import Path

import click

from headstart.paths import in_study_folder

FILE = click.Path(dir_okay=False, path_type=Path)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

workers_option = click.option(
    "--workers", type=click.IntRange(1, 1024), help="Local processes.  [default: one for each core]"
)


def usual(path: Path) -> Callable[[], Path]:
    """A default that is found from any subfolder of a study."""
    return lambda: in_study_folder(path)
