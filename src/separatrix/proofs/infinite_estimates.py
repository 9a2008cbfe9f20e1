"""Where each term's maximum-likelihood estimate goes.

The likelihood keeps rising along exactly those directions that get no row wrong. A term that is zero in all of
them stays finite; one that has a single sign runs to that infinity; one that takes both signs is undetermined.
"""

from enum import StrEnum

import numpy as np

from separatrix import progress
from separatrix.proofs.certificate import Certificate, Verdict
from separatrix.proofs.search import Search


class Limit(StrEnum):
    FINITE = "finite"
    PLUS_INFINITY = "+inf"
    MINUS_INFINITY = "-inf"
    UNDETERMINED = "undetermined"


def movable_parameters(search: Search, certificate: Certificate) -> list[int]:
    """Those that the balancing rows are not already known to hold at zero."""
    balance, everything = certificate.balance, set(range(search.size))
    if certificate.verdict == Verdict.OVERLAP:
        return []
    if balance is None or not balance.columns:
        return sorted(everything)
    used = set(np.flatnonzero(search.problem.signed(np.array(balance.rows)).any(axis=0)).tolist())
    # A dependent column that has no relation could lean on any of the others.
    if used.difference(balance.columns, *balance.relations):
        return sorted(everything)
    return sorted((everything - set(balance.columns)).union(*balance.relations))


def term_limits(search: Search, certificate: Certificate) -> list[Limit]:
    """One more search for each movable term asks whether it can take the sign that it has not shown yet.

    The certificate's direction separates all that can be, so it lies inside the cone of directions. A term that
    is zero there takes either both signs or none.
    """
    limits = [Limit.FINITE] * search.size
    movable = movable_parameters(search, certificate)
    signs = {position: 1 if certificate.direction.get(position, 0) >= 0 else -1 for position in movable}
    for done, position in enumerate(movable):
        if limits[position] == Limit.UNDETERMINED:
            continue
        progress.report("Finding where each estimate goes", done / len(movable))
        found = search.with_probe((position, -signs[position])).run().direction
        if position in certificate.direction:
            limits[position] = Limit.PLUS_INFINITY if signs[position] > 0 else Limit.MINUS_INFINITY
        for other, value in found.items():
            if other not in certificate.direction or value * signs[other] < 0:
                limits[other] = Limit.UNDETERMINED
    return limits
