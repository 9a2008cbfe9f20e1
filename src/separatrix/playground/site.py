"""The playground as files that any static host can serve."""

import io
import json
import re
import zipfile
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

import msgspec

from separatrix.errors import InputError
from separatrix.files import writing
from separatrix.playground import limits, runtime
from separatrix.playground.answers import about
from separatrix.playground.browser.plain_tables import PlainTable
from separatrix.playground.sources import REAL_SETS
from separatrix.playground.table_files import Opening, column_values, dataset_of, table_points
from separatrix.tables.builtin import builtin_table
from separatrix.tables.options import ReadOptions
from separatrix.tables.roles import assign_roles
from separatrix.tables.table import Table

_MANIFEST = "playground.json"
_MOST_COLUMNS = 50
_NEVER_RUN = re.compile(r"/(tests?|f2py|include)/|\.(pyi|pxd|pyx|a|h|c)$")  # each file takes time to unpack
_NOT_FOR_BROWSERS = ("api", "cli", "estimators")


def export_site(folder: Path, opening: Opening, is_offline: bool, pyodide: Path | None) -> list[str]:
    """Returns the columns of the opening table that are now public."""
    earlier = _earlier_files(folder)
    package, seed = Path(str(files("separatrix"))), opening.options.seed
    tables = {name: _plain(builtin_table(name, seed), ReadOptions()) for name in REAL_SETS}
    tables |= {"given": _plain(opening.table, opening.options)} if opening.table else {}
    contents = {f"tables/{name}.json": msgspec.json.encode(table) for name, table in tables.items()}
    if len(contents.get("tables/given.json", b"")) > limits.MAX_UPLOAD_BYTES:
        raise InputError("This table is too large for a browser. Export a sample of its rows, or --drop some columns.")
    # The browser's backend.js comes later, and so takes the place of the one that asks a server.
    scripts = [*(package / "playground/page").iterdir(), *(package / "playground/browser").glob("*.js")]
    contents |= {path.name: path.read_bytes() for path in scripts}
    archives = {f"python/{path.stem}.zip": _zipped(_needed_in(path)) for path in runtime.wheels()}
    archives["python/separatrix.zip"] = _zipped(_sources(package))
    copy = {f"pyodide/{path.name}": path.read_bytes() for path in runtime.pyodide_files(pyodide)} if is_offline else {}
    contents |= archives | copy
    manifest = {
        "about": about(opening.generated, tables["given"].source if opening.table else None, seed, None),
        "pyodide": "pyodide/" if is_offline else runtime.PUBLIC_PYODIDE,
        "archives": {name: len(content) for name, content in archives.items()},
        "files": sorted(contents),
    }
    for name, content in {_MANIFEST: json.dumps(manifest).encode(), **contents}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with writing(folder / name) as file:
            file.write(content)
    for path in folder.rglob("*"):
        if (name := path.relative_to(folder).as_posix()) in earlier and name not in contents:
            path.unlink()  # above all, an earlier table must not stay public
    return list(tables["given"].cells) if opening.table else []


def _earlier_files(folder: Path) -> list[str]:
    """Of an export to the same folder. Hidden files, such as those of git, may be there in any case."""
    if not folder.exists() or (folder.is_dir() and all(path.name.startswith(".") for path in folder.iterdir())):
        return []
    try:
        return list(json.loads((folder / _MANIFEST).read_bytes())["files"])
    except OSError, ValueError, KeyError, TypeError:
        raise InputError(f"{folder} already holds something else. Name a new or empty folder.") from None


def _plain(table: Table, options: ReadOptions) -> PlainTable:
    """Only the target and the columns of numbers, as the full reader understands them."""
    choices, features = table_points(table, options)["choices"], assign_roles(table, options).features
    cells, labels, variables = dict[str, list[str]](), [""] * table.rows, {}
    for name in choices["numbers"][:_MOST_COLUMNS]:
        dataset, cells[name] = dataset_of(table, options, features, [name]), [""] * table.rows
        variables[name] = dataset.spec.variables[0]
        rows = zip(
            dataset.row_numbers, column_values(dataset, name).tolist(), dataset.classes[dataset.y * 1], strict=True
        )
        for number, value, label in rows:
            cells[name][number - 1], labels[number - 1] = repr(value), str(label)
    cells[choices["target"]] = labels
    return PlainTable(Path(table.source).name, cells, choices.get("positive"), variables, table.has_header)


def _sources(package: Path) -> Iterator[tuple[str, bytes]]:
    for path in sorted(package.rglob("*.py")):
        if path.relative_to(package).parts[0] not in _NOT_FOR_BROWSERS:
            yield path.relative_to(package.parent).as_posix(), path.read_bytes()


def _needed_in(wheel: Path) -> Iterator[tuple[str, bytes]]:
    with zipfile.ZipFile(wheel) as archive:
        yield from ((name, archive.read(name)) for name in archive.namelist() if not _NEVER_RUN.search(name))


def _zipped(members: Iterator[tuple[str, bytes]]) -> bytes:
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members:
            archive.writestr(name, member)
    return content.getvalue()
