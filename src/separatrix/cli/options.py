"""The options that every command with data shares."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, Literal

from typer import Argument, Option

from separatrix.errors import InputError, option
from separatrix.tables.options import ReadOptions

Source = Annotated[
    str,
    Argument(
        metavar="DATA",
        help="A file, - for standard input, or one of: xor, and, or, nand, parity3 to parity8, blobs, "
        "circles, moons, spirals, iris, breast-cancer.",
    ),
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON document instead of text.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="A Dask scheduler, for a folder or glob of Parquet files.")
]


def _file_form(
    header: Annotated[bool | None, Option("--header/--no-header", help="Whether the first row holds names.")] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="The text encoding, such as cp949.")] = None,
    delimiter: Annotated[
        str | None, Option(metavar="CHAR", help="The character between cells, or the word tab or space.")
    ] = None,
    decimal: Annotated[str | None, Option(metavar=".|,", help="The decimal mark.")] = None,
    dates: Annotated[str | None, Option(metavar="dmy|mdy|ymd", help="The order of day, month and year.")] = None,
    skip: Annotated[int | None, Option(metavar="N", help="The number of lines above the table.")] = None,
    totals: Annotated[
        Literal["skip", "keep"] | None, Option(help="Whether a row that may be the total of other rows is left out.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="The seed for everything that is random.")] = 0,
) -> None:
    """How the file is laid out."""


def _column_roles(
    target: Annotated[str | None, Option(metavar="COL", help="The label column; by default the last.")] = None,
    positive: Annotated[str | None, Option(metavar="VALUE", help="The positive class, against the rest.")] = None,
    formula: Annotated[
        str | None, Option(metavar="'y ~ a + b'", help="The model in R's notation; by default, every column.")
    ] = None,
    trials: Annotated[
        str | None, Option(metavar="COL", help="The target counts events among this many trials.")
    ] = None,
    drop: Annotated[list[str] | None, Option(metavar="COL", help="Leave a column out. Repeatable.")] = None,
    reference: Annotated[
        list[str] | None, Option(metavar="COL=LEVEL", help="A category's reference level. Repeatable.")
    ] = None,
    categorical: Annotated[
        list[str] | None, Option(metavar="COL", help="Read a number column as a category. Repeatable.")
    ] = None,
    numeric: Annotated[
        list[str] | None, Option(metavar="COL", help="Read an identifier or a code as a number. Repeatable.")
    ] = None,
    weight: Annotated[str | None, Option(metavar="COL", help="A column of weights.")] = None,
    weight_type: Annotated[
        Literal["frequency", "sampling"] | None, Option(help="Needed for integer weights, unless named as a count.")
    ] = None,
    group: Annotated[
        str | None, Option(metavar="COL", help="Rows that belong together; by default, an identifier that repeats.")
    ] = None,
    missing: Annotated[
        Literal["drop", "fill"], Option(help="Leave out the rows with a missing value, or fill it in.")
    ] = "drop",
    missing_codes: Annotated[
        list[str] | None, Option("--missing-code", metavar="COL=VALUE", help="A value that means missing. Repeatable.")
    ] = None,
    terms: Annotated[
        list[str] | None,
        Option("--term", metavar="'a*b'", help="Add a product, 'a^2', 'log(a)' or 'bs(a, df=5)'. Repeatable."),
    ] = None,
) -> None:
    """What each column is for."""


def _adding(*groups: Callable[..., None]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command these groups' options, which it receives together as its parameter `options`."""
    shared = {name: each for group in groups for name, each in inspect.signature(group).parameters.items()}

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            given = {name: value for name in shared if (value := arguments.pop(name)) is not None}
            for name in given.keys() & {"reference", "missing_codes"}:
                given[name] = [_split_assignment(name, text) for text in given[name]]
            given |= {name: tuple(value) for name, value in given.items() if isinstance(value, list)}
            command(options=ReadOptions(**given), **arguments)

        own = [each for name, each in inspect.signature(command).parameters.items() if name != "options"]
        parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own, *shared.values())]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate


reads_a_table = _adding(_column_roles, _file_form)
reads_new_rows = _adding(_file_form)


def _split_assignment(option_name: str, text: str) -> tuple[str, str]:
    column, equals, value = text.partition("=")
    if not equals:
        form = "COL=LEVEL" if option_name == "reference" else "COL=VALUE"
        raise InputError(f"{option(option_name)} takes {form}, such as plan=basic, not {text!r}.")
    return column, value
