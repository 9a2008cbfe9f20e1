"""A way to put a NumPy array on each device that this machine has. Only the first is always there."""

from functools import partial
from importlib.util import find_spec

import array_api_strict as strict

# Nothing on this device converts to NumPy by accident.
STRICT_DEVICE = strict.Device("device1")
DEVICES = {"array API": partial(strict.asarray, device=STRICT_DEVICE)}
TORCH_DEVICES = []

if find_spec("torch"):
    import torch

    TORCH_DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]
    DEVICES |= {f"PyTorch on {name}": partial(torch.tensor, device=name) for name in TORCH_DEVICES}

if find_spec("cupy"):
    import cupy

    if cupy.is_available():
        DEVICES["CuPy"] = cupy.asarray
