"""From columns to terms: roles, gaps, weights, products, and the spec that records them."""

import msgspec
import numpy as np
import pandas as pd
import pytest
from frames import dataset_from_frame
from scipy import sparse
from scipy.interpolate import CubicSpline

from separatrix.api.reading import dataset_from_arguments
from separatrix.errors import InputError
from separatrix.tables.features import FeatureSpec
from separatrix.tables.loading import apply_features, read_held_out
from separatrix.tables.options import ReadOptions
from separatrix.views.reading import reading_lines

TABLE = """id,age,dose,plan,y
c1,30,1.5,basic,no
c2,40,,trial,yes
c3,50,2.5,basic,yes
c4,60,0.5,plus,no
c5,70,4,basic,
c6,20,3,trial,yes
"""


def test_the_account_of_a_reading(read):
    assert reading_lines(read(TABLE)) == [
        "Read data.csv: 4 rows used, 2 left out (1 with no label, 1 with no value for dose).",
        "Target: y. Positive class: yes (2 rows), against no (2).",
        "Numbers: age, dose.",
        "Categories: plan (3 levels, against basic).",
        "Columns left out: id (an identifier).",
    ]


def test_the_account_is_short_and_safe_for_a_terminal():
    names = ["\x07bell\u202e", *(f"v{number}" for number in range(499))]
    lines = reading_lines(dataset_from_frame(pd.DataFrame(np.eye(4, 500), columns=names).assign(y=[0, 1, 0, 1])))
    assert lines[2] == r"Numbers: \x07bell\u202e, v0, v1, v2, v3, v4, ..., v498 (500 in all)."


def test_columns_are_named_loosely_and_slips_get_a_suggestion(read):
    dataset = read(TABLE, target="PLAN ", positive="trial", drop=("y", "Dose"))
    assert (dataset.target, dataset.spec.names) == ("plan", ["age"])
    with pytest.raises(InputError, match=r"no column 'doze'\. Did you mean 'dose'"):
        read(TABLE, drop=("doze",))


def test_the_reference_level(read):
    assert read(TABLE, reference=(("plan", "Trial"),)).spec.names[2:] == ["plan=basic", "plan=plus"]
    with pytest.raises(InputError, match="no level 'gold'"):
        read(TABLE, reference=(("plan", "gold"),))


@pytest.mark.parametrize(("missing_count", "names"), [(9, ["x"]), (10, ["x", "x=(missing)"])])
def test_filling_uses_the_median_and_an_indicator_with_enough_rows(read, missing_count, names):
    dataset = read("x,y\n1,0\n2,1\n9,0\n" + ",1\n" * missing_count, missing="fill")
    assert dataset.spec.names == names
    assert dataset.X[-1].tolist() == [2, 1][: len(names)]


def test_losing_most_rows_names_the_columns(read):
    with pytest.raises(InputError, match=r"3 of 5 rows: 'b' lacks 3.*--missing fill"):
        read("a,b,y\n1,,0\n2,,1\n3,,0\n4,1,1\n5,2,0\n")


def test_weights_are_repeated_rows(read):
    rows = [("1,a,0", 1), ("2,a,1", 1), ("7,b,0", 5), (",c,1", 2), ("9,d,1", 0), ("4,b,1", 3)]
    weighted = read("x,c,y,n\n" + "".join(f"{row},{n}\n" for row, n in rows), weight="n", missing="fill")
    repeated = read("x,c,y\n" + "".join(f"{row}\n" * n for row, n in rows), missing="fill")
    assert weighted.spec == repeated.spec
    np.testing.assert_array_equal(np.repeat(weighted.X, weighted.weights.astype(int), axis=0), repeated.X)
    assert weighted.report.left_out == (("zero weight", 1),)
    with pytest.raises(InputError, match="row 2 has '-1'"):
        read("x,n,y\n1,1,0\n2,-1,1\n", weight="n")


def test_products(read):
    dataset = read(TABLE, terms=("age*dose", "dose * age", "age^2", "plan*dose", "plan=basic*age"))
    age, dose, plus, trial = dataset.X[:, :4].T
    assert dict(zip(dataset.spec.names[4:], dataset.X[:, 4:].T.tolist(), strict=True)) == {
        "age*dose": list(age * dose),
        "age^2": list(age**2),
        "plan=plus*dose": list(plus * dose),
        "plan=trial*dose": list(trial * dose),
        "plan=basic*age": list((1 - plus - trial) * age),
    }
    with pytest.raises(InputError, match="Did you mean 'dose'"):
        read(TABLE, terms=("age*dos",))


def test_a_factor_may_have_signs_in_its_name(read):
    dataset = read("w*h,m^2,y\n2,3,0\n4,5,1\n", terms=("w*h*m^2", "m^2^2"))
    assert dataset.X[:, 2:].tolist() == [[6, 9], [20, 25]]


