"""What crosses between the host and a device, and the precision that each library would take away."""

import numpy as np
import pytest
from devices import DEVICES, TORCH_DEVICES

import separatrix as sx
from separatrix.matrix import device
from separatrix.matrix.layouts import block_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ROWS, COLUMNS = 20_000, 60


def drawn(classes=2):
    random = np.random.default_rng(0)
    X = (random.normal(size=(ROWS, COLUMNS)) + random.normal(size=(ROWS, 1))).astype(np.float32)
    return X, (X @ random.normal(size=(COLUMNS, classes)) + random.gumbel(size=(ROWS, classes))).argmax(axis=1)


def library(name):
    return pytest.importorskip(name, reason=f"{name} is no dependency")


@pytest.fixture(params=DEVICES)
def placed(request):
    return DEVICES[request.param]


@pytest.fixture
def traffic(monkeypatch):
    """The size of each array that is sent, and of each that is fetched. Every fetch makes the host wait."""
    sent, fetched, send, fetch = [], [], device.to_device_of, device.to_host
    monkeypatch.setattr(device, "to_device_of", lambda like, array: sent.append(np.size(array)) or send(like, array))
    monkeypatch.setattr(device, "to_host", lambda array: fetched.append((got := fetch(array)).size) or got)
    return sent, fetched


@pytest.mark.parametrize("classes", [2, 5])
def test_a_further_step_sends_nothing_and_fetches_four_numbers(placed, traffic, classes):
    (X, y), seen = drawn(classes), []
    for steps in (3, 7):
        sx.LogisticRegression(1, max_iter=steps).fit(placed(X), y)
        seen.append([sorted(each) for each in traffic])
        for each in traffic:
            each.clear()
    assert seen[1][0] == seen[0][0] and seen[1][1] == sorted(seen[0][1] + [4] * 4)


@pytest.mark.parametrize("job", ["one fit", "softmax", "targets", "grid"])
def test_a_whole_job_is_that_of_the_host_and_leaves_x_where_it_is(placed, traffic, job):
    X, y = drawn(2 if job in ("one fit", "grid") else 5)
    y = np.eye(5, dtype=int)[y] if job == "targets" else y
    model = sx.LogisticRegressionCV([0.01, 1], cv=3) if job == "grid" else sx.LogisticRegression(1)
    coefficients = model.fit(placed(X), y).coef_
    sent, fetched = traffic
    assert sum(size >= ROWS for size in sent) <= 9 and sum(fetched) < X.size / 4
    np.testing.assert_allclose(coefficients, model.fit(X, y).coef_, atol=5e-3)


def test_a_probe_is_that_of_the_host(placed):
    X, y = (each[:2000] for each in drawn())
    found, expected = (sx.probe([each], y, progress=False)[0] for each in (placed(X), X))
    assert found.log_loss == pytest.approx(expected.log_loss, abs=1e-3)


def test_the_labels_of_an_unpenalised_fit_are_not_sent_with_each_pass(placed, traffic):
    X, y = drawn()
    steps = sx.LogisticRegression().fit(placed(X), y).n_iter_
    assert sum(size >= ROWS for size in traffic[0]) < 2 * steps


@pytest.mark.parametrize("C", [None, 1.0])
@pytest.mark.parametrize("place", TORCH_DEVICES)
def test_autocast_and_bfloat16_change_nothing(C, place):
    torch, (X, y) = library("torch"), drawn()
    rows, labels = (torch.tensor(each, device=place).bfloat16() for each in (X, y))
    expected = sx.LogisticRegression(C).fit(rows, y)
    with torch.autocast(place, torch.bfloat16):
        model = sx.LogisticRegression(C).fit(rows, labels)
        assert torch.equal(model.predict_proba(rows), expected.predict_proba(rows))
        assert sx.check(rows, labels).verify(rows.cpu().double().numpy(), y)
        assert sx.analyze(rows[:500, :5], labels[:500]).verdict == "overlap"


@pytest.mark.parametrize("place", TORCH_DEVICES)
def test_rough_matrix_products_are_turned_off_for_the_fit_alone(place):
    torch, (X, y) = library("torch"), drawn(5)
    rows = torch.tensor(X, device=place)
    expected = sx.LogisticRegression(1).fit(rows, y)
    torch.set_float32_matmul_precision("medium")
    try:
        model = sx.LogisticRegression(1).fit(rows, y)
        assert torch.backends.cuda.matmul.fp32_precision == "tf32" and torch.get_float32_matmul_precision() == "medium"
    finally:
        torch.set_float32_matmul_precision("highest")
    np.testing.assert_array_equal(model.coef_, expected.coef_)


def test_the_proof_for_many_classes_fetches_no_probabilities(placed, traffic):
    X, y = drawn(40)
    model = sx.LogisticRegression(0.01).fit(placed(X), y)
    assert max(traffic[1]) < 2 * 40 * COLUMNS
    np.testing.assert_allclose(model.coef_, sx.LogisticRegression(0.01).fit(X, y).coef_, atol=1e-3)


@pytest.mark.parametrize("C", [None, 1.0, "auto"])
def test_jax_with_float64_gives_the_fit_of_the_host(C):
    jax, (X, y) = library("jax"), (each[:500] for each in drawn())
    X = X[:, :5].astype(float)
    with jax.enable_x64():
        model = sx.LogisticRegression(C).fit(jax.numpy.asarray(X), y)
    np.testing.assert_allclose(model.coef_, sx.LogisticRegression(C).fit(X, y).coef_, atol=1e-5)


def test_a_proof_keeps_float64_with_jax():
    jnp = library("jax.numpy")
    # Only a line that is far finer than float32 passes between these rows.
    X = np.array([[1e6, 1e6], [1e6 + 1, 1e6 + 1], [1e6 + 0.5, 1e6 + 0.5625], [0, 0], [0.25, 0.25 + 2**-20]] * 40, "f4")
    y = np.array([0, 0, 1, 0, 1] * 40)
    found = sx.check(jnp.asarray(X), jnp.asarray(y))
    assert found.verdict == sx.check(X, y).verdict and found.verify(X, y)
    assert not isinstance(block_of(jnp.asarray(X)), device.DeviceBlock)
