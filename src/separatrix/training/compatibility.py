"""The keywords that exist only so that calls written for scikit-learn run: its aliases, and those that do nothing."""

import math
from dataclasses import dataclass
from typing import Any

from separatrix.errors import InputError, option
from separatrix.training.validation import require_between, require_choice

# All of them mean the default solver, which reaches the same optimum.
LOGISTIC_SOLVER_ALIASES = (
    "lbfgs",
    "liblinear",
    "newton-cd",
    "newton-cd-gram",
    "newton-cg",
    "newton-cholesky",
    "sag",
    "saga",
)
# The default of a keyword that scikit-learn is removing. Its `get_params` passes it on.
DEPRECATED = "deprecated"
_NO_PENALTY = (None, "none")
_L1_RATIO_BY_PENALTY = {"l1": 1.0, "l2": 0.0}


@dataclass(eq=False, repr=False, kw_only=True)
class LogisticAliases:
    alpha: float | None = None
    penalty: str | None = "auto"
    multi_class: str = "auto"
    # These have no effect on the model.
    dual: Any = False
    intercept_scaling: Any = 1
    n_jobs: int | None = None
    random_state: Any = None
    verbose: int = 0

    def validate_aliases(self, C: float | str | None, l1_ratio: float | None) -> None:
        require_between("alpha", self.alpha, allow_zero=True)
        if C not in (None, DEPRECATED) and self.alpha is not None:
            raise InputError(f"{option('alpha')} is 1 / C. Give it or {option('C')}, but not both.")
        if self.penalty not in (*_NO_PENALTY, DEPRECATED):
            require_choice("penalty", self.penalty, "auto", "l1", "l2", "elasticnet")
        if self.multi_class != DEPRECATED:
            require_choice("multi_class", self.multi_class, "auto", "multinomial", "ovr")
        if self.penalty == "elasticnet" and l1_ratio is None:
            raise InputError(f"The elastic net needs {option('l1_ratio')}: a number from 0 (ridge) to 1 (lasso).")

    def resolve_c(self, C: float | str | None) -> float | str | None:
        """Return the C that `C` and the aliases stand for: a number, infinity for no penalty, "auto", or None."""
        if self.penalty in _NO_PENALTY or self.alpha == 0:
            return math.inf
        if C not in (None, DEPRECATED):
            return C
        if self.alpha is not None:
            return 1 / self.alpha
        return 1.0 if self.penalty in ("l1", "l2", "elasticnet") else None

    def resolve_l1_ratio(self, l1_ratio: float | None) -> float:
        return _L1_RATIO_BY_PENALTY.get(self.penalty or "", float(l1_ratio or 0))


@dataclass(eq=False, repr=False, kw_only=True)
class PerceptronAliases:
    # These two are refused when they are set.
    penalty: str | None = None
    early_stopping: bool = False
    # These have no effect on the model.
    alpha: float = 0.0001
    l1_ratio: float = 0.15
    validation_fraction: float = 0.1
    n_jobs: int | None = None
    verbose: int = 0

    def validate_aliases(self) -> None:
        if self.penalty not in _NO_PENALTY and self.alpha:
            raise InputError(
                "This perceptron follows Rosenblatt's rule, which has no penalty. Leave `penalty` out, or use "
                f"LogisticRegression(penalty={self.penalty!r})."
            )
        if self.early_stopping:
            raise InputError(
                "This perceptron holds no rows out: it keeps the weights with the fewest errors. Leave "
                "`early_stopping` out, and give `tol` or `max_iter` to stop sooner."
            )


@dataclass(eq=False, repr=False, kw_only=True)
class NetworkAliases:
    # These have no effect on the model.
    max_fun: int = 15_000
    verbose: int = 0
