"""What the worker calls. Importing it puts the stand-ins in place, so nothing else may."""

import json
from typing import Any

from separatrix.playground.browser import stand_ins

stand_ins.install()

from separatrix.playground.answers import answer_to, status_and_json  # noqa: E402


def ask(name: str, request: str) -> tuple[int, str]:
    return status_and_json(lambda: answer_to(name, request))


def ask_table(query: str, content: Any, seed: int) -> tuple[int, str]:
    """`content` holds the bytes of an upload, or of a table that was exported with the site."""
    from msgspec.json import decode

    from separatrix.playground.browser.plain_tables import PlainTable, plain_points, read_csv

    def answer() -> dict[str, Any]:
        is_upload = (asked := json.loads(query))["source"] == "upload"
        table = read_csv(asked["name"], bytes(content)) if is_upload else decode(bytes(content), type=PlainTable)
        return plain_points(table, asked, seed)

    return status_and_json(answer)
