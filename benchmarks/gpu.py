"""Logistic regression on a CUDA device, beside PyTorch's L-BFGS at equal accuracy."""

from logistic import ACCURACY, line_of
from timing import best_time, report

import separatrix as sx

SHAPES = [(1_000_000, 1024, 2, 20), (5000, 4096, 2, 5), (200_000, 1024, 1000, 5)]  # rows, columns, classes, target


def gpu(random):
    import torch

    if not torch.cuda.is_available():
        print("GPU: there is no CUDA device here, so nothing was measured.")
        return
    torch.manual_seed(int(random.integers(2**31)))
    for shape in SHAPES:
        compare("cuda", *shape)


def compare(device, rows, columns, classes, target):
    import torch
    from torch.nn import functional

    spectrum = 4 * torch.arange(1, columns + 1, device=device) ** -0.7
    basis = torch.linalg.qr(torch.randn(columns, columns, device=device))[0]
    X = torch.randn(rows, columns, device=device) @ (spectrum[:, None] * basis)
    scores = X @ torch.randn(columns, classes, device=device)
    y = torch.multinomial(torch.softmax(2 * (scores - scores.mean(0)) / scores.std(0), 1), 1)[:, 0]
    shape = (columns + 1,) if classes == 2 else (columns + 1, classes)

    def objective(z, weights):
        if classes == 2:
            loss = functional.binary_cross_entropy_with_logits(z, y.double(), reduction="sum")
        else:
            loss = functional.cross_entropy(z, y, reduction="sum")
        return loss + (weights**2).sum() / 2

    def exactly(line):
        line = torch.as_tensor(line, device=device).double()
        return float(objective(torch.cat([part.double() @ line[1:] for part in X.split(50_000)]) + line[0], line[1:]))

    def lbfgs(steps):
        line = torch.zeros(shape, device=device, requires_grad=True)
        optimiser = torch.optim.LBFGS(
            [line], max_iter=steps, tolerance_grad=0, tolerance_change=0, line_search_fn="strong_wolfe"
        )

        def closure():
            optimiser.zero_grad()
            (value := objective((X @ line[1:] + line[0]).double(), line[1:]) / rows).backward()
            return value

        optimiser.step(closure)
        return line.detach().cpu()

    optimum = exactly(line_of(sx.LogisticRegression(1, tol=1e-10).fit(X, y)))
    ours, model = best_time(lambda: sx.LogisticRegression(1).fit(X, y))
    assert exactly(line_of(model)) <= optimum * (1 + ACCURACY)
    for steps in (50, 70, 100, 140, 200, 280, 400, 800):
        theirs, line = best_time(lambda steps=steps: lbfgs(steps), 0.01, 1)
        if has_arrived := exactly(line) <= optimum * (1 + ACCURACY):
            break
    work, note = f"{classes} classes on {device}, {rows:,} × {columns}", "" if has_arrived else "the peer fell short"
    report(work, ours, f"PyTorch L-BFGS, {steps} steps,", theirs, target, note)
