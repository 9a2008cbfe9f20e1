"""The settings of each kind of model. The command line, `sx.fit` and the estimators all build these records."""

import math
from dataclasses import KW_ONLY, dataclass, fields
from numbers import Real
from typing import Any, ClassVar

from separatrix.errors import InputError, option
from separatrix.maths.activations import ACTIVATIONS
from separatrix.training.compatibility import (
    DEPRECATED,
    LOGISTIC_SOLVER_ALIASES,
    LogisticAliases,
    NetworkAliases,
    PerceptronAliases,
)
from separatrix.training.validation import require_between, require_choice, require_flags
from separatrix.training.validation import require_count as require_count
from separatrix.training.validation import require_threshold as require_threshold


@dataclass(eq=False, repr=False)
class LogisticSettings(LogisticAliases):
    kind: ClassVar[str] = "logistic"

    C: float | str | None = None
    _: KW_ONLY
    method: str = "auto"
    l1_ratio: float | None = 0.0
    fit_intercept: bool = True
    standardize: bool | str = "auto"
    threshold: float = 0.5
    weight_type: str | None = None
    solver: str = "auto"
    learning_rate: float | None = None
    max_iter: int | None = None
    tol: float | None = None
    class_weight: Any = None
    warm_start: bool = False
    record: bool = False

    def validate(self) -> None:
        if self.C not in ("auto", math.inf, DEPRECATED):
            require_between("C", self.C)
        self.validate_aliases(self.C, self.l1_ratio)
        require_threshold(self.threshold)
        require_choice("method", self.method, "auto", "mle", "firth", "ridge")
        require_choice("solver", self.solver, "auto", "gd", *LOGISTIC_SOLVER_ALIASES)
        if self.l1_ratio is not None and not (isinstance(self.l1_ratio, Real) and 0 <= float(self.l1_ratio) <= 1):
            raise InputError(f"{option('l1_ratio')} takes a number from 0 to 1, not {self.l1_ratio!r}.")
        require_between("learning_rate", self.learning_rate)
        require_between("tol", self.tol, allow_zero=True)
        if self.max_iter != 0:
            require_count("max_iter", self.max_iter)
        require_flags(self)
        if self.l1_share and self.method != "auto":
            raise InputError(f"An L1 penalty cannot go with {option('method', self.method)}.")
        if (self.strength or self.C == "auto") and self.method in ("mle", "firth"):
            given = option("alpha" if self.alpha else "C")
            raise InputError(f"{given} adds a ridge penalty, so it cannot go with {option('method', self.method)}.")
        if self.descends and (self.l1_share or self.is_tuned or self.method == "firth"):
            raise InputError(
                "Gradient descent cannot find Firth's estimate, choose a penalty, or give the exact zeros of an L1 "
                "penalty. Use the default solver."
            )

    @property
    def refuses_penalty(self) -> bool:
        return self.resolve_c(self.C) == math.inf

    @property
    def strength(self) -> float:
        """1 / C for a penalty of a given strength, and otherwise 0."""
        C = self.resolve_c(self.C)
        return 0.0 if C is None or isinstance(C, str) else 1 / C

    @property
    def l1_share(self) -> float:
        return 0.0 if self.refuses_penalty else self.resolve_l1_ratio(self.l1_ratio)

    @property
    def is_tuned(self) -> bool:
        """Whether a penalty is asked for, and its strength is to be chosen from the rows."""
        return not self.strength and (self.C == "auto" or self.method == "ridge" or self.l1_share > 0)

    @property
    def is_plainly_penalised(self) -> bool:
        """Whether C and `l1_ratio` say all there is to say about the fit, so that it can be one of a batch."""
        has_own_solver = self.descends or self.record or self.max_iter == 0
        return bool(self.strength) and not (has_own_solver or self.multi_class in ("multinomial", "ovr"))

    @property
    def solver_tolerance(self) -> float | None:
        """The solver's stopping threshold: a gradient for gradient descent, and otherwise a fraction of the cost.

        `tol` is about the relative error of the coefficients. The cost is quadratic in that error, and the factor
        of 10 allows for correlated columns.
        """
        return self.tol if self.tol is None or self.descends else (self.tol / 10) ** 2

    @property
    def descends(self) -> bool:
        """Only gradient descent has a learning rate, so giving one asks for it."""
        return self.solver == "gd" or self.learning_rate is not None


@dataclass(eq=False, repr=False, kw_only=True)
class PerceptronSettings(PerceptronAliases):
    kind: ClassVar[str] = "perceptron"

    max_iter: int | None = None
    shuffle: bool = True
    standardize: bool | str = "auto"
    fit_intercept: bool = True
    eta0: float = 1.0
    keep_best: bool = True
    tol: float | None = None
    n_iter_no_change: int = 5
    warm_start: bool = False
    record: bool = False
    class_weight: Any = None
    random_state: Any = 0

    def validate(self) -> None:
        require_count("max_iter", self.max_iter)
        require_count("n_iter_no_change", self.n_iter_no_change, optional=False)
        require_between("eta0", self.eta0)
        require_between("tol", self.tol, allow_zero=True)
        require_flags(self)
        self.validate_aliases()


