"""What the series for exp, log1p and tanh in `kernels/lowering/scalar.py` gain over the C library's functions."""

import math
import os
import subprocess
import sys
import tempfile
import warnings

import datasets
import numpy as np
from timing import best_time, report

import separatrix as sx

WORKS = ("logistic, 1M × 10", "5 classes, 500k × 10", "64 tanh units, 100k × 20")


def series(random):
    times = []
    for functions in ("ours", "library"):
        with tempfile.TemporaryDirectory() as cache:
            printed = subprocess.check_output(
                [sys.executable, __file__, functions], env=os.environ | {"NUMBA_CACHE_DIR": cache}
            )
            times.append(map(float, printed.split()))
    for work, ours, theirs in zip(WORKS, *times, strict=True):
        report(work, ours, "with the C library", theirs)


def time_the_fits(functions):
    from separatrix.kernels import compiler, scalar  # noqa: F401 (the series must be registered before the swap)

    if functions == "library":
        scalar.exp, scalar.log1p, scalar.tanh = math.exp, math.log1p, math.tanh
    random = np.random.default_rng(0)
    X, y = datasets.standardised(random, 1_000_000, 10)
    for model, data in (
        (sx.LogisticRegression(1), (X, y)),
        (sx.LogisticRegression(1), datasets.with_classes(X[:500_000], random, 5)),
        (sx.MLPClassifier(64, max_iter=5, batch_size=200), datasets.curved(random)),
    ):
        model.fit(*data)  # compiles
        print(best_time(lambda model=model, data=data: model.fit(*data))[0])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    time_the_fits(sys.argv[1])
