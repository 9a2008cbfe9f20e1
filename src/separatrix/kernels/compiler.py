"""Compiling kernels once, and finding them again in later processes."""

import contextlib
import functools
import hashlib
import inspect
import os
import pickle
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import event
from numba.extending import register_jitable

from separatrix import kernels, progress
from separatrix.kernels.lowering import INLINED, OPTIONS, rows, scalar, turns  # noqa: F401 (they register themselves)
from separatrix.maths import activations, logistic

_dispatchers: dict[Callable[..., Any], Any] = {}
_registered: set[Callable[..., Any]] = set()
_lock = threading.Lock()


class _Announcer(event.Listener):  # type: ignore[misc]
    """Says once why the first call is slow. A kernel that comes from the cache raises no event."""

    announced = False

    def on_start(self, compilation: Any) -> None:
        if not self.announced and compilation.data["dispatcher"] in _dispatchers.values():
            self.announced = True
            progress.notice("Compiling for this machine; later runs reuse the result.")

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Announcer())


@functools.cache
def _cache_folder() -> str:
    """A folder named after all the code that kernels can call.

    Numba watches only the kernel's own file, so it would serve stale code after a change to a helper.
    """
    package = Path(__file__).parent.parent
    digest = hashlib.sha256(sys.version.encode())
    for layer in ("maths", "kernels", "training"):
        for source in sorted((package / layer).rglob("*.py")):
            digest.update(source.read_bytes())
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("separatrix")
    return str(Path(root) / digest.hexdigest()[:16])


def _register_helpers() -> None:
    formulas: list[Callable[..., Any]] = [
        function for module in (logistic, activations) for _, function in inspect.getmembers(module, inspect.isfunction)
    ]
    for function in {*formulas, *kernels.helpers} - _registered:
        # Only what is inlined lets the loop around it run several numbers at a time.
        register_jitable(**INLINED)(function)
        _registered.add(function)


def _compile(function: Callable[..., Any]) -> Any:
    _register_helpers()
    dispatcher = numba.njit(nogil=True, **OPTIONS)(function)
    if dispatcher is function:  # NUMBA_DISABLE_JIT is set
        return function
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _cache_folder()
    try:
        # With nowhere to write, each process compiles for itself.
        with contextlib.suppress(RuntimeError):
            dispatcher.enable_caching()
    finally:
        numba.config.CACHE_DIR = users_folder
    return dispatcher


def call_compiled(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    if function not in _dispatchers:
        with _lock:
            if function not in _dispatchers:
                _dispatchers[function] = _compile(function)
    try:
        return _dispatchers[function](*arguments, **keywords)
    except EOFError, pickle.UnpicklingError:
        # A crash left a cache file empty or truncated. Recompiling writes a new index.
        _dispatchers[function].recompile()
        return _dispatchers[function](*arguments, **keywords)
    except OSError:
        # The cache is full. A kernel is saved after it is compiled and before it runs, so it can be called now.
        return _dispatchers[function](*arguments, **keywords)
