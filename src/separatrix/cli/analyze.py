"""`separatrix analyze`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from separatrix.cli.opening import guard_outputs, opened
from separatrix.cli.options import AsJson, Source, reads_a_table
from separatrix.cli.terminal import say, say_json, say_on_stderr
from separatrix.files import write_text
from separatrix.tables.options import ReadOptions


@reads_a_table
def analyze(
    source: Source,
    options: ReadOptions,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write the full report, as one HTML file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Is a line enough, why not, and what is the smallest thing that is?"""
    from separatrix.explain.analysis import analyze_dataset
    from separatrix.views.answer import answer_json, answer_lines
    from separatrix.views.reading import reading_json
    from separatrix.views.recipe import ShellRecipe

    guard_outputs([source], [out])
    with opened(source, options, as_json) as dataset:
        analysis = analyze_dataset(dataset)
    recipe = ShellRecipe(source, options)
    if as_json:
        say_json(reading_json(dataset) | answer_json(analysis, recipe))
    else:
        say(
            [
                *answer_lines(analysis, recipe),
                *([] if out else ["", "For the pictures and the odds ratios, add --out report.html."]),
            ]
        )
    if out:
        from separatrix.views.report import render_report

        write_text(out, render_report(analysis, recipe))
        say_on_stderr(f"Wrote {out}.")
