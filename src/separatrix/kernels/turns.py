"""Sharing short tasks among the threads that run one kernel, where a thread pool would be too slow to hand them out.

The tasks are numbered, and come in rounds of equal size. A round starts when the one before has ended. A thread only
waits for one that is at work, and leaves if that takes long. So any number of threads finish the job, and a busy
machine wastes little time. Which thread does a task must not change its result.
"""

import threading

import numpy as np

from separatrix.arrays import Indices
from separatrix.kernels import helper

_SPACING = 16  # keeps the counters in different cache lines
_lock = threading.Lock()


def new_counters(round_size: int) -> Indices:
    """The first counts the finished tasks. The others count how often each place in a round has been taken."""
    return np.zeros(_SPACING * (1 + round_size), np.int64)


def atomic_read(counters: Indices, place: int) -> int:
    return int(counters[place])


def atomic_step(counters: Indices, place: int, expected: int) -> bool:
    """Add 1, unless another thread has changed the counter from the expected value."""
    with _lock:
        is_unchanged = bool(counters[place] == expected)
        counters[place] += is_unchanged
    return is_unchanged


@helper
def take_task(counters: Indices, own_place: int, rounds: int, patience: int) -> int:
    """The number of this thread's next task, or −1 if it should leave. `patience` is roughly in nanoseconds.

    A thread tries its own place in each round first, because that task's data is still in its cache.
    """
    size = len(counters) // _SPACING - 1
    for attempt in range(patience // 8):
        current, place = atomic_read(counters, 0) // size, (own_place + attempt) % size
        if current == rounds:
            break
        for each in (own_place, place):
            counter = _SPACING * (1 + each)
            if atomic_read(counters, counter) == current and atomic_step(counters, counter, current):
                return current * size + each
    return -1


@helper
def end_task(counters: Indices) -> None:
    while not atomic_step(counters, 0, atomic_read(counters, 0)):
        pass
