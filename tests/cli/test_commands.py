import csv
import io
import json
import math
import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import separatrix as sx


def test_fit_gives_the_odds_ratio_of_a_table_of_counts(run):
    found = run("fit", "frequency_weights.csv", "--weight", "count", "--json").json
    assert (found["rows"], found["positive"], found["method"], found["accuracy"]) == (4, "1", "mle", 0.75)
    assert found["coefficients"]["treated"]["odds_ratio"] == pytest.approx(6)
    assert found["coefficients"]["treated"]["std_error"] == pytest.approx(math.sqrt(1 / 90 + 1 / 10 + 1 / 60 + 1 / 40))


def test_fit_names_the_level_that_separates(run):
    text = run("fit", "quasi_separation.csv", "--reference", "plan=trial").out
    assert "all 6 rows with plan = trial have churn = 1" in text and "Firth" in text


def test_an_overflowing_odds_ratio_is_still_strict_json(run):
    Path("tiny.csv").write_text("x,y\n" + "".join(f"{x}e-9,{y}\n" for x, y in zip(range(6), "001011", strict=True)))
    assert run("fit", "tiny.csv", "--json").json["coefficients"]["x"]["odds_ratio"] is None


@pytest.mark.parametrize(
    ("options", "accuracy"), [(["--model", "perceptron"], 0.75), (["--hidden", "2"], 1), ([], 0.5)]
)
def test_each_model_on_xor(run, options, accuracy):
    found = run("fit", "xor", *options, "--json").json
    assert found["accuracy"] == accuracy and (found["log_loss"] is None) == ("perceptron" in options)


def test_held_out_figures(run):
    frame = pd.read_csv("linear_noisy.csv")
    frame[:400].to_csv("train.csv", index=False)
    frame[400:][frame.columns[::-1]].to_csv("test.csv", index=False)
    X, y = sm.add_constant(frame.iloc[:, :-1]), frame["responded"]
    p = sm.Logit(y[:400], X[:400]).fit(disp=0).predict(X[400:])
    found = run("fit", "train.csv", "--test", "test.csv", "--cv", "4", "--json").json
    assert found["test"]["log_loss"] == pytest.approx(-np.log(np.where(y[400:], p, 1 - p)).mean())
    assert found["log_loss"] < found["cv"]["log_loss"] < found["log_loss"] + 0.05


@pytest.mark.parametrize("model", ["logistic", "perceptron", "mlp"])
def test_from_a_raw_file_to_predictions(run, model):
    assert run("fit", "churn.csv", "--model", model, "--term", "Monthly Fee^2", "--save", "model.json").code == 0
    assert "C0001" not in Path("model.json").read_text() and "Customer ID" not in Path("model.json").read_text()
    rows = list(csv.DictReader(io.StringIO(run("predict", "model.json", "churn_new.csv").out)))
    assert [row["Customer ID"] for row in rows] == [f"C{number:04}" for number in range(20)]
    assert rows[3]["prediction"] == "" and "LATAM" in rows[3]["reason"]
    assert ("probability" in rows[0]) == (model != "perceptron")
    frame = pd.read_csv("churn_new.csv", thousands=",", keep_default_na=False, nrows=3)
    assert sx.load("model.json").predict(frame).tolist() == [row["prediction"] for row in rows[:3]]


def test_predict_does_not_ask_for_a_redundant_column(run):
    assert run("fit", "collinear_total.csv", "--save", "model.json", "--json").json["redundant"] == ["total"]
    Path("new.csv").write_text("instore,online\n3,8\n")
    assert run("predict", "model.json", "new.csv").err.startswith("Scored 1 of 1 row")


@pytest.mark.parametrize(
    ("source", "verdict"),
    [
        ("xor", "overlap"),
        ("decimal_tie.csv", "overlap"),
        ("thin_margin.csv", "complete"),
        ("churn.csv", "quasi-complete"),
        ("breast-cancer", "complete"),
    ],
)
def test_a_saved_proof_verifies(run, source, verdict):
    assert run("check", source, "--proof", "proof.json", "--json").json["verdict"] == verdict
    found = run("verify", "proof.json", source, "--json").json
    assert (found["holds"], found["verdict"]) == (True, verdict)


def test_verify_says_which_terms_the_proof_is_about(run):
    run("check", "xor", "--term", "x1*x2", "--proof", "proof.json")
    assert "x1*x2" in run("verify", "proof.json", "xor").out
    assert run("verify", "proof.json", "xor", "--json").json["terms"] == ["x1", "x2", "x1*x2"]


