"""Everything that `separatrix fit` has to say about a fit."""

from dataclasses import dataclass
from typing import Any

from separatrix.explain.diagnosis import Diagnosis, Finding
from separatrix.maths.hyperplane import beside_intercept
from separatrix.models.evaluation import Evaluation
from separatrix.models.fitting import Fit
from separatrix.tables.dataset import ReadReport
from separatrix.tables.quoting import counted
from separatrix.training.result import Stop
from separatrix.views.fit_wording import dead_columns_sentence
from separatrix.views.model_comparison import ModelComparison
from separatrix.views.performance import metrics_lines, model_lines
from separatrix.views.summary import Summary
from separatrix.views.wording import Vocabulary


@dataclass(frozen=True)
class FitReport:
    fit: Fit
    summary: Summary | None
    diagnosis: Diagnosis
    training: Evaluation
    test: Evaluation | None
    test_reading: ReadReport | None
    cv: Evaluation | None
    comparison: ModelComparison | None

    def lines(self, with_effects: bool) -> list[str]:
        words, history = Vocabulary.of(self.fit.dataset), self.fit.model.history
        lines = self.summary.lines() if self.summary else model_lines(self.fit.model, words)
        if not self.summary and (dead := dead_columns_sentence(self.fit.stats, words)):
            lines.append(dead)
        # Under a table of odds ratios, the usual end of the solver needs no remark.
        if not self.summary or history.learning_rate is not None or history.stop != Stop.CONVERGED:
            lines.append(self.diagnosis.message)
        elif self.diagnosis.finding == Finding.AT_BASELINE:
            lines.append("These terms predict hardly better than the share of each class alone.")
        lines += [str(self.comparison)] if self.comparison else []
        lines += ["", *self.summary.effect_lines()] if with_effects and self.summary else []
        return [*lines, "", *metrics_lines(self.training, [each for each in (self.test, self.cv) if each], words)]

    def warnings(self) -> list[str]:
        model = self.fit.model
        left_out = self.test_reading.left_out if self.test_reading else ()
        lines = [f"The test figures leave out {counted(count, 'row')} with {reason}." for reason, count in left_out]
        lines += [f"In the test data, {note}" for note in (self.test_reading.notes if self.test_reading else ())]
        if model.kind == "logistic" and model.history.stop != Stop.CONVERGED:
            lines.append(f"Warning: the fit has not reached the optimum. {model.history.stop.sentence}")
        return lines

    def to_json(self) -> dict[str, Any]:
        model, words = self.fit.model, Vocabulary.of(self.fit.dataset)
        document = {
            "model": model.kind,
            "threshold": model.threshold if model.has_probabilities and len(model.classes) == 2 else None,
            **self.training.metrics.to_json(),
            "epochs": model.history.epochs,
            "stop": model.history.stop.value,
            "diagnosis": {"finding": self.diagnosis.finding.value, "message": self.diagnosis.message},
        }
        if self.summary:
            redundant = [words.names[term] for term in model.redundant]
            document |= {**self.summary.to_json(), "redundant": redundant, "notes": self.summary.notes}
        elif model.kind == "mlp":
            document["hidden"] = model.network.hidden
        else:
            names, columns = beside_intercept(words.names), model.network.layers[0].T.tolist()
            scores = [{name: {"estimate": value} for name, value in zip(names, own, strict=True)} for own in columns]
            document["coefficients"] = scores[0] if len(scores) == 1 else dict(zip(words.labels, scores, strict=True))
        if self.comparison:
            document["against"] = self.comparison.to_dict()
        if self.test and (reading := self.test_reading):
            counts = {"rows": len(set(reading.row_numbers.tolist())), "rows_left_out": reading.rows_left_out}
            document["test"] = counts | self.test.to_json()
        if self.cv:
            document["cv"] = {"folds": self.cv.folds, "copies": self.cv.copies, **self.cv.to_json()}
        return document
