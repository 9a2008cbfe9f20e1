"""What the defaults make of weights, identifiers, trials, rare levels, dates and named formulas."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

import separatrix as sx

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def table(rng):
    x = rng.normal(size=400)
    return pd.DataFrame({"x": x, "y": (x + rng.logistic(size=400) > 0) * 1})


def test_integer_weights_need_a_type_unless_named_as_counts(table, rng):
    weights = rng.integers(1, 9, 400)
    with pytest.raises(sx.InputError, match="weight_type='sampling'"):
        sx.fit(table.assign(w=weights), target="y", weight="w")
    expected = sx.fit(table.loc[table.index.repeat(weights)]).summary().to_frame()
    for name, options in (("Freq", {}), ("n", {}), ("w", {"weight_type": "frequency"})):
        actual = sx.fit(table.assign(**{name: weights}), target="y", weight=name, **options).summary().to_frame()
        pd.testing.assert_frame_equal(actual, expected, rtol=1e-3)


def test_evaluate_asks_what_integer_weights_mean(table):
    model = sx.fit(table)
    weights = np.full(400, 100)
    with pytest.raises(sx.InputError, match="weight_type="):
        sx.evaluate(model, table, table.y, weights)
    expected = sx.evaluate(model, table, table.y).auc_interval
    assert sx.evaluate(model, table, table.y, weights, weight_type="sampling").auc_interval == pytest.approx(expected)


@pytest.mark.parametrize("formula", [None, "y ~ x", "y ~ ."])
@pytest.mark.parametrize("identifiers", [np.arange(400) // 4, np.char.add("P", (np.arange(400) % 8).astype(str))])
def test_repeated_identifier_is_the_group(table, formula, identifiers):
    expected = sx.fit(table.assign(g=identifiers), target="y", group="g").summary().to_frame()
    actual = sx.fit(table.assign(patient_id=identifiers), formula, target="y").summary().to_frame()
    pd.testing.assert_frame_equal(actual, expected)


def test_options_decide_between_repeated_identifiers(table):
    table = table.assign(patient_id=np.arange(400) // 4, clinic_id=np.arange(400) // 40)
    with pytest.raises(sx.InputError, match="'patient_id', 'clinic_id' each repeat"):
        sx.fit(table, target="y")
    for options, group_count in (
        ({"drop": ["patient_id"]}, 10),
        ({"categorical": ["clinic_id"]}, 100),
        ({"drop": ["patient_id", "clinic_id"]}, None),
    ):
        assert sx.fit(table, target="y", **options).summary().inference.groups == group_count


def test_overdispersed_trials_get_robust_errors_and_a_note(rng):
    table = pd.DataFrame({"x": rng.normal(size=40), "n": 100})
    table["y"] = rng.binomial(100, expit(rng.normal(-1, 0.7, 40)))
    summary = sx.fit(table, target="y", trials="n").summary()
    peer = sm.GLM(np.column_stack([table.y, 100 - table.y]), sm.add_constant(table.x), sm.families.Binomial()).fit()
    assert summary.inference.dispersion.ratio == pytest.approx(peer.pearson_chi2 / peer.df_resid)
    assert summary.coefficients["x"].std_error > 2 * peer.bse["x"]
    assert "overdispersed" in str(summary)


@pytest.mark.parametrize("max_trial_count", [3, 60])
def test_binomial_counts_are_seldom_called_overdispersed(rng, max_trial_count):
    alarm_count = 0
    for _ in range(200):
        table = pd.DataFrame({"x": rng.normal(size=50), "n": rng.integers(1, max_trial_count + 1, 50)})
        table["y"] = rng.binomial(table.n, expit(table.x - 1))
        alarm_count += sx.fit(table, target="y", trials="n").summary("wald").inference.dispersion.is_excessive
    assert 2 <= alarm_count <= 18


def test_row_of_trials_stays_in_one_fold(rng):
    table = pd.DataFrame({"x": rng.normal(size=30), "n": 50, "y": rng.integers(5, 45, 30)})
    held_out = sx.fit(table, target="y", trials="n", cv=5).held_out_.evaluation.held_out
    assert len(set(zip(held_out.dataset.sampling.groups, held_out.fold_ids, strict=True))) == 30


@pytest.mark.parametrize("formula", ["y ~ branch + x", "y ~ branch*x"])
@pytest.mark.parametrize("outcomes", [[0], [1], [0] * 8])
def test_level_too_rare_to_estimate_is_scored_as_the_average_level(rng, tmp_path, formula, outcomes):
    table = pd.DataFrame({"branch": rng.choice(list("abc"), 3000), "x": rng.normal(size=3000)})
    table["y"] = (table.x - 4.5 + rng.logistic(size=3000) > 0) * 1
    rare_rows = pd.DataFrame({"branch": "new", "x": rng.normal(-1, 0.3, len(outcomes)), "y": outcomes})
    model = sx.fit(pd.concat([table, rare_rows]), formula)
    sx.save(model, tmp_path / "model.json")
    new_rows = pd.DataFrame({"branch": [*"abc", "new"], "x": 0.5})
    scores = sx.load(tmp_path / "model.json").decision_function(new_rows)
    assert scores[3] == pytest.approx(np.average(scores[:3], weights=table.branch.value_counts().sort_index()))
    assert "scored as the average level" in str(model.summary())
    assert sx.fit(pd.concat([table, rare_rows]), formula, method="firth").decision_function(new_rows)[3] > scores[3]


@pytest.mark.parametrize("codes", [(0, 1), (1, 0), (True, False)])
def test_rare_value_of_a_flag_is_scored_as_the_other_in_any_coding(codes):
    table = pd.DataFrame({"flag": [codes[0]] * 400 + [codes[1]], "y": np.arange(401) % 25 == 1})
    usual, rare = sx.fit(table).predict_proba(pd.DataFrame({"flag": codes}))[:, 1]
    assert rare == pytest.approx(usual)
    assert usual == pytest.approx(16.5 / 401)


def test_difference_of_dates_is_not_clipped(table):
    start = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(400) % 90, "D")
    table = table.assign(start=start, end=start + pd.to_timedelta((20 + 5 * table.x).round(), "D"))
    model = sx.fit(table, "y ~ I(end - start)")
    later = table[["start", "end"]] + pd.Timedelta(days=800)
    np.testing.assert_allclose(model.decision_function(later), model.decision_function(table))


def test_auc_leaves_out_the_pairs_within_a_row_of_trials():
    table = pd.DataFrame({"dose": range(6), "y": [2, 10, 30, 70, 90, 98], "n": 100})
    assert sx.fit(table, target="y", trials="n", cv=6).held_out_.auc is None
    held_out = sx.fit(table, target="y", trials="n", cv=3).held_out_.evaluation.held_out
    rows, folds = held_out.dataset, held_out.fold_ids
    is_pair = (
        rows.y[:, None] & ~rows.y & (folds[:, None] == folds) & (rows.sampling.groups[:, None] != rows.sampling.groups)
    )
    expected = np.average(rows.X[:, None] > rows.X, weights=is_pair * np.outer(rows.weights, rows.weights))
    assert held_out.auc.estimate == pytest.approx(expected)


def test_level_with_many_rows_and_no_events_keeps_its_low_risk(table):
    table = table.assign(g=np.where((table.y == 0) & (table.index < 60), "safe", "other"))
    assert sx.fit(table, target="y").predict_proba(pd.DataFrame({"x": [0], "g": ["safe"]}))[0, 1] < 0.05


def test_date_outside_the_training_range_is_scored_as_the_nearest_one(table):
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta((table.x * 10).round(), "D")
    model = sx.fit(table.assign(x=dates))
    with pytest.warns(UserWarning, match="2 rows had a date outside the training range"):
        actual = model.decision_function(pd.DataFrame({"x": pd.to_datetime(["2000-01-01", "2030-01-01"])}))
    np.testing.assert_allclose(actual, model.decision_function(pd.DataFrame({"x": [dates.min(), dates.max()]})))


@pytest.mark.parametrize(("formula", "has_test"), [("y ~ sex*drug", True), ("y ~ sex/drug", False)])
def test_only_a_true_interaction_has_the_test_of_that_name(table, rng, formula, has_test):
    table = table.assign(sex=rng.choice(["f", "m"], 400), drug=rng.choice(["no", "yes"], 400))
    assert ("sex*drug" in sx.fit(table, formula).summary().column_tests) == has_test


def test_named_formula_keeps_its_intervals_and_a_dot_may_be_shrunk(rng):
    table = pd.DataFrame(rng.normal(size=(110, 32))).add_prefix("x").assign(y=rng.integers(0, 2, 110))
    assert sx.fit(table, "y ~ " + " + ".join(table.columns[:-1])).summary().inference.method == "firth"
    assert sx.fit(table, "y ~ .").summary().inference.method == "ridge"


@pytest.mark.parametrize("case_count", [1, 2])
def test_matched_sets_are_refused_as_terms_and_noted_as_groups(rng, case_count):
    table = pd.DataFrame(
        {"x": rng.normal(size=300), "stratum": np.arange(300) // 5, "y": np.arange(300) % 5 < case_count}
    )
    with pytest.raises(sx.InputError, match="conditional logistic regression"):
        sx.fit(table, "y ~ x + C(stratum)")
    assert "Conditional logistic regression" in str(sx.fit(table, group="stratum").summary())
    assert len(sx.fit(table.assign(y=rng.permutation(table.y)), "y ~ x + C(stratum)").terms_) == 60


def test_raw_cubic_far_from_zero_is_refused_and_an_exact_redundancy_is_not(table, rng):
    with pytest.raises(sx.InputError, match="'year' lies far from 0"):
        sx.fit(table.assign(year=rng.integers(2015, 2025, 400)), "y ~ poly(year, 4, raw=TRUE)")
    assert sx.fit(table.assign(year=rng.integers(2023, 2025, 400)), "y ~ year + I(year^2)").redundant_ == ["year^2"]


def test_rare_count_is_shown_per_unit(table):
    summary = sx.fit(table.assign(x=np.r_[[1] * 6, 2, 2, [0] * 392])).summary()
    assert summary.table().index[1] == "x"
    assert "per 0." not in "".join(summary.effect_lines())


def test_summary_says_what_class_weights_and_ordered_classes_mean(table):
    assert "not the population's" in str(sx.fit(table, class_weight="balanced").summary())
    grades = pd.Categorical.from_codes(np.arange(400) % 3, ["I", "II", "III"], ordered=True)
    assert "order, which this model does not use" in str(sx.fit(table.assign(y=grades)).summary())
    assert "order" not in str(sx.fit(table.assign(y=grades.astype(str))).summary())


def test_auc_compares_scores_only_within_a_fold(table):
    options = {"l1_ratio": 1, "C": 1e-4}  # every coefficient is zero, so only the intercept differs between folds
    assert sx.fit(table[:63], cv=7, **options).held_out_.auc == 0.5
    assert sx.fit(table[:30], cv=30, **options).held_out_.auc is None
    evaluation = sx.fit(table, cv=5).held_out_.evaluation
    assert np.trapezoid(*evaluation.roc_curve().T[::-1]) == pytest.approx(evaluation.metrics.auc, abs=1e-3)


def test_folds_use_the_method_that_is_shown(rng):
    table = pd.DataFrame(rng.normal(size=(150, 21))).add_prefix("x").assign(y=rng.integers(0, 2, 150))
    model = sx.fit(table, cv=2)
    assert model.summary().inference.method == "mle"
    assert sx.fit(table[:75]).summary().inference.method == "ridge"
    assert model.held_out_.log_loss == pytest.approx(sx.fit(table, cv=2, method="mle").held_out_.log_loss)


def test_probe_of_a_layer_does_not_depend_on_the_other_layers(rng):
    tokens = rng.integers(0, 8, 300)
    embedding = rng.normal(size=(8, 16))[tokens]
    layers = {"embedding": embedding, "later": embedding + 0.3 * rng.normal(size=embedding.shape)}
    together = sx.probe(layers, tokens % 2, network=False, progress=False).to_dict()
    for name, X in layers.items():
        assert sx.probe({name: X}, tokens % 2, network=False, progress=False).to_dict()[name] == together[name]


def test_three_spiral_arms_have_signal(rng):
    radius = rng.uniform(0.2, 3, 600)
    angle = 2 * np.pi * (radius + np.arange(600) % 3 / 3)
    report = sx.analyze(np.column_stack([radius * np.cos(angle), radius * np.sin(angle)]), np.arange(600) % 3)
    assert report.has_signal
    assert not report.line_is_enough


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_separation_by_rounding_alone_is_reported(rng, dtype):
    X = rng.normal(size=(40, 64))
    y = np.arange(40) % 2
    assert sx.check(X.astype(dtype), y).rounding_row_count == 0
    erased = X - np.array([X[y == label].mean(axis=0) for label in (0, 1)])[y]
    assert sx.check(erased.astype(dtype), y).rounding_row_count == 40
