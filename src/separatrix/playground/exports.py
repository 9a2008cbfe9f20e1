"""The points and the model as files that the command line reads."""

import csv
import io
import re
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from msgspec.structs import replace

from separatrix.models.model import Model
from separatrix.models.model_file import save_model
from separatrix.playground.inputs import INPUTS, PLANE
from separatrix.playground.setup import Setup
from separatrix.playground.stepping import RunState
from separatrix.tables.derived_terms import with_derived_terms
from separatrix.tables.features import FeatureSpec, Term, Variable
from separatrix.tables.spelling import unique_names
from separatrix.tables.spreadsheets import escape_formula
from separatrix.tables.term_expander import TrainingRows
from separatrix.training.result import History, Stop
from separatrix.training.settings import LogisticSettings, NetworkSettings, PerceptronSettings, Settings


def _variables(setup: Setup) -> list[Variable]:
    """Named and written alike in the model, the points and the user's own file, so that the model reads both."""
    columns = setup.columns
    variables = columns.variables or tuple(map(Variable, columns.names))
    names = unique_names(escape_formula(each.name) for each in variables)
    return [Variable(name, notation=each.notation, unit=each.unit) for each, name in zip(variables, names, strict=True)]


def _target(setup: Setup) -> str:
    return unique_names([escape_formula(setup.columns.target)], [each.name for each in _variables(setup)])[0]


def points_csv(setup: Setup) -> str:
    labels, points, variables = list(map(escape_formula, setup.columns.labels)), setup.points, _variables(setup)
    places = (0, 1) if setup.columns.has_header else [int(each.name) - 1 for each in variables]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    if setup.columns.has_header:
        writer.writerow([*(each.name for each in variables), _target(setup)])
    for place, y in zip(points.places.tolist(), points.y.tolist(), strict=True):
        cells = {at: _cell(value, each) for at, value, each in zip(places, place, variables, strict=True)}
        writer.writerow([*(cells.get(at, 0) for at in range(max(places) + 1)), labels[y]])
    return text.getvalue()


def _cell(value: float, variable: Variable) -> str:
    """A further zero keeps 1.234 from being read as thousands, by a model that was trained on decimal commas."""
    zero = "0" * (variable.notation == "," and bool(re.search(r"\.\d{3}$", repr(value))))
    return f"{value!r}{zero}{'%' * (variable.unit == '%')}"


def model_json(setup: Setup, progress: RunState) -> str:
    settings, network = setup.settings, progress.network.in_user_units(setup.standardization)
    history = History(np.empty(0), Stop.BUDGET, int(progress.epochs(setup)), settings.learning_rate)
    rate = settings.learning_rate
    trained_with: dict[str, Settings] = {
        "logistic": LogisticSettings(
            1 / (settings.l2 * len(setup.training.y)) if settings.l2 else None, learning_rate=rate
        ),
        "perceptron": PerceptronSettings(eta0=rate, standardize=settings.standardize, keep_best=False),
        "mlp": NetworkSettings(
            network.hidden,
            network.activation,
            solver="sgd",
            learning_rate_init=rate,
            momentum=0,
            alpha=settings.l2 * len(setup.training.y),
            batch_size=settings.batch_size,
            random_state=settings.seed,
        ),
    }
    method = ("ridge" if settings.l2 else "mle") if settings.model == "logistic" else None
    model = Model(
        trained_with[settings.model],
        network,
        history,
        np.array(setup.columns.labels),
        _spec(setup),
        _target(setup),
        method,
    )
    with TemporaryDirectory() as folder:
        save_model(model, path := Path(folder) / "model.json")
        return path.read_text("utf-8")


def _spec(setup: Setup) -> FeatureSpec:
    variables = tuple(_variables(setup))
    plain = replace(FeatureSpec.numeric([each.name for each in variables]), variables=variables)
    # Each input's key is its formula in x1 and x2. The user's names, which may hold * or ^, come last.
    formulas, actual = list(INPUTS)[len(PLANE) :], dict(zip(PLANE, plain.names, strict=True))
    no_rows = TrainingRows(lambda _: np.empty(0))
    derived = with_derived_terms(FeatureSpec.numeric(PLANE), formulas, no_rows).terms[len(PLANE) :]
    wanted = (re.sub("x[12]", lambda found: actual[found[0]], term.name) for term in derived)
    terms = []
    for term, name in zip(derived, unique_names(wanted, plain.names), strict=True):
        factors = tuple(actual[factor] for factor in term.factors)
        terms.append(
            Term(name, factors=factors, expression=term.expression and replace(term.expression, arguments=factors))
        )
    every_input = replace(plain, terms=(*plain.terms, *terms), factors=plain.terms)
    return every_input.without(index for index, key in enumerate(INPUTS) if key not in setup.settings.inputs)