def test_an_edit_that_only_moves_indicators_about_is_noticed(run):
    rows = [f"{','.join(format(bits % 16, '04b'))},{bits // 16 % 2}" for bits in range(2000)]
    Path("bits.csv").write_text("\n".join(["a,b,c,d,y", *rows]))
    run("check", "bits.csv", "--proof", "proof.json")
    Path("bits.csv").write_text("\n".join(["a,b,c,d,y", *rows[:9], "0,1,1,0,0", *rows[10:]]))
    assert "A value differs" in run("verify", "proof.json", "bits.csv").out


def test_rows_keep_their_numbers_when_others_are_left_out(run):
    Path("gaps.csv").write_text("a,b,y\n5,,1\n0,0,0\n0,1,1\n7,7,\n1,0,1\n1,1,0\n")
    found = run("check", "gaps.csv", "--json").json
    assert (found["witness"], found["rows_left_out"], found["witness_point"]) == ([2, 3, 5, 6], 2, [0.5, 0.5])


def test_a_warning_about_chance_comes_before_the_verdict(run):
    text = run("check", "probe_random_labels.csv").out
    assert text.index("means little") < text.index("Complete separation")


def test_the_widest_margin_on_request(run):
    assert run("check", "or", "--margin", "--json").json["margin"] == pytest.approx(2**0.5 / 4)


def test_the_proof_remembers_how_the_file_was_read(run):
    run("check", "iris", "--positive", "setosa", "--drop", "sepal_length", "--proof", "proof.json")
    assert run("verify", "proof.json", "iris").code == 0
    assert run("verify", "proof.json", "iris", "--positive", "virginica").code == 1


@pytest.mark.parametrize("row", [1, 600])
def test_a_changed_label_fails_even_where_the_proof_does_not_use_its_row(run, row):
    run("check", "linear_noisy.csv", "--proof", "proof.json")
    lines = Path("linear_noisy.csv").read_text().splitlines()
    lines[row] = lines[row][:-1] + str(1 - int(lines[row][-1]))
    Path("changed.csv").write_text("\n".join(lines))
    ended = run("verify", "proof.json", "changed.csv")
    assert ended.code == 1 and "A label differs" in ended.out


def test_an_edited_proof_fails_on_its_mathematics(run):
    run("check", "and", "--proof", "proof.json")
    proof = json.loads(Path("proof.json").read_text())
    proof["direction"][0][1] = "1"
    Path("proof.json").write_text(json.dumps(proof))
    ended = run("verify", "proof.json", "and")
    assert ended.code == 1 and "wrong side. See row 1." in ended.out


def test_a_proof_holds_after_its_columns_are_moved(run):
    pd.read_csv("churn.csv", dtype=str, keep_default_na=False).iloc[:, ::-1].to_csv("moved.csv", index=False)
    assert run("verify", Path(__file__).parents[1] / "fixtures" / "proof-v1.json", "moved.csv").code == 0


@pytest.mark.parametrize("version", [1, 2])
def test_the_proof_of_each_format_holds(run, version):
    assert run("verify", Path(__file__).parents[1] / "fixtures" / f"proof-v{version}.json", "churn.csv").code == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit churn.csv --target Churnd", "Did you mean 'Churned'?"),
        ("fit iris --target sepal_length", "a measurement"),
        ("fit nowhere.csv", "nowhere.csv"),
        ("fit xor --model perceptron --hidden 2", "--hidden is no option of"),
        ("fit xor --hidden two", "--hidden takes"),
        ("fit xor --C nan", "above zero"),
        ("fit xor --cv 9", "9 folds"),
        ("fit xor --plot a.docx", "docx"),
        ("fit xor --save no/folder.json", "does not exist"),
        ("fit xor --save a.png --plot a.png", "same name"),
        ("fit churn.csv --reference Plan", "COL=LEVEL"),
        ("fit churn.csv --scheduler tcp://127.0.0.1:1", "Parquet"),
        ("fit churn.csv --save churn.csv", "it is an input"),
        ("check churn.csv --proof ./churn.csv", "it is an input"),
        ("analyze churn.csv --out churn.csv", "it is an input"),
        ("predict churn.csv churn_new.csv", "not a separatrix model"),
        ("predict churn.csv churn_new.csv --out churn.csv", "it is an input"),
        ("verify missing.json xor", "Cannot read the proof"),
    ],
)
def test_bad_input_exits_2_with_one_message_and_harms_nothing(run, arguments, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    ended = run(*arguments.split())
    assert ended.code == 2 and message in ended.err and len(ended.err.splitlines()) == 1
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("command", ["fit", "check", "analyze"])
def test_names_are_shown_and_not_obeyed(run, command):
    Path("names.csv").write_text("[bold]$키\x07,\x1b]0;b,y\n" + "0,0,0\n0,1,1\n1,0,1\n1,1,0\n" * 20, encoding="utf-8")
    text = run(command, "names.csv").out
    assert "[bold]$키" in text and "\x1b" not in text and "\x07" not in text


@pytest.mark.parametrize("command", ["check", "fit"])
def test_a_small_job_loads_nothing_heavy(run, command):
    ended = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "separatrix", command, "churn.csv"],
        capture_output=True,
        text=True,
        check=True,
    )
    loaded = {line.rpartition("|")[2].strip() for line in ended.stderr.splitlines()}
    assert "numpy" in loaded and not loaded & {"sklearn", "numba", "pandas", "matplotlib", "dask"}


