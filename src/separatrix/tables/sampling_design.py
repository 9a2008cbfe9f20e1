"""How the rows of a table were collected: what its weights mean, and which of its rows belong together."""

import re
from dataclasses import replace

import numpy as np

from separatrix.arrays import Floats
from separatrix.errors import InputError, option
from separatrix.tables.kinds import is_repeated_identifier
from separatrix.tables.legacy_rules import LegacyRule
from separatrix.tables.options import ReadOptions
from separatrix.tables.quoting import listed, quoted
from separatrix.tables.roles import NOT_IN_FORMULA, Roles
from separatrix.tables.table import Table

_NAMES_A_COUNT = re.compile(r"(?i)n|counts?|freqs?|frequency|frequencies")


def are_weights_counts(name: str | None, weights: Floats | None, options: ReadOptions) -> bool:
    """Return whether the weights in column `name` are frequencies. Refuse integers that may be sampling weights."""
    if options.weight_type:
        return options.weight_type == "frequency"
    if name is None or weights is None:
        return True
    if (weights > np.floor(weights)).any():
        return False
    is_evident = _NAMES_A_COUNT.fullmatch(name) or not (weights > 1).any()
    if is_evident or LegacyRule.INTEGER_WEIGHTS_AS_FREQUENCIES in options.legacy_rules:
        return True
    raise InputError(
        f"The weights in {quoted(name)} are integers, which can mean two things with very different p-values. If a "
        f"weight of 3 is three observed rows, add {option('weight_type', 'frequency')}. If they are survey or "
        f"importance weights, add {option('weight_type', 'sampling')}."
    )


def assign_group(table: Table, roles: Roles, options: ReadOptions) -> tuple[Table, Roles]:
    """Make an identifier that repeats the group, unless the options give it, or the group, another meaning."""
    if roles.group or LegacyRule.IDENTIFIER_IS_NO_GROUP in options.legacy_rules:
        return table, roles
    option_names = (*options.categorical, *options.numeric, *(name for name, _ in options.reference))
    requested = roles.named | set(map(table.require, option_names))
    unused = [name for name, reason in roles.left_out.items() if reason == NOT_IN_FORMULA]
    candidates = [
        name for name in (*roles.features, *unused) if name not in requested and is_repeated_identifier(name, table)
    ]
    if len(candidates) > 1:
        raise InputError(
            f"The identifiers {listed(candidates)} each repeat, so the rows are not independent. Name the one whose "
            f"rows belong together, such as {option('group', candidates[0])}; of nested ones, name the outer one. "
            f"If none does, leave them out with {option('drop')}, or use them with {option('categorical')}."
        )
    if not candidates:
        return table, roles
    (group,) = candidates
    note = (
        f"The identifier {group} repeats, so rows with the same value form a group. If they are independent, add "
        f"{option('drop', group)} or {option('categorical', group)}."
    )
    roles = replace(
        roles,
        group=group,
        features=[name for name in roles.features if name != group],
        left_out={name: reason for name, reason in roles.left_out.items() if name != group},
        formula=roles.formula and roles.formula.without(lambda name: table.require(name) == group),
    )
    return replace(table, notes=[*table.notes, note]), roles
