"""Generated tables and damaged files through the commands: each ends in a result or a clear message.

SEPARATRIX_FUZZ sets how many there are, for a longer run than the usual one.
"""

import json
import os
import random
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parents[1] / "fixtures"
COUNT = int(os.environ.get("SEPARATRIX_FUZZ", "120"))
# Extreme values and weights, and Firth profiles that stray to where the information underflows.
HARD_SEEDS = [
    218,
    289,
    519,
    1005,
    1601,
    1760,
    1811,
    1909,
    2524,
    2715,
    4691,
    5649,
    5743,
    6760,
    7680,
    7739,
    8760,
    9160,
    9540,
]
ODD_CELLS = [
    "",
    "NA",
    "?",
    "inf",
    "1e308",
    "-1e308",
    "5e-324",
    "1e-300",
    "-0",
    "word",
    '"',
    "=1+1",
    "2027-01-02",
    "1,5",
    "9" * 30,
    "키",
]
ODD_VALUES = [
    None,
    True,
    -1,
    0,
    2**70,
    1e308,
    0.5,
    "",
    "x",
    "0",
    "-" + "9" * 400,
    [],
    [[]],
    {},
    {"pairs": 1},
    ["a", "b"],
]
COMMANDS = [
    *[["check", "--proof", "out.json", "--margin"]] * 4,
    *[["fit", "--save", "out.json"]] * 3,
    ["fit", "--save", "out.json", "--C", "1", "--cv", "2"],
    ["fit", "--save", "out.json", "--solver", "gd", "--epochs", "20"],
    ["fit", "--save", "out.json", "--model", "perceptron", "--epochs", "20"],
    ["fit", "--save", "out.json", "--hidden", "3", "--epochs", "5"],
]
OPTIONS = [
    [],
    [],
    [],
    ["--missing", "fill"],
    ["--weight", "c0"],
    ["--term", "c0^2"],
    ["--categorical", "c0"],
    ["--json"],
]
HARD_STUDIES = [162, 516, 1317, 2559, 3011, 7896, 8802]
FACTORS = [
    *["{0}"] * 8,
    *[".", "C({0})", "log({0})", "log1p({0})", "sqrt({0})", "exp({0})", "scale({0})", "poly({0}, 2)", "I({0}^2)"],
    *["bs({0}, df=4)", "ns({0}, df=2)", "I({0} > 0)", "I({0} == 'a')", "I({0} / {1})", "pmax({0}, 0)", "({0} + {1})^2"],
]
OPERATORS = [" + ", " + ", " + ", " * ", ":", " - ", "/"]
SAVE = ["fit", "--save", "out.json"]
STUDY_COMMANDS = [
    *[["check", "--proof", "out.json", *extra] for extra in ([], ["--limits", "--witness"], ["--fewest-errors"])],
    *[[*SAVE, "--method", method] for method in ("auto", "auto", "mle", "firth", "ridge")],
    [*SAVE, "--effects", "--table", "table.md", "--covariance", "covariance.csv"],
    [*SAVE, "--against", "~ . - c0"],
    [*SAVE, "--cv", "3", "--threshold", "0.2"],
    [*SAVE, "--test", "table.csv", "--intervals", "wald"],
    [*SAVE, "--l1-ratio", "1", "--C", "1"],
    [*SAVE, "--l1-ratio", "0.5"],
    [*SAVE, "--model", "perceptron", "--epochs", "5"],
    [*SAVE, "--hidden", "3", "--solver", "adam", "--epochs", "3"],
]
STUDY_OPTIONS = [
    *[[]] * 3,
    ["--group", "g"],
    ["--trials", "n"],
    ["--weight", "w"],
    ["--weight", "n", "--weight-type", "sampling", "--group", "g"],
    ["--missing", "fill"],
    ["--numeric", "c0"],
    ["--drop", "c0"],
    ["--positive", "1"],
]


def column(chance, rows):
    scale, offset = 10.0 ** chance.choice([0, 0, 0, -12, 12, -160, 160]), chance.choice([0, 0, 0, 1.7e9])
    cell = chance.choice(
        [
            lambda: chance.gauss(0, 1) * scale + offset,
            lambda: chance.randrange(3),
            lambda: chance.randrange(4) / 10,
            lambda: chance.choice("abc"),
            lambda: int(chance.random() < 0.1),
            lambda: 7,
        ]
    )
    return [str(cell()) for _ in range(rows)]


