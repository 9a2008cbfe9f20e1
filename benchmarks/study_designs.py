"""The study designs on which error rates are simulated.

Each table has a target `y`, a column `x` whose effect is varied, and a category `c` that never has an effect.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit, softmax


@dataclass(frozen=True)
class Design:
    name: str
    generate: Callable  # (rng, effect) -> table
    effect: float  # in log-odds: large enough to be found in most tables
    options: dict = field(default_factory=dict)  # of `sx.fit`
    intervals: str = "auto"


def draw_category(rng, count):
    return rng.permutation(np.resize(["p", "q", "r"], count))


def draw_labels(rng, log_odds):
    return (rng.random(len(log_odds)) < expit(log_odds)).astype(int)


def make_independent(rng, effect, row_count=150, intercept=-0.5, noise_column_count=1):
    table = pd.DataFrame(rng.normal(size=(row_count, noise_column_count))).add_prefix("u")
    x = rng.normal(size=row_count)
    return table.assign(x=x, c=draw_category(rng, row_count), y=draw_labels(rng, effect * x + intercept))


def make_weighted(rng, effect, sigma):
    return make_independent(rng, effect, 300).assign(w=rng.lognormal(0, sigma, 300))


def make_integer_survey_weights(rng, effect):
    table = make_weighted(rng, effect, 0.4)
    return table.assign(w=(4000 * table.w).round())


def make_clustered(rng, effect, sizes=(12,) * 40, treated_count=20, group_name="g"):
    """With 20 or more groups, `c` also varies only between groups."""
    groups = np.repeat(np.arange(len(sizes)), sizes)
    x = (rng.permutation(len(sizes)) < treated_count).astype(int)[groups]
    c = draw_category(rng, len(sizes))[groups] if len(sizes) >= 20 else draw_category(rng, len(groups))
    y = draw_labels(rng, effect * (x - 0.5) + rng.normal(0, 0.7, len(sizes))[groups])
    return pd.DataFrame({group_name: groups, "u0": rng.normal(size=len(x)), "x": x, "c": c, "y": y})


def make_sites(rng, effect):
    groups = np.repeat(np.arange(10), 40)
    table = make_independent(rng, 0, 400).assign(g=groups)
    return table.assign(y=draw_labels(rng, effect * table.x + rng.normal(0, 0.7, 10)[groups]))


def make_trials(rng, effect, sigma):
    table = make_independent(rng, 0, 40).assign(n=rng.integers(20, 150, 40))
    return table.assign(y=rng.binomial(table.n, expit(effect * table.x + rng.normal(-1, sigma, 40))))


def make_missing_confounder(rng, effect):
    is_smoker = rng.random(1000) < 0.4
    x = (rng.random(1000) < np.where(is_smoker, 0.7, 0.2)).astype(int)
    smoker = np.where(rng.random(1000) < 0.25, None, np.where(is_smoker, "yes", "no"))
    y = draw_labels(rng, effect * x + 2.0 * is_smoker - 2)
    return pd.DataFrame({"smoker": smoker, "x": x, "c": draw_category(rng, 1000), "y": y})


def make_three_classes(rng, effect, group_sigma=0.0):
    """The effect is on class 1, against class 0."""
    table = make_independent(rng, 0, 360)
    groups = np.repeat(np.arange(30), 12)
    if group_sigma:
        table = table.assign(g=groups, x=rng.normal(size=30)[groups], c=draw_category(rng, 30)[groups])
    scores = np.outer(table.x, [0, effect, 0]) + rng.normal(0, group_sigma, (30, 3))[groups]
    return table.assign(y=(softmax(scores, axis=1).cumsum(axis=1) < rng.random((360, 1))).sum(axis=1))


GROUPED = {"group": "g"}
WIDE_FORMULA = "y ~ x + c + " + " + ".join(f"u{index}" for index in range(27))
DESIGNS = [
    Design("150 rows", make_independent, 0.55),
    Design("150 rows, Wald", make_independent, 0.55, intervals="wald"),
    Design("40 rows", partial(make_independent, row_count=40), 1.2),
    Design("40 rows, Firth", partial(make_independent, row_count=40), 1.2, {"method": "firth"}),
    Design("15 events in 1,500 rows", partial(make_independent, row_count=1500, intercept=-4.6), 0.7),
    Design(
        "30 named terms, 120 rows",
        partial(make_independent, row_count=120, noise_column_count=27),
        0.8,
        {"formula": WIDE_FORMULA},
    ),
    Design("a confounder 25% missing", make_missing_confounder, 0.65),
    Design("sampling weights", partial(make_weighted, sigma=0.4), 0.42, {"weight": "w"}),
    Design("skewed sampling weights", partial(make_weighted, sigma=1.3), 0.8, {"weight": "w"}),
    Design("integer survey weights", make_integer_survey_weights, 0.42, {"weight": "w", "weight_type": "sampling"}),
    Design("40 groups", make_clustered, 0.95, GROUPED),
    Design("a repeated `patient_id`", partial(make_clustered, group_name="patient_id"), 0.95),
    Design("8 groups", partial(make_clustered, sizes=(40,) * 8, treated_count=4), 2.2, GROUPED),
    Design("10 sites, `x` within sites", make_sites, 0.45, GROUPED),
    Design(
        "20 very unequal groups",
        partial(make_clustered, sizes=(200, 120, 80) + (8,) * 17, treated_count=10),
        2.6,
        GROUPED,
    ),
    Design("3 of 30 groups treated", partial(make_clustered, sizes=(20,) * 30, treated_count=3), 2.6, GROUPED),
    Design("1 of 30 groups treated", partial(make_clustered, sizes=(20,) * 30, treated_count=1), 2.6, GROUPED),
    Design("binomial trials", partial(make_trials, sigma=0), 0.13, {"trials": "n"}),
    Design("mildly overdispersed trials", partial(make_trials, sigma=0.2), 0.18, {"trials": "n"}),
    Design("overdispersed trials", partial(make_trials, sigma=0.7), 0.42, {"trials": "n"}),
    Design("three classes", make_three_classes, 0.42, {"reference": {"y": 0}}),
    Design(
        "three classes, 30 groups",
        partial(make_three_classes, group_sigma=0.5),
        0.65,
        GROUPED | {"reference": {"y": 0}},
    ),
]
DESIGNS_BY_NAME = {design.name: design for design in DESIGNS}
