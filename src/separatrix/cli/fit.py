"""`separatrix fit`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from separatrix.cli.opening import guard_outputs, opened
from separatrix.cli.options import AsJson, Scheduler, Source, reads_a_table
from separatrix.cli.terminal import say, say_json, say_on_stderr
from separatrix.errors import InputError
from separatrix.tables.options import ReadOptions


@reads_a_table
def fit(
    source: Source,
    options: ReadOptions,
    model: Annotated[
        Literal["logistic", "perceptron", "mlp"] | None,
        Option(help="By default, logistic; mlp with --hidden or --activation."),
    ] = None,
    hidden: Annotated[
        str | None,
        Option(
            metavar="N",
            help="Hidden units: 16 by default, or more on larger data; 8,4 for two layers; smallest for the fewest "
            "that get every row right.",
        ),
    ] = None,
    activation: Annotated[Literal["tanh", "relu", "sigmoid"] | None, Option(help="Of the hidden units.")] = None,
    C: Annotated[
        str | None, Option("--C", "-C", metavar="X", help="Add a penalty of strength 1/C; auto chooses one.")
    ] = None,
    l1_ratio: Annotated[
        float | None, Option(metavar="X", help="The penalty's share of L1: 1 is the lasso. Without --C, C is chosen.")
    ] = None,
    method: Annotated[
        Literal["auto", "mle", "firth", "ridge"] | None, Option(help="The logistic estimate; by default, auto.")
    ] = None,
    solver: Annotated[str | None, Option(metavar="NAME", help="gd for logistic; lm, adam or sgd for mlp.")] = None,
    learning_rate: Annotated[float | None, Option(metavar="X", help="For gd, adam, sgd and the perceptron.")] = None,
    epochs: Annotated[int | None, Option(metavar="N", min=1, help="The most epochs.")] = None,
    intervals: Annotated[Literal["profile", "wald"] | None, Option(help="By default, chosen by size.")] = None,
    effects: Annotated[bool, Option("--effects", help="Also show each column's average marginal effect.")] = False,
    against: Annotated[
        str | None, Option(metavar="'y ~ a'", help="Test the model against this smaller one, on the same rows.")
    ] = None,
    threshold: Annotated[
        float | None, Option(metavar="X", help="The probability from which the positive class is predicted.")
    ] = None,
    test: Annotated[str | None, Option(metavar="FILE", help="Also measure on these held-out rows.")] = None,
    cv: Annotated[int | None, Option(metavar="K", min=2, help="Also measure by K-fold cross-validation.")] = None,
    save: Annotated[Path | None, Option(metavar="FILE", help="Save the model as JSON, for `predict`.")] = None,
    table: Annotated[Path | None, Option(metavar="FILE", help="Write the table (.csv, .md, .tex or .html).")] = None,
    covariance: Annotated[Path | None, Option(metavar="FILE", help="Write the covariance matrix as CSV.")] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the boundary (.png, .svg or .pdf).")] = None,
    cost_plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the cost by epoch.")] = None,
    forest: Annotated[Path | None, Option(metavar="FILE", help="Draw the odds ratios and their intervals.")] = None,
    effect_plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the probability along one column.")] = None,
    along: Annotated[str | None, Option(metavar="COL", help="That column; by default, the one with a spline.")] = None,
    roc: Annotated[Path | None, Option(metavar="FILE", help="Draw the held-out ROC curve.")] = None,
    calibration: Annotated[Path | None, Option(metavar="FILE", help="Draw the held-out calibration.")] = None,
    animate: Annotated[Path | None, Option(metavar="FILE", help="Draw the training as a GIF.")] = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Train one model, and say how good it is."""
    from separatrix.cli.fit_outputs import Outputs
    from separatrix.cli.fit_report import FitReport
    from separatrix.explain.diagnosis import diagnose_fit
    from separatrix.explain.smallest import smallest_network
    from separatrix.models.evaluation import USUAL_FOLDS, Evaluation, cross_validate
    from separatrix.models.fitting import fit_model
    from separatrix.tables.loading import read_held_out
    from separatrix.training.settings import settings_from_options
    from separatrix.views.fit_wording import naming_the_separation
    from separatrix.views.reading import reading_json
    from separatrix.views.summary import summarise

    outputs = Outputs(save, table, covariance, plot, cost_plot, forest, effect_plot, roc, calibration, animate)
    cv = cv or (USUAL_FOLDS if (roc or calibration) and not test else None)
    chosen: dict[str, Any] = {"activation": activation, "method": method, "solver": solver, "epochs": epochs}
    chosen |= {"C": _number_or_word(C), "l1_ratio": l1_ratio, "learning_rate": learning_rate, "threshold": threshold}
    if hidden == "smallest" and (cv or animate or any(value is not None for value in chosen.values())):
        raise InputError("--hidden smallest is a search of its own, so it takes no training option, --cv or --animate.")
    chosen["hidden"] = (1,) if hidden == "smallest" else hidden and _unit_counts(hidden)
    settings = settings_from_options(model, options.seed, options.weight_type, record=bool(animate), **chosen)
    asked = {"--intervals": intervals, "--effects": effects, "--against": against}
    if settings.kind != "logistic" and (flags := [*filter(asked.get, asked), *outputs.for_logistic_only]):
        raise InputError(f"{flags[0]} is for --model logistic, not {settings.kind}.")
    if along and not effect_plot:
        raise InputError("--along names the column for --effect-plot FILE. Add that option too.")
    guard_outputs([source, test], outputs.paths)
    outputs.require_formats()

    with opened(source, options, as_json, scheduler, lazy=True) as dataset:
        held_out, shares = read_held_out(test, dataset) if test else None, dataset.rows.class_shares
        with naming_the_separation(dataset):
            fitted = (
                smallest_network(dataset, options.seed).fit if hidden == "smallest" else fit_model(dataset, settings)
            )
        summary = summarise(fitted, intervals or "auto") if fitted.estimate else None
        report = FitReport(
            fitted,
            summary,
            diagnose_fit(fitted),
            Evaluation.on(fitted.model, dataset, shares),
            Evaluation.on(fitted.model, held_out, shares) if held_out else None,
            held_out.report if held_out else None,
            cross_validate(dataset, fitted.model, cv, options.seed) if cv else None,
            summary.against(against) if summary and against is not None else None,
        )
        document, lines = (reading_json(dataset) | report.to_json(), []) if as_json else ({}, report.lines(effects))
        outputs.write(report, along)
    if as_json:
        say_json(document)
    else:
        say(lines)
    say_on_stderr(*report.warnings(), *(f"Wrote {path}." for path in outputs.paths))


def _number_or_word(text: str | None) -> float | str | None:
    try:
        return None if text is None else float(text)
    except ValueError:
        return text


def _unit_counts(text: str) -> tuple[int, ...]:
    if not all(size.strip().isdecimal() and len(size) < 10 and int(size) for size in text.split(",")):
        raise InputError(f"--hidden takes numbers of units, such as 2 or 8,4, not {text!r}.")
    return tuple(map(int, text.split(",")))
