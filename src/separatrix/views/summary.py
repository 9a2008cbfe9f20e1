"""A logistic fit's table of terms: as text, as HTML, as JSON and as a data frame."""

import heapq
import math
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from functools import cached_property
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from separatrix.arrays import Floats
from separatrix.errors import InputError, in_a_shell
from separatrix.explain.columns import ColumnTests, compare_nested
from separatrix.explain.effects import Effect, Effects
from separatrix.files import write_text
from separatrix.inference.table import Coefficient, Inference, Test, infer, odds
from separatrix.maths.hyperplane import beside_intercept
from separatrix.matrix.folds import GroupKind
from separatrix.models.fitting import Fit, fit_model
from separatrix.tables.quoting import counted, printable
from separatrix.tables.recomputing import with_formula_terms
from separatrix.training.result import Stop
from separatrix.views import paper
from separatrix.views.fit_wording import (
    dead_columns_sentence,
    describe_averaged_levels,
    describe_matched_groups,
    describe_ordered_target,
    redundancy_sentences,
    substitute_sentence,
)
from separatrix.views.lines import Heading, aligned
from separatrix.views.model_comparison import ModelComparison, test_json, test_text
from separatrix.views.odds_table import (
    NOT_FOUND,
    Row,
    fixed,
    odds_cells,
    p_equals,
    p_text,
    round_steps,
    table_rows,
    term_steps,
    with_step,
)
from separatrix.views.wording import Vocabulary, as_column, joined, marked, number

_MOST_PRINTED_TERMS = 150
_METHODS = {
    "mle": "maximum likelihood",
    "firth": "Firth's penalised likelihood",
    "ridge": "ridge (L2) penalty",
    "lasso": "lasso (L1) penalty",
    "elastic net": "elastic net (L1 and L2) penalty",
}
_INTERVALS = {
    "profile": "Intervals and p-values are from the profile likelihood.",
    "wald": "Intervals and p-values are Wald's, from the standard errors.",
    "robust": "Intervals and p-values are Wald's, from robust (CR2 sandwich) standard errors and Student's t.",
}


