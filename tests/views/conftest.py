import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure


class Drawn:
    """Fresh axes, and what has been drawn on them, read back from Matplotlib's own artists and pixels."""

    def __init__(self):
        self.canvas = FigureCanvasAgg(Figure((6, 5), layout="constrained"))
        self.ax = self.canvas.figure.add_subplot()

    def points(self, label):
        found = [line.get_xydata() for line in self.ax.lines if line.get_label() == label]
        points = np.vstack([np.empty((0, 2)), *found])
        return points[np.isfinite(points).all(axis=1)]

    def shows(self, label, expected):
        drawn = self.points(label)
        apart = np.abs(drawn[:, None] - np.asarray(expected, float)).max(axis=2)
        return apart.min(axis=0).max() < 1e-9 and apart.min(axis=1).max() < 1e-9

    @property
    def caption(self):
        return " ".join(self.ax.texts[0].get_text().split())

    def pixels(self):
        self.canvas.draw()
        return np.asarray(self.canvas.buffer_rgba())[..., :3].astype(int)

    def blueness(self, points):
        """Blue minus red at these points of the picture."""
        pixels = self.pixels()
        across, up = self.ax.transData.transform(points).astype(int).T
        colours = pixels[len(pixels) - 1 - up, across]
        return colours[:, 2] - colours[:, 0]


@pytest.fixture
def drawn():
    return Drawn()


@pytest.fixture
def noisy():
    """Rows whose labels follow a line, but for noise."""

    def make(rows, width):
        random = np.random.default_rng(width)
        X = random.normal(size=(rows, width))
        return X, (X @ np.linspace(1, 2, width) + random.logistic(size=rows) > 0).astype(int)

    return make


@pytest.fixture
def xor():
    return np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])
