import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import special, stats
from sklearn import metrics

import separatrix as sx

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FORMULA, PEER_FORMULA = "y ~ log(dose) + age*smoke + site", "y ~ np.log(dose) + age*smoke + site"


def cohort(rows=500, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"age": random.normal(50, 12, rows), "dose": random.gamma(3, 400, rows)})
    table["smoke"], table["site"] = random.integers(2, size=rows), random.choice([*"abc"], rows, p=[0.5, 0.3, 0.2])
    score = 0.04 * (table.age - 50) + 0.6 * table.smoke + 0.7 * np.log(table.dose / 1200) + 0.5 * (table.site == "c")
    return table.assign(y=(score + random.logistic(size=rows) > 0.5) * 1, family=np.arange(rows) // 5)


@pytest.fixture(scope="module")
def table():
    return cohort()


@pytest.mark.parametrize("intervals", ["profile", "wald"])
def test_a_column_test_is_the_likelihood_ratio_of_a_refit(table, intervals):
    found, whole = sx.fit(table, FORMULA).summary(intervals).column_tests, smf.logit(PEER_FORMULA, table).fit(disp=0)
    without = {"site": "site", "dose": "np.log(dose)", "age": "age - age:smoke", "age*smoke": "age:smoke"}
    for name, removed in without.items():
        part = smf.logit(f"{PEER_FORMULA} - {removed}", table).fit(disp=0)
        assert found[name].statistic == pytest.approx(2 * (whole.llf - part.llf), abs=1e-5)
        assert found[name].degrees_of_freedom == whole.df_model - part.df_model


def test_with_groups_it_is_walds_on_the_robust_covariance(table):
    summary = sx.fit(table, "y ~ age + site", group="family").summary()
    names = ["site=b", "site=c"]
    estimates = summary.to_frame().estimate[names]
    test = summary.column_tests["site"]
    assert test.kind == "Wald"
    assert test.statistic == pytest.approx(
        estimates @ np.linalg.solve(summary.covariance().loc[names, names], estimates)
    )


def test_under_separation_it_is_firths_penalised_ratio(table):
    separated = table[:60].assign(y=lambda rows: rows.y * (rows.site != "c"))
    summary = sx.fit(separated, "y ~ site").summary()
    assert summary.inference.method == "firth"
    assert summary.column_tests["site"].statistic == pytest.approx(summary.inference.null_test.statistic, abs=1e-4)


def test_a_column_that_another_could_stand_in_for_gets_no_test(table):
    tests = sx.fit(table.assign(abroad=table.site == "c"), "y ~ site + abroad + age").summary().column_tests
    assert list(tests) == ["age"]


def test_several_classes_have_tests_and_effects_too(table):
    three = table.assign(y=table.y + (table.age + np.random.default_rng(1).normal(0, 30, 500) > 70))
    summary, whole = sx.fit(three, "y ~ age + dose").summary(), smf.mnlogit("y ~ age + dose", three).fit(disp=0)
    assert summary.column_tests["age"].statistic == pytest.approx(
        2 * (whole.llf - smf.mnlogit("y ~ dose", three).fit(disp=0).llf)
    )
    frame, peer = summary.effects_frame(), whole.get_margeff()
    np.testing.assert_allclose(frame.estimate, peer.margeff.T.ravel(), rtol=1e-5)
    np.testing.assert_allclose(frame.std_error, peer.margeff_se.T.ravel(), rtol=1e-4)


def test_marginal_effects_are_those_of_statsmodels(table):
    peer = smf.logit("y ~ age + dose + smoke", table).fit(disp=0).get_margeff(dummy=True)
    for model in (
        sx.fit(table, "y ~ age + dose + smoke"),
        sx.LogisticRegression().fit(table[["age", "dose", "smoke"]], table.y),
    ):
        frame = model.summary().effects_frame()
        np.testing.assert_allclose(frame.estimate, peer.margeff, rtol=1e-6)
        np.testing.assert_allclose(frame.std_error, peer.margeff_se, rtol=1e-5)


@pytest.mark.parametrize(
    ("name", "column", "low", "high", "step"),
    [
        ("site=c", "site", "a", "c", 1),
        ("smoke", "smoke", 0, 1, 1),
        ("age", "age", -1e-3, 1e-3, 2e-3),
        ("dose", "dose", -0.01, 0.01, 0.02),
    ],
)
def test_an_effect_runs_through_every_term_of_its_column(table, name, column, low, high, step):
    peer = smf.logit(PEER_FORMULA, table).fit(disp=0)

    def effect(parameters):
        ends = (table.assign(**{column: end if step == 1 else table[column] + end}) for end in (low, high))
        peer._results.params = parameters
        return np.diff([peer.predict(end).mean() for end in ends])[0] / step

    best, covariance = peer.params.to_numpy(), peer.cov_params().to_numpy()
    gradient = np.array(
        [(effect(best + 1e-5 * unit) - effect(best - 1e-5 * unit)) / 2e-5 for unit in np.eye(len(best))]
    )
    found = sx.fit(table, FORMULA).summary().marginal_effects[name]
    assert (found.estimate, found.std_error) == pytest.approx(
        (effect(best), np.sqrt(gradient @ covariance @ gradient)), rel=1e-3
    )


def test_the_curve_is_the_mean_prediction_and_lies_in_its_band(table):
    model = sx.fit(table, "y ~ bs(age, df=4) + smoke")
    ax = sx.plot_effect(model)
    for age, chance in ax.lines[0].get_xydata()[::20]:
        assert chance == pytest.approx(model.predict_proba(table.assign(age=age))[:, 1].mean())
    assert ax.patches[0].get_path().contains_points(ax.lines[0].get_xydata()[1:-1]).all()


def test_intervals_for_predictions_are_saved_with_the_model(table, tmp_path):
    model, peer = sx.fit(table, FORMULA), smf.logit(PEER_FORMULA, table).fit(disp=0)
    sx.save(model, tmp_path / "model.json")
    expected = special.expit(peer.get_prediction(table, which="linear").conf_int(alpha=0.1))
    np.testing.assert_allclose(sx.load(tmp_path / "model.json").predict_interval(table, 0.9), expected, rtol=1e-5)
    with pytest.raises(sx.InputError, match="with no penalty"):
        sx.fit(table, FORMULA, C=1).predict_interval(table)


def test_nested_fits_are_compared_even_where_their_terms_differ(table):
    small, large = (sx.fit(table, f"y ~ {terms} + smoke") for terms in ("age", "bs(age, df=5)"))
    gain = (
        smf.logit("y ~ bs(age, df=5) + smoke", table).fit(disp=0).llf
        - smf.logit("y ~ age + smoke", table).fit(disp=0).llf
    )
    for found in (sx.compare(small, large), sx.compare(large, small)):
        assert (found.df, found.p_value) == (4, pytest.approx(stats.chi2.sf(2 * gain, 4)))
    robust = [sx.fit(table, f"y ~ age{more}", group="family") for more in ("", " + site")]
    assert sx.compare(*robust).chi2 == pytest.approx(robust[1].summary().column_tests["site"].statistic)
    for other, message in (
        (sx.fit(table, "y ~ dose"), "Neither model"),
        (sx.fit(table[1:], "y ~ age"), "499 and 500 rows"),
    ):
        with pytest.raises(sx.InputError, match=message):
            sx.compare(other, large)


def test_a_column_in_small_units_is_shown_for_a_round_step_and_stays_per_unit_in_the_frame(table):
    summary = sx.fit(table, "y ~ dose + smoke").summary()
    per_unit = summary.to_frame().estimate["dose"]
    assert summary.table().loc["dose (per 100)", "odds ratio"] == f"{np.exp(100 * per_unit):.2f}"
    assert {len(cell.partition(".")[2]) for cell in summary.table()["odds ratio"]} == {2}


@pytest.mark.parametrize(
    ("suffix", "safe"),
    [
        ("csv", "'=a|<b>_1"),
        ("md", r"=a\|\<b\>\_1"),
        ("tex", r"=a\textbar{}\textless{}b\textgreater{}\_1"),
        ("html", "=a|&lt;b&gt;_1"),
    ],
)
def test_a_name_stays_text_in_a_table_for_a_paper(table, suffix, safe, tmp_path):
    sx.fit(table[["smoke", "y"]].rename(columns={"smoke": "=a|<b>_1"})).summary().save(tmp_path / f"table.{suffix}")
    assert safe in (tmp_path / f"table.{suffix}").read_text()


def test_held_out_figures_are_those_of_the_peers(table):
    model, new = sx.fit(table, FORMULA, threshold=0.3), cohort(300, seed=1)
    found, chances, y = sx.evaluate(model, new, new.y), model.predict_proba(new)[:, 1], new.y.to_numpy() == 1
    np.testing.assert_array_equal(model.predict(new), chances >= 0.3)
    assert found.brier == pytest.approx(metrics.brier_score_loss(y, chances))
    assert (found.sensitivity, found.specificity, found.precision) == pytest.approx(
        (
            metrics.recall_score(y, chances >= 0.3),
            metrics.recall_score(~y, chances < 0.3),
            metrics.precision_score(y, chances >= 0.3),
        )
    )
    assert found.calibration_slope == pytest.approx(
        smf.logit("y ~ z", new.assign(z=special.logit(chances))).fit(disp=0).params["z"]
    )
    wins = chances[y, None] > chances[~y]
    variances = np.array([wins.mean(axis=1).var(ddof=1) / y.sum(), wins.mean(axis=0).var(ddof=1) / (~y).sum()])
    welch_df = variances.sum() ** 2 / np.sum(variances**2 / (np.array(wins.shape) - 1))
    logit_error = np.sqrt(variances.sum()) / (wins.mean() * (1 - wins.mean()))
    logit_bounds = special.logit(wins.mean()) + stats.t.ppf([0.025, 0.975], welch_df) * logit_error
    np.testing.assert_allclose(found.auc_interval, special.expit(logit_bounds))
    across, up = sx.plot_roc(found).lines[1].get_xydata().T
    assert np.trapezoid(up, across) == pytest.approx(metrics.roc_auc_score(y, chances))
    assert (
        sx.fit(table, FORMULA, threshold=0.3, test=new).held_out_.to_dict()["confusion"] == found.to_dict()["confusion"]
    )
    assert model.set_params(threshold=0.9).predict(new).sum() == (chances >= 0.9).sum()


def test_counts_give_the_held_out_figures_of_the_rows_written_out(table):
    model, counts = sx.fit(table, FORMULA), np.arange(500) % 3 + 1
    counted, repeated = (
        sx.evaluate(model, table, table.y, counts, weight_type="frequency"),
        table.loc[table.index.repeat(counts)],
    )
    written_out = sx.evaluate(model, repeated, repeated.y)
    assert counted.auc_interval == pytest.approx(written_out.auc_interval)
    np.testing.assert_allclose(counted.evaluation.calibration_groups(), written_out.evaluation.calibration_groups())


@pytest.mark.parametrize("design", ["clustered", "survey"])
def test_robust_intervals_cover_the_truth_about_95_times_in_100(design):
    random, covered, naive = np.random.default_rng(0), [], []
    for _ in range(400):
        if design == "clustered":
            # Each row keeps a logistic error, so the slope stays 1, but a group's errors go together.
            groups, weights = np.arange(480) // 6, None
            x, shared = random.normal(size=80)[groups], random.normal(size=80)[groups]
            y = x + special.logit(special.ndtr(0.8 * shared + 0.6 * random.normal(size=480))) > 0
        else:
            x, groups = random.normal(size=2000), None
            y = x + random.logistic(size=2000) > 0
            chances = np.where(y & (x > 0), 0.9, 0.15)
            drawn = random.random(2000) < chances
            x, y, weights = x[drawn], y[drawn], 1 / chances[drawn]
        for found, extra in ((covered, (weights, groups)), (naive, ())):
            low, high = sx.LogisticRegression().fit(x[:, None], y, *extra).summary("wald").coefficients["x1"].interval
            found.append(low < 1 < high)
    assert 0.925 < np.mean(covered) < 0.975 and np.mean(naive) < 0.85


def test_models_with_different_groups_are_not_compared(table):
    with pytest.raises(sx.InputError, match="different groups"):
        sx.compare(sx.fit(table, "y ~ age", group="family"), sx.fit(table, "y ~ age + site"))


def test_a_column_without_an_average_effect_is_named(table):
    lines = sx.fit(table, "y ~ dose + age + I(age > 50)").summary().effect_lines()
    assert "no average effect for 'age'" in lines[-1]


def test_weights_that_were_changed_in_place_have_no_intervals(table):
    model = sx.fit(table, "y ~ age + site")
    assert model.predict_interval(table[:3]).shape == (3, 2) and model.predict_interval(table[:0]).shape == (0, 2)
    model.coef_[0, 0] = 0
    for ask in (lambda: model.predict_interval(table), model.summary):
        with pytest.raises(sx.InputError):
            ask()


def test_a_tuned_lasso_names_its_strength_and_what_it_leaves_out(table):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(len(table), 20))).add_prefix("noise")
    model = sx.fit(table.join(noise), target="y", l1_ratio=1)
    text, gone = str(model.summary()), np.array(model.terms_)[model.coef_[0] == 0]
    assert "chose its strength: C = " in text and f"leaves out '{gone[0]}'" in text
