"""The steps, the numbers shown for them, and the pictures, against formulas written out here."""

import base64

import numpy as np
import pytest

OR = [(0, 0, 0), (0, 1, 1), (1, 0, 1), (1, 1, 1)]
XOR = [(0, 0, 0), (0, 1, 1), (1, 0, 1), (1, 1, 0)]
ACTIVATIONS = {"tanh": np.tanh, "relu": lambda z: z.clip(0), "sigmoid": lambda z: 1 / (1 + np.exp(-z))}


def unpack(text):
    return np.frombuffer(base64.b64decode(text), "<f4")


def flat(layers):
    return np.concatenate([np.ravel(layer) for layer in layers])


def scores(layers, X, activation="tanh"):
    for layer in map(np.array, layers):
        z = X @ layer[1:] + layer[0]
        X = ACTIVATIONS[activation](z)
    return z[:, 0]


def cost(layers, X, y, activation="tanh"):
    return np.mean(np.logaddexp(0, scores(layers, X, activation) * (1 - 2 * y)))


def test_each_perceptron_step_is_the_rule_on_a_wrong_point_until_none_is_left(playground):
    setup, progress, line = playground.drawn(OR, learning_rate=0.5), None, np.zeros(3)
    for _ in range(30):
        frame = playground.frame(setup, progress, epochs=0)
        if frame["stop"]:
            break
        progress, update = frame["progress"], frame["update"]
        *place, label = OR[update["number"] - 1]
        x, sign = np.array([1, *place]), 2 * label - 1
        assert (update["inputs"], update["sign"], update["score"]) == (place, sign, line @ x)
        assert sign * line @ x <= 0
        assert flat(update["before"]).tolist() == line.tolist()
        line += 0.5 * sign * x
        assert flat(progress["weights"]).tolist() == line.tolist()
    assert frame["stop"]["reason"] == "no mistakes"
    assert frame["metrics"]["training"]["accuracy"] == 1


@pytest.mark.parametrize(
    ("model", "activation"), [("logistic", "tanh"), ("mlp", "tanh"), ("mlp", "relu"), ("mlp", "sigmoid")]
)
def test_the_shown_gradient_is_the_true_one_and_is_the_one_used(playground, model, activation):
    setup = playground.generated("moons", model=model, activation=activation, learning_rate=0.3, l2=0.05)
    frame = playground.train(setup, [2])  # an epoch's last batch is a short one
    update, before = frame["update"], list(map(np.array, frame["update"]["before"]))
    labels = {tuple(point[:2]): point[2] for point in setup["points"] if not point[3]}
    X, y = np.array(update["places"]), np.array([labels[tuple(place)] for place in update["places"]])
    assert len(y) == len(labels) % 7

    slopes = []
    for layer in before:
        for at in np.ndindex(layer.shape):
            costs = []
            for shift in (1e-6, -2e-6, 1e-6):
                layer[at] += shift
                costs.append(cost(before, X, y, activation))
            slopes.append((costs[0] - costs[1]) / 2e-6)
    assert flat(update["gradient"]) == pytest.approx(slopes, abs=1e-5)
    pull = flat([np.vstack([0 * layer[:1], 0.05 * layer[1:]]) for layer in before])
    expected = flat(before) - 0.3 * (flat(update["gradient"]) + pull)
    assert flat(frame["progress"]["weights"]) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("model", ["perceptron", "logistic", "mlp"])
def test_a_run_does_not_depend_on_how_it_is_cut_into_frames(playground, model):
    setup = playground.generated("moons", model=model, learning_rate=0.3)
    assert playground.train(setup, [0, 0, 1, 1, 0, 2])["progress"] == playground.train(setup, [4])["progress"]


def test_the_field_the_costs_and_the_hidden_space_show_the_weights(playground):
    setup = playground.generated("circles", model="mlp", hidden=[4, 3], inputs=["x1", "x2^2", "sin(x2)"])
    progress = playground.train(setup, [3])["progress"]
    frame, layers = playground.frame(setup, progress, view=(-1, 3, -2, 0.5)), progress["weights"]

    def inputs(x1, x2):
        return np.column_stack([x1, x2**2, np.sin(x2)])

    field = unpack(frame["scores"]).reshape(81, 81)
    corners = scores(layers, inputs(np.array([-1, 3, -1]), np.array([0.5, 0.5, -2])))
    assert [field[0, 0], field[0, -1], field[-1, 0]] == pytest.approx(corners, abs=1e-5)

    x1, x2, y, is_test, _ = np.array(setup["points"]).T
    for name, members in (("training", is_test == 0), ("test", is_test == 1)):
        X = inputs(x1, x2)[members]
        assert frame["metrics"][name]["cost"] == pytest.approx(cost(layers, X, y[members]))
        assert frame["metrics"][name]["accuracy"] == np.mean((scores(layers, X) >= 0) == y[members])
        assert frame["metrics"][name]["baseline_cost"] == pytest.approx(np.log(2))

    intercept, *weights = frame["hidden_space"]["line"]
    projected = unpack(frame["hidden_space"]["points"]).reshape(-1, 2)
    assert projected @ weights + intercept == pytest.approx(scores(layers, inputs(x1, x2)), abs=1e-5)


def test_test_points_have_no_say_in_training(playground):
    setup = playground.generated("moons", model="logistic", standardize=True)
    moved = [[99, -99, 1 - point[2], *point[3:]] if point[3] else point for point in setup["points"]]
    assert sum(point[3] for point in moved) == 16
    assert playground.train(setup, [3])["progress"] == playground.train(setup | {"points": moved}, [3])["progress"]


