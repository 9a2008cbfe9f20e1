import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from frames import dataset_from_frame

import separatrix as sx
from separatrix.matrix.folds import Folds
from separatrix.models.folds import split_dataset
from separatrix.tables.options import ReadOptions

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {"a": random.normal(size=400), "b": random.gamma(2, size=400), "k": random.integers(1, 4, 400)}
    )
    table["g"], table["my col.x"] = random.choice(["p", "q", "r"], 400, p=[0.5, 0.3, 0.2]), random.random(400)
    return table.assign(y=(table.a + np.log(table.b) + random.logistic(size=400) > 0.5) * 1)


@pytest.mark.parametrize(
    ("ours", "theirs", "terms"),
    [
        ("a + log(b) + C(k)", "a + np.log(b) + C(k)", None),
        ("a*b", None, ["a", "b", "a*b"]),
        ("a:b + sqrt(b)", "a:b + np.sqrt(b)", ["sqrt(b)", "a*b"]),
        ("a*g", None, ["a", "g=q", "g=r", "a*g=q", "a*g=r"]),
        ("a:g", None, ["a*g=p", "a*g=q", "a*g=r"]),
        ("g/a", None, ["g=q", "g=r", "g=p*a", "g=q*a", "g=r*a"]),
        ("g + a - 1", None, ["g=p", "g=q", "g=r", "a"]),
        ("0 + a + b", None, ["a", "b"]),
        ("(a + b + k)^2", "(a + b + k)**2", None),
        ("a + I(a^2) + I((a + b)^2) + I(b/10)", "a + I(a**2) + I((a + b)**2) + b", ["a", "a^2", "(a+b)^2", "b/10"]),
        ("I(b > 2) + I((a > 0) & (a < 1))", None, ["b>2", "a>0&a<1"]),
        ("I(g == 'q') + I(-a) + I(b^-0.5)", "I(g == 'q') + a + I(b**-0.5)", None),
        ("pmax(a - 1, 0) + exp(a)", "np.maximum(a - 1, 0) + np.exp(a)", ["pmax(a-1, 0)", "exp(a)"]),
        ("bs(a, df=5) + g", None, None),
        ("bs(a, knots=c(-0.5, 1), degree=2):b", "bs(a, knots=[-0.5, 1], degree=2):b", None),
        ("ns(log(b), 3)", "cr(np.log(b), knots=np.quantile(np.log(b), [1/3, 2/3])) - 1", None),
        ("poly(a, 3, raw=TRUE) + scale(b)", "a + I(a**2) + I(a**3) + b", ["a", "a^2", "a^3", "scale(b)"]),
        ("poly(a + 2020, 4)", "a + I(a**2) + I(a**3) + I(a**4)", None),
        ("I(a > 0 & b < 2 | k == 1) + factor(b > 1)", "I((a > 0) & (b < 2) | (k == 1)) + I(b > 1)", None),
        ("I(g != 'q') + I(not(a > 1))", "I(g == 'q') + I(a > 1)", ["not(g=q)", "not(a>1)"]),
        (". - G - `MY col.x` - K", "a + b", ["a", "b"]),
        (". - g - `my col.x`", "a + b + k", ["a", "b", "k"]),
        ("log(`my col.x`) + as.factor(k)", "np.log(Q('my col.x')) + C(k)", None),
    ],
)
def test_a_formula_is_the_model_of_statsmodels_and_survives_saving(table, ours, theirs, terms, tmp_path):
    model, peer = sx.fit(table, f"y ~ {ours}", method="mle"), smf.logit(f"y ~ {theirs or ours}", table).fit(disp=0)
    sx.save(model, tmp_path / "model.json")
    for each in (model, sx.load(tmp_path / "model.json")):
        np.testing.assert_allclose(each.predict_proba(table[:50])[:, 1], peer.predict()[:50], atol=1e-6)
    assert terms in (None, model.terms_)


