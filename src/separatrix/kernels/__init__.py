"""The only place that imports Numba, and it does so on the first call of a kernel.

A kernel is a plain Python function, marked `@kernel`. Kernels are serial and release the interpreter
lock; `matrix.threads` runs them side by side.
"""

import functools
from collections.abc import Callable
from typing import Any

helpers: list[Callable[..., Any]] = []


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Let kernels call this function. Python can still call it as it is."""
    helpers.append(function)
    return function


def kernel[**Arguments, Result](function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    @functools.wraps(function)
    def run(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        from separatrix.kernels.compiler import call_compiled

        result: Result = call_compiled(function, *arguments, **keywords)
        return result

    return run
