"""Choosing runs with `--only`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from headstart.errors import InputError, suggest
from headstart.results.description import RunId

_FIELDS = dict(zip(("model", "target", "size", "seed", "variant"), RunId._fields, strict=True))
_KEYS = (*_FIELDS, "run", "part")


def select(planned: Sequence[RunId], filters: Iterable[str]) -> list[RunId]:
    """The planned runs that match one value of every key, as in `model=schnet,mace size=100`.

    A value with no key is a run's name, or the start of one. `part=2/8` is one of eight shares.
    """
    wanted = _parse(filters)
    parts = wanted.pop("part", [])
    chosen = list(planned)
    for key, values in wanted.items():
        matching: set[RunId] = set()
        for value in values:
            if not (found := [run for run in planned if _matches(run, key, value)]):
                options = (getattr(run, _FIELDS[key]) if key != "run" else run for run in planned)
                hint = suggest(value, dict.fromkeys(map(str, options)))
                raise InputError(f"--only: no run of the study has the {key} {value!r}. {hint}")
            matching.update(found)
        chosen = [run for run in chosen if run in matching]
    if not chosen:
        raise InputError("--only: no run of the study matches all of it.")
    if parts:
        # Dealt out like cards, with runs of like cost side by side, so that the shares are even.
        deck = sorted(chosen, key=lambda run: (run.model, run.train_size))
        hand = {run for part in parts for run in deck[_share(part)]}
        chosen = [run for run in chosen if run in hand]
    return chosen


def _parse(filters: Iterable[str]) -> dict[str, list[str]]:
    wanted = defaultdict(list)
    for text in filters:
        key = "run"
        for term in re.findall(r"[^,\s]+", re.sub(r"\s*=\s*", "=", text)):
            name, assigned, value = term.rpartition("=")
            key = name.lower() if assigned else key
            if key not in _KEYS:
                raise InputError(f"--only: unknown key {key!r}. {suggest(key, _KEYS)}")
            wanted[key].append(value)
    return wanted


def _matches(run: RunId, key: str, value: str) -> bool:
    if key != "run":
        return str(getattr(run, _FIELDS[key])).lower() == value.lower()
    patterns = value.lower().split("/")
    return len(patterns) <= len(run) and all(
        fnmatchcase(str(field).lower(), pattern)
        for field, pattern in zip(run, patterns, strict=False)
    )


def _share(part: str) -> slice:
    match = re.fullmatch(r"(\d+)/(\d+)", part)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise InputError(f"--only: part={part} must be like part=2/8, counting from 1.")
    return slice(int(match[1]) - 1, None, int(match[2]))
