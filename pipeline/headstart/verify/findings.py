"""What a check reports."""

import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

Level = Literal["file", "sources", "build", "article"]
_FAULTS_SHOWN, _NOTES_SHOWN = 30, 12
_LEVELS: dict[Level, str] = {
    "sources": "a site's pages",
    "build": "a built site",
    "article": "copies elsewhere",
}


@dataclass(frozen=True)
class Finding:
    level: Level
    path: str
    line: int | None
    message: str

    def __str__(self) -> str:
        return f"{self.path}{f':{self.line}' if self.line else ''}: {self.message}"


@dataclass(frozen=True)
class Check:
    """One thing that was looked at. Faults fail it; notes do not."""

    level: Level
    path: str
    summary: str
    faults: list[Finding] = field(default_factory=list)
    notes: list[Finding] = field(default_factory=list)
    checked: str = ""
    """For the last line: what this vouches for. Empty if it was skipped."""
    unchecked: list[str] = field(default_factory=list)
    """What a reader might take it to vouch for too."""

    @property
    def status(self) -> str:
        return "failed" if self.faults else "ok" if self.checked else "skipped"


def shown(path: Path) -> str:
    """As short as it can be named from here."""
    full, here = path.resolve(), Path.cwd().resolve()
    names = [full, Path(os.path.relpath(full, here))] if full.anchor == here.anchor else [full]
    return min((name.as_posix() for name in names), key=len)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def clipped(text: str, length: int = 160) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def as_text(checks: list[Check]) -> str:
    lines = []
    for check in checks:
        lines.append(f"{check.status:<8}{check.path}: {check.summary}")
        lines += first_lines([str(fault) for fault in check.faults], _FAULTS_SHOWN, "fault")
        lines += first_lines(
            [f"note: {note.message}" for note in check.notes], _NOTES_SHOWN, "note"
        )
    faults = sum(len(check.faults) for check in checks)
    checked, unchecked = ("; ".join(part) or "nothing" for part in _scope(checks))
    verdict = f"{counted(faults, 'fault')} found." if faults else "Verified."
    return "\n".join([*lines, f"{verdict} Checked: {checked}. Not checked: {unchecked}."])


def as_json(checks: list[Check]) -> dict[str, object]:
    checked, unchecked = _scope(checks)
    return {
        "ok": not any(check.faults for check in checks),
        "checks": [
            {"level": c.level, "path": c.path, "status": c.status, "summary": c.summary}
            for c in checks
        ],
        "faults": [asdict(fault) for check in checks for fault in check.faults],
        "notes": [asdict(note) for check in checks for note in check.notes],
        "checked": checked,
        "not_checked": unchecked,
    }


def first_lines(lines: list[str], limit: int, noun: str) -> list[str]:
    more = [f"and {counted(len(lines) - limit, f'more {noun}')}, which --json lists"]
    return [f"  {line}" for line in lines[:limit] + more * (len(lines) > limit)]


def _scope(checks: list[Check]) -> tuple[list[str], list[str]]:
    done = [check for check in checks if check.checked]
    unchecked = [part for check in done for part in check.unchecked]
    unchecked += [text for level, text in _LEVELS.items() if all(c.level != level for c in done)]
    return [check.checked for check in done], list(dict.fromkeys(unchecked))
