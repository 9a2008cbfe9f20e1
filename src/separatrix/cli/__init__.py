"""The command line. Each command imports what it needs when it runs, so that small jobs start quickly."""

import atexit
import functools
import gc
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any

import typer

from separatrix import __version__
from separatrix.cli import analyze, check, demo, fit, play, predict, verify
from separatrix.cli.terminal import say_on_stderr, showing_progress
from separatrix.errors import InputError, in_a_shell

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _ending_clearly(command: Callable[..., None]) -> Callable[..., None]:
    """Each failure that is no bug gets one line and its exit status. Typer would give a closed pipe the status 1."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        try:
            command(**arguments)
            sys.stdout.flush()
            return
        except InputError as error:
            message = str(error)
        except MemoryError:
            message = "This job does not fit in memory. Use fewer rows or columns, or a folder of Parquet files."
        except OSError as error:
            # Python would fail again when it flushes the rest at exit.
            with suppress(OSError):
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if isinstance(error, BrokenPipeError):  # the reader has gone, as `head` does
                sys.exit(141)
            message = f"Cannot use {error.filename or 'the output'}: {error.strerror or error}."
        say_on_stderr(f"Error: {message}")
        sys.exit(2)

    return run


for command in (demo.demo, analyze.analyze, fit.fit, predict.predict, check.check, verify.verify, play.play):
    app.command()(_ending_clearly(command))


def _print_version(asked: bool) -> None:
    if asked:
        print(f"separatrix {__version__}")
        raise typer.Exit


@app.callback()
def _separatrix(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Can a line separate your classes? If not, why, and what is the smallest thing that can?"""


def main(arguments: list[str] | None = None) -> None:
    token = in_a_shell.set(True)
    atexit.register(gc.freeze)  # a last search for garbage would only delay the exit
    if threading.current_thread() is threading.main_thread():
        # Unwinding, as after Ctrl-C, removes a file that is half written.
        for number in signal.valid_signals() & {signal.SIGTERM, getattr(signal, "SIGHUP", None)}:
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, lambda received, _: sys.exit(128 + received))
    if threads := os.environ.get("SEPARATRIX_THREADS", "").lstrip("0"):
        os.environ.setdefault("POLARS_MAX_THREADS", threads)
    try:
        with showing_progress():
            # On Windows, Typer would expand a quoted glob itself.
            app(arguments, prog_name="separatrix", windows_expand_args=False)
    finally:
        in_a_shell.reset(token)
