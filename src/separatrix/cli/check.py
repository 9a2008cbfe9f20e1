"""`separatrix check`."""

from functools import cache
from pathlib import Path
from typing import Annotated

from typer import Option

from separatrix.cli.opening import guard_outputs, opened
from separatrix.cli.options import AsJson, Scheduler, Source, reads_a_table
from separatrix.cli.terminal import say, say_json, say_on_stderr
from separatrix.errors import InputError
from separatrix.tables.options import ReadOptions


@reads_a_table
def check(
    source: Source,
    options: ReadOptions,
    proof: Annotated[Path | None, Option(metavar="FILE", help="Save the proof, for `verify`.")] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the proof, or the line with the fewest errors.")
    ] = None,
    margin: Annotated[bool, Option("--margin", help="Find the hyperplane with the widest margin.")] = False,
    limits: Annotated[bool, Option("--limits", help="Find each term's limit, however many there are.")] = False,
    witness: Annotated[
        bool, Option("--witness", help="Find a smallest witness, however many columns there are.")
    ] = False,
    fewest: Annotated[bool, Option("--fewest-errors", help="Find how few rows a hyperplane can get wrong.")] = False,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Prove whether a hyperplane separates the classes."""
    from separatrix.models.proof_file import save_proof
    from separatrix.proofs.fewest.result import fewest_errors
    from separatrix.proofs.result import Separability
    from separatrix.views.class_verdict import class_verdict_json, class_verdict_paragraphs
    from separatrix.views.fewest import fewest_json, fewest_lines
    from separatrix.views.reading import reading_json
    from separatrix.views.verdict import Extras, verdict_json, verdict_paragraphs
    from separatrix.views.wording import Vocabulary

    guard_outputs([source], [proof, plot])
    if plot:
        from separatrix.cli import pictures

        pictures.require_formats(plot)
    with opened(source, options, as_json, scheduler, lazy=True) as dataset:
        if (margin or limits or fewest) and not (len(dataset.classes) == 2 and dataset.has_intercept):
            raise InputError(
                "--margin, --limits and --fewest-errors are for two classes and an intercept. "
                "For one class against the rest, add --positive."
            )
        result, numbers = dataset.separability(), dataset.row_numbers
        shown = numbers, Vocabulary.of(dataset), Extras(margin, limits, witness)
        errors = cache(lambda: fewest_errors(result) if fewest and isinstance(result, Separability) else None)

        def write_files() -> None:
            if proof and result.certificate:
                save_proof(result, dataset, proof, errors())
            if plot:
                pictures.draw_check(dataset, result, plot, errors())

        if as_json:
            own = (
                verdict_json(result, *shown) if isinstance(result, Separability) else class_verdict_json(result, *shown)
            )
            own |= {"fewest_errors": fewest_json(found, numbers)} if (found := errors()) else {}
            write_files()
            say_json(reading_json(dataset) | own)
        else:
            try:
                for lines in (
                    verdict_paragraphs(result, *shown)
                    if isinstance(result, Separability)
                    else class_verdict_paragraphs(result, *shown)
                ):
                    say(lines)
                if found := errors():
                    say(["", *fewest_lines(found, dataset)])
            except OSError:  # nobody is reading, but the files are still wanted
                write_files()
                raise
            write_files()
    if proof:
        say_on_stderr(f"Wrote {proof}." if result.certificate else "There is no proof to save.")
    if plot:
        say_on_stderr(f"Wrote {plot}.")
