"""What is taken away must work: the Python is run, and the model scores the points."""

import ast
import csv
import io
import runpy

import numpy as np
import pytest

EVERY_INPUT = ["x1", "x2", "x1^2", "x2^2", "x1*x2", "sin(x1)", "sin(x2)"]
RUNS = [
    {"model": "perceptron"},
    {"model": "perceptron", "inputs": ["x1^2", "sin(x2)"], "standardize": True},
    {"model": "logistic", "inputs": EVERY_INPUT, "standardize": True, "l2": 0.01},
    {"model": "logistic", "inputs": ["sin(x1)"], "batch_size": 2000},
    {"model": "mlp", "hidden": [3], "activation": "relu", "learning_rate": 0.1},
    {"model": "mlp", "inputs": EVERY_INPUT, "standardize": True, "l2": 0.01, "learning_rate": 0.3},
]


@pytest.mark.parametrize("is_changed_on_the_way", [False, True])
@pytest.mark.parametrize("settings", RUNS)
def test_the_python_repeats_the_run_to_the_last_bit(playground, settings, is_changed_on_the_way, tmp_path, capsys):
    setup, start = playground.generated("moons", **settings), None
    frame = playground.train(setup, [0, 3, 0, 0])
    if is_changed_on_the_way:
        setup["points"][5][0] += 0.5
        start = frame["progress"]["weights"]
        frame = playground.train(setup, [2, 0], frame["progress"] | {"first_epoch": 4, "batches": 0})
    script = tmp_path / "run.py"
    script.write_text(playground.ask("run.py", setup=setup, progress=frame["progress"], start=start)["text"])

    runpy.run_path(str(script), run_name="__main__")
    printed = dict(line.split(": ") for line in capsys.readouterr().out.splitlines())
    weights = np.concatenate([np.ravel(layer) for layer in frame["progress"]["weights"]])
    assert ast.literal_eval(printed["weights"]) == weights.tolist()
    assert printed["test accuracy"] == f"{frame['metrics']['test']['accuracy']:.1%}"


@pytest.fixture
def predicted(playground, command, tmp_path):
    """The rows that `separatrix predict` writes for the downloaded model and points."""

    def predict(setup, progress):
        for name in ("model.json", "points.csv"):
            (tmp_path / name).write_text(playground.ask(name, setup=setup, progress=progress)["text"], "utf-8")
        status, out, complaints = command("predict", tmp_path / "model.json", tmp_path / "points.csv")
        assert status == 0, complaints
        return list(csv.DictReader(io.StringIO(out)))

    return predict


@pytest.mark.parametrize("settings", RUNS)
def test_predict_scores_the_points_as_the_page_does(playground, predicted, settings):
    setup = playground.generated("moons", share=0, **settings)
    frame = playground.train(setup, [5])
    rows, shown = predicted(setup, frame["progress"]), frame["metrics"]["training"]
    assert np.mean([row["prediction"] == row["y"] for row in rows]) == shown["accuracy"]
    if settings["model"] != "perceptron":
        chances = [abs(1 - int(row["y"]) - float(row["probability"])) for row in rows]
        assert -np.mean(np.log(chances)) == pytest.approx(shown["cost"])


@pytest.mark.parametrize(
    "names",
    [("=1+1", '"""\nimport os'), ("a*b", "a^2"), ("intercept", "<script>"), ("키", "sin(키)"), ("x2", "x1")],
)
def test_users_names_stay_text_and_the_two_files_still_fit(playground, predicted, names):
    setup = playground.generated("blobs", share=0, model="logistic", inputs=EVERY_INPUT)
    script = playground.ask("run.py", setup=setup)["text"]
    setup["columns"] = {"names": names, "target": "@class", "labels": ["-no", "=yes"]}
    assert playground.ask("run.py", setup=setup)["text"] == script

    cells = csv.reader(io.StringIO(playground.ask("points.csv", setup=setup)["text"]))
    assert not [cell for row in cells for cell in row if cell.startswith(("=", "@", "-n"))]
    rows = predicted(setup, playground.train(setup, [5])["progress"])
    assert [row["prediction"] for row in rows] == ["'-no", "'=yes"] * 30


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("2023,2024,y", "{a},{b}%,{y}"),
        ("a;b;y", "{a},12;€{b},125;{y}"),
        ("", "7,{a},{b},{y}"),
        ("2023,b,y", "{a},{b},{y}"),
    ],
)
def test_the_model_reads_both_the_users_own_file_and_the_points(playground, predicted, command, tmp_path, header, row):
    pairs = np.random.default_rng(0).integers(1, 90, (40, 2))
    text = "\n".join([header, *(row.format(a=a, b=b, y="pq"[int(a > b)]) for a, b in pairs)]).strip()
    (own := tmp_path / "own.csv").write_text(text, "utf-8")
    answer = playground.upload(text.encode(), **({} if header else {"x1": "2", "x2": "3"}))
    assert "error" not in answer
    setup = {**answer, "settings": playground.drawn([], model="logistic", standardize=True)["settings"]}
    expected = [each["probability"] for each in predicted(setup, playground.train(setup, [3])["progress"])]
    status, _, complaints = command("predict", tmp_path / "model.json", own, "--out", scored := tmp_path / "o.csv")
    assert status == 0, complaints
    found = csv.DictReader(io.StringIO(scored.read_text("utf-8-sig")))
    assert [float(each["probability"].replace(",", ".")) for each in found] == pytest.approx(list(map(float, expected)))


def test_the_script_uses_only_the_textbook(playground):
    for settings in RUNS:
        script = playground.ask("run.py", setup=playground.generated("moons", **settings))["text"]
        assert [line for line in script.splitlines() if "import" in line and "separatrix" in line] == [
            "from separatrix import textbook"
        ]
