"""From the study file's `molecules` to the files on disk."""

import hashlib
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from headstart.errors import InputError, listing
from headstart.molecules import limits

HUB_PREFIX = "hf://"
_HUB_NAME = re.compile(r"hf://(?:datasets/)?([^/@]+/[^/@]+)(?:@([^/]+))?(?:/(.*))?")
_PARQUET = re.compile(r".*\.(parquet|parq|pq)", re.IGNORECASE)
_XYZ = re.compile(r".*\.(ext)?xyz(\.(gz|bz2|xz))?", re.IGNORECASE)
_OTHER_SHARDS = re.compile(r".*\.(traj|db)", re.IGNORECASE)


@dataclass(frozen=True)
class Source:
    """The files of one data set."""

    name: str
    """What messages call it."""
    root: Path
    files: tuple[Path, ...]

    def digests(self) -> list[tuple[str, str]]:
        """Each file's name and content hash: modification times can lie."""
        digests = []
        for path in self.files:
            try:
                with path.open("rb") as stream:
                    digest = hashlib.file_digest(stream, "sha256").hexdigest()
            except OSError as error:
                raise InputError(f"{path}: cannot be read ({error.strerror}).") from None
            digests.append((path.relative_to(self.root).as_posix(), digest))
        return digests


def is_parquet(path: Path) -> bool:
    return bool(_PARQUET.fullmatch(path.name))


def is_xyz(path: Path) -> bool:
    return bool(_XYZ.fullmatch(path.name))


def locate(molecules: str, folder: Path) -> Source:
    """A file, a folder of shards, a pattern such as `train-*.parquet`, or a hub data set."""
    if molecules.startswith(HUB_PREFIX):
        return _download(molecules)
    path = folder / Path(molecules).expanduser()
    if path.is_file():
        root, names = path.parent, [path.name]
    else:
        root, pattern = (path.parent, path.name) if "*" in path.name else (path, "*")
        if not root.is_dir():
            raise InputError(f"{path}: there is no such file or folder of molecules.")
        found = [each.relative_to(root).as_posix() for each in root.rglob("*") if each.is_file()]
        names = _shards(found, pattern, str(path))
    files = tuple(root / name for name in names)
    limits.check_bytes(sum(file.stat().st_size for file in files), path)
    return Source(str(path), root, files)


def _shards(names: list[str], pattern: str, where: str) -> list[str]:
    """The files of molecules among `names`, without hidden files and writers' markers."""
    wanted = sorted(
        name
        for name in names
        if (fnmatchcase(name, pattern) or name.startswith(f"{pattern}/"))
        and not any(part.startswith((".", "_")) for part in name.split("/"))
    )
    kinds = [list(filter(kind.fullmatch, wanted)) for kind in (_PARQUET, _XYZ, _OTHER_SHARDS)]
    found = [kind for kind in kinds if kind]
    if len(found) > 1:
        raise InputError(
            f"{where}: holds several kinds of file, such as {found[0][0]} and {found[1][0]}. "
            f"Name one file, or end the path with a pattern such as /*{Path(found[0][0]).suffix}."
        )
    if not found and (pattern == "*" or not wanted):
        raise InputError(
            f"{where}: holds no parquet, XYZ, .traj or .db file. "
            f"Its files are: {listing(sorted(names)) or 'none'}. Name the file, or a pattern."
        )
    return found[0] if found else wanted


def _download(name: str) -> Source:
    """Fetch only the molecule files, into huggingface_hub's own cache."""
    import huggingface_hub as hub  # slow to import, and seldom needed

    parts = _HUB_NAME.fullmatch(name)
    if not parts:
        raise InputError(f"{name}: write it as hf://datasets/OWNER/NAME[@REVISION][/PATH].")
    repository, revision, pattern = parts[1], parts[2], (parts[3] or "*").rstrip("/")
    kinds = ["parquet", "parq", "pq", "*xyz*", "traj", "db"]
    wanted = [f"{within}*.{kind}" for within in (pattern, f"{pattern}/") for kind in kinds]
    try:
        root = Path(
            hub.snapshot_download(
                repository,
                repo_type="dataset",
                revision=revision,
                allow_patterns=wanted if pattern.endswith("*") else [pattern, *wanted],
            )
        )
    except Exception as error:  # the hub raises its own errors, its HTTP client's and OSError
        raise InputError(
            f"{name}: cannot be fetched ({str(error).strip().partition('\n')[0]}). Check the name "
            "and the network; a private or gated data set needs `hf auth login`."
        ) from None
    found = [each.relative_to(root).as_posix() for each in root.rglob("*") if each.is_file()]
    files = tuple(root / each for each in _shards(found, pattern, name))
    limits.check_bytes(sum(file.stat().st_size for file in files), name)
    return Source(name, root, files)
