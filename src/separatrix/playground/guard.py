"""Who may talk to the server: only its own page, opened under a loopback name."""

import re

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

# Any port, so that the page also works through an SSH tunnel.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?")


class OwnPageOnly:
    """A foreign Host is a site's name pointed at this machine; a foreign Origin is another page."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if _LOOPBACK.fullmatch(host) and headers.get("origin") in (None, f"http://{host}"):
            await self._app(scope, receive, send)
        else:
            refusal = JSONResponse({"error": "The playground answers only its own page."}, 403)
            await refusal(scope, receive, send)
