"""Compare the held-out accuracy of the three default models with scikit-learn's, on raw and on standardized columns.

Run: python benchmarks/default_accuracy.py [--data DIRECTORY] [--seed N] [NAME ...]

DIRECTORY holds the public data sets that `load_public_datasets` names. Without it, only the bundled and the
generated ones are used. The exit status is 1 if a model is more than 3 points behind the better baseline.
"""

import argparse
import sys
import warnings
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import datasets as bundled
from sklearn import linear_model, neural_network
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import separatrix as sx

MAX_ACCURACY_LOSS = 0.03
# Times the accuracy of guessing. Below it, as for a line on spirals, a model has learned nothing to compare.
MIN_INFORMATIVE_ACCURACY = 1.03
MAX_ROW_COUNT = 3000
TRAINING_FRACTION = 0.4
# Splits are repeated until about this many rows have been scored, so that small data sets are not judged by luck.
SCORED_ROW_COUNT = 3000
MAX_SPLIT_COUNT = 10
PEERS = {
    "LogisticRegression": linear_model.LogisticRegression,
    "Perceptron": linear_model.Perceptron,
    "MLPClassifier": neural_network.MLPClassifier,
}
# The standard deviation of the noise that is added to the held-out rows alone.
TEST_NOISE = {"digits, noisy test rows": 0.05}


def load_bundled_datasets():
    pixels, digits = bundled.load_digits(return_X_y=True)
    cancer, diagnoses = bundled.load_breast_cancer(return_X_y=True)
    return {
        "iris": bundled.load_iris(return_X_y=True),
        "wine": bundled.load_wine(return_X_y=True),
        "breast cancer": (cancer, diagnoses),
        "breast cancer, products": (PolynomialFeatures(include_bias=False).fit_transform(cancer[:, :10]), diagnoses),
        "digits": (pixels, digits),
        "digits, noisy test rows": (pixels / 16, digits),
        "digits, principal components": (PCA().fit_transform(pixels / 16), digits),
    }


def generate_datasets(rng):
    decaying = rng.normal(size=(900, 300)) / np.arange(1, 301)
    decaying_labels = decaying[:, 0] + 2 * decaying[:, 1] > 0
    blobs, centers = bundled.make_blobs(3000, 32, centers=100, cluster_std=6, random_state=0)
    standard = rng.normal(size=(1500, 100))
    mixed_units = standard * 10 ** rng.uniform(-3, 3, 100)
    shops, numbers = rng.zipf(1.3, 2000) % 300, rng.normal(size=(2000, 5))
    return {
        "decaying columns": (decaying, decaying_labels),
        "decaying columns, a timestamp": (np.c_[decaying, rng.uniform(0, 1e6, 900)], decaying_labels),
        "100 classes": (blobs / 8, centers),
        "100 columns in mixed units": (mixed_units, datasets.labels(standard[:, :8].sum(axis=1), rng, 8.0)),
        "one informative column in tiny units": (standard * np.r_[1e-6, np.ones(99)], standard[:, 0] > 0),
        "numbers and rare indicators": (
            np.c_[numbers, np.eye(300)[shops]],
            datasets.labels(numbers.sum(axis=1), rng, 5.0),
        ),
        "moons": bundled.make_moons(500, noise=0.2, random_state=0),
        "products and a square": datasets.curved(rng, 3000),
        "word counts": datasets.words(rng, 2000, 2000, 30),
    }


def read_table(path, target=-1, **options):
    """Return the complete rows of a CSV file, with an indicator for each level of a text column."""
    table = pd.read_csv(path, **options).dropna()
    labels = table.pop(table.columns[target])
    return pd.get_dummies(table).to_numpy(float), labels.to_numpy(str)


def read_embeddings(path, row_count=MAX_ROW_COUNT):
    with np.load(path) as arrays:
        return arrays["X"][:row_count].astype(np.float32), arrays["y"][:row_count]


