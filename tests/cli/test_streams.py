"""What happens to the output when a pipe closes, a disk fills, or the process is told to end."""

import subprocess
import sys
import time
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these need the devices and signals of Linux")
COMMAND = [sys.executable, "-m", "separatrix"]
PREDICT = [*COMMAND, "predict", str(Path(__file__).parents[1] / "fixtures" / "logistic-v2.json")]


@pytest.fixture
def new_rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("new.csv").write_text("plan\n" + "basic\nplus\n" * 10_000)
    return "new.csv"


def test_a_reader_that_leaves_early_is_no_error(new_rows):
    with subprocess.Popen([*PREDICT, new_rows], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"plan,prediction")
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.parametrize("command", [[*PREDICT, "new.csv"], [*COMMAND, "check", "xor"]])
def test_a_full_disk_gets_one_line(new_rows, command):
    with Path("/dev/full").open("w") as full:
        ended = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert (ended.returncode, ended.stderr) == (2, "Error: Cannot use the output: No space left on device.\n")


def test_standard_output_by_name_is_appended_to(new_rows):
    Path("log").write_text("earlier\n")
    with Path("log").open("a") as log:
        subprocess.run([*PREDICT, new_rows, "--out", "/dev/stdout"], stdout=log, check=True)
    assert Path("log").read_text().startswith("earlier\nplan,prediction")


def test_being_told_to_end_leaves_no_partial_file(tmp_path):
    with subprocess.Popen([*PREDICT, "-", "--out", tmp_path / "out.csv"], stdin=subprocess.PIPE) as process:
        while not any(tmp_path.iterdir()):
            assert process.poll() is None
            time.sleep(0.02)
        process.terminate()
        assert process.wait() == 143
    assert not any(tmp_path.iterdir())


def test_a_failure_leaves_no_file_and_the_input_is_never_replaced(run):
    Path("new.csv").write_text(content := "plan,n\n" + "basic,1\n" * 20 + "basic,1,2\n")
    before = set(Path().iterdir())
    assert "row 21" in run(*PREDICT[3:], "new.csv", "--out", "out.csv").err
    assert run(*PREDICT[3:], "new.csv", "--out", "new.csv").code == 2
    assert (set(Path().iterdir()), Path("new.csv").read_text()) == (before, content)
