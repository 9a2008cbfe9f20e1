"""Remake the pictures in docs/images from built-in and synthetic data. It needs `chromium` on PATH."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import Page, expect, sync_playwright
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import separatrix as sx
from separatrix.api.reading import dataset_from_arguments
from separatrix.cli.demo.story import Gate
from separatrix.models.fitting import fit_model
from separatrix.tables.dataset import Dataset
from separatrix.tables.loading import read_dataset
from separatrix.training.settings import LogisticSettings, NetworkSettings, PerceptronSettings
from separatrix.views.plots.boundary import boundary_scene
from separatrix.views.plots.curves import cross_entropy_scene, sigmoid_scene, training_scene
from separatrix.views.plots.effect import effect_scene
from separatrix.views.plots.figure import save_scenes
from separatrix.views.plots.forest import forest_scene
from separatrix.views.plots.held_out import calibration_scene, roc_scene
from separatrix.views.plots.hidden import hidden_scene
from separatrix.views.plots.path import path_scene
from separatrix.views.plots.proof import proof_scene
from separatrix.views.plots.sample import Sample
from separatrix.views.plots.scene import Field, Scene
from separatrix.views.plots.scorer import Scorer
from separatrix.views.recipe import ShellRecipe
from separatrix.views.report import render_report

IMAGES = Path(__file__).resolve().parent.parent / "docs" / "images"
BROWSER_FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


def save(name: str, *scenes: Scene) -> None:
    save_scenes(scenes, IMAGES / name, dpi=130)


def headline() -> list[Scene]:
    xor = Gate("xor")
    panels = [
        (xor.scene(xor.fit(PerceptronSettings(max_iter=100)).model, "A line fails on XOR"), None),
        (replace(xor.witness_scene(), title="The proof"), "One point would be on both sides."),
        (xor.scene(xor.network, "Two hidden units succeed"), None),
        (replace(xor.hidden_scene(), title="The hidden space"), "There, a line is enough."),
    ]
    # Four colour scales would crowd out the pictures.
    return [
        replace(scene, caption=caption or scene.caption, field=scene.field and Field(scene.field.values), shape=1)
        for scene, caption in panels
    ]


def verdict(dataset: Dataset) -> Scene:
    return proof_scene(dataset.check(), Sample.of(dataset), dataset.row_numbers)


def numbered(X: np.ndarray, y: np.ndarray) -> Dataset:
    return dataset_from_arguments(X, {"target": y})[0]


def tied_on_a_line() -> Dataset:
    ties = [[x1, 8 - x1] for x1 in range(2, 7)]
    X = np.unique([*ties, *np.random.default_rng(4).integers(0, 9, (50, 2))], axis=0)
    total = X.sum(axis=1)
    return numbered(X, np.where(total == 8, X[:, 0] % 2, total > 8))


def overlapping_clouds() -> Dataset:
    y = np.arange(60) % 2
    return numbered(np.random.default_rng(1).normal(size=(60, 2)) + 1.3 * y[:, None], y)


@contextmanager
def browser_page(width: int, height: int) -> Iterator[Page]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=BROWSER_FLAGS.split())
        yield browser.new_page(viewport={"width": width, "height": height})


def screenshot(html: str, name: str) -> None:
    with browser_page(1120, 800) as page:
        page.set_content(html)
        third = page.locator("section").nth(2).bounding_box()
        clip = {"x": 0, "y": 0, "width": 1120, "height": third["y"] + third["height"] + 24}
        page.screenshot(path=IMAGES / name, clip=clip, full_page=True)


def playground(name: str) -> None:
    command = [sys.executable, "-m", "separatrix", "play", "xor", "--no-browser", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, browser_page(1400, 900) as page:
        try:
            page.goto(server.stdout.readline().split()[-1])
            page.click("label:has(input[value=mlp])")
            page.click("#play")
            expect(page.locator("#training-row")).to_contain_text("100", timeout=60_000)
            page.wait_for_timeout(4000)
            page.click("#play")
            page.wait_for_timeout(500)
            page.screenshot(path=IMAGES / name)
        finally:
            server.kill()


def main() -> None:
    playground("playground.png")
    save("xor.png", *headline())
    save("verdict-complete.png", verdict(read_dataset("blobs")))
    save("verdict-quasi.png", verdict(tied_on_a_line()))
    save("verdict-overlap.png", verdict(overlapping_clouds()))
    save("sigmoid.png", sigmoid_scene())
    save("cross-entropy.png", cross_entropy_scene())

    moons = read_dataset("moons")
    sample = Sample.of(moons)
    two, four = (fit_model(moons, NetworkSettings((units,))).model for units in (2, 4))
    save("boundary.png", boundary_scene(Scorer.of(four), sample))
    save("hidden-space.png", boundary_scene(Scorer.of(two), sample), hidden_scene(two.network, sample))
    save("cost.png", training_scene(four, moons.rows.class_shares))
    recorded = sx.MLPClassifier(4, record=True).fit(moons.X, moons.y.astype(int))
    sx.animate(recorded, moons.X, moons.y.astype(int), IMAGES / "training.gif", max_frames=20)

    iris = read_dataset("iris")
    save("regions.png", boundary_scene(Scorer.of(fit_model(iris, LogisticSettings()).model), Sample.of(iris)))
    wine, grower = load_wine(return_X_y=True, as_frame=True)
    save("path.png", path_scene(sx.logistic_path((wine - wine.mean()) / wine.std(), grower == 0)))

    with TemporaryDirectory() as folder, chdir(folder):
        # The cohort is the one that the page itself makes.
        exec((IMAGES.parent / "paper.md").read_text("utf-8").split("```python\n")[1].partition("```")[0], {})
        study = sx.fit("cohort.csv", "ill ~ bs(age, df=4) + glucose + smoker + site", threshold=0.2, cv=5)
    save("effect.png", effect_scene(study.summary()))
    save("held-out.png", roc_scene(study.held_out_.evaluation), calibration_scene(study.held_out_.evaluation))

    cells, benign = load_breast_cancer(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), LogisticRegression()).fit(cells, benign)
    sx.plot_boundary(pipeline, cells, benign).figure.savefig(IMAGES / "projection.png", dpi=130)
    save("proof.png", verdict(moons))

    with chdir(IMAGES.parent.parent):
        report = sx.analyze(churn := "examples/churn.csv")
        save("forest.png", forest_scene(sx.fit(churn, terms=report.missing_terms).summary()))
    screenshot(render_report(report.analysis, ShellRecipe(churn, report.analysis.dataset.options)), "report.png")


if __name__ == "__main__":
    main()
