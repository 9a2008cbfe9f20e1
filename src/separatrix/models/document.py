"""The versioned JSON envelope that saved models and saved proofs share."""

import json
import math
import re
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from separatrix.errors import InputError
from separatrix.files import write_text
from separatrix.tables.features import Record
from separatrix.tables.quoting import printable

LARGEST_FILE = 2**30
# A list that holds only numbers, as the indented encoder spreads it over lines. Text never holds a raw line break.
_NUMBER_LIST = re.compile(r"\[\n[-+\d.eE,\s]+\]")


def as_record[Saved: Record](content: Any, kind: type[Saved], path: str | PathLike[str]) -> Saved:
    try:
        return msgspec.convert(content, kind)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InputError(f"{path} is damaged: {printable(str(error)[:200])}.") from error


def _finite(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(text)
    return value


def write_document(path: str | PathLike[str], kind: str, version: int, content: dict[str, Any]) -> None:
    document = {"format": f"separatrix {kind}", "version": version, **content}
    text = json.dumps(document, indent=2, ensure_ascii=False, allow_nan=False)
    text = _NUMBER_LIST.sub(lambda found: f"[{' '.join(found.group()[1:-1].split())}]", text)
    # A lone surrogate cannot be UTF-8, and its backslash form is just how JSON writes it.
    write_text(path, text.encode(errors="backslashreplace").decode() + "\n")


def read_document(path: str | PathLike[str], kind: str, newest_version: int) -> tuple[int, dict[str, Any]]:
    """The version, and the content without the envelope."""
    try:
        if Path(path).stat().st_size > LARGEST_FILE:
            raise InputError(f"{path} is too large to be a separatrix {kind}: the limit is 1 GiB.")
        content = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the {kind} {path}: {error.strerror}.") from error
    try:
        document = json.loads(content, parse_float=_finite, parse_constant=_finite)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a separatrix {kind}, or is damaged: it is not valid JSON.") from error
    found = document.pop("format", None) if isinstance(document, dict) else None
    if found != f"separatrix {kind}":
        instead = f" It is a {found}." if found in ("separatrix model", "separatrix proof") else ""
        raise InputError(f"{path} is not a separatrix {kind}.{instead}")
    version = document.pop("version", None)
    if type(version) is not int or version < 1:
        raise InputError(f"{path} is damaged: it has no format version.")
    if version > newest_version:
        raise InputError(
            f"{path} has format version {version}, and this release reads up to {newest_version}. Upgrade separatrix."
        )
    return version, dict(document)
