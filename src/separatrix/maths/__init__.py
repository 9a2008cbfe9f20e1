"""The formulas, each beside its derivative.

Every function takes `xp`, the library that does the arithmetic: NumPy by default, a GPU library for rows
on a device, or single numbers inside a compiled loop. So each formula is written once.
"""
