"""Where no packing reaches a bound, splitting into cases can: one row is either wrong or right."""

import numpy as np

from separatrix import progress
from separatrix.arrays import Floats, Mask
from separatrix.proofs.fewest.checker import Packing
from separatrix.proofs.fewest.packing import Witnesses, checking_work, total_share
from separatrix.proofs.fewest.work import Work

type Cases = tuple[int | Packing, ...]


def cases_for(bound: float, witnesses: Witnesses, work: Work) -> Cases | Floats | None:
    """Cases that each reach this bound; or a direction that has fewer errors; or None, if the work runs out."""
    count, size = witnesses.rows.shape
    waiting, cases, used = [np.zeros((2, count + 1), bool)], list[int | Packing](), set[int]()
    waiting[0][1, count] = True  # the row that fills up the table
    while waiting:
        progress.report("Proving a lower bound")
        is_wrong, is_right = known = waiting.pop()
        needed = bound - witnesses.weights @ is_wrong[:-1]
        packing = _pack(needed, is_wrong, is_right, witnesses, work)
        if work.left <= 0:
            return None
        if total_share(packing) >= needed:
            cases.append(packing)
            for number in {number for number, _ in packing} - used:
                used.add(number)
                work.spend(*checking_work(size))
        elif not packing:
            return witnesses.last_direction
        else:
            rows, table = witnesses.found[packing[0][0]][0], witnesses.table
            uses, rows = np.bincount(table[~is_wrong[table].any(axis=1)].ravel()), rows[~is_right[rows]]
            cases.append(row := int(rows[np.argmax(uses[rows])]))
            for side in (1, 0):
                waiting.append(known.copy())
                waiting[-1][side, row] = True
    return tuple(cases)


def _pack(needed: float, is_wrong: Mask, is_right: Mask, witnesses: Witnesses, work: Work) -> Packing:
    """Rows that are known to be right can serve any number of witnesses, so those with few other rows go first."""
    left = np.where(is_right, np.inf, np.append(witnesses.weights, 0) * ~is_wrong)
    table, packing = witnesses.table, list[tuple[int, float]]()
    numbers = np.argsort(-np.count_nonzero(is_right[table], axis=1), kind="stable")
    while (rest := needed - total_share(tuple(packing))) > 0 and work.spend(8 * len(numbers) * table.shape[1], 0.5):
        numbers = numbers[(left[table[numbers]] > 0).all(axis=1)]
        number = int(numbers[0]) if len(numbers) else witnesses.among(np.flatnonzero(left[:-1] > 0), work)
        if number is None:
            break
        rows = witnesses.found[number][0]
        packing.append((number, float(left[rows].min() if left[rows].min() < np.inf else 2 * rest)))
        left[rows] -= packing[-1][1]
    return tuple(packing)
