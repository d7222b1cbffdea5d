"""From the study file's `molecules` to the files on disk."""

import glob
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from headstart.errors import InputError, listing
from headstart.files import file_digest
from headstart.molecules.checks import limits

HUB_PREFIX = "hf://"
_HUB_NAME = re.compile(r"hf://datasets/([^/@]+/[^/@]+)(?:@([^/]+))?(?:/(.*))?")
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
        return [(path.relative_to(self.root).as_posix(), file_digest(path)) for path in self.files]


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
        return _source(str(path), path.parent, [path.name])
    root, pattern = (path.parent, path.name) if "*" in path.name else (path, "*")
    if not root.is_dir():
        raise InputError(f"{path}: there is no such file or folder of molecules.")
    return _source(str(path), root, _shards(_listed(root), pattern, str(path)))


def _source(name: str, root: Path, names: list[str]) -> Source:
    files = tuple(root / each for each in names)
    limits.check_bytes(sum(file.stat().st_size for file in files), name)
    return Source(name, root, files)


def _listed(root: Path) -> list[str]:
    walk = root.walk(follow_symlinks=True)
    files = (folder / name for folder, _, names in walk for name in names)
    return [each.relative_to(root).as_posix() for each in files if each.is_file()]


def _matches(name: str, pattern: str) -> bool:
    """Whether the pattern names the file or a folder above it. Only `**` crosses a slash."""
    if "**" in pattern:
        return fnmatchcase(name, pattern.replace("**/", "*"))
    parts, wanted = name.split("/"), pattern.split("/")
    return len(parts) >= len(wanted) and all(map(fnmatchcase, parts, wanted))


def _shards(names: list[str], pattern: str, where: str) -> list[str]:
    """The files of molecules among `names`, without hidden files and writers' markers."""
    wanted = sorted(
        name
        for name in names
        if _matches(name, pattern)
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
    try:
        about = hub.HfApi().dataset_info(
            repository, revision=revision, files_metadata=True, timeout=10
        )
        sizes = {each.rfilename: each.size or 0 for each in about.siblings or []}
    except Exception:  # offline, the cache may serve; the download reports any other cause
        kinds = ("parquet", "parq", "pq", "*xyz*", "traj", "db")
        wanted = [f"{within}*.{kind}" for within in (pattern, f"{pattern}/") for kind in kinds]
        wanted += [] if pattern.endswith("*") else [pattern]
    else:
        shards = _shards(list(sizes), pattern, name)
        limits.check_bytes(sum(sizes[shard] for shard in shards), name)
        wanted = [glob.escape(shard) for shard in shards]
    try:
        root = Path(
            hub.snapshot_download(
                repository, repo_type="dataset", revision=revision, allow_patterns=wanted
            )
        )
    except Exception as error:  # the hub raises its own errors, its HTTP client's and OSError
        raise InputError(
            f"{name}: cannot be fetched ({str(error).strip().partition('\n')[0]}). Check the name "
            "and the network; a private or gated data set needs `hf auth login`."
        ) from None
    return _source(name, root, _shards(_listed(root), pattern, name))
