"""The three learners as a first course writes them, in plain NumPy and in the notation of `docs/xor.md`.

They are the reference: tests hold the fast learners to them, and the playground steps them.
"""

from separatrix.textbook.data import batches, standardize
from separatrix.textbook.logistic import compute_cost, compute_gradient, gradient_descent, predict, sigmoid
from separatrix.textbook.network import backpropagate, descend, forward, random_layers, train_network
from separatrix.textbook.perceptron import is_wrong, perceptron_update, score, train_perceptron

__all__ = [
    "backpropagate",
    "batches",
    "compute_cost",
    "compute_gradient",
    "descend",
    "forward",
    "gradient_descent",
    "is_wrong",
    "perceptron_update",
    "predict",
    "random_layers",
    "score",
    "sigmoid",
    "standardize",
    "train_network",
    "train_perceptron",
]
