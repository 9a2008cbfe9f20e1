"""The files that `separatrix fit` writes."""

from dataclasses import dataclass, fields
from pathlib import Path

from separatrix.cli.fit_report import FitReport
from separatrix.errors import flag_name
from separatrix.files import write_text
from separatrix.models.intervals import with_uncertainty
from separatrix.models.model_file import save_model
from separatrix.tables.quoting import printable
from separatrix.tables.spreadsheets import escape_formula
from separatrix.views.paper import require_table_format


@dataclass(frozen=True)
class Outputs:
    """Each field is the option of that name."""

    save: Path | None
    table: Path | None
    covariance: Path | None
    plot: Path | None
    cost_plot: Path | None
    forest: Path | None
    effect_plot: Path | None
    roc: Path | None
    calibration: Path | None
    animate: Path | None

    @property
    def paths(self) -> list[Path]:
        return [path for each in fields(self) if (path := getattr(self, each.name))]

    @property
    def for_logistic_only(self) -> list[str]:
        return [
            f"--{flag_name(name)}" for name in ("table", "covariance", "forest", "effect_plot") if getattr(self, name)
        ]

    @property
    def _stills(self) -> list[Path]:
        return list(
            filter(None, (self.plot, self.cost_plot, self.forest, self.effect_plot, self.roc, self.calibration))
        )

    def require_formats(self) -> None:
        if self.table:
            require_table_format(self.table)
        if self._stills or self.animate:
            from separatrix.cli import pictures

            pictures.require_formats(*self._stills, animation=self.animate)

    def write(self, report: FitReport, along: str | None) -> None:
        """The model comes first, so that a picture that cannot be drawn does not cost the fit."""
        summary = report.summary
        if self.save:
            save_model(with_uncertainty(report.fit.model, summary.inference if summary else None), self.save)
        if self.table and summary:
            summary.save(self.table)
        if self.covariance and summary:
            covariance = summary.covariance()
            labels = {name: printable(escape_formula(name)) for name in covariance.index}
            write_text(self.covariance, covariance.rename(index=labels, columns=labels).to_csv(lineterminator="\n"))
        if self._stills or self.animate:
            from separatrix.cli import pictures

            pictures.draw_fit(report.fit, self.plot, self.cost_plot, self.animate)
            if summary:
                pictures.draw_summary(summary, self.forest, self.effect_plot, along)
            if held_out := report.test or report.cv:
                pictures.draw_held_out(held_out, self.roc, self.calibration)
