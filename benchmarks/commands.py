"""The command line, as whole processes."""

import os
import sys
import tempfile
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
import reading
from sklearn.neural_network import MLPClassifier
from timing import best_time, duration, process_time, report

from separatrix.tables.loading import read_dataset

SEPARATRIX = [sys.executable, "-m", "separatrix"]
FIRST_FIT = """
import numpy as np, time, separatrix as sx
X = np.random.default_rng(0).random(({rows}, 50)); y = X[:, 0] + X[::-1, 1] > 1
model = sx.{model}; start = time.perf_counter(); model.fit(X, y)
open("seconds", "w").write(str(time.perf_counter() - start))
"""


def small_files(random):
    X, y = datasets.standardised(random, 500, 10)
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(X.round(3)).add_prefix("x").assign(y=y).to_csv(Path(folder, "small.csv"), index=False)
        peer = process_time([sys.executable, "-c", "import sklearn.linear_model"])
        for command, target in (
            ("check small.csv", 1.5),
            ("fit small.csv --save m.json", 1),
            ("predict m.json small.csv", 1),
            ("analyze small.csv --out r.html", None),
        ):
            ours = process_time([*SEPARATRIX, *command.split()], cwd=folder)
            report(f"separatrix {command}", ours, "importing sklearn.linear_model", peer, target)


def first_calls(random):
    """With an empty cache of compiled kernels, and then in a second process."""
    for name, command in (
        ("demo", [*SEPARATRIX, "demo"]),
        ("fit xor --model perceptron", [*SEPARATRIX, "fit", "xor", "--model", "perceptron"]),
        (
            "logistic fit of 1M × 50",
            [sys.executable, "-c", FIRST_FIT.format(model="LogisticRegression(1)", rows=10**6)],
        ),
        ("mini-batch fit", [sys.executable, "-c", FIRST_FIT.format(model="MLPClassifier(solver='adam')", rows=1000)]),
    ):
        with tempfile.TemporaryDirectory() as folder:
            times = []
            for _ in range(2):
                whole = process_time(command, 1, cwd=folder, env=os.environ | {"NUMBA_CACHE_DIR": folder})
                times.append(float(own.read_text()) if (own := Path(folder, "seconds")).exists() else whole)
        print(
            f"first call, {name}: {duration(times[0])} compiling, {duration(times[1])} in a later process",
            flush=True,
        )


def large_file(random):
    with tempfile.TemporaryDirectory() as folder:
        times = []
        for rows in (100_000, 1_000_000):
            reading.write_table(path := Path(folder, "large.csv"), rows, 50)
            ours, peer = reading.compare(["fit", str(path), "--json"], [reading.FIT, str(path)], 1)
            times.append(ours.seconds)
        report(
            "separatrix fit --json, 1M × 50 CSV",
            ours.seconds,
            "pandas and scikit-learn",
            peer.seconds,
            2,
            f"{times[1] / times[0]:.1f} times the time of 100k rows",
        )
        for command in ("fit", "check"):
            seconds = process_time([*SEPARATRIX, command, path], 2)
            report(f"separatrix {command}, 1M × 50 CSV", seconds, "pandas and scikit-learn", peer.seconds)


def own_file(path):
    dataset = read_dataset(path)
    print(f"separatrix check {path.name}: {duration(process_time([*SEPARATRIX, 'check', path], 2))}", flush=True)
    # How long scikit-learn trains depends much on its seed.
    peer = np.median(
        [
            best_time(lambda seed=seed: MLPClassifier(random_state=seed).fit(dataset.X, dataset.y), 0.01, 1)[0]
            for seed in range(3)
        ]
    )
    with tempfile.TemporaryDirectory() as folder:
        for options in ([], ["--out", "report.html"]):
            ours = process_time([*SEPARATRIX, "analyze", path, *options], 2, cwd=folder)
            report(" ".join(["separatrix analyze", path.name, *options]), ours, "one MLPClassifier fit", peer, 2)