@pytest.mark.parametrize("model", ["logistic", "mlp"])
def test_a_run_that_diverges_stops_at_its_last_finite_weights(playground, model):
    frame = playground.train(playground.generated("moons", model=model, learning_rate=100, l2=1), [10] * 4)
    assert frame["stop"]["reason"] == "diverged"
    assert np.isfinite(flat(frame["progress"]["weights"])).all()


@pytest.mark.parametrize(("unit", "offset"), [(1e-90, 0), (1e90, 0), (1, 1.7e9)])
def test_standardised_training_works_in_any_units(playground, unit, offset):
    rows = [(x1 * unit + offset, x2, label) for x1, x2, label in OR]
    setup = playground.drawn(rows, model="logistic", standardize=True)
    assert playground.train(setup, [10])["metrics"]["training"]["accuracy"] == 1
    assert playground.ask("proof", setup=setup)["verdict"] == "complete"


@pytest.mark.parametrize("rows", [[], [(0, 0, 1), (1, 1, 1)]])
def test_without_both_classes_the_model_is_shown_but_not_trained(playground, rows):
    setup = playground.drawn(rows, model="mlp", hidden=[4], standardize=True)
    assert playground.frame(setup)["metrics"] is None
    assert playground.ask("proof", setup=setup)["verdict"] == "none"
    view = {"left": 0, "right": 1, "bottom": 0, "top": 1}
    assert "each class" in playground.refusal("frame", setup=setup, view=view, epochs=1)


def test_the_proof_gives_the_widest_line_or_a_witness(playground):
    widest = playground.ask("proof", setup=playground.drawn(OR))
    assert widest["line"] == pytest.approx(np.array([-0.5, 1, 1]) / np.sqrt(2), abs=1e-6)
    assert widest["margin"] == pytest.approx(np.sqrt(2) / 4)

    crossing = playground.ask("proof", setup=playground.drawn(XOR, inputs=["x1", "x2", "x1*x2"]))
    assert (crossing["verdict"], crossing["meeting"]) == ("overlap", [0.5, 0.5])
    assert crossing["sentences"][-1] == "Given x₁, x₂ and x₁·x₂, a linear model can separate them."

    twins = playground.ask("proof", setup=playground.drawn([(1, 1, 0), (1, 1, 1)]))
    assert "Rows 1 and 2 are equal but labelled differently" in twins["sentences"][1]


def test_the_diagnosis_knows_that_no_line_fits_xor(playground):
    setup = playground.drawn(XOR, model="logistic")
    assert "No line does clearly better" in playground.ask("advice", setup=setup, costs=[np.log(2)] * 20)["text"]
    assert "never end" in playground.ask("advice", setup=playground.drawn(XOR), costs=[])["text"]


def test_the_perceptrons_cost_counts_the_points_that_its_rule_does(playground):
    for rows, rate in [(OR, 1), ([(x1, x2, x1 * x2) for x1, x2, _ in OR], 0.1)]:
        setup, progress = playground.drawn(rows, learning_rate=rate, seed=0), None
        while not (frame := playground.frame(setup, progress, epochs=0))["stop"]:
            b, w1, w2 = np.rint(flat((progress := frame["progress"])["weights"]) / rate)
            wrong = sum((2 * y - 1) * (b + w1 * x1 + w2 * x2) <= 0 for x1, x2, y in rows)
            assert frame["metrics"]["training"]["cost"] == wrong / 4 == 1 - frame["metrics"]["training"]["accuracy"]
        assert wrong == 0


@pytest.mark.parametrize("model", ["perceptron", "logistic", "mlp"])
def test_the_advice_fits_the_points_and_the_inputs(playground, model):
    def said(rows, **settings):
        return playground.ask("advice", setup=playground.drawn(rows, model=model, **settings), costs=[0.6] * 20)["text"]

    twins = said([*XOR, (1, 1, 1)])
    assert "Points 4 and 5 are at one place" in twins and "units" not in twins and "switched on" not in twins
    assert "line " not in said(XOR, inputs=["x1", "x2", "x1*x2"])
    rings = [(x1, x2, int(abs(x1) + abs(x2) < 1)) for x1 in (-1, 0, 1) for x2 in (-1, 0, 1)]
    assert "x₁·x₂" not in said(rings, inputs=["x1", "x2", "x1*x2"])


@pytest.mark.parametrize(("name", "rows", "epochs"), [("xor", 4, 60), ("spirals", 194, 40)])
def test_a_network_that_is_still_learning_is_not_told_to_stop(playground, name, rows, epochs):
    setup = playground.generated(name, rows, 0, 0, model="mlp", hidden=[6, 2], learning_rate=0.3, batch_size=10, seed=0)
    progress, costs = None, []
    for _ in range(epochs):
        progress = (frame := playground.frame(setup, progress, 1))["progress"]
        costs.append(frame["metrics"]["training"]["cost"])
        text = playground.ask("advice", setup=setup, progress=progress, costs=costs)["text"]
        assert not any(word in text for word in ("converged", "seed", "units", "Stop"))


def test_the_perceptron_ends_in_the_same_epoch_at_any_speed(playground):
    ends = [playground.train(playground.drawn(OR), schedule)["epoch"] for schedule in ([0] * 30, [1] * 12, [10, 10])]
    assert len(set(ends)) == 1
