"""A fingerprint of all that a study is made from, which is quick to take."""

from importlib.metadata import version

from headstart.files import file_digest, fingerprint
from headstart.molecules.readers.source import locate
from headstart.paths import typed_path
from headstart.study.file import Study

REVISION = 2
"""Raise it when the same files would be read, split or described in another way."""


def inputs_fingerprint(study: Study) -> str | None:
    data, folder = study.data, study.file.parent
    if data.molecules is None:
        return None
    reactions = data.reactions and file_digest(folder / typed_path(data.reactions))
    libraries = [version(name) for name in ("headstart", "ase", "rdkit", "tblite")]
    molecules = locate(data.molecules, folder, data.table).digests()
    return fingerprint(REVISION, study.fingerprint, molecules, reactions, libraries)


def has_code_to_check(study: Study) -> bool:
    """No fingerprint covers the user's code: only running it shows whether it has changed."""
    running = [each for each in study.all_baselines.values() if each.runs_code]
    if not running:
        return False
    from headstart.molecules.baselines.opening import is_absent  # slow to import

    return not all(is_absent(each, study.file.parent) for each in running)
