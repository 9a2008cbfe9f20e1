"""`check` with its proof, beside HiGHS's linear program, which proves nothing; and Firth's fit beside firthmodels."""

import itertools
import time

import datasets
import numpy as np
from scipy.optimize import linprog
from timing import best_time, duration, in_child, peak_bytes, report

import separatrix as sx

PATIENCE = 25


def highs(X, y):
    """The faster of its two methods at finding v with y·(1, x)·v ≥ 1 on every row, or that there is none."""
    A, times = -(2.0 * y - 1)[:, None] * np.column_stack([np.ones(len(y)), X]), {}
    for method in ("highs-ipm", "highs-ds"):

        def solve(allow, method=method):
            allow(min(times.values(), default=PATIENCE))
            start = time.perf_counter()
            linprog(np.zeros(A.shape[1]), A, -np.ones(len(y)), bounds=(None, None), method=method)
            return time.perf_counter() - start

        if taken := in_child(solve):
            times[method] = taken
    return min(times.items(), key=lambda entry: entry[1], default=("HiGHS unfinished after", PATIENCE))


def tall(random, rows, columns):
    X = random.standard_normal((rows, columns))
    scores = X @ random.normal(size=columns)
    three = scores > 0
    three[random.choice(np.flatnonzero(np.abs(scores) > scores.std()), 3)] ^= True
    return X, {
        "separable": scores > 0,
        "overlapping": datasets.labels(scores, random) == 1,
        "separable but for three rows": three,
    }


def check(random):
    X, cases = tall(random, 100_000, 50)
    wide = random.standard_normal((1700, 768))
    for work, rows, y, target in (
        *((f"100k × 50, {name}", X, y, 30) for name, y in cases.items()),
        ("1,700 × 768, random labels", wide, random.random(1700) < 0.5, 3),
    ):
        ours, result = best_time(lambda rows=rows, y=y: sx.check(rows, y))
        report(f"check, {work}", ours, *highs(rows, y), target, result.verdict)
    X, cases = tall(random, 1_000_000, 100)
    for name, y in cases.items():
        seconds = best_time(lambda y=y: sx.check(X, y), 0.5, 1)[0]
        memory = peak_bytes(lambda y=y: sx.check(X, y)) / X.nbytes
        print(f"check, 1M × 100, {name}: {duration(seconds)}; memory +{memory:.0%}")
    corners = np.array(list(itertools.product([0.0, 1.0], repeat=4)))
    tables = [y for y in random.random((500, 16)) < 0.5 if 0 < y.sum() < 16]
    seconds = best_time(lambda: [sx.check(corners, y) for y in tables])[0] / len(tables)
    print(f"check, 16 rows: {duration(seconds)} (target 1 ms)")


def wide(random):
    """In units of one Gram matrix of the same rows."""
    X, _ = datasets.embeddings(random, 12_000, 4096)
    scores, exact = X @ random.normal(size=4096), X.astype(float)
    gram, coin = best_time(lambda: exact.T @ exact)[0], random.random(len(X)) < 0.5
    normed = (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, keepdims=True)
    for work, rows, y in (
        ("random labels", X, coin),
        ("separable", X, scores > np.median(scores)),
        ("layer-normed, random labels", normed, coin),
    ):
        seconds, result = best_time(lambda rows=rows, y=y: sx.check(rows, y), 0.01, 1)
        print(
            f"check, 12,000 × 4,096, {work}: {duration(seconds)}, {seconds / gram:.0f} Gram matrices; {result.verdict}"
        )


def fewest(random):
    X = random.standard_normal((100_000, 50))
    y = X @ random.normal(size=50) > 0
    y[random.choice(len(y), 20, replace=False)] ^= True
    for work, labels in (("20 flipped labels", y), ("random labels", random.random(len(y)) < 0.5)):
        seconds, found = best_time(lambda labels=labels: sx.fewest_errors(X, labels), 0.01, 1)
        print(f"fewest errors, 100k × 50, {work}: {duration(seconds)}; from {found.lower:,} to {found.upper:,}")


def firth(random):
    from firthmodels import FirthLogisticRegression

    X, y = datasets.standardised(random, 20_000)
    X[:, 0], y[:20] = np.arange(len(y)) < 20, 1
    ours, summary = best_time(lambda: sx.LogisticRegression().fit(X, y).summary("profile"), least=1)

    def peer(allow):
        FirthLogisticRegression().fit(X[:300, :3], y[:300]).conf_int(method="pl")  # its kernels compile here
        allow(10 * ours)
        return best_time(lambda: FirthLogisticRegression().fit(X, y).conf_int(method="pl"), least=1)

    if (finished := in_child(peer)) is None:
        report("Firth with profile intervals, 20k × 50", ours, "firthmodels unfinished after", 10 * ours, 3)
        return
    theirs, bounds = finished
    gap = np.abs(summary.to_frame()[["ci_low", "ci_high"]].to_numpy() - np.roll(bounds, 1, axis=0)).max()
    note = f"bounds agree to {gap:.0e}; ours includes each term's likelihood-ratio test"
    report("Firth with profile intervals, 20k × 50", ours, "firthmodels", theirs, 3, note)


def table(random):
    import statsmodels.api as sm

    X, y = datasets.standardised(random, 100_000, 40)

    def ours():
        summary = sx.LogisticRegression().fit(X, y).summary()
        return str(summary), [test.statistic for test in summary.column_tests.values()]

    def theirs():
        whole = sm.Logit(y, A := sm.add_constant(X)).fit(disp=0)
        parts = [sm.Logit(y, np.delete(A, at, 1)).fit(np.delete(whole.params, at), disp=0) for at in range(1, 41)]
        statistics = [2 * (whole.llf - part.llf) for part in parts]
        return str(whole.summary()), statistics

    (our_time, found), (their_time, expected) = best_time(ours), best_time(theirs, least=1)
    note = f"χ² agree to {np.abs(np.subtract(found[-1], expected[-1])).max():.0e}"
    report("table with column tests, 100k × 40", our_time, "statsmodels", their_time, 2, note)