def load_public_datasets(directory):
    public, studies, embeddings = (directory / name for name in ("public", "studies", "embeddings"))
    messages = pd.read_csv(embeddings / "sms.csv")[:2000]
    mushrooms, is_poisonous = bundled.load_svmlight_file(public / "agaricus.txt.train")
    mushrooms = sparse.csr_array(mushrooms.toarray())  # scikit-learn's perceptron refuses 64-bit indices
    return {
        "sonar": read_table(public / "sonar.csv", header=None),
        "ionosphere": read_table(public / "ionosphere.csv", header=None),
        "banknotes": read_table(public / "banknote_authentication.csv", header=None),
        "adult": read_table(public / "adult-train.csv", header=None),
        "bank": read_table(public / "bank.csv", sep=";"),
        "penguins": read_table(public / "penguins.csv", target=0),
        "spirals": read_table(public / "spirals.csv"),
        "mushrooms": (mushrooms, is_poisonous),
        **{name: read_table(studies / f"{name}.csv") for name in ("college", "oj", "pima", "anes_party")},
        "credit": read_table(studies / "credit.csv", target=16),
        "titanic": read_table(studies / "titanic_complete.csv"),
        "SMS, TF-IDF": (TfidfVectorizer().fit_transform(messages["text"]), messages["type"].to_numpy(str)),
        "SMS, MiniLM vectors": read_embeddings(embeddings / "sms_minilm.npz"),
        "cities, GPT-2 layer 6": read_embeddings(embeddings / "cities_negated_layer6.npz", 900),
        "claims, GPT-2 layer 0": read_embeddings(embeddings / "claims_layer0.npz", 1500),
        "claims, GPT-2 layer 6": read_embeddings(embeddings / "claims_layer6.npz", 1500),
    }


def generate_splits(name, X, y, seed):
    """Yield the training rows, the held-out rows, and the labels of each."""
    rng = np.random.default_rng(seed)
    row_count = min(len(y), MAX_ROW_COUNT)
    training_count = int(TRAINING_FRACTION * row_count)
    test_count = row_count - training_count
    for _ in range(min(-(-SCORED_ROW_COUNT // test_count), MAX_SPLIT_COUNT)):
        X_train, X_test, y_train, y_test = train_test_split(
            X, y, train_size=training_count, test_size=test_count, stratify=y, random_state=rng.integers(1000)
        )
        if name in TEST_NOISE:
            X_test = X_test + rng.normal(0, TEST_NOISE[name], X_test.shape)
        yield X_train, X_test, y_train, y_test


def measure_accuracy(model, splits):
    return np.mean([model.fit(X_train, y_train).score(X_test, y_test) for X_train, X_test, y_train, y_test in splits])


def measure_baselines(estimator_name, splits):
    """Return scikit-learn's accuracy on the raw columns, and after `StandardScaler`."""
    peer = PEERS[estimator_name](random_state=0)
    scaler = StandardScaler(with_mean=not sparse.issparse(splits[0][0]))
    return measure_accuracy(peer, splits), measure_accuracy(make_pipeline(scaler, peer), splits)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="the data sets to use; by default all")
    parser.add_argument("--data", type=Path, metavar="DIRECTORY")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    problems = load_bundled_datasets() | generate_datasets(np.random.default_rng(arguments.seed))
    if arguments.data:
        problems |= load_public_datasets(arguments.data)

    print(f"| data | shape | {' | '.join(PEERS)} |\n|---|---|---|---|---|")
    differences = {estimator_name: [] for estimator_name in PEERS}
    for name in arguments.names or problems:
        X, y = problems[name]
        splits = list(generate_splits(name, X, y, arguments.seed))
        cells = [name, "{:,} × {:,}".format(*splits[0][0].shape)]
        for estimator_name in PEERS:
            accuracy = measure_accuracy(getattr(sx, estimator_name)(), splits)
            raw, scaled = measure_baselines(estimator_name, splits)
            cells.append(f"**{100 * accuracy:.1f}** / {100 * raw:.1f} / {100 * scaled:.1f}")
            if max(raw, scaled) < MIN_INFORMATIVE_ACCURACY / len(np.unique(y)):
                cells[-1] += " (chance)"
            else:
                differences[estimator_name].append(accuracy - max(raw, scaled))
        print(f"| {' | '.join(cells)} |", flush=True)

    print("\nEach cell has separatrix, scikit-learn on raw columns, and scikit-learn after StandardScaler.")
    differences = {estimator_name: values for estimator_name, values in differences.items() if values}
    for estimator_name, values in differences.items():
        points = 100 * np.array(values)
        print(f"{estimator_name} minus the better baseline: worst {points.min():+.1f}, mean {points.mean():+.1f}")
    return int(min(map(min, differences.values()), default=0) < -MAX_ACCURACY_LOSS)


if __name__ == "__main__":
    sys.exit(main())
