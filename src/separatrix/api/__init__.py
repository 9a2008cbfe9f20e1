"""The public functions. Like the estimators, they check their arguments and hand the work on."""
