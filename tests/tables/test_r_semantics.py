"""A formula spans the columns that R's model.matrix gives, or is refused."""

import formulaic
import numpy as np
import pandas as pd
import pytest
from frames import dataset_from_frame
from scipy.interpolate import CubicSpline

from separatrix.errors import InputError
from separatrix.tables.options import ReadOptions

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "a": RNG.normal(size=200),
        "b": RNG.normal(size=200),
        "p": RNG.uniform(1, 30, 200),
        "k": RNG.integers(1, 4, 200),
        "g": RNG.choice(["u", "v", "w"], 200),
        "h": RNG.choice(["s", "t"], 200),
        "l": RNG.random(200) < 0.7,
        "y": RNG.integers(0, 2, 200),
    }
)
# Each factor in R's notation, and in formulaic's.
FACTORS = {name: name for name in ("a", "b", "k", "g", "h")} | {
    "l": "C(l)",
    "factor(k)": "C(k)",
    "log(p, 2)": "np.log2(p)",
    "I(a^2)": "I(a**2)",
    "I(b*l)": "I(b*l)",
    "I(!l & a > 0)": "C(~l & (a > 0))",
    "I(l == T)": "C(l == True)",
    "I(b > 0)": "C(b > 0)",
    "relevel(h, ref='t')": "C(h)",
    "poly(p, 2, raw=T)": "poly(p, 2, raw=True)",
    "poly(b, degree=2)": "poly(b, 2)",
    "bs(p, df=4)": "bs(p, df=4)",
    "scale(p)": "scale(p)",
}


def build_design(formula, table=TABLE):
    dataset = dataset_from_frame(table, ReadOptions(formula=f"y ~ {formula}"))
    return np.column_stack([np.ones((len(table), int(dataset.has_intercept))), dataset.X])


def assert_same_span(actual, expected):
    for X, Y in ((actual, expected), (expected, actual)):
        X, Y = (np.asarray(M, float) / (1e-300 + np.linalg.norm(np.asarray(M, float), axis=0)) for M in (X, Y))
        np.testing.assert_allclose(X @ np.linalg.lstsq(X, Y, rcond=1e-11)[0], Y, atol=1e-7)


def generate_formula(rng, depth):
    if depth == 0 or rng.random() < 0.25:
        factor = rng.choice(list(FACTORS))
        return factor, FACTORS[factor]
    template = rng.choice(["{} + {}", "{} + {}", "({})*({})", "({}):({})", "({})/({})", "{} - ({})", "({} + {})^2"])
    left, right = generate_formula(rng, depth - 1), generate_formula(rng, depth - 1)
    return template.format(left[0], right[0]), template.format(left[1], right[1])


def test_generated_formulas_agree_with_formulaic():
    rng = np.random.default_rng(1)
    agreement_count = 0
    for _ in range(150):
        prefix = rng.choice(["", "", "0 + "])
        ours, theirs = generate_formula(rng, 2)
        try:
            design = build_design(prefix + ours)
        except InputError:
            continue
        assert_same_span(design, formulaic.model_matrix(prefix + theirs, TABLE))
        agreement_count += 1
    assert agreement_count >= 130


@pytest.mark.parametrize(
    ("formula", "equivalent"),
    [
        ("a %in% g", "a:g"),
        ("a %in% (g + h)", "a:g:h"),
        ("a*b %in% g", "a + b:g + a:b:g"),
        ("ns(p, knots=seq(5, 15, 5))", "ns(p, knots=c(5, 10, 15))"),
        ("ns(p, knots=seq(from=2, to=4))", "ns(p, knots=c(2, 3, 4))"),
        ("ns(log(p), knots=log(c(4, 9)))", "ns(log(p), knots=c(1.3862943611198906, 2.1972245773362196))"),
        ("bs(x=p, degree=1, knots=exp(1))", "p + pmax(p - 2.718281828459045, 0)"),
    ],
)
def test_formula_equals_its_written_out_form(formula, equivalent):
    assert_same_span(build_design(formula), build_design(equivalent))


def test_natural_spline_without_its_margin_is_zero_at_the_first_knot():
    knots = np.quantile(TABLE.p, [0, 1 / 3, 2 / 3, 1])
    basis = CubicSpline(knots, np.eye(4)[:, 1:], bc_type="natural")(TABLE.p)
    for shift in (0, 100):
        assert_same_span(build_design("0 + ns(p, 3):b", TABLE.assign(p=TABLE.p + shift)), basis * TABLE[["b"]].values)


def test_relevel_sets_the_reference_level():
    assert dataset_from_frame(TABLE, ReadOptions(formula="y ~ relevel(factor(k), '2')")).spec.names == ["k=1", "k=3"]


def test_columns_named_t_and_f_stay_columns():
    table = TABLE.rename(columns={"a": "T", "b": "F"})
    assert_same_span(build_design("T + I(T == F) + poly(F, 2, raw=T)", table), build_design("a + b + I(b^2)"))


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("poly(a, b, degree=2)", "wrong number of arguments"),
        ("poly(a, b)", "degree from 1 to 9"),
        ("ns(a)", "no df or knots"),
        ("ns(a, 3, intercept=TRUE)", "intercept"),
        ("ns(p, knots=quantile(p, 0.5))", "needs numbers"),
        ("bs(p, knots=c(5, 5))", "distinct"),
        ("scale(a, scale=FALSE)", "scale=False"),
        ("I(a*g)", "holds categories"),
        ("I(poly(a, 2)^2)", "needs one number"),
        ("relevel(g, 2)", "level in quotes"),
        ("a + (b - 1)", "intercept"),
        ("a - -b", "minus sign"),
    ],
)
def test_unimplemented_formula_is_refused(formula, message):
    with pytest.raises(InputError, match=message):
        build_design(formula)
