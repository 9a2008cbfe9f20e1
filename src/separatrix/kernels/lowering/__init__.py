"""The compiled forms of the plain functions in `scalar`, `rows` and `turns`. Importing a module registers them."""

from typing import Any

# Sums may be reordered, which lets them be vectorised. NaN and infinity keep their meaning.
OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}
INLINED = {**OPTIONS, "forceinline": True}
