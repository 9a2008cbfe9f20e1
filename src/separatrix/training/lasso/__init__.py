"""Logistic regression with an L1 penalty, or the elastic net: proximal Newton steps on a working set of columns."""
