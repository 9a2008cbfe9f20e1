"""Text files: svmlight, or a table with delimiters."""

import codecs
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import islice
from pathlib import Path

import polars as pl

from separatrix import progress
from separatrix.errors import InputError, option
from separatrix.tables.formats.arrays import svmlight_tables
from separatrix.tables.formats.dialect import SPACES, find_delimiter, split_rows
from separatrix.tables.formats.grid import MOST_FOOTER_ROWS, SURE_POINT, grid_tables, text_frames
from separatrix.tables.formats.layout import Layout, Row, find_layout
from separatrix.tables.formats.request import Request, rows_per_batch
from separatrix.tables.limits import MAX_LINE_BYTES
from separatrix.tables.table import Table

# What spreadsheets save. Among every encoding there is, a few accented letters could be almost anything.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_ENCODINGS += ["cp1252", "cp949", "cp932", "gb18030", "big5", "cp1251", "cp1250"]
_LARGE_BYTES = 1 << 18
_SAMPLE_LINES, _FEWEST_SAMPLE_LINES, _SAMPLE_CHARACTERS = 200, 12, 1 << 17
_SVMLIGHT_LINE = re.compile(r"[-+]?[\d.]+(?:[ \t]+(?:qid|\d+):[-+.\w]+)*+[ \t]*(?:#.*)?")
_NOT_TABLES = {"JSON": r'\[\s*[\[{]|\{\s*"', "HTML or XML": r"(?i)<(?:!doctype|html|\?xml)"}


def text_tables(path: Path, request: Request, scratch: Path) -> Iterator[Table]:
    name, encoding = request.name, request.options.encoding or _detect(path)
    try:
        "".encode(encoding)
        encoding = codecs.lookup(encoding).name
        guess = f"The text was read as {encoding}. If names look wrong, add {option('encoding')}."
        notes = [] if request.options.encoding or encoding.startswith("utf") else [guess]
    except LookupError, ValueError:
        raise InputError(f"{option('encoding', encoding)} is unknown. Try utf-8, utf-16, cp1252 or cp949.") from None
    try:
        if not encoding.startswith("utf-8"):
            with path.open(encoding=encoding) as text, (path := scratch / "utf-8").open("w", encoding="utf-8") as copy:
                copy.writelines(iter(partial(text.read, 1 << 20), ""))
        lines = partial(_lines, path, request)
        sample = _sample(lines(), name)
        if request.options.delimiter is None and _is_svmlight(sample):
            yield from svmlight_tables(lines(), request)
            return
        delimiter = find_delimiter(sample, request)
        head = list(islice(split_rows(lines(), delimiter, request), len(sample)))
        layout = find_layout(head, request, delimiter, notes)
        yield from grid_tables(partial(_frames, path, head, layout, request), layout, request)
    except UnicodeError:
        raise InputError(
            f"{name} is not {encoding} text throughout. Name another, such as cp1252, with {option('encoding')}."
        ) from None


def _detect(path: Path) -> str:
    """From the cells that are not plain ASCII. Among a million digits, one Korean header would be drowned out."""
    with path.open("rb") as file:
        blocks = iter(lambda: file.read(1 << 18) + file.readline(1 << 20), b"")
        block = next((each for each in blocks if b"\0" in each[:16] or not each.isascii()), b"")
    if not block:
        return "utf-8"
    import chardet

    # A sign that stands alone, as in £5, says nothing about the language.
    words = dict.fromkeys(
        cell for cell in re.split(rb"[,;\t\r\n]", block) if not cell.isascii() and re.search(rb"[@-\xff]{2}", cell)
    )
    sample = block if b"\0" in block[:16] else b" ".join(islice(words, 500))
    return (
        chardet.detect(sample, include_encodings=_ENCODINGS, empty_input_encoding="cp1252", compat_names=False)[
            "encoding"
        ]
        or "cp437"
    )


def _lines(path: Path, request: Request) -> Iterator[str]:
    with path.open(encoding="utf-8-sig") as text:
        for line in islice(
            iter(partial(text.readline, MAX_LINE_BYTES), ""), min(request.options.skip or 0, sys.maxsize), None
        ):
            if len(line) == MAX_LINE_BYTES:
                raise InputError(f"{request.name} has a line longer than the limit of {MAX_LINE_BYTES >> 20} MiB.")
            yield line


def _sample(lines: Iterator[str], name: str) -> list[str]:
    sample, filled, characters = [], 0, 0
    for line in islice(lines, 5000):  # blank ones included: a spreadsheet may save a million of those
        sample.append(line)
        filled, characters = filled + bool(line.strip(" ,;\t\n")), characters + len(line)
        if filled >= (_SAMPLE_LINES if characters < _SAMPLE_CHARACTERS else _FEWEST_SAMPLE_LINES):
            break
    start = "".join(sample).lstrip()
    if len(re.findall(r"[\x01-\x08\x0e-\x19]", start)) + start.count("\0") / 40 > len(start) / 50:
        raise InputError(
            f"{name} is a binary file, not a table: the formats are CSV and other delimited text, xlsx, Parquet, "
            f"Stata, SPSS, SAS, svmlight and npz. If it is text after all, add {option('encoding')}."
        )
    for form, pattern in _NOT_TABLES.items():
        if re.match(pattern, start):
            raise InputError(f"{name} looks like {form}, not a table. Save it as CSV, xlsx or Parquet.")
    return sample


