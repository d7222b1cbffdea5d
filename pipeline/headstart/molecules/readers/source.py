"""From the study file's `molecules` to the files on disk."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from headstart.errors import InputError
from headstart.files import file_digest
from headstart.molecules.checks import limits
from headstart.molecules.readers.hub import HUB_PREFIX, download
from headstart.molecules.readers.jobs import JobState, job_states
from headstart.molecules.readers.kinds import files_of_molecules
from headstart.molecules.readers.patterns import files_under, is_pattern, matches, parse_pattern
from headstart.paths import typed_path


@dataclass(frozen=True)
class Source:
    """The files of one data set."""

    name: str
    """What messages call it."""
    root: Path
    files: tuple[str, ...]
    """Relative to `root`, with forward slashes."""
    job_states: Mapping[str, JobState]
    """For those of the `files` whose charge or spin stands in a file beside them."""
    is_file: bool = False
    """One file was named, and no folder or pattern."""
    table: Path | None = None
    """More columns for its structures."""

    def digests(self) -> list[tuple[str, str]]:
        """Each file's name and content hash: modification times can lie."""
        own = [(name, file_digest(self.root / name)) for name in self.files]
        own += [(name, repr(state)) for name, state in self.job_states.items()]
        return [*own, ("", file_digest(self.table))] if self.table else own


def locate(molecules: str, folder: Path, table: str | None = None) -> Source:
    """A file, a folder, a pattern such as `*/*.xyz`, or a hub data set."""
    beside = folder / typed_path(table) if table else None
    if beside and not beside.is_file():
        raise InputError(f"{beside}: there is no such table. Mend its path.")
    path = folder / typed_path(molecules)
    if molecules.startswith(HUB_PREFIX):
        name, (root, pattern) = molecules, download(molecules)
    elif path.is_file():
        limits.check_bytes(path.stat().st_size, path)
        states = job_states(path.parent, [path.name], lambda each: path.with_name(each).is_file())
        return Source(str(path), path.parent, (path.name,), states, is_file=True, table=beside)
    else:
        name, root = str(path), next(each for each in (path, *path.parents) if each.is_dir())
        pattern = "*" if root == path else path.relative_to(root).as_posix()
        if not is_pattern(pattern):
            raise InputError(
                f"{path}: there is no such file or folder of molecules. Mend the path or, in a "
                "clone that git left them out of, copy them there."
            )
    parsed = parse_pattern(pattern)
    listed = list(files_under(root, parsed))
    if not any(matches(each, parsed) for each in listed):  # for the message
        listed = list(islice(files_under(root, parse_pattern("**")), 1000))
    if beside:  # it may be parquet too
        namesakes = [each for each in listed if each.endswith(beside.name)]
        listed = list({*listed} - {each for each in namesakes if beside.samefile(root / each)})
    files = files_of_molecules(listed, pattern, name)
    limits.check_bytes(sum(_size(root / each) for each in files), name)
    return Source(
        name, root, tuple(files), job_states(root, files, {*listed}.__contains__), table=beside
    )


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError as error:  # a link to nothing, as in a clone without its large files
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None
