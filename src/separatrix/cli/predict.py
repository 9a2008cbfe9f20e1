"""`separatrix predict`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from separatrix.arrays import Floats, Labels, Matrix
from separatrix.cli.opening import guard_outputs
from separatrix.cli.options import Source, reads_new_rows
from separatrix.cli.terminal import say_on_stderr
from separatrix.files import writing
from separatrix.tables.features import FeatureSpec
from separatrix.tables.options import ReadOptions
from separatrix.tables.quoting import counted


@reads_new_rows
def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file from `fit --save`.")],
    source: Source,
    options: ReadOptions,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write the CSV here, not to standard output.")] = None,
    intervals: Annotated[bool, Option("--intervals", help="Add a 95% interval for each probability.")] = False,
) -> None:
    """Add a prediction, and a probability, to every row of a file."""
    from separatrix.maths.scores import probabilities
    from separatrix.models.model_file import load_model
    from separatrix.tables.predictions import write_predictions

    guard_outputs([model, source], [out])
    saved = load_model(model)
    spec = saved.spec if saved.spec.array_columns is None else FeatureSpec.numeric(saved.names)

    labels = list(map(str, saved.classes))
    names = ["probability"] if len(labels) == 2 else [f"probability_{label}" for label in labels]
    if intervals:
        from separatrix.models.intervals import probability_bounds, require_uncertainty

        require_uncertainty(saved)

    def score(X: Matrix) -> tuple[Labels, dict[str, Floats]]:
        scores = saved.scores(X)
        columns = (
            dict(zip(names, probabilities(scores).T[-len(names) :], strict=True)) if saved.has_probabilities else {}
        )
        if intervals:
            bounds = probability_bounds(saved, X).reshape(len(scores), -1).T
            columns |= zip((f"{name}_{end}" for name in names for end in ("low", "high")), bounds, strict=True)
        return saved.decide(scores), columns

    with writing(out) if out else nullcontext(sys.stdout.buffer) as stream:
        written = write_predictions(source, options, spec, labels, score, stream)
        stream.flush()
    lines = [f"Scored {written.rows - sum(written.unscored.values()):,} of {counted(written.rows, 'row')}."]
    if saved.has_probabilities and len(saved.classes) == 2:
        lines[0] += f" The probability is that of {saved.target} = {saved.classes[1]}."
        lines[0] += f" That class is predicted from {saved.threshold:g} up." * bool(saved.cut)
    lines += [f"No prediction for {counted(count, 'row')} with {why}." for why, count in written.unscored.items()]
    say_on_stderr(*lines, *written.notes, *([f"Wrote {out}."] if out else []))
