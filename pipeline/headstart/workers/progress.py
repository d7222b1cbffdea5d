"""Progress bars in a terminal, and a plain line now and then in a log."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING

from headstart.workers.batches import Crash
from headstart.workers.pool import Workers

if TYPE_CHECKING:
    from rich.console import Console

FIRST_LINE_SECONDS = 10.0
LONGEST_SILENCE_SECONDS = 600.0
"""The pause between a log's lines doubles up to this, so that a day's work stays readable."""


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


class _Tally:
    """How far some work has come. It is read from another thread."""

    def __init__(self, label: str, total: int) -> None:
        self.label, self.total, self.done, self._start = label, total, 0, time.monotonic()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._start

    def advance(self) -> None:
        self.done += 1

    def time_left(self) -> str:
        """If all its parts take as long as those that are done."""
        if not self.done:
            return "time left not known yet"
        return f"about {duration(self.elapsed * (self.total / self.done - 1))} left"


@dataclass(frozen=True)
class Display:
    """Where a study reports to."""

    workers: Workers
    console: "Console"

    def say(self, text: str) -> None:
        self.console.print(text, markup=False, highlight=False, emoji=False, soft_wrap=True)

    def batch_map[B, R](
        self, function: Callable[[B], R], batches: Iterable[B], *, label: str, total: int
    ) -> Iterator[tuple[int, R | Crash]]:
        """The workers' `BatchMap`, with its progress shown."""
        if not total:
            return
        if not self.console.is_terminal:
            self.say(f"{label} ...")
        tally = _Tally(label, total)
        with self._showing(tally, lambda: f"{tally.done * 100 // total}%", tally.time_left):
            for result in self.workers.map(function, batches):
                yield result
                tally.advance()
        self.say(f"{label}: done in {duration(tally.elapsed)}")

    @contextmanager
    def counting(
        self, label: str, total: int, remark: Callable[[], str]
    ) -> Iterator[Callable[[], None]]:
        """Shows progress meanwhile, and yields the function that advances it."""
        tally = _Tally(label, total)
        with self._showing(tally, lambda: f"{tally.done:,} of {total:,}", remark):
            yield tally.advance

    def _showing(
        self, tally: _Tally, amount: Callable[[], str], remark: Callable[[], str]
    ) -> AbstractContextManager[object]:
        """Both are asked anew each time, so a countdown moves between the ends of long runs."""

        def status() -> str:
            return f"{amount()} after {duration(tally.elapsed)}, {remark()}"

        if not tally.total:
            return nullcontext()
        if self.console.is_terminal:
            return self._bar(tally, status)
        return self._lines(lambda: f"{tally.label}: {status()}")

    def _bar(self, tally: _Tally, status: Callable[[], str]) -> AbstractContextManager[object]:
        from rich.live import Live
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        def row() -> Table:
            grid = Table.grid(padding=(0, 1))
            bar = ProgressBar(tally.total, tally.done, width=20)
            grid.add_row(Text(tally.label), bar, Text(status(), style="progress.remaining"))
            return grid

        return Live(get_renderable=row, console=self.console, transient=True, refresh_per_second=2)

    @contextmanager
    def _lines(self, line: Callable[[], str]) -> Iterator[None]:
        over = threading.Event()

        def report() -> None:
            pause = FIRST_LINE_SECONDS
            while not over.wait(pause):
                self.say(line())
                pause = min(2 * pause, LONGEST_SILENCE_SECONDS)

        reporter = threading.Thread(target=report, daemon=True)
        reporter.start()
        try:
            yield
        finally:
            over.set()
            reporter.join()
