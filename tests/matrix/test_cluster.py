import json
import os
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import separatrix as sx
from separatrix import progress
from separatrix.cli import main


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    X = random.normal(size=(60_000, 6))
    return X, X @ np.arange(6) / 4 + random.logistic(size=60_000) > 0


def test_the_command_line_fits_and_checks_a_folder_of_parquet_on_a_cluster(client, table, tmp_path, capsys):
    X, y = table
    for number, part in enumerate(np.array_split(np.argsort(y), 4)):
        pd.DataFrame(X[part]).add_prefix("x").assign(y=y[part]).to_parquet(tmp_path / f"{number}.parquet")

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main([*arguments, "--scheduler", client.scheduler.address, "--json"])
        assert ended.value.code == 0
        return json.loads(capsys.readouterr().out)

    estimates = [term["estimate"] for term in run("fit", str(tmp_path))["coefficients"].values()]
    np.testing.assert_allclose(estimates[1:], sx.LogisticRegression().fit(X, y).coef_[0], atol=1e-6)
    assert run("check", str(Path(tmp_path, "*.parquet")))["verdict"] == "overlap"


def test_a_worker_that_stops_in_the_middle_of_a_fit_changes_nothing(client, table):
    X, y = table
    rows, stopped = da.from_array(X, (10_000, -1)), []

    def stop_a_worker(activity, share_done):
        if activity == "Fitting":
            stopped.append(activity)
        # The sample is fitted in this process first, so wait for a step that has come from the workers.
        if len(stopped) == steps - 1:
            address, process = next(iter(client.run(os.getpid).items()))
            os.kill(process, 9)
            stopped.append(address)

    with client.as_current(), client.cluster.get_client() as default:
        heard = []
        with progress.listening(lambda activity, share_done: heard.append(activity)):
            expected = sx.LogisticRegression(C=1).fit(rows, y)
        steps = heard.count("Fitting")
        with progress.listening(stop_a_worker):
            found = sx.LogisticRegression(C=1).fit(rows, y)
        assert stopped[steps - 1].startswith("tcp://127.0.0.1") and stopped[steps - 1] not in default.nthreads()
    np.testing.assert_allclose(found.coef_, expected.coef_, rtol=0, atol=1e-13)
