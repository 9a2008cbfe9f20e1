import weakref

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import sparse

import separatrix as sx


def quick(layers, y, groups=None, **options):
    return sx.probe(layers, y, groups, network=False, progress=False, **options)


def test_each_layer_gets_its_known_accuracy_and_direction():
    random = np.random.default_rng(0)
    y, layers = np.arange(3000) % 2, random.normal(size=(3, 3000, 10))
    layers[1, :, 3] += 2 * y  # the best accuracy is Φ(1), and the best AUC Φ(√2)
    layers[2] = 1e4 * layers[1] + 1e6
    found = quick(layers, y)
    assert found[1].accuracy_interval[0] < 0.8413 < found[1].accuracy_interval[1]
    assert found[1].auc_interval[0] < 0.9214 < found[1].auc_interval[1] and found[1].direction[3] > 0.99
    assert found[2].log_loss == pytest.approx(found[1].log_loss, abs=1e-4) and found.best.name != 0
    np.testing.assert_allclose(found[1].coef, sx.LogisticRegression(found[1].C).fit(layers[1], y).coef_[0], atol=2e-3)
    assert quick(layers.swapaxes(0, 1), y).to_frame().equals(found.to_frame())
    assert len(found.plot(Figure().add_subplot()).get_xticks()) == 3


@pytest.mark.parametrize(("rows", "columns", "classes"), [(100, 600, 2), (300, 30, 2), (240, 40, 4)])
def test_noise_and_shuffled_labels_score_at_chance(rows, columns, classes):
    random, y = np.random.default_rng(1), np.arange(rows) % classes
    sweeps = [quick(random.normal(size=(1, rows, columns)), y, seed=seed) for seed in range(16)]
    for figures in ([each[0] for each in sweeps], [each[0].shuffled for each in sweeps]):
        assert np.mean([each.accuracy for each in figures]) == pytest.approx(1 / classes, abs=0.03)
        assert np.mean([each.auc for each in figures]) == pytest.approx(0.5, abs=0.035)
    assert all("In no layer" in str(each) and "worse than chance" not in str(each) for each in sweeps)


def test_a_huge_column_hides_nothing():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(600, 30)).astype("f4"), np.arange(600) % 2
    X[:, 0] *= 3000
    X[:, 1] += 4 * y
    assert quick([X], y)[0].accuracy > 0.95


def test_pairs_put_the_line_below_chance_until_they_are_grouped():
    random = np.random.default_rng(0)
    pairs, y = np.arange(600) // 2, np.arange(600) % 2
    X = random.normal(size=(300, 100))[pairs] + 0.1 * random.normal(size=(600, 100))
    assert "worse than chance" in str(quick([X], y))
    assert quick([X], y, pairs)[0].auc == pytest.approx(0.5, abs=0.05)


def test_it_says_where_a_network_finds_more(capsys):
    random = np.random.default_rng(0)
    X, noise = random.normal(size=(2, 800, 8))
    y = X[:, 0] * X[:, 1] > 0
    found = sx.probe({"xor": X, "noise": noise, "line": noise + y[:, None]}, y)
    assert [each.network_is_better for each in found] == [True, False, False]
    assert "finds more than the line in layer xor" in str(found) and "noise (2 of 3)" in capsys.readouterr().err


def test_one_layer_is_held_at_a_time():
    y, earlier = np.arange(1500) % 2, []

    def made(number):
        assert all(each() is None for each in earlier)
        earlier.append(weakref.ref(X := np.random.default_rng(number).normal(size=(1500, 200))))
        return X

    assert len(quick(map(made, range(3)), y)) == 3


def test_sparse_layers_and_named_classes():
    X = sparse.random_array((900, 400), density=0.05, rng=0, format="csr")
    y = np.array(["x", "y", "z"])[(X @ np.random.default_rng(0).normal(size=(400, 3))).argmax(axis=1)]
    found, dense = (quick([each], y)[0] for each in (X, X.toarray()))
    assert found.direction.shape == (3, 400) and found.log_loss == pytest.approx(dense.log_loss, abs=0.01)


@pytest.mark.parametrize(
    ("layer", "message"),
    [(np.ones((30, 4, 2)), "one token"), (np.ones((29, 2)), "29 rows"), (np.full((30, 2), np.nan), "NaN")],
)
def test_a_bad_layer_is_named(layer, message):
    with pytest.raises(sx.InputError, match=f"Layer late: .*{message}"):
        quick({"early": np.ones((30, 2)), "late": layer}, np.arange(30) % 2)


def test_the_intervals_cover_chance_although_the_folds_share_rows():
    random, y = np.random.default_rng(2), np.arange(120) % 2
    bounds = np.array([quick([random.normal(size=(120, 20))], y)[0].auc_interval for _ in range(100)])
    assert 0.88 <= np.mean((bounds[:, 0] < 0.5) & (bounds[:, 1] > 0.5)) < 1
