"""Turning away requests that lack the token or are too large, before anything parses them."""

import hashlib
import hmac

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# A browser must load the pages before it can be given a token, and probes have none.
_OPEN_PATHS = ("/", "/health", "/docs", "/openapi.json")
_OPEN_FOLDER = "/assets/"


def token_digest(token: str) -> bytes:
    """Replicas get only this, so that the token shows nowhere in Ray's state."""
    return hashlib.sha256(token.encode()).digest()


class Guard:
    def __init__(self, app: ASGIApp, *, token_digest: bytes | None, max_bytes: int) -> None:
        self._app = app
        self._token_digest = token_digest
        self._max_bytes = max_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
        elif not self._may_enter(scope):
            detail = "This server needs its token, in the header `Authorization: Bearer TOKEN`."
            refusal = JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
            await refusal(scope, receive, send)
        elif scope["method"] == "POST":
            await self._post(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _may_enter(self, scope: Scope) -> bool:
        path = scope["path"]
        if self._token_digest is None or path in _OPEN_PATHS or path.startswith(_OPEN_FOLDER):
            return True
        scheme, _, token = Headers(scope=scope).get("authorization", "").partition(" ")
        matches = hmac.compare_digest(token_digest(token.strip()), self._token_digest)
        return matches and scheme.lower() == "bearer"

    async def _post(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            body = await self._read(Request(scope, receive))
        except ClientDisconnect:
            return
        if body is None:
            detail = (
                f"The request is larger than {self._max_bytes:,} bytes. Send less at a time, or "
                "start the server with a higher --max-bytes."
            )
            await JSONResponse({"detail": detail}, 413)(scope, receive, send)
            return
        # Every body here is JSON, though `curl -d` calls it a form.
        MutableHeaders(scope=scope)["content-type"] = "application/json"
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        await self._app(scope, replay, send)

    async def _read(self, request: Request) -> bytes | None:
        """The body, or None as soon as it is known to be too large."""
        if int(request.headers.get("content-length", 0)) > self._max_bytes:
            return None
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > self._max_bytes:
                return None
        return bytes(body)
