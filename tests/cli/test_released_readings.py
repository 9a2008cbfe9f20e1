"""Models and proofs of format 2 keep their reading. Release 0.2.0 wrote the files in fixtures/reading-v2."""

import io
from pathlib import Path

import pandas as pd
import pytest

import separatrix as sx

FIXTURES = Path(__file__).parents[1] / "fixtures" / "reading-v2"
CASES = ["cells", "formula", "arguments"]


@pytest.mark.parametrize("case", CASES)
def test_released_proof_still_verifies(run, case):
    result = run("verify", FIXTURES / f"{case}-proof.json", FIXTURES / "table.csv", "--json").json
    assert result["holds"]


@pytest.mark.parametrize("is_saved_again", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_released_model_gives_its_released_predictions(run, case, is_saved_again):
    model_path = FIXTURES / f"{case}-model.json"
    if is_saved_again:
        sx.save(sx.load(model_path), "model.json")
        model_path = "model.json"
    actual = pd.read_csv(io.StringIO(run("predict", model_path, FIXTURES / "new.csv").out))
    pd.testing.assert_frame_equal(actual, pd.read_csv(FIXTURES / f"{case}-predictions.csv"), rtol=1e-12)
