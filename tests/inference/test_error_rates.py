"""A quick, seeded subset of benchmarks/error_rates.py. Each bound is 5% plus three binomial standard errors."""

import importlib
from pathlib import Path

import pytest

PEER_CLAIMS = ["statsmodels", "scikit-learn CV AUC", "p < 0.05"]


@pytest.mark.parametrize(
    ("part", "design", "has_effect", "run_count"),
    [
        ("inference", "3 of 30 groups treated", False, 100),
        ("inference", "a repeated `patient_id`", True, 100),
        ("inference", "overdispersed trials", False, 100),
        ("held-out", "overdispersed trials", False, 60),
        ("probes", "200 × 64", False, 40),
    ],
)
def test_claims_are_wrong_no_more_often_than_stated(monkeypatch, part, design, has_effect, run_count):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    rates = importlib.import_module("error_rates").measure_error_rates(part, design, has_effect, run_count, seed=0)
    own_rates = rates.drop(PEER_CLAIMS, errors="ignore")
    assert own_rates.notna().all()
    assert own_rates.max() <= 0.05 + 3 * (0.05 * 0.95 / run_count) ** 0.5, own_rates
    if part == "inference":
        assert rates["statsmodels"] > own_rates["coefficient"]  # so the simulation can detect a wrong claim
