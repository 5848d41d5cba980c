"""What stands before the whole studio, its scripts and styles included."""

from __future__ import annotations

from dataclasses import dataclass
from hmac import compare_digest

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    # The editor writes its own style sheet, with its marks as images, into the page.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_REFUSAL = "Open the whole link that `ruleloop studio` printed.\n请打开 `ruleloop studio` 显示的完整链接。\n"


@dataclass(frozen=True)
class Gate:
    """The token is the first part of every path. A cookie would also go to all other servers on this machine."""

    app: ASGIApp
    token: str
    port: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        admitted = scope["type"] == "lifespan" or self._admits(scope)
        await (self.app if admitted else PlainTextResponse(_REFUSAL, 403))(scope, receive, with_headers)

    def _admits(self, scope: Scope) -> bool:
        headers = Headers(scope=scope)
        host, port = headers.get("host", ""), "" if self.port == 80 else f":{self.port}"
        return (
            host in (f"127.0.0.1{port}", f"localhost{port}")
            and headers.get("origin") in (None, f"http://{host}")
            and compare_digest(scope["raw_path"][1:].partition(b"/")[0], self.token.encode())
        )
