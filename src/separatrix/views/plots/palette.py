"""Orange and blue, which stay apart in the common kinds of colour blindness."""

import numpy as np

from separatrix.arrays import Floats

NEGATIVE, POSITIVE = "#E08214", "#2166AC"
CLASS_COLOURS = (NEGATIVE, POSITIVE)
# For several classes. The first few stay apart in colour blindness; after them, the markers have to help.
_MORE_COLOURS = (
    *CLASS_COLOURS, "#1B9E77", "#B2182B", "#762A83", "#56B4E9",
    "#8C510A", "#E7298A", "#9A9A00", "#404040", "#00441B", "#9E9AC8",
)  # fmt: skip
GROUP_COLOURS = (POSITIVE, "#B2182B", "#1B7837", "#762A83")  # for groups of rows, each of which has both classes
INK, MUTED, FAINT = "#1F2430", "#5F6672", "#C9CDD4"

# A background stops short of the full colours, so that points stay visible on it.
_STRONGEST_TINT = 0.36


def class_colour(number: int) -> str:
    return _MORE_COLOURS[number % len(_MORE_COLOURS)]


def class_tints(classes: np.ndarray, strengths: Floats) -> np.ndarray:
    """Red, green and blue bytes: white at a strength of 0, and the class's own tint at 1."""
    ends = np.array([list(bytes.fromhex(colour[1:])) for colour in _MORE_COLOURS])[classes % len(_MORE_COLOURS)]
    return np.asarray(np.rint(255 - strengths[..., None] * _STRONGEST_TINT * (255 - ends)), np.uint8)


def tints(probabilities: Floats) -> np.ndarray:
    """On the diverging scale: orange at 0, white at 0.5 and blue at 1."""
    return class_tints((probabilities >= 0.5).astype(int), np.abs(2 * probabilities - 1))


SCALE = tints(np.linspace(0, 1, 129))
