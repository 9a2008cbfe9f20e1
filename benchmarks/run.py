"""Time separatrix and its peers in turn, and print the ratios. Needs the `benchmark` extra and a quiet machine.

Run: python benchmarks/run.py [PART ...] [--quick] [--seed N] [--file TABLE]
"""

import argparse
import importlib
import os
import warnings
from pathlib import Path

import numpy as np

PARTS = {
    "logistic": ["logistic.tall", "logistic.other_shapes"],
    "small": ["logistic.small"],
    "frames": ["logistic.frames"],
    "width": ["logistic.width", "logistic.wide_rows"],
    "classes": ["logistic.classes", "logistic.other_classes"],
    "probing": ["probing.targets", "probing.grids", "probing.sweep"],
    "lasso": ["lasso.paths", "lasso.single_fits"],
    "learners": ["learners.perceptron", "learners.network", "learners.prediction"],
    "pictures": ["learners.pictures"],
    "series": ["series.series"],
    "proofs": ["proofs.check", "proofs.wide", "proofs.fewest"],
    "firth": ["proofs.firth"],
    "table": ["proofs.table"],
    "commands": ["commands.small_files", "commands.first_calls", "commands.large_file"],
    "analyze": ["simulation.smallest", "simulation.simulation"],
    "dask": ["cluster.in_memory", "cluster.larger_than_memory"],
    "gpu": ["gpu.gpu"],
}
QUICK = ["logistic.tall", "small", "frames", "learners", "pictures", "commands.small_files"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts",
        nargs="*",
        metavar="PART",
        help=f"any of {', '.join(PARTS)}, or one step of one, such as logistic.tall; by default all",
    )
    parser.add_argument("--quick", action="store_true", help="the most common jobs, in under five minutes")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--file", type=Path, help="time commands on your own table, or cross-validation on a .npz")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts).difference(PARTS, *PARTS.values()):
        parser.error(f"there is no part {min(unknown)}")
    warnings.simplefilter("ignore")
    if "INTEL_SKLEARN" not in os.environ:
        print("Intel's extension, often the fastest peer, is left out. docs/speed.md says how to add it.")
    for part in arguments.parts or (QUICK if arguments.quick else [] if arguments.file else PARTS):
        for step in PARTS.get(part, [part]):
            module, function = step.split(".")
            getattr(importlib.import_module(module), function)(np.random.default_rng(arguments.seed))
    if arguments.file:
        importlib.import_module("probing" if arguments.file.suffix == ".npz" else "commands").own_file(
            arguments.file.resolve()
        )


if __name__ == "__main__":
    main()
