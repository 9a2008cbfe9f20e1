"""Synthetic data in the shapes that users bring. Each function takes a random generator."""

import numpy as np
import pandas as pd
from scipy import sparse


def labels(scores, random, strength=2.0, intercept=0.0):
    """Drawn from a logistic model whose scores have this standard deviation."""
    standard = (scores - scores.mean()) / scores.std()
    return (strength * standard + intercept + random.logistic(size=len(scores)) > 0).astype(np.int64)


def standardised(random, rows=1_000_000, columns=50, strength=2.0, intercept=0.0):
    X = random.standard_normal((rows, columns))
    return X, labels(X @ random.normal(size=columns), random, strength, intercept)


def raw_units(random, rows=1_000_000, columns=50):
    """Correlated and offset, with five heavy tails and five indicators that are set in 1 row of 5,000."""
    X = random.standard_normal((rows, columns))
    X += random.standard_normal((rows, 3)) @ random.normal(size=(3, columns))
    X[:, :5] = np.exp(X[:, :5] / X[:, :5].std(axis=0) * 1.2)
    X[:, 5:10] = random.random((rows, 5)) < max(1 / 5000, 20 / rows)
    effects = random.normal(size=columns) / X.std(axis=0)
    effects[5:10] = 5 * random.normal(size=5)
    y = labels(X @ effects, random)
    units = 10 ** random.uniform(-2, 4, columns - 10)
    X[:, 10:] *= units
    X[:, 10:] += units * random.uniform(0, 30, columns - 10)
    return X, y


def customers(random, rows=300_000):
    """A frame of 8 numbers in raw units, and 6 categories of 3 to 40 levels, some of them rare."""
    numbers = random.standard_normal((rows, 8))
    scores = numbers @ random.normal(size=8)
    frame = pd.DataFrame(numbers * 10 ** random.uniform(0, 3, 8) + 50).add_prefix("x")
    for count in (3, 4, 6, 10, 20, 40):
        shares = 1 / np.arange(1, count + 1)
        codes = random.choice(count, rows, p=shares / shares.sum())
        frame[f"kind{count}"] = pd.Categorical.from_codes(codes, [f"level {at:02}" for at in range(count)])
        scores += random.normal(size=count)[codes]
    return frame, labels(scores, random)


def embeddings(random, rows=50_000, columns=768, count=2):
    """float32, with a spectrum that decays as a power, in a random basis, away from the origin."""
    spectrum = 4 * np.arange(1, columns + 1) ** -0.7
    mixing = (spectrum[:, None] * np.linalg.qr(random.normal(size=(columns, columns)))[0]).astype(np.float32)
    latent = random.standard_normal((rows, columns), np.float32)
    if count == 2:
        y = labels(latent @ (random.normal(size=columns) * spectrum**0.5).astype(np.float32), random, 3.0)
    else:
        y = classes(latent @ (random.normal(size=(count, columns)) * spectrum**0.5).T.astype(np.float32), random)
    return latent @ mixing + (0.3 * random.normal(size=columns)).astype(np.float32), y


def words(random, rows=200_000, columns=50_000, draws=60):
    """Counts of words whose frequencies follow Zipf's law."""
    frequencies = np.cumsum(1 / np.arange(1, columns + 1))
    drawn = np.searchsorted(frequencies / frequencies[-1], random.random(rows * draws)).astype(np.int32)
    starts = np.arange(0, rows * draws + 1, draws, dtype=np.int32)
    X = sparse.csr_matrix((np.ones(rows * draws), drawn, starts), shape=(rows, columns))
    X.sum_duplicates()
    return X, labels(X @ random.normal(size=columns), random, 3.0)


def curved(random, rows=100_000, columns=20):
    """With products and a square that only a hidden layer can follow."""
    X = random.standard_normal((rows, columns))
    return X, labels(X[:, 0] * X[:, 1] + X[:, 2] * X[:, 3] + X[:, 4] ** 2 / 2 + X[:, 5], random, 6.0)


def classes(scores, random, strength=3.0):
    """Drawn from a softmax model whose scores, a column for each class, have this standard deviation."""
    standard = (scores - scores.mean(axis=0)) / scores.std()
    return (strength * standard + random.gumbel(size=scores.shape)).argmax(axis=1)


def with_classes(X, random, count, strength=3.0):
    """The same rows, with labels of this many classes."""
    spread = 1.0 if sparse.issparse(X) else X.std(axis=0)[:, None]
    return X, classes(X @ (random.normal(size=(X.shape[1], count)) / spread).astype(X.dtype), random, strength)


def few_causes(random, rows, columns, shared=0.5):
    """Thirty columns count. All of them share one factor, which makes coordinate descent slow."""
    X = random.standard_normal((rows, columns))
    X += shared * random.standard_normal((rows, 1))
    return X, labels(X[:, :30] @ random.normal(size=30), random, 3.0)
