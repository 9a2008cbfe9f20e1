"""One table gives one model, whether it comes in by the command line, `sx.fit`, an estimator or a saved file."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from sklearn.base import clone

import separatrix as sx

random = np.random.default_rng(0)
ROWS = 400
X = pd.DataFrame(
    {
        "age": random.integers(18, 80, ROWS),
        "fee": random.normal(40, 9, ROWS).round(2),
        "plan": random.choice(["basic", "plus", "trial"], ROWS, p=[0.5, 0.3, 0.2]),
        "site": pd.Categorical(random.choice([1, 2, 3], ROWS, p=[0.2, 0.6, 0.2])),
        "paid": random.random(ROWS) < 0.3,
        "joined": random.integers(19_000, 20_000, ROWS).astype("M8[D]"),
    }
)
score = X.fee / 9 - 4.5 + (X.plan == "trial") - (X.site == 3) + X.paid + random.logistic(size=ROWS)
y = pd.Series(np.where(score > 0, "yes", "no"), name="left")
TERMS = ["age", "fee", "plan=plus", "plan=trial", "site=1", "site=3", "paid=True", "joined"]

CASES = [
    ("", {}, sx.LogisticRegression()),
    ("--C 0.01", {"C": 0.01}, sx.LogisticRegression(0.01)),
    ("--method firth", {"method": "firth"}, sx.LogisticRegression(method="firth")),
    ("--method ridge", {"method": "ridge"}, sx.LogisticRegression(method="ridge")),
    (
        "--learning-rate 1e-9 --epochs 7",
        {"learning_rate": 1e-9, "epochs": 7},
        sx.LogisticRegression(learning_rate=1e-9, max_iter=7),
    ),
    ("--model perceptron --epochs 5", {"model": "perceptron", "epochs": 5}, sx.Perceptron(max_iter=5)),
    (
        "--hidden 3 --epochs 9 --seed 4",
        {"hidden": (3,), "epochs": 9, "seed": 4},
        sx.MLPClassifier((3,), "tanh", max_iter=9, random_state=4),
    ),
]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("flags", "options", "estimator"), CASES, ids=[case[0] for case in CASES])
def test_every_way_in_gives_the_same_model(run, flags, options, estimator):
    (table := X.assign(left=y)).to_csv("table.csv", index=False)
    table.to_parquet("table.parquet")
    assert run("fit", "table.csv", "--categorical", "site", "--save", "shell.json", *flags.split()).code == 0
    first = clone(estimator).fit(X, y)
    sx.save(first, "python.json")
    polars = pl.from_pandas(X.astype({"site": str})).cast({"site": pl.Categorical})
    others = [
        sx.load("shell.json"),
        sx.load("python.json"),
        sx.fit("table.csv", categorical="site", **options),
        sx.fit("table.parquet", **options),
        sx.fit(table, target="left", **options),
        sx.fit(X, target=y, **options),
        clone(estimator).fit(polars, y),
    ]
    for model in others:
        assert (model.terms_, model.get_params()) == (TERMS, estimator.get_params())
        np.testing.assert_array_equal(model.model_.network.flat, first.model_.network.flat)
        for frame in (X, polars, table[table.columns[::-1]]):
            np.testing.assert_array_equal(model.decision_function(frame), first.decision_function(X))
    for saved in ("shell.json", "python.json"):
        written = pd.read_csv(io.StringIO(run("predict", saved, "table.csv").out))
        assert written.prediction.tolist() == first.predict(X).tolist()
        if hasattr(first, "predict_proba"):
            np.testing.assert_allclose(written.probability, first.predict_proba(X)[:, 1], rtol=1e-12)


def test_that_model_is_the_one_of_statsmodels():
    terms = pd.get_dummies(X, columns=["plan", "site", "paid"], prefix_sep="=")
    terms["joined"] = (X.joined - pd.Timestamp(0)).dt.days
    peer = sm.Logit(y == "yes", sm.add_constant(terms[TERMS].astype(float))).fit(disp=0)
    np.testing.assert_allclose(sx.LogisticRegression().fit(X, y).model_.coefficients, peer.params, rtol=1e-6)


def test_a_message_names_an_option_as_its_reader_would_write_it(run):
    assert "rest, --positive VALUE" in run("fit", "iris", "--target", "sepal_length").err
    with pytest.raises(sx.InputError, match="rest, positive='VALUE'"):
        sx.fit("iris", target="sepal_length")


@pytest.mark.parametrize("written", [(0.0, 1.0), ("FALSE", "TRUE")])
def test_score_reads_labels_as_the_file_was_read(run, written):
    X.assign(left=np.where(y == "yes", *written[::-1])).to_csv("table.csv", index=False)
    model = sx.fit("table.csv", categorical="site", reference="plan=plus")
    assert model.score(X, pd.read_csv("table.csv").left) == sx.LogisticRegression().fit(X, y).score(X, y)


def test_python_says_what_it_leaves_out():
    with pytest.warns(UserWarning, match=r"Left out: 9 rows with no value for fee and 'patient_id' \(an identifier"):
        sx.fit(X.assign(fee=X.fee.where(X.index >= 9), patient_id=range(ROWS), left=y))
