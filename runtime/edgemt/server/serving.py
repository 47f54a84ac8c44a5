"""Puts the server together, and runs it until a signal ends it."""

import asyncio
import signal
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from http import HTTPStatus
from importlib.resources import files

from aiohttp import web
from aiohttp.typedefs import Handler
from yarl import URL

from edgemt import console
from edgemt.errors import InputError
from edgemt.server.access import Access, is_loopback
from edgemt.server.api import Api
from edgemt.server.failures import answer_errors, discreet_logger, report
from edgemt.server.refusal import Refusal
from edgemt.server.service import Service
from edgemt.server.settings import MAX_QUERY_BYTES, Settings
from edgemt.translator import Translator

_PAGE = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
    "/icon.svg": ("icon.svg", "image/svg+xml"),
}
_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_IDLE_CONNECTION_SECONDS = 120


def serve(translator: Translator, settings: Settings) -> None:
    asyncio.run(_serve(translator, settings))


async def _serve(translator: Translator, settings: Settings) -> None:
    loop, ending = asyncio.get_running_loop(), asyncio.Event()
    async with listening(translator, settings) as url:
        for number in _SIGNALS:  # Windows lacks loop.add_signal_handler.
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(ending.set))
        if settings.api_key is None and not is_loopback(settings.host):
            console.note("warning: anyone on the network can use this server. See --api-key.")
        console.note(f"Serving on {url} (Ctrl-C ends it)")
        await ending.wait()
        for number in _SIGNALS:  # A second one ends the process at once.
            signal.signal(number, signal.SIG_DFL)


@asynccontextmanager
async def listening(translator: Translator, settings: Settings) -> AsyncIterator[str]:
    """Serves within the block, and gives the server's address."""
    asyncio.get_running_loop().set_exception_handler(lambda _, told: report(told.get("exception")))
    service = Service(translator, settings.queue_characters)
    runner = web.AppRunner(
        _application(service, settings),
        access_log=None,  # Some clients put their text in the query string.
        logger=discreet_logger(),
        handler_cancellation=True,  # A client that hangs up frees its work.
        auto_decompress=False,
        max_line_size=MAX_QUERY_BYTES,
        keepalive_timeout=_IDLE_CONNECTION_SECONDS,
        shutdown_timeout=settings.shutdown_seconds + 1,
    )
    async with aclosing(service):
        await runner.setup()
        try:
            yield await _bind(runner, settings)
        finally:
            await runner.cleanup()


async def _bind(runner: web.AppRunner, settings: Settings) -> str:
    try:
        await web.TCPSite(runner, settings.host, settings.port).start()
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"Cannot listen on {settings.host}, port {settings.port}: {error}. "
            f"Choose another --port or --host."
        ) from None
    host, port = runner.addresses[0][:2]
    return str(URL.build(scheme="http", host=host, port=port))


def _application(service: Service, settings: Settings) -> web.Application:
    access, closing = Access(settings), _Closing(settings.shutdown_seconds)
    application = web.Application(middlewares=[answer_errors, access.guard, closing.watch])
    application.on_response_prepare.append(access.add_headers)
    application.on_shutdown.append(closing.begin)
    application.add_routes(Api(service, access, settings).routes())
    application.add_routes(web.get(path, _page_file) for path in _PAGE)
    return application


async def _page_file(request: web.Request) -> web.Response:
    name, kind = _PAGE[request.path]
    body = (files("edgemt.server") / "page" / name).read_bytes()
    return web.Response(body=body, content_type=kind, charset="utf-8")


class _Closing:
    """At shutdown, requests get some seconds to finish, and then an answer that says why not."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._deadlines: set[asyncio.Timeout] = set()

    @web.middleware
    async def watch(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        deadline = asyncio.timeout(None)
        self._deadlines.add(deadline)
        try:
            async with deadline:
                return await handler(request)
        except TimeoutError:
            raise Refusal("The server is shutting down.", HTTPStatus.SERVICE_UNAVAILABLE) from None
        finally:
            self._deadlines.remove(deadline)

    async def begin(self, application: web.Application) -> None:
        for deadline in self._deadlines:
            deadline.reschedule(asyncio.get_running_loop().time() + self._seconds)
