"""Keeping other sites' pages out. They can make a browser send requests to this machine, but not these headers."""

from collections.abc import Awaitable, Callable

from fastapi import Request, Response
from fastapi.responses import JSONResponse

_OWN_NAMES = ("127.0.0.1", "localhost")
_LARGEST_REQUEST = 10_000_000
_HEADERS = {
    "Cache-Control": "no-cache",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    headers, host = request.headers, request.headers.get("host", "")
    is_own = (
        # Another site's name can be made to point at this machine.
        host.partition(":")[0] in _OWN_NAMES
        and headers.get("origin", f"http://{host}") == f"http://{host}"
        and headers.get("sec-fetch-site", "none") in ("same-origin", "none")
    )
    if not is_own:
        return JSONResponse({"error": "Only the review page itself may ask this."}, 403)
    if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > _LARGEST_REQUEST:
        return JSONResponse({"error": f"A request must state its length, of {_LARGEST_REQUEST:,} bytes at most."}, 413)
    response = await answer(request)
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response
