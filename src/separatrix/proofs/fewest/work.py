"""A budget that is counted, not timed, so that the same rows always give the same bounds."""

from dataclasses import dataclass

_CALL = 8e4  # cells that take as long as the overhead of one step


@dataclass
class Work:
    left: float  # in cells; 10⁹ take about half a second

    def spend(self, cells: float, steps: float = 1) -> bool:
        """Whether there was any left."""
        self.left, before = self.left - cells - steps * _CALL, self.left
        return before > 0

    def allows(self, cells: float, steps: float) -> bool:
        return self.left > steps * (cells + _CALL)

    def part(self, share: float) -> Work:
        self.left -= (taken := share * max(self.left, 0))
        return Work(taken)
