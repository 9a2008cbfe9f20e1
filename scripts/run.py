"""Set up a virtual environment, and run the demo or the tests in it. It needs only Python 3.14+ and pip.

python3 scripts/run.py demo [--out DIR]
python3 scripts/run.py test [PYTEST OPTIONS]
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent


def environment(name, extras=""):
    """The Python of an environment with the project installed. It is set up again when pyproject.toml changes."""
    folder = PROJECT / name
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    needs, installed = (PROJECT / "pyproject.toml").read_bytes(), folder / "installed.toml"
    if not (installed.exists() and installed.read_bytes() == needs):
        print(f"Installing into {name}, which takes a minute or two.", file=sys.stderr)
        venv.create(folder, with_pip=True, symlinks=os.name != "nt")
        if subprocess.call([python, "-m", "pip", "install", "--quiet", "--editable", f".{extras}"], cwd=PROJECT):
            sys.exit("The installation failed; pip's message is above.")
        installed.write_bytes(needs)
    return python


def main(job=None, *options):
    if sys.version_info < (3, 14):  # noqa: UP036 (this script runs before pip can say so)
        return "separatrix needs Python 3.14 or later."
    if job == "demo":
        return subprocess.call([environment(".venv"), "-m", "separatrix", "demo", *options])
    if job == "test":
        pytest = [environment(".venv-test", "[test]"), "-m", "pytest", "--quiet", "--numprocesses=2", "--dist=loadfile"]
        return subprocess.call([*pytest, *options], cwd=PROJECT)
    return __doc__


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
