"""What a format's reader is asked for."""

import functools
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import polars as pl

from separatrix.errors import InputError
from separatrix.tables.features import FeatureSpec
from separatrix.tables.legacy_rules import LegacyRule
from separatrix.tables.options import ReadOptions
from separatrix.tables.quoting import printable

_CELLS_PER_BATCH = 1 << 20
_FEWEST_ROWS_PER_BATCH = 256
_get_first_process_id = functools.cache(os.getpid)
_POLARS_TIMEOUT_SECONDS = 5


@dataclass(frozen=True)
class Request:
    name: str
    options: ReadOptions
    model: FeatureSpec | None
    in_batches: bool

    @property
    def expected(self) -> list[str]:
        """The columns that the model needs. Their names give away the header of even a tiny file."""
        return [variable.name for variable in self.model.variables] if self.model else []

    def has_rule(self, rule: LegacyRule) -> bool:
        return rule in self.options.legacy_rules


def rows_per_batch(width: int) -> int:
    return max(_FEWEST_ROWS_PER_BATCH, _CELLS_PER_BATCH // max(width, 1))


def require_own_process() -> None:
    """Polars would wait forever for the threads that a fork left behind."""
    process_id = os.getpid()
    if _get_first_process_id() != process_id or not _is_polars_responsive(process_id):
        raise InputError(
            "A table cannot be read in a process that was forked after its parent had used Polars. Start the workers "
            "with multiprocessing.get_context('spawn'), or pass them arrays."
        )


@functools.cache
def _is_polars_responsive(process_id: int) -> bool:
    """The user's own calls may have started the thread pool before a fork, and only a query can show that."""
    query = pl.LazyFrame({"a": [process_id]}).select(pl.col("a").min(), b=pl.col("a").max())
    thread = threading.Thread(target=query.collect, daemon=True)
    thread.start()
    thread.join(_POLARS_TIMEOUT_SECONDS)
    return not thread.is_alive()


@contextmanager
def reading_as(form: str, name: str) -> Iterator[None]:
    """Turn a library's failure on damaged bytes, whichever exception it picks for that, into one message."""
    try:
        yield
    except InputError, MemoryError, KeyboardInterrupt, SystemExit, GeneratorExit:
        raise
    except BaseException as error:  # a panic in a library written in Rust is not an Exception
        detail = printable(str(error).strip().partition("\n")[0][:200]).rstrip(".") or type(error).__name__
        raise InputError(f"Cannot read {name} as {form}: {detail}.") from error
