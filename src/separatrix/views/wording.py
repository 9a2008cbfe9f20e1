"""Words and numbers for sentences about separation, shared by the terminal, warnings and the report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from separatrix.maths.hyperplane import default_names
from separatrix.proofs.causes import Cause
from separatrix.proofs.certificate import Verdict
from separatrix.proofs.result import Separability
from separatrix.tables.dataset import Dataset
from separatrix.tables.quoting import counted, shown


@dataclass(frozen=True)
class Vocabulary:
    """The user's words for terms and classes."""

    names: Sequence[str]
    target: str = "y"
    labels: tuple[str, ...] = ("0", "1")
    # For each term that stands for a level: its column, that level, and the column's reference level.
    levels: Mapping[str, tuple[str, str, str]] = field(default_factory=dict)
    dates: frozenset[str] = frozenset()

    @classmethod
    def of(cls, dataset: Dataset) -> Vocabulary:
        spec, labels = dataset.spec, tuple(map(str, dataset.classes))
        references = {variable.name: variable.levels[0] for variable in spec.variables if variable.levels}
        levels = {
            term.name: (term.column, shown(term.level), shown(references[term.column]))
            for term in spec.terms
            if term.column in references and term.column is not None and term.level is not None
        }
        dates = frozenset(variable.name for variable in spec.variables if variable.kind == "date")
        return cls(spec.names or default_names(dataset.X.shape[1]), dataset.target, labels, levels, dates)

    def against_the_rest(self, number: int) -> Vocabulary:
        return replace(self, labels=(f"anything but {self.labels[number]}", self.labels[number]))


def as_column(name: str) -> str:
    """A file without a header has numbers for names, which could be mistaken for values."""
    return f"column {name}" if name.isdecimal() else name


def marked(name: str) -> str:
    """A name as it stands in a sentence."""
    return as_column(name) if name.isdecimal() else f"'{name}'"


def joined(items: Sequence[str], most: int = 6) -> str:
    """Such as "a, b and c"."""
    if len(items) > most + 1:
        items = [*items[:most], f"{len(items) - most:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def number(value: float, digits: int = 4) -> str:
    return f"{'−' if value < 0 else ''}{abs(value):.{digits}g}".replace("inf", "∞")


def cause_clause(cause: Cause, names: Sequence[str], words: Vocabulary) -> str:
    """Such as "all 13 rows with NV = 1 have HG = 1"."""
    name = names[cause.columns[0]]
    condition = f"{as_column(name)} {cause.relation} {number(cause.value, 15)}"
    if name in words.levels:
        source, level, reference = words.levels[name]
        column = as_column(source)
        if len(cause.columns) > 1 or cause.value:
            condition = f"{column} = {level if cause.value else reference}"
        else:
            is_only_level = sum(each[0] == source for each in words.levels.values()) == 1
            condition = f"{column} = {reference}" if is_only_level else f"{column} other than {level}"
    outcome = f"{as_column(words.target)} = {words.labels[cause.is_positive]}".replace("= anything but", "other than")
    return (
        f"the one row with {condition} has {outcome}"
        if cause.rows == 1
        else f"all {cause.rows:,} rows with {condition} have {outcome}"
    )


def cause_clauses(causes: Sequence[Cause], names: Sequence[str], words: Vocabulary, most: int = 3) -> list[str]:
    rest = [f"likewise for {counted(len(causes) - most, 'more condition')}"] if len(causes) > most else []
    return [*(cause_clause(cause, names, words) for cause in causes[:most]), *rest]


def separating_terms(result: Separability) -> list[str]:
    direction = result.certificate.direction if result.certificate else {}
    return [result.names[position - 1] for position in sorted(direction) if position]


def separation_clause(result: Separability, words: Vocabulary, most: int = 3) -> str:
    """What separates which rows, for a verdict of complete or quasi-complete."""
    causes = result.causes
    # Where one column accounts for every separated row, the others add nothing.
    leading = [cause for cause in causes if cause.columns == causes[0].columns]
    causes = leading if sum(cause.rows for cause in leading) == result.separated_rows else causes
    clauses = cause_clauses(causes, result.names, words, most)
    if unexplained := (result.separated_rows or 0) - result.rows_with_a_cause:
        terms = f"a combination of {joined(list(map(marked, separating_terms(result))))}"
        if result.verdict == Verdict.COMPLETE:
            return f"{terms} separates the classes completely"
        clauses.append(f"{terms} separates {counted(unexplained, 'further row' if clauses else 'row')}")
    return "; ".join(clauses)


def percent(share: float) -> str:
    """Never rounded to 0% or 100% unless it is that."""
    return (
        "over 99.9%" if 0.999 < share < 1 else "under 0.1%" if 0 < share < 0.001 else f"{share:.1%}".replace(".0%", "%")
    )


def marked_class(label: str) -> str:
    return f"'{label}'"


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))
