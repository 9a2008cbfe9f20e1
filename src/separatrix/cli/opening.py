"""The first steps of every command: checking its outputs, and reading its data."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from separatrix.cli.terminal import say
from separatrix.errors import InputError
from separatrix.files import require_writable
from separatrix.tables.options import ReadOptions

if TYPE_CHECKING:
    from separatrix.tables.dataset import Dataset


def guard_outputs(inputs: Sequence[str | Path | None], outputs: Sequence[Path | None]) -> None:
    """Before any work is done: each output can be written, and is neither an input nor another output."""
    from separatrix.tables.formats.parquet import parquet_files

    read = [path for source in inputs if source for path in parquet_files(source) or [Path(source)]]
    written = [path for path in outputs if path is not None]
    for path in written:
        require_writable(path)
        if path.is_file() and any(source.is_file() and path.samefile(source) for source in read):
            raise InputError(f"Cannot write {path}: it is an input of this command. Name another file.")
    if len({path.resolve() for path in written}) < len(written):
        raise InputError("Two outputs have the same name, so one would replace the other.")


@contextmanager
def opened(
    source: str, options: ReadOptions, quiet: bool, scheduler: str | None = None, lazy: bool = False
) -> Iterator[Dataset]:
    """Read the data and say what was read. With `lazy`, a folder or glob of Parquet files is left to Dask."""
    from separatrix.tables.formats.parquet import parquet_files
    from separatrix.tables.loading import read_dataset
    from separatrix.views.reading import reading_lines

    is_parquet = lazy and (bool(scheduler) or not Path(source).is_file()) and bool(parquet_files(source))
    if scheduler and not is_parquet:
        raise InputError("--scheduler is for Parquet files, which the workers read for themselves.")
    with _cluster(scheduler):
        dataset = read_dataset(source, options, lazy=is_parquet and find_spec("dask") is not None)
        if not quiet:
            say([*reading_lines(dataset), ""])
        yield dataset


@contextmanager
def _cluster(address: str | None) -> Iterator[None]:
    if address is None:
        yield
        return
    if find_spec("distributed") is None:
        raise InputError("--scheduler needs Dask. Install separatrix with its extra: pip install '.[dask]'.")
    from distributed import Client

    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answered at {address}.") from error
    with client:
        yield
