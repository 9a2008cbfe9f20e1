"""Who is answered, and what is refused."""

import pytest

from separatrix.playground import limits

VIEW = {"left": 0, "right": 1, "bottom": 0, "top": 1}
TWO = [(0, 0, 0), (1, 1, 1)]


def test_it_listens_on_loopback(address):
    assert address.startswith("http://127.0.0.1:")


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example"},
        {"Host": "other.example", "Origin": "http://other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_a_foreign_host_or_origin_is_refused(playground, headers):
    assert playground.client.get("", headers=headers).status_code == 403
    assert playground.client.post("api/table?source=iris", headers=headers).status_code == 403


def test_only_the_pages_own_files_are_served(playground):
    assert "default-src 'self'" in playground.client.get("").headers["content-security-policy"]
    for path in ("app.py", "%2e%2e/app.py", "page/main.js"):
        assert playground.client.get(path).status_code == 404


@pytest.mark.parametrize(
    "settings",
    [
        {"hidden": [limits.MAX_UNITS + 1]},
        {"hidden": [2] * (limits.MAX_LAYERS + 1)},
        {"hidden": []},
        {"inputs": []},
        {"inputs": ["x1", "x1"]},
        {"inputs": ["x3"]},
        {"model": "forest"},
        {"learning_rate": 0},
        {"learning_rate": "1"},
        {"batch_size": 0},
        {"l2": -1},
        {"seed": -1},
    ],
)
def test_settings_out_of_range_are_refused(playground, settings):
    assert playground.refusal("frame", setup=playground.drawn(TWO, **settings), view=VIEW)


@pytest.mark.parametrize("points", [None, [[1, 2]], [[0, 0, 2, 0, 1]], [[None, 0, 0, 0, 1]], [["a", 0, 0, 0, 1]], [{}]])
def test_damaged_points_are_refused(playground, points):
    assert playground.refusal("proof", setup=playground.drawn([]) | {"points": points})


def test_sizes_past_the_limits_are_refused(playground):
    assert "at most 2,000 points" in playground.refusal("proof", setup=playground.drawn(TWO * 1001))
    recipe = {"name": "moons", "rows": 10**12, "noise": 0}
    assert "at most 2,000 points" in playground.refusal("generated", recipe=recipe, seed=0)
    assert "10 epochs" in playground.refusal("frame", setup=playground.drawn(TWO), view=VIEW, epochs=11)
    assert "64 MiB" in playground.upload(bytes(limits.MAX_UPLOAD_BYTES + 1))["error"]
    unannounced = playground.client.post("api/proof", content=iter([bytes(limits.MAX_REQUEST_BYTES), b" "]))
    assert "2 MiB" in unannounced.json()["error"]


def test_weights_of_another_shape_are_refused(playground):
    progress = playground.frame(playground.drawn(TWO, model="mlp"))["progress"]
    assert "do not fit" in playground.refusal("frame", setup=playground.drawn(TWO), view=VIEW, progress=progress)


@pytest.mark.parametrize("body", [b"", b"[]", b"{}", b"\xff", b"[" * 100_000, b"9" * 5000], ids=range(6))
def test_a_request_that_makes_no_sense_is_refused(playground, body):
    assert playground.client.post("api/frame", content=body).status_code == 400


@pytest.mark.parametrize("place", ["0", "b", "20000", "000000001" + "0" * 12])
def test_a_column_without_a_heading_needs_a_place_that_a_file_can_have(playground, place):
    setup = playground.drawn(TWO)
    setup["columns"] |= {"has_header": False, "variables": [{"name": "1"}, {"name": place}]}
    assert "damaged" in playground.refusal("points.csv", setup=setup)
