"""Whether a hyperplane separates the classes, with proof.

Write each row as a = y·(1, x), with y = ±1. A direction v gets a row right when a·v > 0. The rows fall into two
groups: those that some direction gets right while getting none wrong, and those that balance, Σ λ·a = 0 with
every λ > 0, so that any gain on one of them is a loss on another.

`search` looks for both, mostly in floating point. `checker` decides, and shares no code with it.
"""
