"""From a file or a data frame to a `Dataset`, and back to a file of predictions.

`formats/` turns bytes into a `Table` of Polars columns. `planning` decides what each column means and records that
in a `FeatureSpec`; `new_rows` reads other rows by it; `assembly` stacks the terms into X.
"""
