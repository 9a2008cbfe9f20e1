"""One level of parallelism: our own thread pool, with BLAS held to one thread inside it.

Work is cut up by the shape of the data and added up in order, so the thread count never changes a result.
"""

import contextvars
import functools
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from threadpoolctl import ThreadpoolController

_may_spread = contextvars.ContextVar("may_spread", default=True)


def thread_count() -> int:
    """joblib and Dask set OMP_NUM_THREADS in their workers to share the cores out, so it is obeyed."""
    for variable in ("SEPARATRIX_THREADS", "OMP_NUM_THREADS"):
        if os.environ.get(variable, "").isdigit():
            return max(1, int(os.environ[variable]))
    return os.process_cpu_count() or 1


@functools.cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Keyed by process, because a forked child inherits the pool but none of its threads."""
    return ThreadPoolExecutor(threads, "separatrix")


def _with_own_limit[Item, Result](work: Callable[[Item], Result], item: Item) -> Result:
    with _own_limit:
        return work(item)


def in_order[Item, Result](work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Like `map`, on several threads, with only a few results waiting at any time."""
    if len(items) == 1 or not _may_spread.get() or (threads := thread_count()) == 1:
        yield from map(work, items)
        return
    pool = _pool(threads, os.getpid())
    waiting: deque[Future[Result]] = deque()
    try:
        for item in items:
            with on_this_thread():
                context = contextvars.copy_context()  # it also carries NumPy's error state to the worker
            waiting.append(pool.submit(context.run, _with_own_limit, work, item))
            if len(waiting) > threads + 1:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        for future in waiting:
            future.cancel()


@contextmanager
def on_this_thread() -> Iterator[None]:
    """For work that is already one of several side by side."""
    token = _may_spread.set(False)
    try:
        yield
    finally:
        _may_spread.reset(token)


@functools.cache
def _blas_libraries(per_thread: bool, scipy_is_loaded: bool) -> list[Any]:
    """Looked up again once SciPy has brought its own BLAS. With MKL or OpenMP, each thread has a count of its own."""
    return [
        library
        for library in ThreadpoolController().select(user_api="blas").lib_controllers
        if per_thread == (library.internal_api == "mkl" or getattr(library, "threading_layer", "") == "openmp")
    ]


def _set_threads(library: Any, count: int) -> None:
    library.set_num_threads(count)
    # Otherwise threadpoolctl would ignore every other thread, and the last caller to leave may be one of those.
    getattr(library, "clear_controlling_thread", lambda: None)()


class _BlasLimit:
    """The first caller to enter sets the count to one, and the last to leave restores it."""

    def __init__(self, per_thread: bool) -> None:
        self.per_thread, self.lock, self.callers = per_thread, threading.Lock(), 0
        self.earlier: dict[str, tuple[Any, int]] = {}

    def __enter__(self) -> None:
        with self.lock:
            self.callers += 1
            for library in _blas_libraries(self.per_thread, "scipy.linalg" in sys.modules):
                if library.filepath not in self.earlier:
                    self.earlier[library.filepath] = (library, library.num_threads)
                    _set_threads(library, 1)

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.callers -= 1
            while self.earlier and not self.callers:
                _set_threads(*self.earlier.popitem()[1])


class _OwnBlasLimit(_BlasLimit, threading.local):
    """Each thread sees its own."""


_shared_limit, _own_limit = _BlasLimit(per_thread=False), _OwnBlasLimit(per_thread=True)
if hasattr(os, "register_at_fork"):
    # Another thread may hold the lock at the moment of the fork, and it would never release the child's copy.
    os.register_at_fork(after_in_child=lambda: setattr(_shared_limit, "lock", threading.Lock()))


@contextmanager
def serial_blas() -> Iterator[None]:
    with _shared_limit, _own_limit:
        yield
