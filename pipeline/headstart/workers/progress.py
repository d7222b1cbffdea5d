"""Progress bars in a terminal, and plain lines in a log."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    ProgressColumn,
    Task,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)
from rich.text import Text

from headstart.workers.batches import Crash
from headstart.workers.pool import Workers


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


class _Remark(ProgressColumn):
    """Asked anew at each refresh, so a countdown moves between the ends of long runs."""

    def render(self, task: Task) -> Text:
        return Text(task.fields["remark"](), style="progress.remaining")


@dataclass(frozen=True)
class Display:
    """Where a study reports to."""

    workers: Workers
    console: Console

    def say(self, text: str) -> None:
        self.console.print(text, markup=False, highlight=False, emoji=False, soft_wrap=True)

    def batch_map[B, R](
        self, function: Callable[[B], R], batches: Iterable[B], *, label: str, total: int
    ) -> Iterator[tuple[int, R | Crash]]:
        """The workers' `BatchMap`, with a bar."""
        if not total:
            return
        start = time.monotonic()
        if not self.console.is_terminal:
            self.say(f"{label} ...")
        with self._bars(TimeRemainingColumn()) as bars:
            task = bars.add_task(label, total=total)
            for result in self.workers.map(function, batches):
                yield result
                bars.advance(task)
        self.say(f"{label}: done in {duration(time.monotonic() - start)}")

    @contextmanager
    def counting(
        self, label: str, total: int, remark: Callable[[], str]
    ) -> Iterator[Callable[[], None]]:
        """A bar, and the function that advances it."""
        with self._bars(TimeElapsedColumn(), _Remark()) as bars:
            task = bars.add_task(label, total=total, remark=remark)
            yield lambda: bars.advance(task)

    def _bars(self, *columns: ProgressColumn) -> Progress:
        return Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            *columns,
            console=self.console,
            transient=True,
            refresh_per_second=2,
            disable=not self.console.is_terminal,
        )
