"""What an estimator tells its caller during a fit: warnings, and the output of `verbose`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from separatrix import progress
from separatrix.errors import warn_caller
from separatrix.tables.quoting import counted
from separatrix.training.result import History

type WarningMessages = Mapping[type[Warning], str]


def issue_warnings(messages: WarningMessages) -> None:
    for category, message in messages.items():
        warn_caller(message, category)


def merge_warnings(messages_by_target: Iterable[tuple[str, WarningMessages]]) -> WarningMessages:
    """Return one message of each category: that of the first target, and the number of others."""
    messages_by_category = defaultdict(list)
    for target, messages in messages_by_target:
        for category, message in messages.items():
            messages_by_category[category].append(f"For {target}: {message}")
    merged = {}
    for category, (first, *others) in messages_by_category.items():
        merged[category] = first
        if others:
            merged[category] += f" The same kind of warning holds for {counted(len(others), 'more target')}."
    return merged


@contextmanager
def print_progress(verbose: int) -> Iterator[None]:
    """With `verbose`, print each activity of the fit when it starts, and at each tenth of its budget."""
    if not verbose:
        yield
        return
    printed_lines = set()

    def print_line(activity: str, fraction_done: float | None) -> None:
        line = activity if fraction_done is None else f"{activity}: {10 * int(10 * fraction_done)}%"
        if line not in printed_lines:
            printed_lines.add(line)
            print(line, flush=True)

    with progress.listening(print_line):
        yield


def print_history(history: History, first_iteration: int = 1) -> None:
    """Print the loss after each iteration from `first_iteration` on. A curve may start with the initial loss."""
    losses = history.losses[max(len(history.losses) - history.epochs, 0) :]
    for iteration, loss in enumerate(losses[first_iteration - 1 :], first_iteration):
        print(f"Iteration {iteration}: loss {loss:.6g}")