@dataclass(frozen=True, repr=False, eq=False)
class Summary:
    """The table of a logistic regression. It prints in a terminal and in a notebook.

    Column tests and marginal effects are worked out from the training rows when they are first asked for.
    """

    inference: Inference
    fit: Fit
    notes: tuple[str, ...] = ()

    @cached_property
    def words(self) -> Vocabulary:
        return Vocabulary.of(self.fit.dataset)

    @property
    def has_two_classes(self) -> bool:
        return len(self.words.labels) == 2

    @cached_property
    def _named(self) -> list[tuple[int, str, Coefficient]]:
        """Each coefficient, after its class and its term."""
        names = beside_intercept(self.words.names)
        return [(each.outcome, names[each.position], each) for each in self.inference.coefficients]

    def _nested(
        self, entries: Iterable[tuple[int, str, Any]], value: Callable[[Any], Any] = lambda each: each
    ) -> dict[str, Any]:
        """By name; or with several classes, by class and then by name."""
        found: dict[str, Any] = {}
        for outcome, name, each in entries:
            (found if self.has_two_classes else found.setdefault(self.words.labels[outcome], {}))[name] = value(each)
        return found

    def _prefix(self, outcome: int) -> str:
        return "" if self.has_two_classes else f"{self.words.labels[outcome]}: "

    @property
    def coefficients(self) -> dict[str, Any]:
        """Each term's `Coefficient`, for one unit. With several classes, a dict for each class but the reference."""
        return self._nested(self._named)

    @property
    def log_likelihood(self) -> float:
        return self.inference.log_likelihood

    @property
    def aic(self) -> float | None:
        return self.inference.aic

    @property
    def tuned_C(self) -> float | None:
        """Where the penalty was chosen from the rows. It is for scaled columns, unlike the C that can be given."""
        strength = self.fit.estimate.tuned_strength if self.fit.estimate else None
        return 1 / strength if strength else None

    @cached_property
    def _column_tests(self) -> ColumnTests:
        return ColumnTests(self.fit, self.inference)

    @property
    def column_tests(self) -> dict[str, Test]:
        """For each column, the test of all the terms that it is part of. A penalised fit has none."""
        return self._column_tests.tests()

    def against(self, formula: str) -> ModelComparison:
        """The test of this model against a smaller one, which is fitted to the same rows."""
        small = fit_model(with_formula_terms(self.fit.dataset, formula), self.fit.model.settings)
        return ModelComparison(
            compare_nested([(small, summarise(small, "wald").inference), (self.fit, self.inference)])
        )

    @cached_property
    def effects(self) -> Effects:
        return Effects(self.fit, self.inference)

    @cached_property
    def _marginal(self) -> list[tuple[int, str, Effect]]:
        return [] if self.inference.root is None else self.effects.marginal()

    @property
    def marginal_effects(self) -> dict[str, Any]:
        """The mean change in probability for one unit of each column, or for a level against its reference."""
        return self._nested(self._marginal)

    @property
    def title(self) -> str:
        method, target, labels = _METHODS[self.inference.method], as_column(self.words.target), self.words.labels
        if self.has_two_classes:
            return f"Logistic regression for {target} = {labels[1]}, by {method}"
        return f"Softmax regression for {target}, each class against {labels[self.inference.reference]}, by {method}"

    @cached_property
    def _used(self) -> list[tuple[int, str, Coefficient]]:
        """Without the terms that an L1 penalty has set to zero."""
        is_sparse = self.inference.method in ("lasso", "elastic net")
        return [entry for entry in self._named if entry[2].estimate or not (is_sparse and entry[2].position)]

    @property
    def term_count(self) -> int:
        return sum(each.position > 0 for *_, each in self._used)

    def rows(self, most: int | None = _MOST_PRINTED_TERMS) -> list[Row]:
        """The intercepts and at most this many terms, the strongest, in their own order."""
        spreads, spec, entries = self.fit.stats.deviation, self.fit.dataset.spec, self._used

        def strength(each: Coefficient) -> float:
            return float(abs(each.estimate) * (1 / each.std_error if each.std_error else spreads[each.position - 1]))

        if most is not None and self.term_count > most:
            kept = set(heapq.nlargest(most, (each for *_, each in entries if each.position), key=strength))
            has_room = len(self.words.labels) <= max(most / 10, 2)
            entries = [entry for entry in entries if entry[2] in kept or (has_room and not entry[2].position)]
        return table_rows(
            ((self._prefix(outcome), name, each) for outcome, name, each in entries),
            spec,
            self._steps,
        )

    @cached_property
    def _steps(self) -> Floats:
        return term_steps(self.fit.dataset.rows, self.fit.stats, self.fit.dataset.spec)

    def cells(self, most: int | None = _MOST_PRINTED_TERMS) -> list[list[str]]:
        """The heading, then a row for each term."""
        return odds_cells(self.rows(most), self.inference.level if self.inference.intervals else None)

    def test_cells(self) -> list[list[str]]:
        """Of the columns that have several coefficients. The others have their test in the main table."""
        tests = self._column_tests.tests(least_coefficients=2)
        rows = [
            [name, str(test.degrees_of_freedom), fixed(test.statistic, 2), p_text(test.p_value)]
            for name, test in tests.items()
        ]
        kinds = " or ".join(dict.fromkeys(test.kind for test in tests.values()))
        return [["column as a whole", "df", f"{kinds} χ²", "p-value"], *rows] if rows else []

    def effect_lines(self) -> list[str]:
        if self.inference.root is None:
            return ["Marginal effects need a fit with intervals."]
        covered = {each.column for *_, each in self._marginal}
        undefined = [marked(each.name) for each in self.effects.fitted if each.name not in covered]
        omitted = [
            f"There is no average effect for {joined(undefined)}: the curve jumps, or has no slope in some rows. "
            f"Draw it with {_how_to_draw()}."
        ] * bool(undefined)
        if not covered:
            return omitted
        steps = {
            name: 1.0
            if each.is_difference
            else float(round_steps(self.effects.spread(name), self.effects.is_integer(name)))
            for _, name, each in self._marginal
        }
        rows = [
            [
                self._prefix(outcome) + with_step(name, steps[name]),
                fixed(100 * steps[name] * each.estimate, 2),
                " to ".join(fixed(100 * steps[name] * end, 2) for end in each.interval or ()),
            ]
            for outcome, name, each in self._marginal
        ]
        over = (
            f"a sample of {self.effects.sampled_rows:,} rows" if self.effects.sampled_rows else "everyone in the data"
        )
        heading = ["average marginal effect", "percentage points", f"{100 * self.inference.level:g}% interval"]
        note = f"This is the change in the predicted probability, averaged over {over}."
        return [
            *aligned([heading, *rows]),
            f"{note} A level is compared with its reference, and yes with no.",
            *omitted,
        ]

    def footnotes(self) -> list[str]:
        inference, lines, rows = self.inference, [], self.rows()
        if zeros := len(self._named) - len(self._used):
            used = {name for _, name, _ in self._used}
            dropped = [marked(name) for name in self.words.names if name not in used]
            whole = f" The penalty leaves out {joined(dropped)}." * bool(dropped)
            lines.append(f"Not shown: {counted(zeros, 'estimate')} of exactly zero.{whole}")
        if self.term_count > _MOST_PRINTED_TERMS:
            lines.append(
                f"These are the {_MOST_PRINTED_TERMS} strongest terms. The JSON output and `to_frame()` have all."
            )
        if inference.intervals:
            lines.append(f"{_INTERVALS[inference.intervals]} The interval is that of the odds ratio.")
            lines += self._describe_robust_errors()
            untestable = self._column_tests.list_untestable(min_coefficient_count=2)
            for reason in dict.fromkeys(untestable.values()):
                names = [marked(name) for name in untestable if untestable[name] == reason]
                lines.append(f"There is no test of {joined(names)} as a whole, because {reason}.")
        elif inference.method not in ("mle", "firth"):
            lines.append("A penalised fit shrinks its estimates on purpose, so it has no intervals or p-values.")
            if getattr(self.fit.model.settings, "is_tuned", False) and self.tuned_C:
                lines.append(f"Held-out rows chose its strength: C = {self.tuned_C:.3g}, on columns of a common scale.")
        for name in self._column_tests.intercept_columns:
            lines.append(
                f"The levels of {marked(name)} replace the intercept, so their values are odds, not odds ratios."
            )
        if not all(row.has_odds for row in rows):
            lines.append(f"The parts of a curve mean nothing one by one. To read it, draw it with {_how_to_draw()}.")
        if any(NOT_FOUND in cell for row in self.cells() for cell in row[1:]):
            lines.append(f"A {NOT_FOUND} stands where the profile did not converge. Wald's intervals need no profile.")
        fit = f"Log-likelihood {number(inference.log_likelihood, 7)}"
        fit += "." if inference.aic is None else f", AIC {number(inference.aic, 7)}."
        if test := inference.null_test:
            null = "even odds" if inference.coefficients[0].position else "the intercept alone"
            fit += f" Against {null}: {test_text(test) if isinstance(test, Test) else f'no test, because {test}'}."
        if self.fit.dataset.report.trials:
            fit += " Each trial counts as a row, so there is no binomial coefficient in the likelihood."
        return [*lines, fit]

    def _describe_robust_errors(self) -> list[str]:
        inference = self.inference
        dfs = [each.degrees_of_freedom for each in inference.coefficients if each.degrees_of_freedom]
        if not (dfs and inference.groups):
            return []
        units = self.fit.dataset.sampling.group_description
        df_range = " to ".join(dict.fromkeys(f"{df:,.1f}" for df in (min(dfs), max(dfs))))
        return [f"The errors allow for {inference.groups:,} {units}. The terms have {df_range} degrees of freedom."]

    def lines(self) -> list[str]:
        tests = [*aligned(cells), ""] if (cells := self.test_cells()) else []
        return [Heading(self.title), *self.notes, "", *aligned(self.cells()), "", *tests, *self.footnotes()]

    def __str__(self) -> str:
        return "\n".join(map(printable, self.lines()))

    __repr__ = __str__

    def to_html(self, most: int | None = None) -> str:
        """The tables, with their title and notes."""
        before, after = (
            "".join(f"<p>{escape(printable(line))}</p>" for line in lines) for lines in (self.notes, self.footnotes())
        )
        tables = "".join(paper.as_html(cells) for cells in (self.cells(most), self.test_cells()) if cells)
        # The classes keep a notebook from reading a $ in a name as mathematics.
        title = f"<p><b>{escape(printable(self.title))}</b></p>"
        return f'<div class="tex2jax_ignore mathjax_ignore">{title}{before}{tables}{after}</div>'

    def _repr_html_(self) -> str:
        return self.to_html(_MOST_PRINTED_TERMS)

    def _paper_cells(self) -> list[list[str]]:
        """With each column's test beside its first row."""
        cells, tests, rows = self.cells(None), self._column_tests.tests(least_coefficients=2), self.rows(None)
        if not tests:
            return cells
        beside = [""] * len(rows)
        for name, test in tests.items():
            own = set(self._column_tests.terms[name])
            free = (
                at
                for at, row in enumerate(rows)
                if row.coefficient and row.coefficient.position in own and not beside[at]
            )
            if (first := next(free, None)) is not None:
                above, shown_p = rows[first - 1], p_text(test.p_value)
                is_after_reference = not above.coefficient and above.label.rpartition(": ")[2].startswith(f"{name}=")
                beside[first - is_after_reference] = f"{shown_p} ({name})" if "*" in name else shown_p
        return [[*row, cell] for row, cell in zip(cells, ["p-value of the column", *beside], strict=True)]

    def table(self) -> Any:
        """The printed table, as a pandas frame of text, for its `to_csv`, `to_markdown` and `to_latex`."""
        return paper.as_frame(self._paper_cells())

    def save(self, path: str | PathLike[str]) -> None:
        """Write the table as .csv, .md, .tex or .html."""
        paper.require_table_format(path := Path(path))
        writers = {".csv": paper.as_csv, ".md": paper.as_markdown, ".tex": paper.as_latex}
        if writer := writers.get(path.suffix.lower()):
            write_text(path, writer(self._paper_cells()))
        else:
            head = f'<!doctype html>\n<meta charset="utf-8">\n<title>{escape(printable(self.title))}</title>'
            write_text(path, f"{head}\n{self.to_html()}\n")

    def to_json(self) -> dict[str, Any]:
        inference = self.inference
        return {
            "method": inference.method,
            "intervals": inference.intervals,
            "tuned_C": self.tuned_C,
            **({} if self.has_two_classes else {"reference_class": self.words.labels[inference.reference]}),
            "coefficients": self._nested(
                self._named,
                lambda each: (
                    _estimate_json(each)
                    | {"odds_ratio": each.odds_ratio, "p_value": each.p_value, "df": each.degrees_of_freedom}
                ),
            ),
            "column_tests": {name: test_json(test) for name, test in self.column_tests.items()},
            "untested_columns": self._column_tests.list_untestable(),
            "dispersion": inference.dispersion and inference.dispersion._asdict(),
            "marginal_effects": self._nested(self._marginal, _estimate_json),
            "log_likelihood": inference.log_likelihood,
            "aic": inference.aic,
            "null_test": asdict(inference.null_test) if isinstance(inference.null_test, Test) else None,
        }

    def _frame(
        self, entries: list[tuple[int, str, Any]], columns: dict[str, Any], library: str, title: str = "term"
    ) -> Any:
        import narwhals

        index = {} if self.has_two_classes else {"class": [self.words.labels[outcome] for outcome, *_ in entries]}
        index[title] = [name for _, name, _ in entries]
        columns = {name: [math.nan if value is None else value for value in values] for name, values in columns.items()}
        frame = narwhals.from_dict(index | columns, backend=library).to_native()  # type: ignore[arg-type]
        return frame.set_index(list(index)) if library == "pandas" else frame

    def to_frame(self, library: str = "pandas") -> Any:
        """A row of numbers for each term, per unit, for "pandas" (indexed by term, or by class and term) or "polars".

        `ci_low` and `ci_high` bound the estimate, in log-odds.
        `odds_ratio_low` and `odds_ratio_high` bound the odds ratio.
        """
        terms = [each for *_, each in self._named]
        columns = _estimate_columns(terms) | {
            "odds_ratio": [each.odds_ratio for each in terms],
            "odds_ratio_low": [each.interval and odds(each.interval[0]) for each in terms],
            "odds_ratio_high": [each.interval and odds(each.interval[1]) for each in terms],
            "p_value": [each.p_value for each in terms],
        }
        return self._frame(self._named, columns, library)

    def effects_frame(self, library: str = "pandas") -> Any:
        """Likewise, for `marginal_effects`."""
        return self._frame(self._marginal, _estimate_columns([each for *_, each in self._marginal]), library, "column")

    def covariance(self) -> Any:
        """Of the estimates, as a pandas frame. It is the robust one where the errors are."""
        import pandas as pd

        if (root := self.inference.root) is None:
            raise InputError("This fit has no standard errors, so it has no covariance matrix.")
        names = pd.Index([self._prefix(outcome) + name for outcome, name, _ in self._named], name="term")
        with np.errstate(all="ignore"):
            matrix = root @ root.T
        if not np.isfinite(matrix).all():
            raise InputError("This fit has no covariance matrix in floating point. Rescale its smallest columns.")
        has_no_error = [each.std_error is None for each in self.inference.coefficients]
        matrix[has_no_error] = matrix[:, has_no_error] = np.nan
        return pd.DataFrame(matrix, names, names.rename(None))


