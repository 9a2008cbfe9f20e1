"""How long work tells a listener where it stands, without knowing who listens."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

type Listener = Callable[[str, float | None], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report(activity: str, share_done: float | None = None) -> None:
    if listener := _listener.get():
        listener(activity, share_done)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def notice(message: str) -> None:
    """Something that the person waiting should read, whether or not anyone draws a progress bar."""
    print(f"separatrix: {message}", file=sys.stderr)