@pytest.mark.parametrize(
    ("term", "in_formula"),
    [("a*g", "a:g"), ("b^2", "I(b**2)"), ("log1p(my col.x)", "log1p(`my col.x`)"), ("b>2", "I(b > 2)")],
)
def test_a_term_has_one_name_however_it_is_asked_for(table, term, in_formula):
    assert sx.fit(table, terms=[term]).terms_ == sx.fit(table, f"y ~ . + {in_formula}").terms_


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ a + ", "Cannot read the formula"),
        ("y ~ a | b", "Cannot read the formula"),
        ("y ~ aa", "Did you mean 'a'"),
        ("y ~ . - aa", "Did you mean 'a'"),
        ("y ~ a + (1 | g)", "group"),
        ("y ~ (a > 0)", r"inside I\(\)"),
        ("y ~ poly(k, 3)", "more than 3 distinct"),
        ("y ~ log(g)", "holds categories"),
        ("y ~ log(k - 1)", r"log\(k-1\)' is not defined in row \d+, which has k = 1"),
        ("y ~ a + y", "the target"),
        ("y ~ 1", "no column"),
        ("cbind(y, k) ~ a", "trials"),
        ("y ~ C(g, Treatment('q'))", "reference"),
        ("y ~ bs(a, df=1000)", "df from 1 to 99"),
        ("y ~ I(0 < a < 1)", "two comparisons"),
        ("y ~ offset(a)", "The functions are"),
        ("y ~ (a + b + k + g)^25", "limit"),
        ("y ~ " + "abs(" * 1500 + "a" + ")" * 1500, "Cannot read the formula"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_formula_names_its_fault(table, formula, message):
    with pytest.raises(sx.InputError, match=message):
        sx.fit(table, formula)


@pytest.mark.parametrize("text", ["I(open('{}', 'w').write('x'))", "I([open('{}', 'w') for a in a])", "a.tofile('{}')"])
def test_neither_a_formula_nor_a_term_runs_code(table, text, tmp_path):
    for options in ({"formula": f"y ~ {text.format(tmp_path / 'ran')}"}, {"terms": [text.format(tmp_path / "ran")]}):
        with pytest.raises(sx.InputError):
            sx.fit(table, **options)
    assert not list(tmp_path.iterdir())


def test_a_saved_model_can_name_only_the_listed_functions(table, tmp_path):
    from separatrix.models.model_file import _checksum

    sx.save(sx.fit(table, "y ~ log(b)"), path := tmp_path / "model.json")
    document = json.loads(path.read_text().replace('"function": "log"', '"function": "load"'))
    document["sha256"] = _checksum({key: document[key] for key in document.keys() - {"format", "version", "sha256"}})
    path.write_text(json.dumps(document))
    with pytest.raises(sx.InputError, match="do not agree"):
        sx.load(path)


def test_a_gap_in_a_column_outside_the_formula_costs_no_row(table):
    assert len(dataset_from_frame(table.assign(b=np.nan), ReadOptions(formula="y ~ a")).y) == 400


def test_each_fold_learns_its_knots_and_its_gaps_from_its_own_training_rows(table):
    table = table.assign(b=table.b.where(table.index % 9 > 0))
    options = ReadOptions(formula="y ~ bs(a, df=5) + ns(b, 3) + scale(k):g + poly(a, 2):k", missing="fill")
    dataset = dataset_from_frame(table, options)
    folds = Folds.make_random(dataset.rows, dataset.sampling, 3, seed=0)
    for (training, _), training_weights in zip(split_dataset(dataset, folds), folds.training, strict=True):
        alone = dataset_from_frame(table[training_weights > 0], options)
        np.testing.assert_allclose(training.X, alone.X, atol=1e-12)


def test_trials_are_the_rows_written_out(table):
    counts = table.groupby(["g", "k"], as_index=False).agg(events=("y", "sum"), n=("y", "size"))
    ours, written_out = sx.fit(counts, "events ~ g + k", trials="n").summary(), sx.fit(table, "y ~ g + k").summary()
    pd.testing.assert_frame_equal(ours.to_frame(), written_out.to_frame(), rtol=1e-5)
    peer = smf.glm("events + I(n - events) ~ g + k", counts, family=sm.families.Binomial()).fit()
    np.testing.assert_allclose(ours.to_frame().std_error, peer.bse, rtol=1e-5)
    assert sx.fit(counts, "events ~ g + k", trials="n", test=counts).held_out_.confusion.sum() == 400
    with pytest.raises(sx.InputError, match=r"count of events out of 'n'.*trials"):
        sx.fit(counts, target="events")
    with pytest.raises(sx.InputError, match="Row 1 has more events than trials"):
        sx.fit(counts, target="n", trials="events")


@pytest.mark.parametrize("form", ["pandas", "polars", "parquet"])
def test_an_ordered_category_keeps_its_order_and_shows_its_reference(table, form, tmp_path):
    frame = table[["y"]].assign(g=pd.Categorical(table.g, ["r", "p", "q"], ordered=True))
    frame.to_parquet(tmp_path / "table.parquet")
    enum = pl.DataFrame({"y": table.y.to_numpy(), "g": pl.Series(table.g.tolist(), dtype=pl.Enum(["r", "p", "q"]))})
    shown = (
        sx.fit({"pandas": frame, "polars": enum}.get(form, tmp_path / "table.parquet"), target="y").summary().table()
    )
    assert (
        shown.index.tolist() == ["intercept", "g=r", "g=p", "g=q"] and shown.loc["g=p", "95% interval"] == "reference"
    )


@pytest.mark.parametrize("levels", [["<5", "5-19", "100+"], ["low", "medium", "high"], ["(0,9]", "(9,18]", "(18,Inf]"]])
def test_ranges_and_scales_in_text_are_put_in_order(table, levels):
    frame = table[["y"]].assign(g=np.array(levels)[table.k - 1])
    assert sx.fit(frame, target="y").summary().table().index[1:].tolist() == [f"g={level}" for level in levels]


@pytest.mark.parametrize("name", ["class", "lambda", "x.1", "is.male"])
def test_any_name_of_r_can_stand_in_a_call(table, name):
    model = sx.fit(table.rename(columns={"k": name}), f"y ~ factor({name}):log(b)")
    assert model.terms_ == [f"{name}={level}*log(b)" for level in (1, 2, 3)]


def test_poly_is_orthonormal(table):
    X = dataset_from_frame(table, ReadOptions(formula="y ~ poly(b, 3)")).X
    expected = np.linalg.qr(np.vander(table.b, 4, increasing=True))[0][:, 1:]
    np.testing.assert_allclose(X, expected * np.sign(expected[table.b.argmax()]), atol=1e-10)


def test_a_spline_is_straight_beyond_the_data(table):
    scores = sx.fit(table, "y ~ bs(a, df=4)").decision_function(pd.DataFrame({"a": [5.0, 10.0, 15.0]}))
    assert scores[2] - scores[1] == pytest.approx(scores[1] - scores[0])


def test_no_part_of_a_curve_has_an_odds_ratio(table):
    shown = sx.fit(table, "y ~ ns(a, 3) + b").summary().table()
    assert shown.index[shown["odds ratio"] != ""].tolist() == ["intercept", "b"]


def test_one_level_of_three_is_a_yes_or_no_term(table):
    summary = sx.fit(table, "y ~ I(g == 'p') + a").summary()
    assert summary.table().index.tolist() == ["intercept", "g=p", "a"]
    plain = sx.fit(table.assign(is_p=(table.g == "p") * 1), "y ~ is_p + a").summary()
    assert summary.marginal_effects.keys() == {"g=p", "a"}
    assert summary.marginal_effects["g=p"].ci == pytest.approx(plain.marginal_effects["is_p"].ci)


def test_levels_that_stand_in_for_the_intercept_get_no_test(table):
    assert sx.fit(table, "y ~ g + a - 1").summary().column_tests.keys() == {"a"}


@pytest.mark.parametrize(
    ("fitted", "rival", "theirs"),
    [
        ("bs(a, df=4) + log(b) + factor(k)", ". ~ . - k", "bs(a, df=4) + np.log(b)"),
        ("a*g + log(b)", "~ . - g", "a + np.log(b)"),
        ("a*g + log(b)", "~ . - a:g", "a + g + np.log(b)"),
        ("a + I(a^2) + b", ". - I(a^2)", "a + b"),
        ("a + log(b)", ". + I(a^2)", "a + np.log(b) + I(a**2)"),
        ("a + factor(k)", "y ~ a + k", "a + k"),
        ("a + factor(k)", "y ~ a + I(k > 1)", "a + I(k > 1)"),
        ("a + k", "y ~ a + factor(k)", "a + C(k)"),
    ],
)
def test_a_second_formula_means_what_it_would_alone_and_its_dot_is_the_model(table, fitted, rival, theirs):
    summary, peer = sx.fit(table, f"y ~ {fitted}").summary(), smf.logit(f"y ~ {theirs}", table).fit(disp=0)
    found = summary.against(rival)
    assert found.chi2 == pytest.approx(2 * abs(summary.log_likelihood - peer.llf), abs=1e-5)
    assert found.df == abs(len(summary.coefficients) - len(peer.params))
