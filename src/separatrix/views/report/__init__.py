"""An analysis as one self-contained HTML page. It holds no script, and asks for nothing from the network."""

from functools import cache
from importlib.metadata import version
from pathlib import PurePath

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from separatrix.explain.analysis import Analysis
from separatrix.tables.quoting import printable
from separatrix.views import answer
from separatrix.views.advice import next_step
from separatrix.views.plots import palette
from separatrix.views.plots.sample import class_name, column_label
from separatrix.views.reading import reading_lines
from separatrix.views.recipe import Recipe, Step
from separatrix.views.report.sections import sections_of
from separatrix.views.report.svg import drawing_of
from separatrix.views.wording import Vocabulary


@cache
def _template() -> Template:
    pages = Environment(
        loader=PackageLoader(__name__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters.update(drawing=drawing_of, plain=printable, written=lambda step, recipe: recipe.text(step))
    return pages.get_template("report.html")


def render_report(analysis: Analysis, recipe: Recipe) -> str:
    (advice, step), words = next_step(analysis), Vocabulary.of(analysis.dataset)
    return _template().render(
        source=PurePath(analysis.dataset.report.source).name,
        target=class_name(words, 1) if len(words.labels) == 2 else column_label(words.target),
        leak=answer.leak_sentence(analysis),
        answer=answer.answer(analysis),
        advice=f"{advice} {recipe.note}",
        next_step=step,
        findings=answer.findings(analysis),
        analysis=Step("analyze"),
        reading=reading_lines(analysis.dataset),
        sections=sections_of(analysis),
        recipe=recipe,
        palette=palette,
        version=version("separatrix"),
    )
