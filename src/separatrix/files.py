"""Writing a file so that it is either complete or untouched."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from separatrix.errors import InputError


def require_writable(path: str | os.PathLike[str]) -> None:
    try:
        if Path(path).is_dir():
            raise InputError(f"Cannot write {path}: it is a folder.")
        if not Path(path).resolve().parent.is_dir():
            raise InputError(f"Cannot write {path}: the folder {Path(path).parent} does not exist.")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


@contextmanager
def writing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` if the block succeeds."""
    require_writable(path)
    target = Path(path).resolve()
    scratch = target.with_name(f".{secrets.token_hex(6)}{target.suffix}")
    try:
        if _is_a_stream(Path(path)):
            with Path(path).open("ab") as file:
                yield file
            return
        with scratch.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def _is_a_stream(path: Path) -> bool:
    """Renaming over a device or a pipe would destroy it; over /dev/stdout, the file that the shell has opened."""
    is_a_descriptor = re.match(r"/dev/(std(out|err)$|fd/)|/proc/[^/]+/fd/", os.path.abspath(path))  # noqa: PTH100
    return bool(is_a_descriptor) or path.is_char_device() or path.is_fifo()


def write_text(path: str | os.PathLike[str], text: str) -> None:
    with writing(path) as file:
        file.write(text.encode())
