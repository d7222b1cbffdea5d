"""What a check reports."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

Level = Literal["file", "sources", "build", "article"]
_NOTES_SHOWN = 12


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
    skipped: bool = False

    @property
    def status(self) -> str:
        return "skipped" if self.skipped else "failed" if self.faults else "ok"


def shown(path: Path) -> str:
    """As short as it can be named from here."""
    full = path.resolve()
    return str(full.relative_to(Path.cwd()) if full.is_relative_to(Path.cwd()) else path)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def as_text(checks: list[Check]) -> str:
    lines = []
    for check in checks:
        lines.append(f"{check.status:<8}{check.path}: {check.summary}")
        lines += [f"  {fault}" for fault in check.faults]
        lines += [f"  note: {note.message}" for note in check.notes[:_NOTES_SHOWN]]
        if (more := len(check.notes) - _NOTES_SHOWN) > 0:
            lines.append(f"  and {counted(more, 'more note')}, which --json lists")
    faults = sum(len(check.faults) for check in checks)
    return "\n".join([*lines, f"{counted(faults, 'fault')} found." if faults else "Verified."])


def as_json(checks: list[Check]) -> dict[str, object]:
    return {
        "ok": not any(check.faults for check in checks),
        "checks": [
            {"level": c.level, "path": c.path, "status": c.status, "summary": c.summary}
            for c in checks
        ],
        "faults": [asdict(fault) for check in checks for fault in check.faults],
        "notes": [asdict(note) for check in checks for note in check.notes],
    }
