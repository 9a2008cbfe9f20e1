"""Logistic regression at C = 1, against each peer's fastest setting that comes within 1e-6 of the optimum."""

import os
import sys
import time
from functools import partial

import datasets
import numpy as np
import pandas as pd
import sklearn.datasets
from scipy import sparse
from scipy.special import logsumexp
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from timing import best_time, duration, in_child, peak_bytes, report

import separatrix as sx

ACCURACY = 1e-6
PATIENCE = 60  # seconds for a peer's one fit, until some peer has set a time to beat


def objective(line, X, y, C, weights=None, l1_ratio=0):
    """`line` has a column for each of several classes."""
    z = np.concatenate([X[at : at + 20_000] @ line[1:] for at in range(0, len(y), 20_000)]) + line[0]
    losses = np.logaddexp(0, z) - y * z if z.ndim == 1 else logsumexp(z, axis=1) - z[np.arange(len(y)), y]
    penalty = l1_ratio * np.abs(line[1:]).sum() + (1 - l1_ratio) * np.sum(line[1:] ** 2) / 2
    return (losses.sum() if weights is None else weights @ losses) + penalty / C


def line_of(model):
    return np.vstack([model.intercept_, np.atleast_2d(model.coef_).T]).astype(np.float64).squeeze()


def scikit_learn(solver, l1_ratio=0):
    def prepare(X, y, C, weights):
        settings = {"alpha": 1 / C, "l1_ratio": l1_ratio, "solver": solver, "max_iter": 20_000}
        return lambda tol: line_of(LogisticRegression(tol=tol, **settings).fit(X, y, weights))

    return prepare


def intel(X, y, C, weights):
    """Its extension needs scikit-learn 1.9. This runs in a child process, which can take that one in place of ours."""
    for name in [name for name in sys.modules if name.partition(".")[0] == "sklearn"]:
        del sys.modules[name]
    sys.path.insert(0, os.environ["INTEL_SKLEARN"])
    from sklearnex.linear_model import LogisticRegression

    return lambda tol: line_of(LogisticRegression(C=C, tol=tol, max_iter=20_000).fit(X, y, weights))


def glum(X, y, C, weights, **settings):
    from glum import GeneralizedLinearRegressor

    alpha = 1 / (C * (len(y) if weights is None else weights.sum()))
    return lambda tol: line_of(
        GeneralizedLinearRegressor(family="binomial", alpha=alpha, l1_ratio=0, gradient_tol=tol, **settings).fit(
            X, y, weights
        )
    )


def liblinear(X, y, C, weights, solver=0):
    """Its own package can leave the intercept unpenalised. Converting X to its format is not timed."""
    from liblinear.liblinearutil import parameter, problem, train

    rows = problem(y, sparse.csr_matrix(X, dtype=np.float64), bias=1)

    def fit(tol):
        w, b = train(rows, parameter(f"-s {solver} -c {C} -B 1 -R -e {tol} -q")).get_decfun()
        return np.append(b, w)

    return fit


def peers(X, y, C, weights):
    """The likeliest winners first, so that the others can be cut short."""
    narrow = {"glum": glum, "newton-cholesky": scikit_learn("newton-cholesky")} if X.shape[1] <= 5000 else {}
    others = {name: scikit_learn(name) for name in ("lbfgs", "newton-cg")}
    if "INTEL_SKLEARN" in os.environ:
        others |= {"Intel lbfgs": intel}
    if (classes := len(np.unique(y))) > 2:
        first = ["newton-cholesky"] * (X.shape[1] * classes <= 2000) + ["newton-cg"]
        return {name: scikit_learn(name) for name in first} | others
    if weights is None and np.isfinite(C):
        others = {"LIBLINEAR": liblinear} | others if sparse.issparse(X) else others | {"LIBLINEAR": liblinear}
    return narrow | others if X.shape[1] <= 1000 else others | narrow


def fastest_peer(X, y, C, weights, optimum, rivals=None, l1_ratio=0):
    plain, times = X.to_numpy() if isinstance(X, pd.DataFrame) else X, {}
    for name, prepare in (rivals or peers(X, y, C, weights)).items():
        to_beat = min(times.values(), default=PATIENCE)

        def loosest_that_gets_there(allow, prepare=prepare, to_beat=to_beat):
            fit = prepare(X, y, C, weights)
            tol, earlier = 1e-2, np.inf
            while tol > 1e-10:
                allow(1.1 * to_beat + 1)
                start = time.perf_counter()
                line = fit(tol)
                taken = time.perf_counter() - start
                allow(0)
                if (gap := objective(line, plain, y, C, weights, l1_ratio) / optimum - 1) <= ACCURACY:
                    return taken if taken > 2 else min(taken, best_time(lambda tol=tol: fit(tol), 0.2, 1)[0])
                if taken > to_beat and (tol < 1e-2 or taken > 2):
                    break
                # The gap goes with the square of the tolerance. Stopping short of that keeps from overshooting.
                tol *= np.clip(3 * (ACCURACY / gap) ** 0.5, 0.01, 0.3) if gap < earlier / 2 else 0.03
                earlier = gap
            return None

        if (taken := in_child(loosest_that_gets_there)) is not None:
            times[name] = taken
    return min(times.items(), key=lambda entry: entry[1], default=("no peer got there in", PATIENCE))


