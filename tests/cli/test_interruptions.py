"""A damaged kernel cache, a hangup and a fork each end cleanly."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(("suffix", "kept_bytes"), [("nbi", 0), ("nbc", 50)])
def test_damaged_kernel_cache_is_rebuilt(tmp_path, suffix, kept_bytes):
    script = tmp_path / "kernel.py"
    script.write_text(
        "from separatrix.kernels.compiler import call_compiled\ndef double(x):\n    return 2 * x\n"
        "print(call_compiled(double, 21))"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    subprocess.run([sys.executable, script], env=environment, check=True)
    (path,) = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(path.read_bytes()[:kept_bytes])
    assert subprocess.check_output([sys.executable, script], env=environment, text=True) == "42\n"


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGHUP")
def test_hangup_leaves_no_partial_file(tmp_path):
    os.mkfifo(pipe_path := tmp_path / "input")
    (output_directory := tmp_path / "output").mkdir()
    model_path = Path(__file__).parents[1] / "fixtures" / "logistic-v2.json"
    command = [
        sys.executable,
        "-m",
        "separatrix",
        "predict",
        model_path,
        pipe_path,
        "--out",
        output_directory / "p.csv",
    ]
    with subprocess.Popen(command) as process, pipe_path.open("w"):  # opens once the command reads its input
        assert len(list(output_directory.iterdir())) == 1
        process.send_signal(signal.SIGHUP)
        assert process.wait() == 128 + signal.SIGHUP
    assert not list(output_directory.iterdir())


@pytest.mark.skipif(os.name == "nt", reason="Windows has no fork")
def test_fork_after_a_polars_query_is_an_error():
    script = """
import os
import polars as pl
frame = pl.DataFrame({"g": ["a", "b"] * 5, "y": [0, 0, 1, 1, 1] * 2})
frame.lazy().group_by("g").len().collect()
if os.fork():
    os.wait()
else:
    import separatrix as sx
    from separatrix.tables.formats import request
    request._POLARS_TIMEOUT_SECONDS = 0.2
    try:
        sx.fit(frame)
    except sx.InputError as error:
        print(error, flush=True)
    os._exit(0)
"""
    assert "spawn" in subprocess.check_output([sys.executable, "-W", "ignore", "-c", script], text=True, timeout=60)


def test_covariance_file_escapes_control_characters(run):
    Path("table.csv").write_text("g,y\n" + "a,0\na,1\na,1\n\x1b[2Jb,0\n\x1b[2Jb,1\n" * 4)
    assert run("fit", "table.csv", "--covariance", "out.csv").code == 0
    assert r"g=\x1b[2Jb" in Path("out.csv").read_text()
