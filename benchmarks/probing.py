"""Many targets, cross-validation and probes, against peers that come within 1e-6 of each fit's optimum."""

import time

import datasets
import numpy as np
from logistic import ACCURACY, fastest_peer, line_of, objective
from sklearn import linear_model
from sklearn.model_selection import StratifiedKFold
from timing import best_time, duration, in_child, peak_bytes, report

import separatrix as sx

CS = np.logspace(-4, 4, 10)


def many_targets(work, X, Y, target, timed=2):
    """The peer's loop is `timed` of the fits, scaled up to all of them."""
    ours, model = best_time(fit := lambda: sx.LogisticRegression(1).fit(X, Y))
    peers = []
    for y, line in zip(Y.T[:timed], line_of(model).T, strict=False):
        optimum = objective(line_of(sx.LogisticRegression(1, tol=1e-13).fit(X, y)), X, y, 1)
        assert objective(line, X, y, 1) <= optimum * (1 + ACCURACY)
        peers.append(fastest_peer(X, y, 1, None, optimum))
    loop = Y.shape[1] * np.mean([seconds for _, seconds in peers])
    report(work, ours, f"a loop over {peers[0][0]}", loop, target, f"memory +{peak_bytes(fit) / X.nbytes:.0%}")


def targets(random):
    X, _ = datasets.embeddings(random, 20_000, 768)
    Y = np.column_stack([datasets.labels(X @ random.normal(size=768).astype("f4"), random, 3.0) for _ in range(64)])
    many_targets("64 targets, 20k × 768 float32", X, Y, 60)


def grid(work, X, y, target, patience=90):
    """The peer must reach each fold's optimum at every C. Its time at its default tolerance is shown too."""
    from separatrix.models.grid import Grid
    from separatrix.tables.dataset import Dataset

    folds = list(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y))
    ours, _ = best_time(fit := lambda: sx.LogisticRegressionCV(CS, cv=folds).fit(X, y))
    masks, exact = np.array([np.bincount(kept, minlength=len(y)) * 1.0 for kept, _ in folds]), X.astype(float)

    def values(lines):
        """Of the first fold."""
        return np.array([objective(line, exact, y, C, masks[0]) for line, C in zip(lines, CS, strict=True)])

    def found(rows, tolerance):
        return values([run.parameters for run in Grid(Dataset.of_arrays(rows, y), masks, tolerance).paths(1 / CS)[0]])

    optima = found(exact, 1e-13)
    gap, times, defaults = (found(X, None) / optima - 1).max(), {}, {}
    for solver in ("newton-cholesky", "newton-cg", "lbfgs"):
        for tol in (1e-4, 1e-6, 1e-8):

            def peer(allow, solver=solver, tol=tol):
                allow(min(times.values(), default=patience))
                settings = {"solver": solver, "tol": tol, "max_iter": 20_000, "scoring": "neg_log_loss"}
                start = time.perf_counter()
                model = linear_model.LogisticRegressionCV(alphas=1 / CS, cv=folds, **settings)
                path = model.fit(X, y).coefs_paths_[0, 0, :, 0]
                taken = time.perf_counter() - start
                allow(0)
                return taken, (values(np.roll(path, 1, axis=1).astype(float)) / optima - 1).max()

            if (result := in_child(peer)) is None:
                break
            defaults.setdefault(solver, result)
            if result[1] <= max(ACCURACY, gap):
                times[solver] = result[0]
                break
    quickest = min(defaults, key=defaults.get)
    note = f"our worst gap {gap:.0e}; at its default tolerance, {quickest} {duration(defaults[quickest][0])}"
    note += f" with a gap of {defaults[quickest][1]:.0e}; memory +{peak_bytes(fit) / X.nbytes:.0%}"
    name = min(times, key=times.get, default="no peer got there in")
    report(f"10 values of C by 5 folds, {work}", ours, name, times.get(name, patience), target, note)


def grids(random):
    grid("20k × 768 float32", *datasets.embeddings(random, 20_000, 768), 15)


def sweep(random):
    X, y = datasets.embeddings(random, 3000, 768)
    for network in (False, True):
        seconds, _ = best_time(lambda network=network: sx.probe([X] * 3, y, network=network, progress=False))
        print(f"probe, 3,000 × 768, {'with' if network else 'without'} the network: {duration(seconds / 3)} a layer")


def own_file(path):
    """A .npz file with X, and y of two classes."""
    with np.load(path) as arrays:
        grid(path.name, arrays["X"].astype(np.float32), arrays["y"], 3, patience=30)
