"""Fits on a local Dask cluster of two worker processes."""

import json
import logging
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import dask.array as da
import datasets
import numpy as np
import pyarrow as pa
from distributed import Client, LocalCluster, wait
from logistic import ACCURACY, line_of, objective
from pyarrow import parquet
from timing import best_time, duration, report

import separatrix as sx

WORKER_MEGABYTES = 600


def two_workers(**options):
    return LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        silence_logs=logging.ERROR,
        **options,
    )


def in_memory(random):
    from dask_glm import algorithms

    X, y = datasets.standardised(random, 2_000_000)
    optimum = objective(line_of(sx.LogisticRegression().fit(X, y)), X, y, np.inf)
    with two_workers() as cluster, Client(cluster) as client:

        def spread(array):
            parts = np.array_split(array, 8)
            futures = [
                client.scatter(part, workers=[list(client.nthreads())[at % 2]], direct=True)
                for at, part in enumerate(parts)
            ]
            chunks = [
                da.from_delayed(future, part.shape, part.dtype) for future, part in zip(futures, parts, strict=True)
            ]
            wait(spread_out := da.concatenate(chunks).persist())
            return spread_out

        rows, labels = spread(X), spread(y)
        sx.LogisticRegression().fit(rows, labels)  # the workers load the kernels
        ours, model = best_time(lambda: sx.LogisticRegression().fit(rows, labels), 3)
        assert objective(line_of(model), X, y, np.inf) <= optimum * (1 + ACCURACY)
        rows = spread(np.column_stack([np.ones(len(y)), X]))
        for steps in (2, 3, 4, 5, 7):  # of Newton's method, as its L-BFGS does not run with SciPy 1.18
            theirs, line = best_time(partial(algorithms.newton, rows, labels, max_iter=steps, tol=1e-12), 0.01, 1)
            if objective(np.asarray(line), X, y, np.inf) <= optimum * (1 + ACCURACY):
                report("Dask, 2M × 50", ours, "dask-glm newton", theirs, 5, f"{model.n_iter_} steps")
                return
    raise SystemExit("dask-glm did not reach the optimum.")


def larger_than_memory(random):
    truth, part_rows = random.normal(size=50) / 4, 50_000
    parts = -(-4 * 2 * WORKER_MEGABYTES * 10**6 // (part_rows * 50 * 8))
    with tempfile.TemporaryDirectory() as folder:
        for number in range(parts):
            columns = random.random((50, part_rows)) * 3.5
            y = truth @ (columns - 1.75) + random.logistic(size=part_rows) > 0
            table = pa.table([*columns, y], [*(f"x{at}" for at in range(50)), "y"])
            parquet.write_table(table, Path(folder, f"{number:04}.parquet"), compression=None, use_dictionary=False)
        with two_workers(memory_limit=f"{WORKER_MEGABYTES}MB") as cluster:
            command = [
                sys.executable,
                "-m",
                "separatrix",
                "fit",
                folder,
                "--scheduler",
                cluster.scheduler_address,
                "--json",
            ]
            seconds, ended = best_time(lambda: subprocess.run(command, check=True, capture_output=True), 0.01, 1)
    found = np.array([term["estimate"] for term in json.loads(ended.stdout)["coefficients"].values()])[1:]
    print(
        f"Dask, {parts * part_rows * 400 / 1e9:.1f} GB of Parquet on two workers of {WORKER_MEGABYTES} MB: "
        f"{duration(seconds)}; "
        f"every estimate within {np.abs(found - truth).max():.4f} of the truth",
        flush=True,
    )
