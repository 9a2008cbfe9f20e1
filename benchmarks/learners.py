"""The perceptron, the network and prediction, beside scikit-learn and PyTorch."""

import io
from importlib.util import find_spec

import datasets
import numpy as np
from sklearn import linear_model, neural_network
from timing import best_time, duration, in_child, report

import separatrix as sx

EPOCHS, BATCH = 5, 200


def perceptron(random):
    for work, (X, y) in (
        ("1M × 50", datasets.standardised(random)),
        ("sparse 200k × 50k", datasets.words(random)),
    ):
        sx.Perceptron(max_iter=1).fit(X, y)  # loads the kernels
        ours, model = best_time(lambda X=X, y=y: sx.Perceptron(max_iter=10).fit(X, y))
        theirs, peer = best_time(lambda X=X, y=y: linear_model.Perceptron(max_iter=10, tol=None).fit(X, y), least=1)
        note = f"accuracy {model.score(X, y):.3f} against {peer.score(X, y):.3f}"
        report(f"perceptron, 10 epochs, {work}", ours, "scikit-learn", theirs, 3, note)


def pytorch(X, y, hidden):
    import torch

    layers = [
        part
        for before, units in zip((X.shape[1], *hidden), hidden, strict=False)
        for part in (torch.nn.Linear(before, units), torch.nn.ReLU())
    ]
    network = torch.nn.Sequential(*layers, torch.nn.Linear(hidden[-1], 1))
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    inputs, labels = torch.tensor(X, dtype=torch.float32), torch.tensor(y[:, None], dtype=torch.float32)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(y)).split(BATCH):
            optimiser.zero_grad()
            torch.nn.functional.binary_cross_entropy_with_logits(network(inputs[batch]), labels[batch]).backward()
            optimiser.step()
    return lambda rows: (network(torch.tensor(rows, dtype=torch.float32))[:, 0] > 0).numpy()


def compare_networks(random, hidden, rows, columns, target):
    X, y = datasets.curved(random, rows + 20_000, columns)
    X, y, new_X, new_y = X[:rows], y[:rows], X[rows:], y[rows:]
    shared = {"activation": "relu", "max_iter": EPOCHS, "batch_size": BATCH}

    def timed(fit):
        seconds, predict = best_time(fit, 1.0, least=1)
        return seconds, np.mean(predict(new_X) == new_y)

    sx.MLPClassifier(hidden, **shared).fit(X[:1000], y[:1000])  # loads the kernel
    ours, accuracy = timed(lambda: sx.MLPClassifier(hidden, **shared).fit(X, y).predict)
    peers = {
        "scikit-learn": in_child(
            lambda allow: timed(lambda: neural_network.MLPClassifier(hidden, **shared).fit(X, y).predict)
        )
    }
    if find_spec("torch"):
        peers["PyTorch"] = in_child(
            lambda allow: (pytorch(X[:1000], y[:1000], hidden), timed(lambda: pytorch(X, y, hidden)))[1]
        )
    name = min(peers, key=peers.get)
    note = f"held-out accuracy {accuracy:.3f} against {max(found for _, found in peers.values()):.3f}"
    report(
        f"network {hidden}, {rows // 1000}k × {columns}, {EPOCHS} epochs",
        ours,
        name,
        peers[name][0],
        target,
        note,
    )


def network(random):
    for hidden in ((16,), (48,), (64,)):
        compare_networks(random, hidden, 100_000, 20, 12)
    compare_networks(random, (64, 64, 64), 30_000, 20, 2)
    compare_networks(random, (512,), 10_000, 300, 2)


def prediction(random):
    X, y = datasets.standardised(random)
    ours, theirs = (
        kind(alpha=1.0).fit(X[:5000], y[:5000]) for kind in (sx.LogisticRegression, linear_model.LogisticRegression)
    )
    for work, rows, calls, target in (("one row", X[:1], 1000, 5), ("1M rows", X, 1, 2)):
        first, second = (
            best_time(
                lambda model=model, rows=rows, calls=calls: [model.predict_proba(rows) for _ in range(calls)],
                0.7,
            )[0]
            / calls
            for model in (ours, theirs)
        )
        report(f"predict_proba, {work}", first, "scikit-learn", second, target)


def pictures(random):
    from matplotlib.figure import Figure
    from sklearn.inspection import DecisionBoundaryDisplay

    for rows in (200, 100_000):
        X, y = datasets.standardised(random, rows, 2)
        model = linear_model.LogisticRegression().fit(X, y)

        def ours(ax, X=X, y=y, model=model):
            sx.plot_boundary(model, X, y, ax)

        def theirs(ax, X=X, y=y, model=model):
            DecisionBoundaryDisplay.from_estimator(model, X, ax=ax).ax_.scatter(*X.T, c=y)

        def saved(draw):
            figure = Figure()
            draw(figure.subplots())
            figure.savefig(io.BytesIO())

        first, second, empty = (best_time(lambda draw=draw: saved(draw))[0] for draw in (ours, theirs, id))
        report(
            f"plot_boundary, {rows:,} rows",
            first,
            "DecisionBoundaryDisplay with a scatter",
            second,
            1.5,
            f"empty axes take {duration(empty)}",
        )
