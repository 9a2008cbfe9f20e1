"""`separatrix verify`."""

from pathlib import Path
from typing import Annotated

from msgspec.structs import replace
from typer import Argument, Exit

from separatrix.cli.opening import opened
from separatrix.cli.options import AsJson, Source, reads_a_table
from separatrix.cli.terminal import say, say_json
from separatrix.tables.options import ReadOptions
from separatrix.views.lines import Heading


@reads_a_table
def verify(
    proof: Annotated[Path, Argument(metavar="PROOF", help="A file from `check --proof`.")],
    source: Source,
    options: ReadOptions,
    as_json: AsJson = False,
) -> None:
    """Check a saved proof against its data. Exits 0 only if it holds.

    The data is read as it was for the proof, except for options that you set to other than their default.
    """
    from separatrix.models.proof_file import load_proof, verify_proof
    from separatrix.proofs.checker import Rejected
    from separatrix.views.reading import reading_json

    saved = load_proof(proof)
    reason, each = None, {label: own.verdict for label, own in saved.against_the_rest.items()}
    with opened(source, replace(saved.options, **options.given()), as_json, lazy=True) as dataset:
        try:
            verify_proof(saved, dataset)
        except Rejected as rejection:
            reason = str(rejection)
    if as_json:
        outcome: dict[str, object] = {
            "holds": reason is None,
            "verdict": None if reason else saved.verdict,
            "reason": reason,
        }
        outcome |= {"against_the_rest": each} if each and not reason else {}
        if (fewest := saved.fewest_errors) and not reason:
            outcome["fewest_errors"] = {"lower": fewest.lower, "upper": fewest.upper}
        say_json(reading_json(dataset) | {"terms": saved.terms} | outcome)
    elif reason:
        say([Heading("The proof does not hold."), reason])
    else:
        counts_rows = dataset.has_intercept and not saved.classes and not dataset.report.trials
        rows = f", and {saved.separated_rows:,} of {saved.rows:,} rows can be separated" if counts_rows else ""
        added = [f"It uses added terms: {', '.join(dataset.options.terms)}."] if dataset.options.terms else []
        added += [f"For {label} against the rest, it is {verdict}." for label, verdict in each.items()]
        if (fewest := saved.fewest_errors) and fewest.upper:
            added += [
                f"Every hyperplane gets at least {fewest.lower:,.10g} wrong, and one gets {fewest.upper:,.10g} wrong."
            ]
        say([Heading(f"The proof holds: the verdict is {saved.verdict}{rows}."), *added])
    if reason:
        raise Exit(1)
