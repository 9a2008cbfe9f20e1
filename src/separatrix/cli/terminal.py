"""Results to standard output; progress and warnings to standard error."""

import codecs
import json
import math
import shutil
import sys
import textwrap
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TextIO

import typer

from separatrix import progress
from separatrix.tables.quoting import printable
from separatrix.views.lines import Heading, Verbatim

_QUIET_SECONDS = 0.7
_IN_ASCII = {"−": "-", "–": "-", "─": "-", "·": "*", "…": "...", "²": "^2", "≥": ">=", "∞": "inf"}
_IN_ASCII |= {"γ": "gamma", "σ": "sigma", "χ": "chi"}


class _ProgressBar:
    """Appears only once the work has taken a while, and leaves no trace."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._bar: Any = None
        self._shown: tuple[Any, bool] | None = None  # the task, and whether its length is unknown

    def __call__(self, activity: str, share_done: float | None) -> None:
        if (
            time.monotonic() - self._started < _QUIET_SECONDS
            or threading.current_thread() is not threading.main_thread()
        ):
            return
        if self._bar is None:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

            columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
            self._bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._bar.start()
        if self._shown is None or self._shown[1] != (share_done is None):
            for task in self._bar.task_ids:
                self._bar.remove_task(task)
            self._shown = (
                self._bar.add_task(activity, total=None if share_done is None else 1),
                share_done is None,
            )
        self._bar.update(self._shown[0], description=activity, completed=share_done)

    def clear(self) -> None:
        if self._bar is not None:
            self._bar.stop()
        self._started, self._bar, self._shown = time.monotonic(), None, None


_progress_bar = _ProgressBar()


@contextmanager
def showing_progress() -> Iterator[None]:
    try:
        with progress.listening(_progress_bar if sys.stderr.isatty() else None):
            yield
    finally:
        _progress_bar.clear()


def _stand_in(error: UnicodeError) -> tuple[str, int]:
    """For a character that the stream's encoding lacks, as that of a redirect on Windows lacks the minus sign."""
    assert isinstance(error, UnicodeEncodeError)
    character = error.object[error.start]
    return _IN_ASCII.get(character, ascii(character)[1:-1]), error.start + 1


codecs.register_error("separatrix", _stand_in)


def _write(lines: Iterable[str], stream: TextIO) -> None:
    lines = list(lines)
    _progress_bar.clear()
    width = min(shutil.get_terminal_size().columns, 100)
    for line in lines:
        text = printable(line)
        if stream.isatty() and not isinstance(line, Verbatim):
            indent = text[: len(text) - len(text.lstrip())]
            text = textwrap.fill(text, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)
        text = text.encode(stream.encoding or "utf-8", "separatrix").decode(stream.encoding or "utf-8")
        typer.secho(text, file=stream, bold=isinstance(line, Heading) or None)


def say(lines: Iterable[str]) -> None:
    _write(lines, sys.stdout)


def say_on_stderr(*lines: str) -> None:
    _write(lines, sys.stderr)


def say_json(document: dict[str, Any]) -> None:
    _progress_bar.clear()
    print(json.dumps(_strict(document), indent=2, allow_nan=False))


def _strict(value: Any) -> Any:
    """JSON has no infinity and no NaN, so they become null."""
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
