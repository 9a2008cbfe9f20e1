import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from separatrix.cli import main


@dataclass
class Ended:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs the command line in this process, in a scratch folder that holds copies of the sample files."""
    shutil.copytree(Path(__file__).parents[1] / "data", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(list(map(str, arguments)))
        return Ended(ended.value.code, *capsys.readouterr())

    return run
