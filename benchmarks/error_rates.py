"""How often each 5% test and each 95% interval is wrong, beside the usual calls of statsmodels and scikit-learn.

Run: python benchmarks/error_rates.py [inference] [held-out] [probes] [--runs N] [--seed N]

The true values come from statsmodels or scikit-learn, on a population of many tables from the same design. A claim
that is withheld does not count as wrong. Where none is ever made, the table shows a dash.
"""

import argparse
import multiprocessing
import warnings
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, StratifiedKFold, cross_val_score
from study_designs import DESIGNS_BY_NAME, draw_labels
from tabulate import tabulate
from threadpoolctl import threadpool_limits

import separatrix as sx

ROLE_COLUMNS = ["y", "w", "n", "g", "patient_id"]
POPULATION_TABLE_COUNT = 300
HELD_OUT_DESIGNS = [
    "150 rows",
    "15 events in 1,500 rows",
    "sampling weights",
    "skewed sampling weights",
    "40 groups",
    "10 sites, `x` within sites",
    "overdispersed trials",
]
# Name: (rows, columns, the fraction of positive rows without an effect).
PROBE_DESIGNS = {"200 × 64": (200, 64, 0.5), "400 × 16, 15% positive": (400, 16, 0.15)}
PROBE_EFFECT = 3.0


def is_outside(interval, value):
    """NaN where there is no interval."""
    if interval is None or np.isnan(interval).any():
        return np.nan
    return float(not interval[0] <= value <= interval[1])


def is_significant(result):
    return np.nan if result is None or result.p_value is None else float(result.p_value < 0.05)


def build_matrix(table):
    """Return the design matrix that a user of a peer would build: a missing value is a level, as in a CSV file."""
    features = table.drop(columns=ROLE_COLUMNS, errors="ignore")
    return sm.add_constant(pd.get_dummies(features.fillna("unknown"), drop_first=True, dtype=float))


def fit_statsmodels(table, **options):
    X = build_matrix(table)
    if "n" not in table and table.y.max() > 1:
        return sm.MNLogit(table.y, X).fit(disp=0, **options)
    y = np.column_stack([table.y, table.n - table.y]) if "n" in table else table.y
    return sm.GLM(y, X, sm.families.Binomial(), freq_weights=table.get("w")).fit(**options)


def draw_population(design, rng, effect, table_count):
    return pd.concat([design.generate(rng, effect) for _ in range(table_count)], ignore_index=True).dropna()


def predict_truth(coefficients, X):
    """Return the probability of class 1."""
    scores = X @ coefficients
    return expit(scores) if scores.ndim == 1 else softmax(np.column_stack([np.zeros(len(X)), scores]), axis=1)[:, 1]


def compute_true_marginal_effect(coefficients, X, weights):
    low, high = (
        (X.assign(x=0), X.assign(x=1)) if X.x.isin([0, 1]).all() else (X.assign(x=X.x - 1e-5), X.assign(x=X.x + 1e-5))
    )
    changes = predict_truth(coefficients, high.to_numpy()) - predict_truth(coefficients, low.to_numpy())
    return np.average(changes / (high.x - low.x), weights=weights)


def simulate_inference(name, has_effect, run_count, seed):
    design = DESIGNS_BY_NAME[name]
    rng = np.random.default_rng(seed)
    effect = design.effect * has_effect
    truth = fit_statsmodels(draw_population(design, rng, effect, POPULATION_TABLE_COUNT)).params
    if not has_effect:
        truth.loc["x"] = 0
    has_classes = truth.ndim == 2
    true_slope = truth.loc["x"].iloc[0] if has_classes else truth["x"]
    for _ in range(run_count):
        table = design.generate(rng, effect)
        model = sx.fit(table, target="y", **design.options)
        summary = model.summary(design.intervals)
        coefficient = (summary.coefficients["1"] if has_classes else summary.coefficients)["x"]
        marginal_effect = (summary.marginal_effects["1"] if has_classes else summary.marginal_effects)["x"]
        complete = table.dropna()
        X = build_matrix(complete)
        true_effect = compute_true_marginal_effect(truth.to_numpy(), X, complete.get("w", complete.get("n")))
        row = [rng.integers(len(complete))]
        bounds = model.predict_interval(complete.iloc[row])[0]
        yield {
            "coefficient": is_outside(coefficient.interval, true_slope),
            "statsmodels": is_outside(compute_peer_interval(table), true_slope),
            "p < 0.05": is_significant(coefficient),
            "column test": is_significant(summary.column_tests.get("c")),
            "marginal effect": is_outside(marginal_effect.interval, true_effect),
            "prediction": is_outside(
                bounds[1] if has_classes else bounds, predict_truth(truth.to_numpy(), X.to_numpy()[row])[0]
            ),
        }


def compute_peer_interval(table):
    """Groups are passed where separatrix was told of them too."""
    options = {"cov_type": "cluster", "cov_kwds": {"groups": table.g}} if "g" in table else {}
    try:
        intervals = fit_statsmodels(table, **options).conf_int()
    except np.linalg.LinAlgError:
        return None
    return (intervals.loc["1"] if intervals.index.nlevels > 1 else intervals).loc["x"].to_numpy()


