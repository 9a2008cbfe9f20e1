"""`separatrix.analyze` and `separatrix.smallest_network`."""

from html import escape
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any

from separatrix.api.reading import dataset_from_arguments, vector_options
from separatrix.arrays import Floats, Labels, Matrix
from separatrix.errors import InputError
from separatrix.explain import smallest
from separatrix.explain.analysis import Analysis, analyze_dataset
from separatrix.files import write_text
from separatrix.models.fitting import generator
from separatrix.proofs.classes import ClassSeparability
from separatrix.proofs.result import Separability
from separatrix.tables.dataset import Dataset
from separatrix.tables.quoting import printable
from separatrix.views.advice import next_step
from separatrix.views.answer import answer, answer_json, answer_lines
from separatrix.views.reading import reading_lines
from separatrix.views.recipe import PythonRecipe
from separatrix.views.summary import Summary, summarise

if TYPE_CHECKING:  # it loads scikit-learn. Its name is quoted below, or `inspect.signature` would look for it.
    from separatrix.estimators.mlp import MLPClassifier


class Report:
    """The result of `analyze`. It prints as a few sentences, and a notebook shows it in full.

    Attributes:
        answer: The answer, in a sentence or two.
        next_command: The call to make next.
        line_is_enough: False if added terms or a network predict clearly better than a line.
        has_signal: Whether the columns were shown to tell anything about the label.
        missing_terms: The products and curves that passed their tests. `fit` takes them as `terms`.
        hidden_units: The fewest that came close to the best network. 0 if a line is enough, and None if no network
            did better.
        leaks: The columns that decide the label by themselves.
        confused_pairs: With several classes, the pairs that the line confuses most.
        separability: The result of `check`. The report repeats its `verdict` and `chance_separable`.
        X: The numbers that the table became. `y` and `sample_weight` go with it.
        terms: The name of each column of X.
    """

    def __init__(self, analysis: Analysis, recipe: PythonRecipe) -> None:
        self.analysis, self._recipe = analysis, recipe
        self.answer: str = answer(analysis)
        self.verdict: str = analysis.separability.verdict
        self.separability: Separability | ClassSeparability = analysis.separability
        self.line_is_enough: bool = analysis.line_is_enough
        self.has_signal: bool = analysis.has_signal
        self.missing_terms: list[str] = [term.name for term in analysis.missing_terms]
        self.hidden_units: int | None = analysis.hidden_units
        self.chance_separable: float = analysis.separability.chance_separable
        self.confused_pairs: list[list[Any]] = [
            analysis.dataset.classes[list(pair.classes)].tolist() for pair in analysis.confused_pairs
        ]
        self.leaks: list[str] = list(analysis.leaks)
        self.next_command: str = recipe.text(next_step(analysis)[1])
        # What the table became.
        self.X: Matrix = analysis.dataset.X
        self.y: Labels = analysis.dataset.y
        self.sample_weight: Floats | None = analysis.dataset.weights
        self.terms: list[str] = analysis.dataset.spec.names

    def summary(self) -> Summary:
        """The logistic regression's odds ratios, intervals and tests."""
        return summarise(self.analysis.fits["logistic"])

    def to_dict(self) -> dict[str, Any]:
        """What `separatrix analyze --json` prints."""
        return answer_json(self.analysis, self._recipe)

    def to_html(self, path: str | PathLike[str] | None = None) -> str:
        """One self-contained page, which is also written to `path` if that is given."""
        from separatrix.views.report import render_report

        page = render_report(self.analysis, self._recipe)
        if path is not None:
            write_text(path, page)
        return page

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and the notebook's apart.
        style = "width:100%;height:48rem;border:0"
        return f'<iframe sandbox title="separatrix report" style="{style}" srcdoc="{escape(self.to_html())}"></iframe>'

    def __repr__(self) -> str:
        return "\n".join(
            map(printable, [*reading_lines(self.analysis.dataset), "", *answer_lines(self.analysis, self._recipe)])
        )


def analyze(data: Any, y: Any = None, **options: Any) -> Report:
    """Find out whether a line is enough for this data, and if not, what is missing.

    Args:
        data: A pandas or Polars frame, a path, or the name of a built-in set. With `y`, it is the matrix X.
        y: The labels, or the name of their column. By default, the last column.
        **options: How to read the data, as on the command line: `target`, `positive`, `formula`, `terms`, `drop`,
            `categorical`, `numeric`, `reference` (a dict), `weight`, `weight_type`, `group`, `trials`, `missing` and
            `seed`. For a file, also `header`, `skip`, `sheet`, `encoding`, `delimiter`, `decimal` and `dates`.
            `weight` and `group` take a column's name, or one value for each row.
    """
    if y is not None and options.get("target") is not None:
        raise InputError("Give either `y` or `target`, not both.")
    dataset, _ = dataset_from_arguments(data, options := options if y is None else options | {"target": y})
    vectors = vector_options(options)
    name = repr(fspath(data)) if isinstance(data, str | PathLike) else "X" if "target" in vectors else "frame"
    return Report(analyze_dataset(dataset), PythonRecipe(name, dataset.options, vectors, dataset.weights is not None))


def smallest_network(X: Any, y: Any, *, budget: float = smallest.SECONDS, random_state: Any = 0) -> "MLPClassifier":  # noqa: UP037
    """Find the network with the fewest hidden units, in one layer, that gets every row right.

    It has no hidden units if a line is enough. Its `is_minimal_` says whether it is proved that no fewer would do.

    Args:
        budget: The work allowed, in about as many seconds.
        random_state: The seed for the starting weights.

    Raises:
        InputError: If equal rows have different labels, or the budget runs out.
    """
    from separatrix.api.saving import estimator_with

    found = smallest.smallest_network(Dataset.of_arrays(X, y), generator(random_state), budget)
    network: MLPClassifier = estimator_with(found.fit.model.settings)._adopt_model(found.fit.model)
    network.is_minimal_ = found.is_minimal
    return network
