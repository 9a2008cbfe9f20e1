"""The errors that are the user's to fix, as opposed to bugs; warnings; and how a message names an option."""

import shlex
import warnings
from contextvars import ContextVar
from pathlib import Path

in_a_shell: ContextVar[bool] = ContextVar("in_a_shell", default=False)
_PACKAGE_DIRECTORY = str(Path(__file__).parent)


class InputError(ValueError):
    """A `ValueError` for bad data, a bad file or a bad option. The message names the cause, and the fix if any."""


class SeparationWarning(UserWarning):
    """The maximum-likelihood fit does not exist, or would predict badly, so another estimate was returned."""


# The command line's options that are not just a Python name with dashes.
_FLAGS = {
    "terms": "term",
    "missing_codes": "missing-code",
    "max_iter": "epochs",
    "hidden_layer_sizes": "hidden",
    "eta0": "learning-rate",
    "learning_rate_init": "learning-rate",
    "random_state": "seed",
}


def flag_name(name: str) -> str:
    return _FLAGS.get(name, name.replace("_", "-"))


def option(name: str, value: object = None) -> str:
    """As its reader would write it: `--weight-type sampling` in a shell, and `weight_type='sampling'` in Python."""
    if not in_a_shell.get():
        return f"{name}={'' if value is None else repr(value)}"
    flag = flag_name(name)
    if value is None or isinstance(value, bool):
        return f"--no-{flag}" if value is False else f"--{flag}"
    return f"--{flag} {shlex.quote(str(value)) if str(value).isprintable() else repr(value)}"


def warn_caller(message: str, category: type[Warning] = UserWarning) -> None:
    """Issue a warning that is attributed to the first caller outside this package."""
    warnings.warn(message, category, stacklevel=2, skip_file_prefixes=(f"{_PACKAGE_DIRECTORY}/",))
