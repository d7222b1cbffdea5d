"""Getting hold of a trained model."""

from pathlib import Path
from typing import TYPE_CHECKING

from headstart.errors import InputError
from headstart.extras import require_extra
from headstart.paths import RESULTS, in_study_folder

if TYPE_CHECKING:
    from headstart.predicting.model import TrainedModel


def load_model(
    model: str | Path, results: str | Path | None = None, *, trust_calculator: bool = False
) -> "TrainedModel":
    """A trained model, with `predict` and `save`. Loading runs no code from the file.

    Args:
        model: A run such as `"sorf/delta/1000"`, or a file that `save` wrote.
        results: The results file that holds the run: by default, that of the study folder.
        trust_calculator: Let a saved model run the ASE calculator that it names as its baseline.
    """
    require_extra("compute")
    from headstart.results.names import parse_run
    from headstart.workers.machine import kernels_kept_apart

    is_saved = Path(model).is_file()
    if not is_saved and (isinstance(model, Path) or Path(model).suffix == ".headstart"):
        raise InputError(f"{model}: there is no such file.")
    run = None if is_saved else parse_run(str(model))
    with kernels_kept_apart():
        from headstart.predicting.model import TrainedModel

        if run is None:
            return TrainedModel.from_file(Path(model), trust_calculator=trust_calculator)
        return TrainedModel.of_run(run, Path(results) if results else in_study_folder(RESULTS))
