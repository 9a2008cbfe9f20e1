"""Users' words on a picture, and what drawing leaves untouched."""

import warnings

import matplotlib
import pandas as pd
import pytest
from matplotlib import font_manager
from matplotlib.text import Text

import separatrix as sx
from separatrix.views.plots import fonts


@pytest.fixture
def plot_named(drawn, noisy):
    def plot(names, target="y", labels=("no", "yes")):
        X, y = noisy(30, 2)
        X, y = pd.DataFrame(X, columns=names), pd.Series([labels[each] for each in y], name=target)
        model = sx.LogisticRegression().fit(X, y)
        with warnings.catch_warnings():
            warnings.simplefilter("error")  # Matplotlib warns of each character that it cannot draw
            sx.plot_boundary(model, X, y, drawn.ax)
            drawn.pixels()
        return {text.get_text() for text in drawn.ax.figure.findobj(Text)}

    return plot


def test_dollars_and_underscores_are_plain_text(plot_named):
    # As mathematics each of these is a syntax error, and a legend hides labels that start with _.
    shown = plot_named([r"$\oops{$", "[a] $^$"], "_t", ("$_$", "x"))
    assert {r"$\oops{$", "[a] $^$", "_t = $_$"} <= shown


def test_korean_is_drawn(plot_named):
    if not any("CJK" in font.name for font in font_manager.fontManager.ttflist):
        pytest.skip("no CJK font is installed")
    assert {"부리", "체중", "성별 = 암컷"} <= plot_named(["부리", "체중"], "성별", ("수컷", "암컷"))


def test_a_missing_font_is_asked_for_once(plot_named, monkeypatch, capsys):
    bundled = [font for font in font_manager.fontManager.ttflist if matplotlib.get_data_path() in font.fname]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", bundled)
    fonts._ask_for_a_font.cache_clear()
    plot_named(["부리", "체중"])
    assert capsys.readouterr().err.count("fonts-noto-cjk") == 1


def test_no_global_setting_changes(plot_named):
    before = matplotlib.rcParams.copy()
    plot_named(["a", "b"])
    assert dict.items(matplotlib.rcParams) == dict.items(before)


def test_the_legend_stays_inside_a_figure_without_a_layout(drawn, xor):
    drawn.ax.figure.set_layout_engine(None)
    sx.plot_boundary(sx.MLPClassifier(2).fit(*xor), *xor, drawn.ax)
    drawn.pixels()
    box, whole = drawn.ax.get_tightbbox(), drawn.ax.figure.bbox
    assert whole.contains(*box.min) and whole.contains(*box.max)
