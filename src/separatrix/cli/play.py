"""`separatrix play`."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from separatrix.cli.options import reads_a_table
from separatrix.cli.terminal import say, say_on_stderr
from separatrix.errors import InputError
from separatrix.tables.options import ReadOptions
from separatrix.views.lines import Verbatim

if TYPE_CHECKING:
    from separatrix.playground.table_files import Opening


@reads_a_table
def play(
    options: ReadOptions,
    source: Annotated[str | None, Argument(metavar="[DATA]", help="A file or a built-in name to start with.")] = None,
    port: Annotated[
        int | None, Option(metavar="N", min=0, max=65535, help="The port to listen on; 0 is any free one.")
    ] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    export: Annotated[Path | None, Option(metavar="DIR", help="Write a site that needs no server.")] = None,
    offline: Annotated[bool, Option("--offline", help="With --export: put a copy of Pyodide in the site.")] = False,
    pyodide: Annotated[Path | None, Option(metavar="DIR", help="With --export: take that copy from here.")] = None,
) -> None:
    """Watch a boundary being learned, in your browser.

    It draws two plain columns, so it refuses --weight, --trials, --formula and --term.
    """
    import threading
    import webbrowser

    from separatrix.playground.server import address, listen, serve

    opening = _opening(source, options)
    if export:
        return _export(export, opening, offline or pyodide is not None, pyodide)
    if offline or pyodide:
        raise InputError("--offline and --pyodide go with --export DIR.")
    with listen(port) as listener:
        say([f"The playground is at {address(listener)}"])
        say_on_stderr("Press Ctrl-C to stop it.")
        if not no_browser:
            # Some browsers return only when they are closed, and would wait for a server that never starts.
            threading.Thread(target=webbrowser.open, args=[address(listener)], daemon=True).start()
        # The open page knows only this port.
        again = [] if port == listener.getsockname()[1] else ["--port", str(listener.getsockname()[1])]
        return serve(listener, opening, shlex.join(["separatrix", *sys.argv[1:], *again]))


def _export(folder: Path, opening: Opening, is_offline: bool, pyodide: Path | None) -> None:
    from separatrix.playground.site import export_site
    from separatrix.tables.quoting import listed

    public = export_site(folder, opening, is_offline, pyodide)
    lines = [f"Wrote the site to {folder}. Put that folder on any static host. To try it here:"]
    lines.append(Verbatim(f"  python -m http.server --bind 127.0.0.1 --directory {shlex.quote(str(folder))}"))
    lines += ["It loads Pyodide from its public distribution. --offline puts a copy in the site."] * (not is_offline)
    say(lines + [f"Anyone with the link can read these columns of your table: {listed(public, 60)}."] * bool(public))


def _opening(source: str | None, options: ReadOptions) -> Opening:
    from separatrix.playground.sources import PLANE_SETS
    from separatrix.playground.table_files import Opening, table_points
    from separatrix.tables.formats import read_table

    if options.weight is not None or options.trials is not None:
        raise InputError("The playground draws each row as one point, so it takes no --weight or --trials.")
    if options.terms or options.formula is not None:
        raise InputError("The playground takes no --term or --formula. Its page offers squares, the product and sines.")
    if source is None or (source in PLANE_SETS and not Path(source).is_file()):
        return Opening(options, generated=source)
    table = read_table(source, options)
    answer = table_points(table, options)
    # Which of several classes is the positive one can be picked on the page.
    lacks_a_class = options.positive is None and len(answer["choices"]["classes"]) > 2
    if "error" in answer and not lacks_a_class:
        raise InputError(answer["error"])
    return Opening(options, table=table, source=source)
