"""What an exported site needs besides our own files: Pyodide, and wheels that were built for it."""

import shutil
import subprocess
import sys
import tarfile
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import platformdirs

from separatrix import progress
from separatrix.errors import InputError

PYODIDE = "314.0.8"
PUBLIC_PYODIDE = f"https://cdn.jsdelivr.net/pyodide/v{PYODIDE}/full/"
_PYODIDE_FILES = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip", "pyodide-lock.json")
_PLATFORM = ("--platform", "pyemscripten_2026_0_wasm32", "--python-version", "3.14")
_WHEELS = ("numpy==2.6.0", "python-flint==0.9.0", "msgspec==0.23.0")


def wheels() -> list[Path]:
    def download(folder: Path) -> None:
        wanted = "--no-deps", "--only-binary=:all:", *_PLATFORM, *_WHEELS
        _run("pip", [sys.executable, "-m", "pip", "download", "--quiet", *wanted], folder)

    return sorted(_cached("-".join(_WHEELS).replace("==", ""), download).glob("*.whl"))


def pyodide_files(folder: Path | None) -> list[Path]:
    """From this folder, or else by npm."""

    def download(into: Path) -> None:
        if (npm := shutil.which("npm")) is None:
            raise InputError(f"--offline needs npm. Or unpack Pyodide {PYODIDE}, and name its folder with --pyodide.")
        _run("npm", [npm, "pack", "--silent", f"pyodide@{PYODIDE}"], into)
        with tarfile.open(packed := next(into.glob("*.tgz"))) as archive:
            for name in _PYODIDE_FILES:
                (into / name).write_bytes(archive.extractfile(f"package/{name}").read())  # type: ignore[union-attr]
        packed.unlink()

    paths = [(folder or _cached(f"pyodide{PYODIDE}", download)) / name for name in _PYODIDE_FILES]
    if missing := [path.name for path in paths if not path.is_file()]:
        raise InputError(f"{paths[0].parent} is not a copy of Pyodide {PYODIDE}: it has no {missing[0]}.")
    return paths


def _cached(name: str, download: Callable[[Path], None]) -> Path:
    """A download takes its place only once it is complete."""
    cache = platformdirs.user_cache_path("separatrix", ensure_exists=True)
    if not (folder := cache / name).is_dir():
        progress.notice("Downloading what the browser needs. Later exports reuse it.")
        with TemporaryDirectory(dir=cache) as scratch:
            (fresh := Path(scratch) / name).mkdir()
            download(fresh)
            if not folder.is_dir():
                fresh.rename(folder)
    return folder


def _run(tool: str, command: list[str], folder: Path) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        said = done.stderr.strip().splitlines()[-1:]
        raise InputError(
            " ".join([f"{tool} could not download what the browser needs. Check the internet connection.", *said])
        )
