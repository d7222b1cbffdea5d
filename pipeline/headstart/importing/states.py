"""How a run ended, in a table's own words or in those of W&B, MLflow or SLURM."""

import re

from headstart.errors import suggest
from headstart.results.schema import Run
from headstart.tables.header import plain_name
from headstart.tables.reading import UserTable

STATE_COLUMNS = ("status", "state")

FINISHED = ("ok", "finished", "completed", "done", "success", "succeeded")
UNFINISHED = ("running", "pending", "scheduled", "queued", "preempting")
NO_CAUSE = "No cause was given."
_OUT_OF_MEMORY, _OUT_OF_TIME = "It ran out of memory.", "It reached its time limit."
_CRASHED, _STOPPED, _DIVERGED = "It crashed.", "It was stopped.", "It diverged."
FAILED = {
    **dict.fromkeys(("failed", "error"), NO_CAUSE),
    "crashed": _CRASHED,
    **dict.fromkeys(("killed", "preempted", "cancelled", "canceled"), _STOPPED),
    "timeout": _OUT_OF_TIME,
}
_KNOWN = (*FINISHED, *FAILED, *UNFINISHED)
_SIGNS = {
    _OUT_OF_MEMORY: r"out.?of.?memory|memoryerror|\boom\b",
    _OUT_OF_TIME: r"time.?limit|timed?.?out|wall.?time",
    _DIVERGED: r"diverge|\bnan\b",
    _CRASHED: r"crash|segmentation fault|segfault",
    _STOPPED: r"killed|cancell?ed|preempted",
}


def states_of(table: UserTable, column: str) -> list[str | None]:
    """Each row's word. A chemist's `state` may be an electronic one, and then has none."""
    texts = table.texts(column)
    words = [plain_name(text) if text else None for text in texts]
    if column == "state" and not any(word in _KNOWN for word in words):
        return [None] * len(words)
    for row, (text, word) in enumerate(zip(texts, words, strict=True)):
        if text and word not in _KNOWN:
            raise table.fault(row, column, f"{text[:60]!r} is not known. {suggest(text, _KNOWN)}")
    return words


def without_details(run: Run) -> Run:
    """Its failure as one of a few sentences. Free text may name a folder, a host or a molecule."""
    if run.failure is None or run.failure in (NO_CAUSE, *_SIGNS):
        return run
    kinds = (kind for kind, signs in _SIGNS.items() if re.search(signs, run.failure, re.IGNORECASE))
    kind = next(kinds, "It failed.") if run.status == "failed" else None
    return run.model_copy(update={"failure": kind})
