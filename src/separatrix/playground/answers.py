"""The questions that the page asks, each a function from one JSON document to another."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np
from msgspec import to_builtins

from separatrix.errors import InputError
from separatrix.matrix.threads import serial_blas
from separatrix.playground import limits
from separatrix.playground.advice import advice
from separatrix.playground.inputs import INPUTS
from separatrix.playground.proof import proof
from separatrix.playground.scene import View, scene
from separatrix.playground.script import python_script
from separatrix.playground.setup import Columns, Points, Settings, Setup, read, require
from separatrix.playground.sources import GeneratedSet, generated_points, require_test_share, with_test_share
from separatrix.playground.stepping import RunState, Step, advance, read_network

type Document = dict[str, Any]


def _read_run(request: Document) -> tuple[Setup, RunState]:
    setup = Setup.from_request(request)
    return setup, RunState.from_request(request, setup.settings)


def _frame(request: Document) -> Document:
    """Without `epochs`, the model is shown as it stands."""
    (setup, progress), view = _read_run(request), read(View, request, "view")
    epochs = read(int | None, request, "epochs")
    return scene(setup, Step(progress) if epochs is None else advance(setup, progress, epochs), view)


def _generated(request: Document) -> Document:
    return generated_points(read(GeneratedSet, request, "recipe"), read(int, request, "seed"))


def _split(request: Document) -> Document:
    share, seed = read(float, request, "share"), read(int, request, "seed")
    return {"points": with_test_share(Points.from_json(request.get("points")), share, seed).to_json()}


def _link(request: Document) -> Document:
    """What a link holds, once every part of it has passed."""
    share = read(float, request, "testShare")
    require_test_share(share)
    checked = {"settings": to_builtins(read(Settings, request, "settings")), "testShare": share}
    if "recipe" in request:
        return checked | {"recipe": to_builtins(read(GeneratedSet, request, "recipe"))}
    return checked | {
        "points": Points.from_json(request.get("points")).to_json(),
        "columns": to_builtins(read(Columns, request, "columns")),
        "view": to_builtins(read(View, request, "view")),
    }


def _python(request: Document) -> Document:
    setup, progress = _read_run(request)
    start = None if request.get("start") is None else read_network(request, "start", setup.settings)
    return {"text": python_script(setup, progress, start)}


def _download(name: str, request: Document) -> Document:
    from separatrix.playground import exports  # half the library, which a browser should not have to load at the start

    return {
        "text": exports.model_json(*_read_run(request))
        if name == "model"
        else exports.points_csv(Setup.from_request(request))
    }


ANSWERS: dict[str, Callable[[Document], Document]] = {
    "frame": _frame,
    "proof": lambda request: proof(Setup.from_request(request)),
    "advice": lambda request: {"text": advice(*_read_run(request), read(tuple[float, ...], request, "costs"))},
    "generated": _generated,
    "split": _split,
    "link": _link,
    "points.csv": lambda request: _download("points", request),
    "model.json": lambda request: _download("model", request),
    "run.py": _python,
}


def about(generated: str | None, table: str | None, seed: int, command: str | None) -> Document:
    """What the page asks for first. `command` starts its server again, if it has one."""
    inputs = {name: each.label for name, each in INPUTS.items()}
    most = {name: value for name, value in vars(limits).items() if name.startswith("MAX_")}
    return {"generated": generated, "table": table, "seed": seed, "command": command, "inputs": inputs, "limits": most}


def answer_to(name: str, content: str | bytes) -> Document:
    try:
        request = json.loads(content)
    except ValueError, RecursionError:
        request = None
    require(isinstance(request, dict), "The request is not a JSON object.")
    return ANSWERS[name](request)


def status_and_json(work: Callable[[], Document]) -> tuple[int, str]:
    """An HTTP status, and JSON in ASCII, which can also carry the lone surrogates of a badly encoded name."""
    try:
        # A run that diverges overflows on purpose. It is told so in words.
        with serial_blas(), np.errstate(all="ignore"):
            return 200, json.dumps(work(), allow_nan=False)
    except InputError as error:
        return 400, json.dumps({"error": str(error)})
