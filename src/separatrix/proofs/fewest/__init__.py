"""The fewest rows that any hyperplane gets wrong, between two proved bounds.

A hyperplane is the upper bound. The lower bound comes from witnesses, as each holds a row that must be wrong.
`checker` decides, and shares no code with the rest.
"""