def table(chance, sizes=(1, 2, 3, 5, 8, 20, 45), classes=2):
    rows = chance.choice(sizes)
    columns = [column(chance, rows) for _ in range(chance.choice([1, 1, 2, 3, 6]))]
    columns += [list(columns[0])] * (chance.random() < 0.2)
    columns.append([str(chance.randrange(classes) if classes > 2 else int(chance.random() < 0.4)) for _ in range(rows)])
    for _ in range(chance.choice([0, 0, 1, 3])):
        chance.choice(columns)[chance.randrange(rows)] = chance.choice(ODD_CELLS)
    return "\n".join(map(",".join, [[f"c{at}" for at in range(len(columns))], *zip(*columns, strict=True)]))


def damaged(document, chance):
    if isinstance(document, dict | list) and document and chance.random() < 0.9:
        key = chance.choice(list(document) if isinstance(document, dict) else range(len(document)))
        if chance.random() < 0.15:
            del document[key]
        else:
            document[key] = damaged(document[key], chance)
        return document
    return chance.choice(ODD_VALUES)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", sorted({*range(COUNT), *HARD_SEEDS}))
def test_a_generated_table(run, seed):
    chance = random.Random(seed)
    Path("table.csv").write_text(table(chance), encoding="utf-8")
    command, *options = ["analyze", "--out", "out.json"] if seed % 40 == 0 else chance.choice(COMMANDS)
    ends_clearly(run, command, *options, *chance.choice(OPTIONS))


def ends_clearly(run, command, *options):
    ended = run(command, "table.csv", *options)
    assert ended.code in (0, 2) and not list(Path().glob(".*"))
    if ended.code:
        assert ended.err.splitlines()[-1].startswith("Error: ")
        # Only the finished fit shows that it has no covariance, and its model is not thrown away for that.
        assert Path("out.json").exists() == ("no covariance matrix" in ended.err)
    elif command == "check":
        assert run("verify", "out.json", "table.csv").code == 0
    elif command == "fit":
        assert run("predict", "out.json", "table.csv").code == 0


def formula(chance, width):
    def factor():
        return chance.choice(FACTORS).format(*(f"c{chance.randrange(width)}" for _ in range(2)))

    text = factor() + "".join(chance.choice(OPERATORS) + factor() for _ in range(chance.randrange(3)))
    if chance.random() < 0.15:  # a slip of the hand
        at = chance.randrange(len(text))
        text = text[:at] + chance.choice(["", "(", ")", "`", "~", ",", "'", "1", "^"]) + text[at + 1 :]
    return f"c{width} ~ {text}" + chance.choice(["", "", "", " - 1"])


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", sorted({*range(COUNT), *HARD_STUDIES}))
def test_a_generated_study(run, seed):
    """With formulas, groups, trials, several classes, penalties and the outputs for a paper."""
    chance = random.Random(seed)
    heading, *rows = table(chance, [3, 8, 20, 45, 45, 90], classes := chance.choice([2, 2, 2, 3])).splitlines()
    extras = [f"{chance.randrange(6)},{chance.randrange(classes - 1, 9)},{chance.random():.2f}" for _ in rows]
    lines = [f"g,n,w,{heading}", *map(",".join, zip(extras, rows, strict=True))]
    Path("table.csv").write_text("\n".join(lines), encoding="utf-8")
    command, *options = ["analyze", "--out", "out.json"] if seed % 20 == 0 else chance.choice(STUDY_COMMANDS)
    if chance.random() < 0.7:
        options += ["--formula", formula(chance, heading.count(","))]
    ends_clearly(run, command, *options, *chance.choice(STUDY_OPTIONS), *["--json"] * (chance.random() < 0.2))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(COUNT))
def test_a_damaged_model_or_proof(run, seed):
    chance = random.Random(seed)
    kind = chance.choice(["logistic", "perceptron", "mlp", "proof", "proof"])
    text = (FIXTURES / f"{kind}-v{(version := chance.choice([1, 2]))}.json").read_text(encoding="utf-8")
    Path("file.json").write_text(json.dumps(document := damaged(json.loads(text), chance)))
    if kind != "proof":
        # Format 1 has no checksum, so one number there can pass for another.
        allowed = (2,) if version == 2 and document != json.loads(text) else (0, 2)
        assert run("predict", "file.json", "quasi_separation.csv").code in allowed
        return
    ended = run("verify", "file.json", "churn.csv")
    assert ended.code in (1, 2) or "is quasi-complete, and 11 of 445 rows" in ended.out
