"""A test of terms, and that of one model against a smaller one, as text and as JSON."""

from typing import Any

from separatrix.explain.columns import NestedComparison
from separatrix.inference.table import Test
from separatrix.views.odds_table import p_equals
from separatrix.views.wording import number


def test_json(test: Test) -> dict[str, Any]:
    return {"df": test.degrees_of_freedom, "chi2": test.statistic, "p_value": test.p_value, "test": test.kind}


def test_text(test: Test) -> str:
    name = "Wald χ²" if test.kind == "Wald" else "χ²"
    return f"{name} = {number(test.statistic, 5)} on {test.degrees_of_freedom} df, {p_equals(test.p_value)}"


class ModelComparison:
    """The result of `compare`: `chi2`, `df`, `p_value`, the kind of `test`, and `aics`, the smaller model's first."""

    def __init__(self, found: NestedComparison) -> None:
        self._test, self.aics = found.test, found.aics
        self.chi2, self.df = found.test.chi2, found.test.df
        self.p_value, self.test = found.test.p_value, found.test.kind

    def to_dict(self) -> dict[str, Any]:
        return test_json(self._test) | {"aics": self.aics}

    def __repr__(self) -> str:
        small, large = self.aics
        aics = f" The AIC is {large:.1f}, against {small:.1f} for the smaller one." if small and large else ""
        return f"The larger model against the smaller one: {test_text(self._test)}.{aics}"
