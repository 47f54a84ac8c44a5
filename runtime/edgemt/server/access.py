"""Who may use the server. Any site can make a browser call loopback, so the headers are checked."""

import hashlib
import hmac
import ipaddress
import re
from dataclasses import dataclass
from http import HTTPStatus

from aiohttp import web
from aiohttp.typedefs import Handler

from edgemt.server.fields import Fields
from edgemt.server.refusal import Refusal
from edgemt.server.settings import HOST_NAME, Settings

_ANY = "*"
_HOST = re.compile(rf"({HOST_NAME})(?::\d{{1,5}})?", re.ASCII)
_ALWAYS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "Server": "edgemt",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True, slots=True)
class Access:
    settings: Settings

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if not self._is_own_host(request):
            message = "This server does not answer to that name. Start it with --allow-host NAME."
            raise Refusal(message, HTTPStatus.FORBIDDEN)
        if "Origin" in request.headers and not self._is_allowed_origin(request):
            message = "That site may not call this server. Start it with --allow-origin URL."
            raise Refusal(message, HTTPStatus.FORBIDDEN)
        if request.method == "OPTIONS" and "Access-Control-Request-Method" in request.headers:
            allowed = {
                "Access-Control-Allow-Methods": "GET, POST",
                "Access-Control-Allow-Headers": "Authorization, *",
                "Access-Control-Max-Age": "3600",
            }
            return web.Response(status=HTTPStatus.NO_CONTENT, headers=allowed)
        return await handler(request)

    async def add_headers(self, request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(_ALWAYS)
        if self._is_own_host(request) and self._is_allowed_origin(request):
            response.headers["Access-Control-Allow-Origin"] = request.headers["Origin"]
            response.headers["Access-Control-Expose-Headers"] = "Content-Disposition, Retry-After"

    def check_key(self, fields: Fields) -> None:
        if self.settings.api_key is None:
            return
        if not (given := fields.text("api_key", "")):
            raise Refusal("This server needs an API key. Send it as the parameter api_key.")
        # Digests have one length, so the time taken does not tell the key's either.
        if not hmac.compare_digest(_digest(given), _digest(self.settings.api_key)):
            raise Refusal("The API key is wrong.", HTTPStatus.FORBIDDEN)

    def _is_own_host(self, request: web.Request) -> bool:
        """A foreign name means that some site has pointed its own at this device."""
        if not (found := _HOST.fullmatch(request.headers.get("Host", "").lower())):
            return False
        name, allowed = found[1].strip("[]"), self.settings.allowed_hosts
        reached_at = request.get_extra_info("sockname", [None])[0]
        is_own = is_loopback(name) or name in (self.settings.host.lower(), reached_at)
        return is_own or found[1] in allowed or _ANY in allowed

    def _is_allowed_origin(self, request: web.Request) -> bool:
        origin, host = request.headers.get("Origin", "").lower(), request.host.lower()
        allowed = {f"http://{host}", f"https://{host}", *self.settings.allowed_origins}
        return bool(origin) and origin.isascii() and (origin in allowed or _ANY in allowed)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode(errors="surrogatepass")).digest()
