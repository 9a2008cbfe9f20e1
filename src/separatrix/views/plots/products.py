"""A model with squares and products, seen as the curved boundary that it draws among the original columns."""

from dataclasses import replace

import numpy as np

from separatrix.arrays import Floats
from separatrix.matrix.layouts import is_sparse
from separatrix.tables.features import FeatureSpec
from separatrix.views.plots.sample import Sample
from separatrix.views.plots.scorer import Scorer


def in_original_columns(scorer: Scorer, sample: Sample, spec: FeatureSpec) -> tuple[Scorer, Sample]:
    """Unchanged if there are no products, or if one of them multiplies something that is not a column."""
    kept = [position for position, term in enumerate(spec.terms) if not term.factors]
    index = {spec.terms[position].name: at for at, position in enumerate(kept)}
    factor_names = [term.factors or (term.name,) for term in spec.terms]
    if len(kept) == len(spec.terms) or is_sparse(sample.X) or not set().union(*factor_names) <= index.keys():
        return scorer, sample

    def scores(X: Floats) -> Floats:
        terms = [
            term.from_factors([X[:, index[name]] for name in factors])
            for term, factors in zip(spec.terms, factor_names, strict=True)
        ]
        return scorer.scores(np.column_stack(terms))

    return replace(scorer, scores=scores, is_linear=False), sample.with_columns(sample.X[:, kept], list(index))
