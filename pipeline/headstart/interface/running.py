"""Running a study, and the other work that needs its data and workers."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from headstart.errors import InputError
from headstart.extras import require_extra
from headstart.paths import STUDY, in_study_folder

if TYPE_CHECKING:
    from headstart.interface.results import StudyResults
    from headstart.workers.progress import Display


@contextmanager
def working(workers: int | None, scheduler: str | None = None) -> Iterator["Display"]:
    """Workers, and a display of their progress on standard error."""
    from headstart.workers.machine import kernels_kept_apart, require_supported_system

    require_supported_system()
    require_extra("compute")
    if scheduler:
        require_extra("cluster")
        if workers:
            raise InputError("--workers counts local processes; with --scheduler, leave it out.")
    if workers is not None and workers < 1:
        raise InputError(f"workers must be 1 or more, not {workers}.")
    from rich.console import Console

    from headstart.workers.pool import dask_workers, local_workers
    from headstart.workers.progress import Display

    console = Console(stderr=True)
    say = partial(console.print, markup=False, highlight=False, soft_wrap=True)
    with (
        kernels_kept_apart(),
        dask_workers(scheduler, say) if scheduler else local_workers(workers) as pool,
    ):
        yield Display(pool, console)


def run(
    study: str | Path | None = None,
    *,
    output: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    only: str | Sequence[str] = (),
    replace_stale: bool = False,
    prune: bool = False,
    restore_models: bool = False,
) -> "StudyResults":
    """Compute the runs that the results file lacks, as `headstart run` does, and open that file.

    Progress goes to standard error. A run that fails is recorded, and listed in `.failed`.

    Args:
        study: The study file: by default, that of the study folder you are in.
        output: The results file: by default, `results.parquet` beside the study file.
        workers: Local processes: by default, one for each core.
        scheduler: The address of a Dask scheduler, to do the work in their place.
        only: Some runs only, such as `"sorf/delta"` or `"model=schnet,mace size=100"`.
        replace_stale: Set stale runs aside, and redo them.
        prune: Set aside the runs that the study no longer asks for.
        restore_models: Train finished runs again where their model is not in the cache.
    """
    from headstart.interface.results import load_results
    from headstart.study.file import read_study

    with working(workers, scheduler) as display:
        from headstart.study.runner import RunOptions, results_path, run_study

        read = read_study(Path(study) if study else in_study_folder(STUDY))
        path = results_path(read, Path(output) if output else None)
        options = RunOptions(
            output=path,
            only=[only] if isinstance(only, str) else only,
            replace_stale=replace_stale,
            prune=prune,
            restore_models=restore_models,
        )
        run_study(read, options, display)
    return load_results(path)
