"""Tidying the folder of checkpoints."""

from pathlib import Path

from headstart.paths import checkpoint_file
from headstart.results.schema import Results


def remove_checkpoints(path: Path, results: Results) -> None:
    """Those of finished runs, which a kill at the wrong moment leaves behind."""
    keys = {run.key for run in results.finished}
    for file in checkpoint_file(path, "").parent.glob("*"):
        if file.suffix != ".lock" and file.name.lstrip(".").partition(".")[0] in keys:
            file.unlink(missing_ok=True)