def compare(work, X, y, target=2, C=1.0, weights=None):
    def fit(**settings):
        return sx.LogisticRegression(C, **settings).fit(X, y, weights)

    plain = X.to_numpy() if isinstance(X, pd.DataFrame) else X
    optimum = objective(line_of(fit(tol=1e-13)), plain, y, C, weights)
    ours, model = best_time(fit)
    if (gap := objective(line_of(model), plain, y, C, weights) / optimum - 1) > ACCURACY:
        raise SystemExit(f"{work}: our fit is {gap:.1e} above the optimum.")
    size = plain.data.nbytes + plain.indices.nbytes if sparse.issparse(X) else plain.nbytes
    vector = np.ones(X.shape[1], plain.dtype)
    note = f"{ours / best_time(lambda: plain @ vector, 0.2)[0]:.0f} passes; memory +{peak_bytes(fit) / size:.0%}"
    report(f"logistic, {work}", ours, *fastest_peer(X, y, C, weights, optimum), target, note)


def tall(random):
    compare("1M × 50, standardised", *datasets.standardised(random), 6)
    compare("1M × 50, raw units", *datasets.raw_units(random), 12)


def other_shapes(random):
    compare("50k × 768 float32", *datasets.embeddings(random), 10)
    compare("sparse 200k × 50k", *datasets.words(random), 10)
    small, large = (datasets.standardised(random, rows) for rows in (200_000, 2_000_000))
    times = [best_time(lambda data=data: sx.LogisticRegression(1).fit(*data))[0] for data in (small, large)]
    print(f"logistic, 200k rows and 2M rows: {' and '.join(map(duration, times))}, {times[1] / times[0]:.1f} times")


def width(random):
    X, y = datasets.standardised(random, 300_000, 40)
    compare("300k × 40, no penalty", X, y, C=np.inf)
    compare("300k × 40, weights", X, y, weights=random.integers(1, 5, len(y)) * 1.0)
    compare("300k × 40, 1% positives", *datasets.standardised(random, 300_000, 40, 1.0, -5.1))
    compare("300k × 40, nearly separable", *datasets.standardised(random, 300_000, 40, 100.0))


def small(random):
    compare("300 × 5, no penalty", *datasets.standardised(random, 300, 5), C=np.inf)
    for rows, columns in ((500, 30), (5000, 30), (20_000, 30)):
        for make in (datasets.standardised, datasets.raw_units):
            work = f"{rows:,} × {columns}, {make.__name__.replace('_', ' ')}"
            compare(work, *make(random, rows, columns), 2 if rows < 5000 else 3)


def frames(random):
    X, y = datasets.standardised(random, 300_000, 40)
    compare("300k × 40, Fortran order", np.asfortranarray(X), y, 4)
    compare("300k × 40, data frame", pd.DataFrame(X).add_prefix("x"), y, 4)
    for rows in (300_000, 5000):
        frame, y = datasets.customers(random, rows)
        # Every fit leaves out a category's first level, which is also its most frequent.
        terms = pd.get_dummies(frame, drop_first=True, dtype=float)
        ours, model = best_time(lambda frame=frame, y=y: sx.LogisticRegression(1).fit(frame, y))
        if model.terms_ != [name.replace("_", "=") for name in terms]:
            raise SystemExit("The peers would not fit the same terms.")
        optimum = objective(line_of(model), terms.to_numpy(), y, 1)
        rivals = {"glum": partial(glum_on_frame, frame), "scikit-learn pipeline": partial(pipeline, frame)}
        report(f"logistic, {rows:,} rows with categories", ours, *fastest_peer(terms, y, 1, None, optimum, rivals), 5)


def glum_on_frame(frame, terms, y, C, weights):
    return glum(frame, y, C, weights, drop_first=True)


def pipeline(frame, terms, y, C, weights):
    numbers, categories = (list(frame.select_dtypes(kind)) for kind in ("number", "category"))
    encoder = make_column_transformer(("passthrough", numbers), (OneHotEncoder(drop="first"), categories))
    return lambda tol: line_of(
        make_pipeline(encoder, LogisticRegression(alpha=1 / C, solver="newton-cholesky", tol=tol)).fit(frame, y)[-1]
    )


def wide_rows(random):
    compare("500 × 4,096 float32", *datasets.embeddings(random, 500, 4096), 3)
    compare("sparse 10k × 20k", *datasets.words(random, 10_000, 20_000))
    compare("5k × 4,096 float32", *datasets.embeddings(random, 5000, 4096))


def classes(random):
    compare("10 classes, 30k × 512 float32", *datasets.embeddings(random, 30_000, 512, 10), 20)
    compare("100 classes, 20k × 384 float32", *datasets.embeddings(random, 20_000, 384, 100), 20)


def other_classes(random):
    for name in ("iris", "wine", "digits"):
        compare(name, *getattr(sklearn.datasets, f"load_{name}")(return_X_y=True), 2)
    compare(
        "5 classes, 5k × 30, raw units", *datasets.with_classes(datasets.raw_units(random, 5000, 30)[0], random, 5), 2
    )
    compare("5 classes, 500k × 40", *datasets.with_classes(datasets.standardised(random, 500_000, 40)[0], random, 5), 2)
    counts, y = datasets.with_classes(datasets.words(random, 20_000, 30_000)[0], random, 20)
    compare("20 classes, word counts 20k × 30k", counts, y, 2)
    compare("20 classes, TF-IDF 20k × 30k", TfidfTransformer().fit_transform(counts), y, 2)
