"""Turns errors into answers, and reports the server's own without the text that they may quote."""

import logging
import traceback
import warnings
from http import HTTPStatus
from pathlib import Path

from aiohttp import BadContentDispositionHeader, BadContentDispositionParam, web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from edgemt import console
from edgemt.errors import BundleError, InputError, LanguageError
from edgemt.server.refusal import Refusal


@web.middleware
async def answer_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except Refusal as refusal:
        return _error(refusal.status, str(refusal))
    except (InputError, LanguageError) as error:
        return _error(HTTPStatus.BAD_REQUEST, str(error))
    except web.HTTPException:
        raise
    except Exception as error:  # noqa: BLE001  (one request's failure must not be logged in full)
        report(error)
        return _error(HTTPStatus.INTERNAL_SERVER_ERROR, "The translation failed in the server.")


def report(error: BaseException | None) -> None:
    """Gives the kind of error and its place. Only a bundle's message is known to quote no user."""
    if isinstance(error, BundleError):
        console.note(f"error: {error}")
    elif error and not isinstance(error, HttpProcessingError | web.RequestPayloadError):
        frames = traceback.extract_tb(error.__traceback__)[-3:]
        places = ", ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
        console.note(f"error: a request failed with {type(error).__name__} ({places})")


def discreet_logger() -> logging.Logger:
    """For aiohttp, whose own log and warnings quote malformed requests."""
    for category in (BadContentDispositionHeader, BadContentDispositionParam):
        warnings.simplefilter("ignore", category)
    logger = logging.getLogger(__name__)
    logger.addFilter(_report_instead)
    return logger


def _report_instead(record: logging.LogRecord) -> bool:
    if record.exc_info and record.levelno >= logging.ERROR:
        report(record.exc_info[1])
    return False


def _error(status: int, message: str) -> web.Response:
    headers = {"Retry-After": "1"} if status == HTTPStatus.TOO_MANY_REQUESTS else None
    return web.json_response({"error": message}, status=status, headers=headers)
