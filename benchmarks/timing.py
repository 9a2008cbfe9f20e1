"""Timing us and the peers in turn, and printing the ratio."""

import multiprocessing
import signal
import subprocess
import time
import tracemalloc
import warnings


def best_time(work, seconds=1.5, least=2):
    """The quickest of several runs, and the result. A run that outlasts `seconds` by far is not repeated."""
    times = []
    while sum(times) < seconds or (len(times) < least and sum(times) < 4 * seconds):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def peak_bytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def process_time(command, repeats=3, **options):
    def run():
        return subprocess.run(command, check=True, capture_output=True, **options)

    return min(best_time(run, 0.01, 1)[0] for _ in range(repeats))


def in_child(work):
    """Run a peer in a forked process, so that its thread pools never meet ours. None if it ran out of time.

    `work` is given a function that sets how many more seconds it may take.
    """
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def run():
        warnings.simplefilter("ignore")
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        sender.send(work(lambda seconds: signal.setitimer(signal.ITIMER_REAL, seconds)))

    child = multiprocessing.get_context("fork").Process(target=run)
    child.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        return None
    finally:
        child.join()


def duration(seconds):
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{seconds / size:.3g} {unit}"


def report(work, ours, peer_name, peer, target=None, note=""):
    ratio = peer / ours
    verdict = "" if target is None else f" (target {target}{'' if ratio >= target else ', MISSED'})"
    print(
        f"{work}: {duration(ours)}; {peer_name} {duration(peer)}; {ratio:.1f}x{verdict}{'; ' if note else ''}{note}",
        flush=True,
    )
