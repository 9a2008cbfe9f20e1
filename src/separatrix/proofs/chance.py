"""How little it may mean to be separable."""

from scipy.special import bdtr

# From this share of separable labellings on, being separable is no evidence of anything.
MEANINGLESS_CHANCE = 0.05


def chance_separable(rows: int, rank: int) -> float:
    """The share of all labellings that a hyperplane separates, for rows in general position (Cover, 1965).

    `rank` counts the intercept. The share is 2^(1 − rows) · Σ C(rows − 1, k) over k < rank.
    """
    return 1.0 if rank >= rows else float(bdtr(rank - 1, rows - 1, 0.5))