def _is_svmlight(sample: list[str]) -> bool:
    lines = [line.strip() for line in sample if line.strip() and not line.startswith("#")]
    matching = [line for line in lines if _SVMLIGHT_LINE.fullmatch(line)]
    return any(":" in line for line in matching) and lines[0] in matching and len(matching) > len(lines) / 2


def _frames(
    path: Path, head: Sequence[Row], layout: Layout, request: Request, floats: list[str]
) -> Iterator[pl.DataFrame]:
    """Polars reads a large file for as long as it is regular. The rest needs our rules, and their messages."""
    delimiter, done, name = layout.delimiter or ",", 0, request.name

    def unread(frames: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        nonlocal done
        seen = 0
        for frame in frames:
            if (seen := seen + len(frame)) > done or not done:
                frame, done = frame.tail(seen - done), seen
                progress.report(f"Reading {name}: {done:,} rows")
                yield frame

    if tail := _last_lines(path, delimiter):
        top = [row for row in head[layout.first_row :][:12] if len(row) >= layout.width]
        floats = [at for at in floats if any(re.search(SURE_POINT, row[int(at)]) for row in top)]
        floats = [at for at in floats if all(re.fullmatch(r"[-+.0-9eE]*", row[int(at)]) for row in top)]
        for attempt in [floats, []] if floats else [[]]:
            with suppress(pl.exceptions.PolarsError):
                yield from unread(_regular_frames(path, head, layout, request, len(tail), attempt))
                yield from text_frames(split_rows(tail, delimiter, request), layout, request, done)
                return
    rows = islice(split_rows(_lines(path, request), delimiter, request), layout.first_row, None)
    yield from unread(text_frames(rows, layout, request))


def _last_lines(path: Path, delimiter: str) -> list[str]:
    """Those that may be a footer, or none if the file is not one for Polars."""
    if path.stat().st_size <= _LARGE_BYTES or delimiter == SPACES or not delimiter.isascii():
        return []
    with path.open("rb") as file:
        start, _, end = file.read(_LARGE_BYTES), file.seek(-_LARGE_BYTES, 2), file.read()
    tail = [line.decode() + "\n" for line in end.splitlines()[1:]]
    filled = [at for at, line in enumerate(tail) if line.strip(f" \t\n{delimiter}")]
    tail = tail[filled[-MOST_FOOTER_ROWS - 2] :] if len(filled) > MOST_FOOTER_ROWS + 2 else []
    # A return by itself ends no line for Polars.
    return [] if re.search(rb"\r[^\n]", start + b"\n" + end) or any(line.count('"') % 2 for line in tail) else tail


def _regular_frames(
    path: Path, head: Sequence[Row], layout: Layout, request: Request, tail: int, floats: list[str]
) -> Iterator[pl.DataFrame]:
    """All the rows but those of the last `tail` lines, or else a Polars error."""
    above, mark = head[: layout.first_row], layout.delimiter or ","
    skipped = (request.options.skip or 0) + len(above) + sum(cell.count("\n") for row in above for cell in row)
    names = list(map(str, range(max(layout.width, len(head[-1])))))
    schema = dict.fromkeys(names, pl.String) | dict.fromkeys(floats, pl.Float64)

    def is_blank(cells: pl.Expr) -> pl.Expr:
        return cells.cast(pl.String).str.strip_chars().fill_null("") == ""

    @cache
    def has_even_lines() -> bool:
        """Polars fills a short row with empty cells, without a word."""
        cells = pl.first().str.replace_all('"[^"]*"', "").str.count_matches(mark, literal=True) + 1
        lines = pl.scan_lines(path, glob=False).slice(skipped).select(cells).collect(engine="streaming").to_series()
        return bool((lines[:-tail] == len(names)).all())

    scan = pl.scan_csv(path, has_header=False, separator=mark, skip_lines=skipped, schema=schema, glob=False)
    held = scan.clear().collect()
    unread_count = scan.select(pl.len()).collect().item()
    # The cell of a ditto mark runs on to the next mark, so it starts with the rest of its own line.
    ditto_pattern = rf"^ *(?:\x{{{ord(mark):x}}}|\r?\n)"
    text = pl.col(pl.String)
    is_irregular = (
        text.str.starts_with(' "').any()
        | text.filter(text.str.contains("\n", literal=True)).str.contains(ditto_pattern).any()
    )
    for batch in scan.collect_batches(chunk_size=rows_per_batch(len(names))):
        unread_count -= len(batch)
        frame, held = (rows := pl.concat([held, batch]))[:-tail], rows[-tail:]
        if frame[:, -1].has_nulls() and not (
            has_even_lines() and all(each.is_null().all() for each in frame[:, layout.width :])
        ):
            raise pl.exceptions.ShapeError
        if any(hits.item() for hits in frame.select(is_irregular)):
            raise pl.exceptions.ShapeError
        if not request.in_batches and frame.select(is_blank(pl.last()).any()).item():
            # The same rows must count as blank here as in `text_frames`, which may have to take over.
            frame = frame.filter(~pl.all_horizontal(is_blank(pl.all())))
        yield from [frame[:, : layout.width]] if len(frame) else []
    if unread_count:  # at some failures, Polars ends its batches early and raises nothing
        raise pl.exceptions.ShapeError
