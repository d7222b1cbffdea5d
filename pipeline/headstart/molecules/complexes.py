"""Which molecules of a data set also occur as parts of its complexes."""

import numpy as np
from scipy.sparse import coo_array

from headstart.molecules.graphs import part_hashes
from headstart.molecules.identity import BOND_REACHES, Identities
from headstart.molecules.structures import Indices, Molecules


def parts_of_complexes(molecules: Molecules, identities: Identities) -> tuple[Indices, Indices]:
    """Pairs of a complex's row, ascending, and the identity of a molecule in it.

    Connectivity alone decides, since a part's own charge and spin are not known.
    """
    rows, hashes = part_hashes(
        molecules.numbers, molecules.positions, molecules.offsets, BOND_REACHES
    )
    graphs, of_part = np.unique(hashes, return_inverse=True)
    reaches, whole = np.nonzero(np.isin(identities.graphs, graphs))
    of_whole = np.searchsorted(graphs, identities.graphs[reaches, whole])
    count = len(molecules)
    holds = coo_array((np.ones(len(rows)), (rows, of_part)), (count, len(graphs)))
    named = identities.molecule[whole]
    shape = len(graphs), identities.molecule.max() + 1
    pairs = (holds @ coo_array((np.ones(len(whole)), (of_whole, named)), shape)).tocoo()
    order = np.lexsort((pairs.col, pairs.row))
    return pairs.row[order].astype(np.int64), pairs.col[order].astype(np.int64)
