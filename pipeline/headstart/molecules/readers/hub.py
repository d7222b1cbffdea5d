"""A data set on the Hugging Face hub."""

import glob
import re
from pathlib import Path
from urllib.parse import unquote

from headstart.errors import InputError
from headstart.molecules.checks import limits
from headstart.molecules.readers.jobs import job_files
from headstart.molecules.readers.kinds import files_of_molecules

HUB_PREFIX = "hf://"
_NAME = re.compile(
    r"hf://datasets/([^/@]+/[^/@]+)(?:@(refs/(?:convert|pr|heads|tags)/[^/]+|[^/]+))?(?:/(.*))?"
)


def download(name: str) -> tuple[Path, str]:
    """Fetch only the molecule files, into huggingface_hub's own cache. Also gives the pattern."""
    import huggingface_hub as hub  # slow to import, and seldom needed

    parts = _NAME.fullmatch(name)
    if not parts:
        raise InputError(f"{name}: write it as hf://datasets/OWNER/NAME[@REVISION][/PATH].")
    repository, pattern = parts[1], (parts[3] or "*").rstrip("/")
    revision = unquote(parts[2]) if parts[2] else None
    try:
        files = files_of_molecules(list(sizes := _sizes(repository, revision)), pattern, name)
        files += sizes.keys() & {each for file in files for each in job_files(file)}
        limits.check_bytes(sum(sizes[file] for file in files), name)
        wanted = list(map(glob.escape, files))
        root = hub.snapshot_download(
            repository, repo_type="dataset", revision=revision, allow_patterns=wanted
        )
    except InputError:
        raise
    except Exception as error:  # the hub raises its own errors, its HTTP client's and OSError
        raise InputError(
            f"{name}: cannot be fetched ({str(error).strip().partition('\n')[0][:200]}). Check the "
            "name and the network. Write a slash in a branch's name as %2F. A private or gated "
            "data set needs `hf auth login`."
        ) from None
    return Path(root), pattern


def _sizes(repository: str, revision: str | None) -> dict[str, int]:
    """Of all its files. Offline, the list of the last download serves."""
    import huggingface_hub as hub

    try:
        about = hub.HfApi().dataset_info(
            repository, revision=revision, files_metadata=True, timeout=10
        )
    except Exception as error:
        try:
            known = hub.get_cached_repo_tree(repository, repo_type="dataset", revision=revision)
        except hub.errors.CachedRepoTreeNotFoundError:
            raise error from None
        return {each.path: each.size for each in known}
    return {each.rfilename: each.size or 0 for each in about.siblings or []}