def expand_trials(table):
    """Return one weighted row for each outcome."""
    if "n" not in table:
        return table.assign(w=table.get("w", 1.0))
    return pd.concat([table.assign(w=table.y, y=1), table.assign(w=table.n - table.y, y=0)], ignore_index=True)


def simulate_held_out(name, has_effect, run_count, seed):
    design = DESIGNS_BY_NAME[name]
    rng = np.random.default_rng(seed)
    effect = 2 * design.effect * has_effect
    population = expand_trials(draw_population(design, rng, effect, 60))
    population_X = build_matrix(population).to_numpy()
    for _ in range(run_count):
        table = design.generate(rng, effect)
        model = sx.fit(table, target="y", cv=5, **design.options)
        results = {"CV": model.held_out_.to_dict()}
        results["test"] = sx.fit(
            table, target="y", test=design.generate(rng, effect), **design.options
        ).held_out_.to_dict()
        true_auc, true_slope = 0.5, 0.0
        if has_effect:
            scores = model.decision_function(population)
            true_auc = roc_auc_score(population.y, scores, sample_weight=population.w)
            calibration = LogisticRegression(C=np.inf, solver="newton-cholesky")
            true_slope = calibration.fit(scores[:, None], population.y, population.w).coef_[0, 0]
        errors = {f"{kind} AUC": is_outside(result["auc_ci"], true_auc) for kind, result in results.items()}
        errors["scikit-learn CV AUC"] = check_peer_auc(table, population_X, population, has_effect)
        yield errors | {
            f"{kind} slope": is_outside(result["calibration_slope_ci"], true_slope) for kind, result in results.items()
        }


def check_peer_auc(table, population_X, population, has_effect):
    """The interval is the mean of `cross_val_score`, give or take 1.96 standard errors of its five values."""
    if "n" in table or "w" in table:
        return np.nan  # the usual call takes neither
    X = build_matrix(table).to_numpy()
    splitter = GroupKFold(5) if "g" in table else StratifiedKFold(5)
    aucs = cross_val_score(LogisticRegression(), X, table.y, groups=table.get("g"), cv=splitter, scoring="roc_auc")
    true_auc = 0.5
    if has_effect:
        true_auc = roc_auc_score(population.y, LogisticRegression().fit(X, table.y).decision_function(population_X))
    return is_outside(aucs.mean() + 1.96 * aucs.std(ddof=1) / np.sqrt(5) * np.array([-1, 1]), true_auc)


def simulate_probes(name, has_effect, run_count, seed):
    row_count, column_count, positive_fraction = PROBE_DESIGNS[name]
    rng = np.random.default_rng(seed)

    def draw_rows(count):
        X = rng.normal(size=(count, column_count))
        return X, draw_labels(
            rng, PROBE_EFFECT * has_effect * X[:, 0] + np.log(positive_fraction / (1 - positive_fraction))
        )

    population_X, population_y = draw_rows(30_000)
    for _ in range(run_count):
        layer = sx.probe([(rows := draw_rows(row_count))[0]], rows[1], network=False, progress=False)[0]
        scores = population_X @ layer.coef + layer.intercept
        yield {
            "accuracy": is_outside(layer.accuracy_interval, np.mean((scores > 0) == population_y)),
            "AUC": is_outside(layer.auc_interval, roc_auc_score(population_y, scores)),
            "log loss": is_outside(layer.log_loss_interval, np.mean(np.logaddexp(0, scores) - population_y * scores)),
        }


PARTS = {
    "inference": (simulate_inference, list(DESIGNS_BY_NAME)),
    "held-out": (simulate_held_out, HELD_OUT_DESIGNS),
    "probes": (simulate_probes, list(PROBE_DESIGNS)),
}


def measure_error_rates(part, name, has_effect, run_count, seed):
    """Return the rate of each claim of `part` on the design `name`, or NaN for a claim that was never made."""
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        errors = pd.DataFrame(PARTS[part][0](name, has_effect, run_count, seed))
    return errors.sum(min_count=1) / run_count


def format_rates(rates):
    return " / ".join("–" if np.isnan(rate) else f"{100 * rate:.1f}" for rate in rates)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=list(PARTS))
    parser.add_argument("--runs", type=int, default=1000, help="tables for each design, with and without an effect")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        for part in arguments.parts or PARTS:
            names = PARTS[part][1]
            futures = {
                job: pool.submit(measure_error_rates, part, *job, arguments.runs, [arguments.seed, index])
                for index, job in enumerate(product(names, (False, True)))
            }
            rates = {
                name: pd.concat([futures[name, flag].result() for flag in (False, True)], axis=1) for name in names
            }
            cells = [[name, *map(format_rates, rates[name].to_numpy())] for name in names]
            print(f"\n{part}: percent of {arguments.runs:,} tables, without an effect / with one\n")
            print(tabulate(cells, ["design", *rates[names[0]].index], "github"), flush=True)


if __name__ == "__main__":
    main()