def _how_to_draw() -> str:
    return "--effect-plot FILE" if in_a_shell.get() else "sx.plot_effect"


def _estimate_json(each: Coefficient | Effect) -> dict[str, Any]:
    return {"estimate": each.estimate, "std_error": each.std_error, "ci": each.interval}


def _estimate_columns(entries: list[Any]) -> dict[str, list[Any]]:
    return {
        "estimate": [each.estimate for each in entries],
        "std_error": [each.std_error for each in entries],
        "ci_low": [each.interval and each.interval[0] for each in entries],
        "ci_high": [each.interval and each.interval[1] for each in entries],
    }


def summarise(fit: Fit, intervals: str = "auto", level: float = 0.95, reference: object = None) -> Summary:
    estimate, words = fit.estimate, Vocabulary.of(fit.dataset)
    assert estimate is not None
    notes = [substitute_sentence(fit), *redundancy_sentences(estimate, words)]
    notes += [
        describe_averaged_levels(fit, words),
        describe_ordered_target(fit.dataset),
        describe_matched_groups(fit.dataset),
    ]
    if fit.model.settings.class_weight is not None:
        intervals = "none"
        notes.append(
            "Class weights are not counts of observations, so there are no intervals or p-values. The probabilities "
            "are those of the reweighted classes, not the population's."
        )
    history = estimate.trained.history
    notes.append(dead_columns_sentence(estimate.stats, words))
    if not estimate.is_shrunk and (history.learning_rate is not None or history.stop != Stop.CONVERGED):
        intervals = "none"
        notes.append("Intervals and p-values need the exact optimum, which the default solver finds.")
    inference = infer(estimate, intervals, level, fit.dataset.reference_class(reference))
    notes += _describe_sampling(inference, words, has_groups=fit.dataset.sampling.group_kind != GroupKind.TRIALS)
    return Summary(inference, fit, tuple(filter(None, notes)))


def _describe_sampling(inference: Inference, words: Vocabulary, has_groups: bool) -> list[str]:
    notes = []
    if (dispersion := inference.dispersion) and dispersion.is_excessive:
        notes.append(
            f"The counts are overdispersed: their variance is {dispersion.ratio:.3g} times the binomial one "
            f"({p_equals(dispersion.p_value)}). The errors allow for that. A missing term can have the same effect."
        )
    names = beside_intercept(words.names)
    untested = [names[each.position] for each in inference.coefficients if each.std_error is None]
    if inference.sandwich and untested:
        unit = "group" if inference.groups and has_groups else "row"
        notes.append(
            f"No interval or p-value for {joined(list(map(marked, dict.fromkeys(untested))))}: each such estimate "
            f"rests on a single {unit}, so it cannot be told apart from that {unit}'s own deviation."
        )
    return notes