@dataclass(eq=False, repr=False)
class NetworkSettings(NetworkAliases):
    kind: ClassVar[str] = "mlp"

    hidden_layer_sizes: int | tuple[int, ...] | str = "auto"
    activation: str = "auto"
    _: KW_ONLY
    solver: str = "auto"
    alpha: float | None = None
    max_iter: int | None = None
    batch_size: Any = None
    learning_rate_init: float | None = None
    standardize: bool | str = "auto"
    momentum: float = 0.9
    shuffle: bool = True
    tol: float = 1e-4
    n_iter_no_change: float | None = None
    early_stopping: bool = False
    validation_fraction: float = 0.1
    class_weight: Any = None
    record: bool = False
    random_state: Any = 0
    threshold: float = 0.5
    warm_start: bool = False
    learning_rate: str = "constant"
    power_t: float = 0.5
    nesterovs_momentum: bool = False
    beta_1: float | None = None
    beta_2: float = 0.999
    epsilon: float = 1e-8

    def __post_init__(self) -> None:
        if self.activation == "auto" and not self.has_default_width:
            self.activation = "tanh"

    def validate(self) -> None:
        require_flags(self)
        require_threshold(self.threshold)
        if isinstance(self.learning_rate, Real):
            raise InputError("A network's `learning_rate` names a schedule. Give the rate as `learning_rate_init`.")
        require_choice("learning_rate", self.learning_rate, "constant", "invscaling", "adaptive")
        require_between("power_t", self.power_t, allow_zero=True)
        require_between("beta_1", self.beta_1, high=1, allow_zero=True)
        require_between("beta_2", self.beta_2, high=1, allow_zero=True)
        require_between("epsilon", self.epsilon)
        for units in () if self.has_default_width else self.hidden:
            require_count("hidden_layer_sizes", units, optional=False)
        require_choice("solver", self.solver, "auto", "lm", "adam", "sgd", "lbfgs")
        require_choice("activation", self.activation, "auto", *ACTIVATIONS)
        require_count("batch_size", self.given_batch_size)
        require_count("max_iter", self.max_iter)
        if self.n_iter_no_change != math.inf:
            require_count("n_iter_no_change", self.n_iter_no_change)
        require_between("alpha", self.alpha, allow_zero=True)
        require_between("tol", self.tol, allow_zero=True)
        require_between("learning_rate_init", self.learning_rate_init)
        require_between("momentum", self.momentum, high=1, allow_zero=True)
        require_between("validation_fraction", self.validation_fraction, high=1)

    @property
    def has_default_width(self) -> bool:
        return isinstance(self.hidden_layer_sizes, str) and self.hidden_layer_sizes == "auto"

    @property
    def hidden(self) -> tuple[int, ...]:
        """The size of each hidden layer. `resolve_architecture` must have replaced "auto"."""
        sizes: Any = self.hidden_layer_sizes
        return tuple(sizes) if hasattr(sizes, "__len__") else (sizes,)

    @property
    def given_batch_size(self) -> int | None:
        return None if self.batch_size == "auto" else self.batch_size

    @property
    def has_minibatch_options(self) -> bool:
        """Whether a setting was given that only the mini-batch solvers use."""
        names = "learning_rate_init", "momentum", "shuffle", "beta_1", "beta_2", "epsilon"
        is_given = (getattr(self, name) != getattr(NetworkSettings, name) for name in names)
        return self.given_batch_size is not None or any(is_given)

    @property
    def held_out_share(self) -> float:
        return self.validation_fraction if self.early_stopping else 0.0


type Settings = LogisticSettings | PerceptronSettings | NetworkSettings
SETTINGS: dict[str, type[Settings]] = {
    each.kind: each for each in (LogisticSettings, PerceptronSettings, NetworkSettings)
}


def values_of(settings: Any) -> dict[str, Any]:
    return {each.name: getattr(settings, each.name) for each in fields(settings)}


def settings_from_options(
    model: str | None = None, seed: int = 0, weight_type: str | None = None, **options: Any
) -> Settings:
    """From the options of `separatrix fit` and `sx.fit`. Those of an estimator are taken too. None means not given."""
    given = {name: value for name, value in options.items() if value is not None}
    kind = model or ("mlp" if given.keys() & {"hidden", "hidden_layer_sizes", "activation"} else "logistic")
    require_choice("model", kind, *SETTINGS)
    known = {each.name for each in fields(SETTINGS[kind])}
    rate = {"perceptron": "eta0", "mlp": "learning_rate_init"}.get(kind, "learning_rate")
    rate = "learning_rate" if isinstance(given.get("learning_rate"), str) else rate  # a network's schedule
    names = {"epochs": "max_iter", "hidden": "hidden_layer_sizes", "learning_rate": rate}
    given |= {"penalty": None} if options.get("penalty", "") is None else {}
    if kind == "mlp" and "C" in given:
        LogisticSettings(C := given.pop("C"), alpha=given.get("alpha")).validate()
        given["alpha"] = LogisticSettings(C).strength if C != "auto" else None
    known -= {"l1_ratio", "alpha"} if kind == "perceptron" else set()  # it would only ignore them
    if unknown := [name for name in given if names.get(name, name) not in known]:
        hint = f" Did you mean {option('terms')}?" * (unknown[0] == "term")
        raise InputError(f"{option(unknown[0])} is no option of {option('model', kind)}.{hint}")
    seeded: dict[str, Any] = {"weight_type": weight_type} if kind == "logistic" else {"random_state": seed}
    settings = SETTINGS[kind](**seeded | {names.get(name, name): value for name, value in given.items()})
    settings.validate()
    return settings
