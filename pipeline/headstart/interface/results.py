"""A results file in a notebook: every template function, and each table and chart."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Concatenate

from headstart.paths import RESULTS, in_study_folder
from headstart.report.figures import catalogue
from headstart.report.points import PointIndex
from headstart.report.vocabulary import QUANTITIES
from headstart.results.description import Description, RunId
from headstart.results.file import read_results
from headstart.results.schema import Run

if TYPE_CHECKING:
    import altair
    import pandas


def _method[**P, T](
    function: Callable[Concatenate[PointIndex, P], T],
) -> Callable[Concatenate["StudyResults", P], T]:
    @wraps(function)
    def method(self: "StudyResults", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return function(self._index, *args, **kwargs)

    return method


class StudyResults:
    """A study's results. Each function that a page may bind is a method here.

    Errors are in kcal/mol and costs in core-hours. A number is a float that also knows its unit.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._index = PointIndex(read_results(path))

    def __repr__(self) -> str:
        results = self._index.results
        counts = {
            "finished": results.finished,
            "failed": results.failed,
            "missing": results.missing,
        }
        runs = ", ".join(f"{len(runs):,} {state}" for state, runs in counts.items() if runs)
        return f"<StudyResults {self.description.title!r}: {runs or 'no runs'}>"

    @property
    def description(self) -> Description:
        """All that the file says of the study, besides its runs."""
        return self._index.description

    @property
    def runs(self) -> tuple[Run, ...]:
        """One for each row of the file."""
        return self._index.results.runs

    @property
    def failed(self) -> tuple[Run, ...]:
        """The runs that failed, each with its cause."""
        return self._index.results.failed

    @property
    def missing(self) -> tuple[RunId, ...]:
        """The runs that the study asks for and that have not been done."""
        return self._index.results.missing

    def table(self, name: str, target: str | None = None) -> "pandas.DataFrame":
        """A table of the results page, as plain numbers with their units in the headings."""
        return catalogue.table(self._index, name, target).frame()

    def chart(self, name: str, target: str | None = None) -> "altair.ConcatChart":
        """A chart of the results page, which a notebook shows and `.save()` writes."""
        from headstart.report.figures.drawing import altair_chart

        return altair_chart(catalogue.chart(self._index, name, target))


for _name, _function in QUANTITIES.items():
    setattr(StudyResults, _name, _method(_function))


def load_results(path: str | Path | None = None) -> StudyResults:
    """Open and validate a results file: by default, that of the study folder you are in."""
    return StudyResults(Path(path) if path else in_study_folder(RESULTS))