def test_version(run):
    assert run("--version").out == f"separatrix {sx.__version__}\n"


def test_an_analysts_outputs_and_the_saved_threshold(run):
    files = {
        "--table": "t.md",
        "--covariance": "v.csv",
        "--effect-plot": "e.png",
        "--roc": "r.svg",
        "--calibration": "c.png",
    }
    options = ["--formula", "y ~ bs(x1, df=4) + x2", "--against", "y ~ x1 + x2", "--threshold", 0.2, "--save", "m.json"]
    Path("t.csv").write_text(
        "x1,x2,y\n" + "".join(f"{row % 37},{row % 11},{int(row * 7 % 23 < row % 37 / 3)}\n" for row in range(400))
    )
    found = run("fit", "t.csv", *options, *(word for pair in files.items() for word in pair), "--json").json
    assert all(Path(name).stat().st_size for name in files.values())
    assert found["against"]["df"] == 3 and found["column_tests"]["x1"]["df"] == 4 and found["cv"]["auc_ci"]
    rows = list(csv.DictReader(run("predict", "m.json", "t.csv", "--intervals").out.splitlines()))
    assert sum(row["prediction"] == row["y"] == "1" for row in rows) == found["confusion"]["true_positives"]
    for row in rows:
        assert float(row["probability_low"]) < float(row["probability"]) < float(row["probability_high"])
        assert (row["prediction"] == "1") == (float(row["probability"]) >= 0.2)


def test_a_rare_outcome_ends_with_a_threshold_to_try(run):
    Path("t.csv").write_text("x,y,n\n0,1,2\n0,0,98\n1,1,8\n1,0,92\n")
    text = run("fit", "t.csv", "--target", "y", "--weight", "n").out
    assert "try --threshold 0.05" in text and "(10 people)" in text
    assert "sensitivity 80.0%" in run("fit", "t.csv", "--target", "y", "--weight", "n", "--threshold", 0.05).out


@pytest.mark.parametrize(
    "options", [["--trials", "n", "--target", "k"], ["--trials", "n", "--formula", "k ~ x + g - 1"]]
)
def test_trials_and_formulas_go_through_check_verify_and_analyze(run, options):
    Path("t.csv").write_text("x,g,k,n\n" + "".join(f"{row},{'ab'[row % 2]},{row // 2},12\n" for row in range(20)))
    assert run("check", "t.csv", *options, "--proof", "p.json", "--json").json["verdict"] == "overlap"
    assert run("verify", "p.json", "t.csv").code == 0
    found = run("analyze", "t.csv", *options, "--out", "r.html", "--json").json
    assert found["has_signal"] and run(*shlex.split(found["next_command"])[1:]).code == 0


def test_a_table_stays_readable_in_the_encoding_of_a_redirect_on_windows(run):
    Path("table.csv").write_text("größe,키,y\n1,1,1\n2,3,1\n3,2,0\n4,1,1\n5,3,0\n6,2,0\n2,1,0\n", encoding="utf-8")
    command = [sys.executable, "-m", "separatrix", "fit", "table.csv"]
    text = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}).decode("cp1252")
    usual = run("fit", "table.csv").out
    assert "−0." in usual and text == usual.replace("−", "-").replace("─", "-").replace("χ", "chi").replace(
        "키", r"\ud0a4"
    )
