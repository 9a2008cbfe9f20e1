"""`separatrix demo`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from separatrix.cli.terminal import say
from separatrix.errors import InputError
from separatrix.files import write_text
from separatrix.views.lines import Heading, Verbatim


def demo(
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the pictures and the report.")] = Path(
        "separatrix-demo"
    ),
) -> None:
    """Tell the story of XOR, in the terminal and in pictures."""
    from separatrix.cli.demo.story import screens

    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {out}: {error.strerror}.") from error
    for screen in screens():
        say(screen.lines)
        if screen.scenes:
            from separatrix.views.plots.figure import save_scenes

            save_scenes(screen.scenes, out / screen.file)
            say([f"Picture: {out / screen.file}"])
        say([""])
    say(_report_lines(out / "xor-report.html"))


def _report_lines(path: Path) -> list[str]:
    from separatrix.explain.analysis import analyze_dataset
    from separatrix.tables.loading import read_dataset
    from separatrix.views.answer import answer
    from separatrix.views.recipe import ShellRecipe
    from separatrix.views.report import render_report

    analysis = analyze_dataset(read_dataset("xor"))
    write_text(path, render_report(analysis, ShellRecipe("xor", analysis.dataset.options)))
    return [
        Heading("6. Your turn"),
        f"One command asks all this of any table. Of XOR it says: {answer(analysis)}",
        "",
        Verbatim("  separatrix analyze your-file.csv --out report.html"),
        "",
        f"Open the report on XOR: {path}",
    ]
