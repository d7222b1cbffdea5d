"""Which structures are one molecule: those with the same connectivity, charge and spin."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rdkit import Chem, rdBase
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from headstart.errors import InputError
from headstart.molecules.graphs import bonded_hash, geometry_hashes
from headstart.molecules.shuffle import Hashes, scramble
from headstart.molecules.structures import Indices, Mask, Molecules
from headstart.workers.batches import BatchMap, Crash, in_this_process

BOND_REACHES = (1.15, 1.3)
"""Atoms are bonded within a multiple of the sum of their covalent radii.

Any one multiple parts the conformers whose bond lengths lie on either side of it, and those
would leak. So each structure has a strict and a generous graph, and either may match.
"""
_OTHER_REACHES = (1.1, 1.2, 1.25, 1.4, 1.5)
"""Tried before a SMILES is said to disagree with its geometry."""
_SMILES_PER_BATCH = 25_000


@dataclass(frozen=True)
class Identities:
    """One entry for each structure."""

    molecule: Indices
    """Equal for the same molecule. It does not depend on the order of the structures."""
    graphs: Hashes
    """A row of hashes for each of `BOND_REACHES`."""
    smiles_invalid: Mask
    smiles_mismatch: Mask
    smiles_charged: Mask
    """Its SMILES has the structure's bonds, and a net charge."""


def identify(molecules: Molecules, batch_map: BatchMap = in_this_process) -> Identities:
    """Perceive bonds from each geometry, and hold its SMILES against them."""
    strict, generous = (_hashes(molecules, reach) for reach in BOND_REACHES)
    rows = np.flatnonzero(molecules.smiles.astype(bool))
    written, charge = _read_all(molecules.smiles[rows].tolist(), batch_map)
    invalid, mismatch, charged = np.zeros((3, len(molecules)), dtype=bool)
    invalid[rows] = written == 0

    agrees = (written == strict[rows]) | (written == generous[rows])
    doubtful = np.flatnonzero(~agrees)
    again = molecules.take(rows[doubtful])
    for reach in _OTHER_REACHES:
        agrees[doubtful] |= _hashes(again, reach) == written[doubtful]
    mismatch[rows] = ~agrees | (charge != molecules.charge[rows])
    charged[rows] = agrees & (charge != 0)

    stated = strict.copy()
    stated[rows[agrees]] = written[agrees]
    state = scramble(molecules.charge.astype(np.uint64)) + molecules.unpaired.astype(np.uint64)
    graphs = scramble(np.stack([strict, generous, stated]) ^ state)
    return Identities(_linked(graphs), np.stack([strict, generous]), invalid, mismatch, charged)


def _hashes(molecules: Molecules, reach: float) -> Hashes:
    return geometry_hashes(molecules.numbers, molecules.positions, molecules.offsets, reach)


def _linked(graphs: Hashes) -> Indices:
    """One number for all structures (columns) that a chain of equal hashes joins."""
    hashes, nodes = np.unique(graphs, return_inverse=True)
    first, others = np.tile(nodes[0], len(nodes) - 1), nodes[1:].ravel()
    links = coo_array((np.ones(len(first)), (first, others)), shape=(len(hashes), len(hashes)))
    return np.array(connected_components(links, directed=False)[1][nodes[0]], dtype=np.int64)


def _read_all(smiles: Sequence[str], batch_map: BatchMap) -> tuple[Hashes, Indices]:
    place: dict[str, int] = {}
    places = np.array([place.setdefault(text, len(place)) for text in smiles], dtype=np.int64)
    distinct = list(place)
    hashes, charges = np.zeros(len(place), np.uint64), np.zeros(len(place), np.int64)
    parts = [slice(at, at + _SMILES_PER_BATCH) for at in range(0, len(place), _SMILES_PER_BATCH)]
    # Starting workers takes longer than reading one batch.
    spread = batch_map if len(parts) > 1 else in_this_process
    batches = (distinct[part] for part in parts)
    for index, result in spread(_read, batches, label="SMILES", total=len(parts)):
        if isinstance(result, Crash):
            raise InputError(f"A worker died reading SMILES ({result.cause}). Run again.")
        hashes[parts[index]], charges[parts[index]] = result
    return hashes[places], charges[places]


def _read(smiles: Sequence[str]) -> tuple[Hashes, Indices]:
    """The graph hash (0 if invalid) and the total charge of each SMILES."""
    hashes, charges = np.zeros(len(smiles), np.uint64), np.zeros(len(smiles), np.int64)
    flags = Chem.SanitizeFlags
    # Only the steps that can find a fault: the others take most of the time.
    steps = (
        flags.SANITIZE_CLEANUP
        | flags.SANITIZE_CLEANUP_ORGANOMETALLICS
        | flags.SANITIZE_PROPERTIES
        | flags.SANITIZE_KEKULIZE
    )
    with rdBase.BlockLogs():
        for row, text in enumerate(smiles):
            parsed = Chem.MolFromSmiles(text, sanitize=False)
            if parsed is None or Chem.SanitizeMol(parsed, steps, catchErrors=True):
                continue
            bonded = Chem.GetAdjacencyMatrix(Chem.AddHs(parsed))
            numbers = np.ones(len(bonded), np.uint8)  # added hydrogens come last
            named = [parsed.GetAtomWithIdx(i).GetAtomicNum() for i in range(parsed.GetNumAtoms())]
            numbers[: len(named)] = named
            hashes[row], charges[row] = bonded_hash(numbers, bonded), Chem.GetFormalCharge(parsed)
    return hashes, charges
