"""The lasso, against each peer's fastest setting that comes within 1e-6 of the optimum.

adelie needs NumPy 1, so it runs in an environment of its own: name that one's Python in ADELIE_PYTHON.
"""

import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import datasets
import numpy as np
from logistic import ACCURACY, fastest_peer, liblinear, line_of, objective, scikit_learn
from scipy import sparse
from timing import best_time, report

import separatrix as sx

SHAPES = {"100k × 200": (100_000, 200), "500 × 20k": (500, 20_000), "10k × 2,000": (10_000, 2000)}
ADELIE = """
import sys, time, adelie, numpy as np
given = np.load(sys.argv[1])
X, y, strengths = np.asfortranarray(given["X"]), given["y"] * 1.0, 1 / given["Cs"]
for tol in 10.0 ** -np.arange(5, 13):
    times = []
    for threads in (1, 2):
        start = time.perf_counter()
        path = adelie.grpnet(
            X, adelie.glm.binomial(y), lmda_path=strengths / len(y), tol=tol, irls_tol=tol,
            early_exit=False, progress_bar=False, n_threads=threads,
        )
        times.append(time.perf_counter() - start)
    weights = path.betas.toarray()
    z = X @ weights.T + path.intercepts
    values = (np.logaddexp(0, z) - y[:, None] * z).sum(axis=0) + strengths * np.abs(weights).sum(axis=1)
    if (values <= given["allowed"]).all():
        print(min(times))
        break
"""


def strongest(X, y):
    return np.abs(X.T @ (y - y.mean())).max()


def values_of(path, X, y):
    lines = np.column_stack([path.intercepts, path.coefs])
    return np.array([objective(line, X, y, C, l1_ratio=1) for line, C in zip(lines, path.Cs, strict=True)])


def paths(random):
    for name, shape in SHAPES.items():
        for shared in (0, 0.5):
            X, y = datasets.few_causes(random, *shape, shared)
            Cs = np.geomspace(1, 100, 50) / strongest(X, y)
            allowed = (1 + ACCURACY) * values_of(sx.logistic_path(X, y, Cs, tol=1e-12), X, y)
            ours, path = best_time(partial(sx.logistic_path, X, y, Cs))
            if (values_of(path, X, y) > allowed).any():
                raise SystemExit(f"{name}: our path is above the optimum.")
            with tempfile.TemporaryDirectory() as folder:
                np.savez(given := Path(folder) / "given.npz", X=X, y=y, Cs=Cs, allowed=allowed)
                theirs = float(subprocess.check_output([os.environ["ADELIE_PYTHON"], "-c", ADELIE, given]))
            report(f"lasso path, {name}, {'correlated' if shared else 'independent'}", ours, "adelie", theirs, 2)


def skglm(X, y, C, weights):
    """Compiling it, and putting X in the order that it wants, are not timed."""
    from skglm import SparseLogisticRegression

    X = X.tocsc() if sparse.issparse(X) else np.asfortranarray(X)
    SparseLogisticRegression(alpha=0.01).fit(
        X[:200, :50].copy() if sparse.issparse(X) else X[:200, :50].copy("F"), y[:200]
    )
    return lambda tol: line_of(SparseLogisticRegression(1 / (C * len(y)), tol=tol, max_iter=200).fit(X, y))


def single_fits(random):
    cases = {name: datasets.few_causes(random, *shape) for name, shape in SHAPES.items()}
    cases |= {
        "5k × 384 embeddings": datasets.embeddings(random, 5000, 384),
        "words 20k × 30k": datasets.words(random, 20_000, 30_000),
    }
    for name, (X, y) in cases.items():
        C = (300 if sparse.issparse(X) else 30) / strongest(X, y)
        optimum = objective(line_of(sx.LogisticRegression(C, l1_ratio=1, tol=1e-12).fit(X, y)), X, y, C, l1_ratio=1)
        ours, model = best_time(partial(sx.LogisticRegression(C, l1_ratio=1).fit, X, y))
        if objective(line_of(model), X, y, C, l1_ratio=1) > (1 + ACCURACY) * optimum:
            raise SystemExit(f"{name}: our fit is above the optimum.")
        rivals = {"skglm": skglm, "LIBLINEAR": partial(liblinear, solver=6), "newton-cd": scikit_learn("newton-cd", 1)}
        rivals |= {"newton-cd-gram": scikit_learn("newton-cd-gram", 1)} if X.shape[1] <= 5000 else {}
        note = f"{np.count_nonzero(model.coef_):,} weights"
        report(f"lasso, {name}", ours, *fastest_peer(X, y, C, None, optimum, rivals, l1_ratio=1), 2, note)
