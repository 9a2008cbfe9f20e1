"""The command, or the Python, that repeats a result. Both are written from the options that made it."""

import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from separatrix.errors import flag_name
from separatrix.tables.options import ReadOptions

_SAVED_INPUT = "data.csv"


@dataclass(frozen=True)
class Step:
    """`options` are added to those that the data was read with, or take their place."""

    command: str  # "analyze", "fit" or "check"
    options: dict[str, Any] = field(default_factory=dict)

    def given(self, reading: ReadOptions) -> dict[str, Any]:
        given = reading.given() | self.options
        return {name: value for name, value in given.items() if value is not None and value != ()}


@dataclass(frozen=True)
class ShellRecipe:
    source: str
    reading: ReadOptions
    language = "shell"

    @property
    def note(self) -> str:
        """A pipe can be read only once."""
        is_pipe = self.source == "-" or self.source.startswith(("/dev/", "/proc/")) or Path(self.source).is_fifo()
        return f"The input came through a pipe, so save it as {_SAVED_INPUT} first." * is_pipe

    def text(self, step: Step) -> str:
        source = _SAVED_INPUT if self.note else "./" * self.source.startswith("-") + self.source
        words = ["separatrix", step.command, source]
        for name, value in step.given(self.reading).items():
            if isinstance(value, bool):
                words.append(f"--{'no-' * (not value)}{flag_name(name)}")
                continue
            for item in value if isinstance(value, tuple) else (value,):
                words += [f"--{flag_name(name)}", "=".join(item) if isinstance(item, tuple) else str(item)]
        return shlex.join(words)


@dataclass(frozen=True)
class PythonRecipe:
    data: str  # what stands for the data in a call, such as "frame"
    reading: ReadOptions
    vectors: tuple[str, ...] = ()  # the options that were given as a value for each row
    has_weights: bool = False
    language = "python"
    note = ""

    def text(self, step: Step) -> str:
        given = step.given(self.reading)
        if step.command == "check":
            rows = "report.X, report.y" + ", report.sample_weight" * self.has_weights
            return f"print(sx.check({rows}))"
        if given.get("hidden") == "smallest":
            return f"sx.smallest_network(report.X, report.y, random_state={self.reading.seed})"
        intervals = given.pop("intervals", None)
        keywords = {name: repr(value) for name, value in given.items()}
        keywords |= {name: name.replace("target", "y") for name in self.vectors}
        call = f"sx.{step.command}({', '.join([self.data, *(f'{name}={value}' for name, value in keywords.items())])})"
        if step.command == "analyze":
            return f"report = {call}"
        if "cv" in given:
            return f"{call}.held_out_"
        return call if given.keys() & {"model", "hidden"} else f"{call}.summary({repr(intervals) if intervals else ''})"


type Recipe = ShellRecipe | PythonRecipe
