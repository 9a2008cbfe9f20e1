import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets, metrics

import separatrix as sx

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def written(labels):
    table = pd.DataFrame({"x": np.random.default_rng(0).normal(size=len(labels)), "y": labels})
    table.to_csv("table.csv", index=False)
    return "table.csv"


@pytest.mark.parametrize("model", ["logistic", "perceptron", "mlp"])
def test_a_saved_model_predicts_what_the_fit_measured(run, model):
    fitted = run(
        "fit", "iris", "--model", model, "--save", "m.json", "--plot", "m.svg", "--test", "iris", "--json"
    ).json
    table = pd.read_csv(io.StringIO(run("predict", "m.json", "iris").out))
    assert fitted["classes"] == ["setosa", "versicolor", "virginica"]
    assert (
        fitted["confusion"]
        == fitted["test"]["confusion"]
        == metrics.confusion_matrix(table.species, table.prediction).tolist()
    )
    assert sx.load("m.json").score(table, table.species) == fitted["accuracy"] > 0.95
    if model != "perceptron":
        chances = table[[f"probability_{label}" for label in fitted["classes"]]]
        assert fitted["log_loss"] == pytest.approx(metrics.log_loss(table.species, chances))
        assert fitted["auc"] == pytest.approx(
            metrics.roc_auc_score(table.species, chances, multi_class="ovr"), abs=1e-3
        )


def test_the_reference_class_can_be_named(run):
    assert list(run("fit", "iris", "--reference", "species=virginica", "--json").json["coefficients"]) == [
        "setosa",
        "versicolor",
    ]
    assert "Did you mean 'setosa'" in run("fit", "iris", "--reference", "species=setoza").err


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (np.arange(300) % 60 + 18, "a measurement"),
        (np.round(np.arange(300) % 15 * 0.1, 1), "a measurement"),
        (np.random.default_rng(0).geometric(0.1, 3000) - 1, "a measurement"),
        ([f"P{row // 4}" for row in range(300)], "an identifier"),
        (["yes", "no"] * 100 + ["yse"], "'yse', is first in row 201"),
    ],
)
def test_a_target_that_is_not_classes_is_refused(run, labels, cause):
    ended = run("fit", written(labels))
    assert ended.code == 2 and cause in ended.err and "--categorical y" in ended.err


def test_many_classes_are_fitted_if_they_look_like_classes_or_are_called_so(run):
    assert len(run("fit", written(np.arange(300) % 25), "--json").json["classes"]) == 25
    assert len(run("fit", written(np.arange(300) % 25 + 18), "--categorical", "y", "--json").json["classes"]) == 25


def test_a_class_whose_rows_are_all_left_out_is_no_class(run):
    Path("gaps.csv").write_text(
        "x,y\n"
        + "".join(f"{row % 7},{'ab'[row % 2]}\n,c\n" * (row < 9) + f"{row % 5},{'ab'[row % 2]}\n" for row in range(40))
    )
    assert run("fit", "gaps.csv", "--json").json["classes"] == ["a", "b"]


def test_the_proof_is_saved_with_each_class_and_none_can_be_forged(run):
    found = run("check", "iris", "--proof", "p.json", "--plot", "p.png", "--json").json
    assert run("verify", "p.json", "iris", "--json").json["against_the_rest"] == found["against_the_rest"]
    genuine = Path("p.json").read_text()
    for forge in (
        lambda proof: proof.update(verdict="overlap"),
        lambda proof: proof["direction"].pop(),
        lambda proof: proof["against_the_rest"].update(virginica=proof["against_the_rest"]["setosa"]),
        lambda proof: proof["classes"].reverse(),
    ):
        forge(proof := json.loads(genuine))
        Path("p.json").write_text(json.dumps(proof))
        assert run("verify", "p.json", "iris").code == 1


def test_analyze_names_the_pair_that_a_line_confuses(run):
    found = run("analyze", "iris", "--out", "iris.html", "--json").json
    assert [pair["classes"] for pair in found["confused_pairs"]] == [["versicolor", "virginica"]]
    assert found["line_is_enough"] and found["has_signal"] and "virginica" in Path("iris.html").read_text()
    repeated = run("fit", "iris", "--cv", 5, "--json").json["cv"]
    assert repeated["log_loss"] == pytest.approx(found["comparison"]["line"]["metrics"]["log_loss"])


def test_analyze_finds_the_bend_between_rings_and_nothing_in_noise():
    X, y = datasets.make_gaussian_quantiles(n_samples=450, n_classes=3, random_state=0)
    y[::15] = (y[::15] + 1) % 3
    rings = sx.analyze(X, y)
    assert not rings.line_is_enough and len(rings.missing_terms) == 2 and "Only rows of" in rings.to_html()
    noise = sx.analyze(X, np.random.default_rng(0).permutation(y))
    assert not noise.has_signal and not noise.missing_terms


@pytest.mark.parametrize("columns", [1, 2, 20])
def test_each_class_has_its_own_colour_and_marker(columns):
    X, y = datasets.make_blobs(360, columns, centers=12, random_state=0)
    ax = sx.plot_boundary(sx.LogisticRegression(1).fit(X, y), X, y)
    classes = [line for line in ax.lines if line.get_label().isdigit()]
    assert len({line.get_color() for line in classes}) == 12 and len({line.get_marker() for line in classes}) >= 7


def test_a_row_lies_on_the_colour_of_its_prediction():
    from matplotlib.colors import to_rgb
    from sklearn.linear_model import LogisticRegression

    X, y = datasets.make_blobs(90, 6, centers=3, random_state=0)
    for model in (sx.LogisticRegression(1), LogisticRegression()):
        ax = sx.plot_boundary(model.fit(X, y), X, y)
        pixels, (left, right, low, high) = ax.images[0].get_array(), ax.images[0].get_extent()
        for line in (line for line in ax.lines if line.get_label().isdigit()):
            across, up = (line.get_xydata()[0] - [left, low]) / [right - left, high - low] * len(pixels)
            shade, own = 255.0 - pixels[int(up), int(across)], 1 - np.array(to_rgb(line.get_color()))
            np.testing.assert_allclose(shade / shade.sum(), own / own.sum(), atol=0.02)
