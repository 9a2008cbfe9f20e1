"""`separatrix fit` and `predict` on a large CSV file, as whole processes, beside pandas with scikit-learn, and Polars.

Run: python benchmarks/reading.py [--rows 1000000] [--columns 50] [--repeats 3]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

FIT = """
import json, sys
import pandas as pd
from sklearn.linear_model import LogisticRegression
frame = pd.read_csv(sys.argv[1])
y = frame.pop("y")
model = LogisticRegression(alpha=0).fit(frame, y)
print(json.dumps({"accuracy": model.score(frame, y)}))
"""
PREDICT = """
import json, sys
import polars as pl
(layer,) = json.load(open(sys.argv[1]))["layers"]
score = layer["intercepts"][0] + pl.sum_horizontal(pl.nth(at) * weight for at, weight in enumerate(layer["weights"][0]))
pl.scan_csv(sys.argv[2]).with_columns(prediction=score >= 0, probability=1 / (1 + (-score).exp())).sink_csv(sys.argv[3])
"""
ROWS_PER_WRITE = 10_000  # a child's peak memory counts its parent's, so this process stays small


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    accuracy: str


def write_table(path: Path, rows: int, columns: int) -> None:
    random = np.random.default_rng(0)
    truth = random.normal(size=columns) / np.sqrt(columns)
    names = [*(f"x{number + 1}" for number in range(columns)), "y"]
    with path.open("wb") as file:
        for start in range(0, rows, ROWS_PER_WRITE):
            X = random.normal(size=(min(ROWS_PER_WRITE, rows - start), columns)).round(6)
            y = (X @ truth > random.logistic(size=len(X))).astype(int)
            csv.write_csv(pa.table([*X.T, y], names), file, csv.WriteOptions(include_header=not start))


def run(command: list[str]) -> Run:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        raise SystemExit(f"{command[:4]} failed.")
    kilobytes = usage.ru_maxrss / (1024 if sys.platform == "darwin" else 1)
    return Run(seconds, kilobytes / 1024, f"{json.loads(output)['accuracy']:.4f}" if output else "")


def compare(ours: list[str], peer: list[str], repeats: int) -> tuple[Run, Run]:
    """The best run of each. They take turns, so that a busy spell slows both, after one run to warm up."""
    ours, peer = [sys.executable, "-m", "separatrix", *ours], [sys.executable, "-c", *peer]
    run(ours)
    turns = [(run(ours), run(peer)) for _ in range(repeats)]
    best_ours, best_peer = (min(runs, key=lambda each: each.seconds) for runs in zip(*turns, strict=True))
    return best_ours, best_peer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--columns", type=int, default=50)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()

    print("| rows | job | program | seconds | peak MB | accuracy |\n|---:|---|---|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as folder:
        table, model, out = (str(Path(folder) / name) for name in ("table.csv", "model.json", "out.csv"))
        jobs = {
            "pandas + scikit-learn": (["fit", table, "--json", "--save", model], [FIT, table]),
            "Polars": (["predict", model, table, "--out", out], [PREDICT, model, table, out]),
        }
        for rows in (arguments.rows // 10, arguments.rows):
            write_table(Path(table), rows, arguments.columns)
            for peer, (ours, theirs) in jobs.items():
                for name, each in zip(("separatrix", peer), compare(ours, theirs, arguments.repeats), strict=True):
                    figures = f"{each.seconds:.2f} | {each.megabytes:.0f} | {each.accuracy}"
                    print(f"| {rows:,} | {ours[0]} | {name} | {figures} |")


if __name__ == "__main__":
    main()