def test_many_levels_stay_sparse(read):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=4000), "shop": random.integers(0, 500, 4000).astype(str)})
    frame = frame.assign(shop="s" + frame["shop"], y=random.integers(0, 2, 4000))
    dataset = read(frame.to_csv(index=False))
    assert isinstance(dataset.X, sparse.csr_array)
    expected = pd.get_dummies(frame, columns=["shop"], prefix_sep="=")[dataset.spec.names]
    np.testing.assert_array_equal(dataset.X.toarray(), expected.to_numpy(float))


def test_a_spec_survives_json_and_forgets_what_it_does_not_need(read, predict):
    spec = read(TABLE, missing="fill", terms=("age*plan=trial",)).spec
    assert msgspec.json.decode(saved := msgspec.json.encode(spec), type=FeatureSpec) == spec
    assert b"c1" not in saved
    smaller = spec.without(range(len(spec.terms) - 1))
    assert smaller.names == ["age*plan=trial"]
    rows = predict(smaller, "plan,age\ntrial,7\nplus,7\ngold,7\n")
    assert [row["probability"] for row in rows] == ["7.0", "0.0", str(7 * 0.4)]


@pytest.mark.parametrize(
    "term",
    [
        {"name": "age", "column": "height"},
        {"name": "p", "column": "plan", "level": "gold"},
        {"name": "p", "factors": ["p", "p"]},
        {"name": "intercept", "column": "age"},
    ],
)
def test_a_term_that_the_columns_cannot_give_is_noticed(read, term):
    spec = read(TABLE).spec
    assert spec.is_consistent()
    assert not msgspec.convert(msgspec.to_builtins(spec) | {"terms": [term]}, FeatureSpec).is_consistent()


@pytest.mark.parametrize("wrong", [{"missing": "guess"}, {"dates": "dym"}, {"delimiter": ";;"}, {"skip": -1}])
def test_a_wrong_option_is_named(wrong):
    with pytest.raises(InputError, match=f"--{min(wrong)}"):
        ReadOptions(**wrong)


def test_a_frame_is_encoded_whole_or_refused(read):
    spec = read(TABLE).spec
    frame = pd.DataFrame({"plan": ["trial", "Basic"], "dose": [1.5, 2], "age": [3, 4], "other": 0})
    assert apply_features(frame, spec).tolist() == [[3, 1.5, 0, 1], [4, 2, 0, 0]]
    with pytest.raises(InputError, match="position 1 has no value for plan"):
        apply_features(frame.assign(plan=["plus", None]), spec)


def test_held_out_rows_are_read_as_the_training_rows_were(read, tmp_path):
    (tmp_path / "test.csv").write_text(
        "y;plan;dose;age\nYES;trial;0,5;33\nyes;gold;1;44\nmaybe;plus;1;55\n;plus;1;66\nyes;Basic;2;77\n"
    )
    held = read_held_out(tmp_path / "test.csv", read(TABLE))
    assert held.X.tolist() == [[33, 0.5, 0, 1], [77, 2, 0, 0]]
    assert (held.y.tolist(), held.row_numbers.tolist()) == ([True, True], [1, 5])
    assert held.report.rows_left_out == 3


def test_a_sine_is_a_term_that_survives_saving():
    dataset, _ = dataset_from_arguments([[0.5], [2.0]], {"target": [0, 1], "terms": ["sin(x1)", "sin( X1 )"]})
    assert dataset.spec.names == ["x1", "sin(x1)"]
    assert dataset.X[:, 1] == pytest.approx([0.4794255386, 0.9092974268])
    assert msgspec.json.decode(msgspec.json.encode(dataset.spec), type=FeatureSpec) == dataset.spec


def test_a_logarithm_names_the_row_that_has_none(read, predict):
    dataset = read("n,y\n1,0\n4,1\n", terms=("log(n)", "log1p(n)"))
    np.testing.assert_allclose(dataset.X[:, 1:], np.log([[1, 2], [4, 5]]))
    assert [row["reason"] for row in predict(dataset.spec, "n\n1\n0\n")] == [
        "",
        "a value that log(n) is not defined for",
    ]
    with pytest.raises(InputError, match=r"row 2, which has n = 0\. For counts"):
        read("n,y\n1,0\n0,1\n", terms=("log(n)",))


def test_a_spline_is_any_natural_cubic_through_its_knots_and_straight_beyond():
    x = np.arange(101.0) ** 2
    dataset = dataset_from_frame(pd.DataFrame({"x": x, "y": x % 2}), ReadOptions(terms=("ns(x, df=4)",)))
    curve = CubicSpline(x[::25], [0, 3, -1, 2, 5], bc_type="natural")
    weights = np.linalg.lstsq(np.column_stack([x * 0 + 1, dataset.X]), curve(x))[0]
    assert dataset.X.shape[1] == 4
    np.testing.assert_allclose(dataset.X @ weights[1:] + weights[0], curve(x), atol=1e-8)
    far = apply_features(pd.DataFrame({"x": [-500.0, 30_000]}), dataset.spec) @ weights[1:] + weights[0]
    np.testing.assert_allclose(far, [-500 * curve(0, 1), 5 + 20_000 * curve(1e4, 1)], atol=1e-7)
