"""A source as one plain file on disk, and which format it has."""

import io
import re
import sys
import zipfile
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from typing import IO, NamedTuple

from separatrix.errors import InputError
from separatrix.tables.builtin import NAMES
from separatrix.tables.formats.request import reading_as
from separatrix.tables.limits import FREELY_UNPACKED_BYTES, MAX_UNPACKING_RATIO

# How each kind of file starts. The compressed ones are named after their modules.
_COMPRESSED = {"gzip": rb"\x1f\x8b", "bz2": rb"BZh\d1AY&SY", "lzma": rb"\xfd7zXZ", "zstd": rb"\x28\xb5\x2f\xfd"}
_SIGNATURES = _COMPRESSED | {
    "zip": rb"PK\x03\x04",
    "parquet": rb"PAR1[\x00-\x08\x15-\x19]",
    "npy": rb"\x93NUMPY",
    "workbook": rb"\xd0\xcf\x11\xe0",
    "dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00",
    "sav": rb"\$FL[23]@",
    "sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
}
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}


class Upload(NamedTuple):
    name: str
    content: bytes


def form_of(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(32)
    return next((form for form, signature in _SIGNATURES.items() if re.match(signature, start)), "text")


def unpacked(source: str | Path | Upload, name: str, scratch: Path) -> tuple[Path, str]:
    try:
        if isinstance(source, Upload) or source == "-":
            path = _copied(
                io.BytesIO(source.content) if isinstance(source, Upload) else sys.stdin.buffer, scratch / "input"
            )
        elif (path := Path(source).absolute()).is_char_device():
            raise InputError(f"{source} is a device, not a file of data.")
        elif not path.is_file():
            path = _copied(path.open("rb"), scratch / "input")  # a pipe can be read only once
        form, size = form_of(path), path.stat().st_size
    except FileNotFoundError:
        raise InputError(f"There is no file {name}.{_suggestion(Path(name))}") from None
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror or error}.") from error
    limit = max(FREELY_UNPACKED_BYTES, MAX_UNPACKING_RATIO * size)
    with reading_as("a compressed file", name):
        if form == "zip":
            with zipfile.ZipFile(path) as archive:
                members = [each for each in archive.namelist() if not each.endswith("/") and "__MACOSX" not in each]
                _require_within(sum(member.file_size for member in archive.infolist()), limit, name)
                if _WORKBOOK_PARTS.intersection(members) or (
                    members and all(each.endswith(".npy") for each in members)
                ):
                    return path, "npz" if members[0].endswith(".npy") else "workbook"
                if len(members) != 1:
                    raise InputError(
                        f"{name} is a zip archive, but neither a workbook nor a single table. Unpack it first."
                    )
                path = _copied(archive.open(members[0]), scratch / "unpacked")
        elif form in _COMPRESSED:
            path = _copied(import_module(f"compression.{form}").open(path), scratch / "unpacked", limit)
            _require_within(path.stat().st_size, limit, name)
    if (form := form_of(path)) in ("zip", *_COMPRESSED):
        raise InputError(f"{name} holds another archive or a workbook. Unpack it first.")
    return path, form


def _copied(stream: IO[bytes], path: Path, limit: float = float("inf")) -> Path:
    with stream, path.open("wb") as file:
        while file.tell() <= limit and (block := stream.read(1 << 20)):
            file.write(block)
    return path


def _require_within(size: int, limit: int, name: str) -> None:
    if size > limit:
        raise InputError(
            f"{name} unpacks to more than {limit >> 20:,} MiB, the limit for a compressed file of its size. "
            "If you trust the file, unpack it or save it as plain CSV."
        )


def _suggestion(path: Path) -> str:
    neighbours = {file.name: str(file) for file in path.parent.glob("*")} | {name: name for name in NAMES}
    if nearest := get_close_matches(path.name, neighbours, n=1, cutoff=0.7):
        return f" Did you mean {neighbours[nearest[0]]}?"
    return "" if path.suffix else f" The built-in data sets are {', '.join(NAMES)}."
