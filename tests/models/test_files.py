import json
import random
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as peer
from sklearn.datasets import make_moons

import separatrix as sx
from separatrix.files import writing
from separatrix.models.evaluation import HeldOutScores
from separatrix.tables.dataset import Dataset

FIXTURES = Path(__file__).parents[1] / "fixtures"
KINDS = ["logistic", "perceptron", "mlp"]


@pytest.mark.parametrize("labels", [("no", "yes"), (0, 1), (False, True), (-1.0, 1.0)])
@pytest.mark.parametrize(
    "model",
    [
        sx.LogisticRegression(2.5, class_weight={1: 2}),
        sx.Perceptron(max_iter=9),
        sx.MLPClassifier((3, 2), "relu"),
    ],
    ids=str,
)
def test_a_saved_model_comes_back_bit_for_bit(model, labels, tmp_path):
    X, y = make_moons(80, noise=0.2, random_state=0)
    X, y = pd.DataFrame(X * 1e-3 + 5, columns=["intercept", "키"]), np.array(labels)[y]
    if model.class_weight:
        model.set_params(class_weight={labels[1]: 2})
    sx.save(model.fit(X, y), tmp_path / "model.json")
    loaded = sx.load(tmp_path / "model.json")
    assert loaded.decision_function(X).tobytes() == model.decision_function(X).tobytes()
    assert loaded.predict(X).dtype == y.dtype and loaded.get_params() == model.get_params()
    assert (loaded.loss_curve_, loaded.stop_reason_) == (model.loss_curve_, model.stop_reason_)
    assert list(loaded.feature_names_in_) == ["intercept", "키"]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:100], "not valid JSON"),
        (lambda text: "[1]", "not a separatrix model"),
        (lambda text: text.replace('"version": 3', '"version": 4'), "Upgrade separatrix"),
        (lambda text: text.replace("separatrix model", "separatrix proof"), "It is a separatrix proof"),
        (lambda text: text.replace('"intercepts": [', '"intercepts": [1, '), "checksum"),
        (lambda text: text.replace('"losses": [', '"losses": [NaN, '), "damaged"),
        (lambda text: text.replace('"C":', '"__class__":'), "damaged"),
    ],
)
def test_a_damaged_or_newer_file_gets_a_clear_message(damage, message, tmp_path):
    path = tmp_path / "model.json"
    sx.save(sx.LogisticRegression().fit(*make_moons(50, noise=0.3, random_state=0)), path)
    path.write_text(damage(path.read_text()))
    with pytest.raises(sx.InputError, match=message):
        sx.load(path)


@pytest.mark.parametrize("kind", KINDS)
def test_a_damaged_model_never_predicts(kind, tmp_path):
    text, chance = (FIXTURES / f"{kind}-v2.json").read_text(encoding="utf-8"), random.Random(0)
    sound, tried = json.loads(text), 0
    for at in chance.sample([at for at, character in enumerate(text) if not character.isspace()], 300):
        damaged = text[:at] + chance.choice(["", "1", "7", "-", "x"]) + text[at + 1 :]
        with suppress(ValueError):
            if json.loads(damaged) == sound:  # such as the last of 17 digits
                continue
        (tmp_path / "model.json").write_text(damaged, encoding="utf-8")
        tried += 1
        with pytest.raises(sx.InputError):
            sx.load(tmp_path / "model.json")
    assert tried > 200


@pytest.mark.parametrize(
    "damage",
    [
        lambda model: model["layers"][0]["intercepts"].append(1),
        lambda model: model["layers"][0]["weights"][0].pop(),
        lambda model: model["encoding"]["terms"][0].update(level="gold"),
        lambda model: model["encoding"]["labels"].pop(),
        lambda model: model["encoding"].update(surprise=1),
        lambda model: model.pop("training"),
    ],
)
@pytest.mark.parametrize("kind", KINDS)
def test_a_model_of_format_1_that_contradicts_itself_is_refused(kind, damage, tmp_path):
    damage(document := json.loads((FIXTURES / f"{kind}-v1.json").read_text(encoding="utf-8")))
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(sx.InputError, match="damaged"):
        sx.load(tmp_path / "model.json")


@pytest.mark.parametrize("kind", KINDS)
def test_formats_1_and_2_migrate_to_the_same_document(kind, tmp_path):
    for version in (1, 2):
        sx.save(sx.load(FIXTURES / f"{kind}-v{version}.json"), tmp_path / f"{version}.json")
    first, second = (json.loads((tmp_path / f"{version}.json").read_bytes()) for version in (1, 2))
    for name in ("settings", "sha256"):  # format 1 stored no settings for a model from the command line
        del first[name], second[name]
    assert first == second


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "model.json").write_text("old")
    with pytest.raises(KeyboardInterrupt), writing(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("kind", KINDS)
def test_the_models_of_each_format_predict_what_their_weights_say(kind, version):
    document = json.loads((FIXTURES / f"{kind}-v1.json").read_text(encoding="utf-8"))
    frame = pd.DataFrame({"plan": ["basic", "plus", "trial"]})
    values = np.array(
        [[f"plan={plan}" == term["name"] for term in document["encoding"]["terms"]] for plan in frame.plan]
    )
    for layer in document["layers"]:
        scores = values @ np.transpose(layer["weights"]) + layer["intercepts"]
        values = np.tanh(scores)
    model = sx.load(FIXTURES / f"{kind}-v{version}.json")
    np.testing.assert_allclose(model.decision_function(frame), scores[:, 0])
    assert model.loss_curve_ == document["training"]["losses"]


def test_metrics_are_those_of_scikit_learn():
    chance = np.random.default_rng(0)
    scores, weights = chance.normal(size=300).round(1), chance.random(300)
    y = scores + chance.logistic(size=300) > 0.5
    found = HeldOutScores(Dataset(scores, y, weights), np.zeros(300, int)).measure(np.array([0.7, 0.3]))
    p = 1 / (1 + np.exp(-scores))
    assert found.auc == pytest.approx(peer.roc_auc_score(y, scores, sample_weight=weights))
    assert found.log_loss == pytest.approx(peer.log_loss(y, p, sample_weight=weights))
    assert found.baseline_log_loss == pytest.approx(peer.log_loss(y, np.full(300, 0.3), sample_weight=weights))
    assert found.baseline_accuracy == pytest.approx(np.average(~y, weights=weights))
    np.testing.assert_allclose(
        np.ravel(found.confusion),
        peer.confusion_matrix(y, scores >= 0, sample_weight=weights).ravel(),
    )
