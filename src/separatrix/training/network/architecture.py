"""The layers, the activation and the solver of a network, where the settings leave them to the data."""

from dataclasses import replace
from itertools import pairwise

from separatrix.errors import InputError
from separatrix.matrix.rows import Rows
from separatrix.training.network.layers import Network
from separatrix.training.network.marquardt import step_work
from separatrix.training.settings import NetworkSettings

MAX_PARAMETER_COUNT = 10**8
_MAX_FULL_BATCH_WORK = 2e7  # nanoseconds for a second-order step, past which mini-batches are quicker
_MAX_JACOBIAN_SIZE = 2e8

# On few columns, a few tanh units fitted to convergence give the smoothest boundary. On more columns, tanh units stay
# in their linear range and miss products and squares, which ReLU units fit.
_MAX_TANH_COLUMN_COUNT = 12
_MAX_TANH_ROW_COUNT = 64  # so few rows, as in a truth table, cannot show which products matter
_TANH_UNIT_COUNT = 16
_RELU_UNIT_COUNT = 100
# With fewer units than classes, the hidden layer cannot even carry the scores of a linear model.
_UNITS_PER_CLASS = 2
_MAX_UNIT_COUNT = 512
# Every batch updates the whole first layer, so very wide sparse input gets fewer units.
_MAX_FIRST_LAYER_SIZE = 2**20


def resolve_architecture(
    settings: NetworkSettings, rows: Rows, score_count: int, previous: Network | None = None
) -> NetworkSettings:
    """Return `settings` with a value for `hidden_layer_sizes` and `activation` in place of "auto".

    Training that continues from a `previous` network keeps that one's.
    """
    activation = previous.activation if previous else "tanh"
    sizes = settings.hidden_layer_sizes
    if settings.has_default_width and previous:
        sizes = previous.hidden
    elif settings.has_default_width:
        class_unit_count = min(_UNITS_PER_CLASS * score_count, _MAX_UNIT_COUNT)
        sizes = (max(_TANH_UNIT_COUNT, class_unit_count),)
        is_small = rows.width <= _MAX_TANH_COLUMN_COUNT or rows.total_weight <= _MAX_TANH_ROW_COUNT
        is_small = is_small and _suits_full_batches(rows, sizes, score_count)
        if not is_small and settings.solver not in ("lm", "lbfgs"):
            activation = "relu"
            sizes = (max(*sizes, min(_RELU_UNIT_COUNT, _MAX_FIRST_LAYER_SIZE // rows.width)),)
            settings = replace(settings, solver="adam" if settings.solver == "auto" else settings.solver)
    if settings.activation != "auto":
        activation = settings.activation
    return replace(settings, hidden_layer_sizes=sizes, activation=activation)


def choose_solver(settings: NetworkSettings, rows: Rows, score_count: int) -> str:
    """Return "lm", "adam" or "sgd", for `settings` whose architecture is resolved."""
    parameter_count = _count_parameters(rows, settings.hidden, score_count)
    if parameter_count > MAX_PARAMETER_COUNT:
        raise InputError(f"This network has {parameter_count:,} weights. The limit is {MAX_PARAMETER_COUNT:,}.")
    # The compiled path needs a hidden layer. scikit-learn's users ask for "lbfgs" to get an exact fit to few rows.
    solver = settings.solver if settings.hidden else "lm"
    if solver == "lbfgs":
        return "lm" if step_work(rows.count * score_count, parameter_count) < 10 * _MAX_FULL_BATCH_WORK else "adam"
    if solver == "lm" and rows.count * score_count * parameter_count > _MAX_JACOBIAN_SIZE:
        raise InputError("The data and the network are too large for solver 'lm'. Use 'adam'.")
    if solver != "auto":
        return solver
    is_full_batch = not settings.has_minibatch_options and _suits_full_batches(rows, settings.hidden, score_count)
    return "lm" if is_full_batch else "adam"


def _count_parameters(rows: Rows, hidden: tuple[int, ...], score_count: int) -> int:
    return sum((inputs + 1) * units for inputs, units in pairwise((rows.width, *hidden, score_count)))


def _suits_full_batches(rows: Rows, hidden: tuple[int, ...], score_count: int) -> bool:
    return step_work(rows.count * score_count, _count_parameters(rows, hidden, score_count)) <= _MAX_FULL_BATCH_WORK
