"""Reads a request's parameters, from JSON or from the query string and a form, all in memory."""

import asyncio
import json
from collections.abc import Mapping
from dataclasses import dataclass
from email.message import Message
from http import HTTPStatus
from urllib.parse import parse_qsl

from aiohttp import BodyPartReader, web
from aiohttp.http import HttpProcessingError

from edgemt.formats.job import SURROGATE
from edgemt.server.refusal import Refusal, too_large
from edgemt.server.settings import MAX_TEXTS, Settings

_MAX_FIELDS = 100
_CHUNK_BYTES = 1 << 16


@dataclass(frozen=True, slots=True)
class Upload:
    name: str
    data: bytes


@dataclass(frozen=True, slots=True)
class Fields:
    values: Mapping[str, object]

    def text(self, name: str, default: str | None = None) -> str:
        value = self.values.get(name)
        if value not in (None, ""):
            return _string(value, name)
        if default is None:
            raise Refusal(f"The parameter {name} is missing or empty.")
        return default

    def texts(self, name: str, max_characters: int) -> list[str]:
        """One string, or the items of a list."""
        value = self.values.get(name)
        items = value if isinstance(value, list) else [self.text(name)]
        if not items:
            raise Refusal(f"The list {name} is empty.")
        if len(items) > MAX_TEXTS:
            raise too_large("The list", MAX_TEXTS, "texts")
        texts = [_string(item, name) for item in items]
        if sum(map(len, texts)) > max_characters:
            raise too_large("The text", max_characters, "characters")
        return texts

    def is_list(self, name: str) -> bool:
        return isinstance(self.values.get(name), list)

    def count(self, name: str) -> int:
        value = str(self.values.get(name) or 0)
        if not (value.isdecimal() and len(value) < 10):
            raise Refusal(f"The parameter {name} must be a whole number of 0 or more.")
        return int(value)

    def upload(self, name: str, max_bytes: int) -> Upload:
        value = self.values.get(name)
        if not isinstance(value, Upload):
            raise Refusal(f"The parameter {name} must be a named file, in multipart/form-data.")
        if len(value.data) > max_bytes:
            raise too_large("The file", max_bytes, "bytes")
        return value


async def read_fields(request: web.Request, settings: Settings, max_bytes: int) -> Fields:
    if (request.content_length or 0) > max_bytes:
        raise too_large("The request", max_bytes, "bytes")
    try:
        async with asyncio.timeout(settings.upload_seconds):
            return Fields(await _values(request, max_bytes))
    except TimeoutError:
        raise Refusal("The request took too long to arrive.", HTTPStatus.REQUEST_TIMEOUT) from None
    except UnicodeError:
        raise Refusal("The request is not UTF-8. Send it as UTF-8.") from None
    # aiohttp's multipart reader reports damage in each of these ways.
    except (ValueError, RuntimeError, AssertionError, HttpProcessingError, web.RequestPayloadError):
        raise Refusal(f"The request is not valid {request.content_type}.") from None


async def _values(request: web.Request, max_bytes: int) -> Mapping[str, object]:
    if request.content_type.endswith(("/json", "+json")):
        values = json.loads(await _body(request, max_bytes))
        if not isinstance(values, dict):
            raise Refusal("The JSON must be an object.")
        return values
    pairs: list[tuple[str, object]] = [*_form(request.rel_url.raw_query_string)]
    if request.content_type == "multipart/form-data":
        pairs += await _multipart(request, max_bytes)
    elif request.content_type == "application/x-www-form-urlencoded":
        pairs += _form((await _body(request, max_bytes)).decode())
    return dict(reversed(pairs))  # Of repeated fields, the first counts.


def _form(text: str) -> list[tuple[str, str]]:
    return parse_qsl(text, keep_blank_values=True, errors="strict", max_num_fields=_MAX_FIELDS)


async def _body(request: web.Request, max_bytes: int) -> bytearray:
    body = bytearray()
    async for chunk in request.content.iter_any():
        body += chunk
        _check_size(request, max_bytes)
    return body


async def _multipart(request: web.Request, max_bytes: int) -> list[tuple[str, object]]:
    pairs: list[tuple[str, object]] = []
    async for part in await request.multipart():
        if not isinstance(part, BodyPartReader) or len(pairs) == _MAX_FIELDS:
            raise Refusal(f"A form may have {_MAX_FIELDS} fields, and none within another.")
        data = bytearray()
        while not part.at_eof():
            data += await part.read_chunk(_CHUNK_BYTES)
            _check_size(request, max_bytes)
        pairs.append(_field(part.headers.get("Content-Disposition", ""), bytes(data)))
    return pairs


def _field(disposition: str, data: bytes) -> tuple[str, str | Upload]:
    """aiohttp's own reading of this header fails on a file name with several semicolons."""
    headers = Message()
    headers["Content-Disposition"] = disposition
    name, file = headers.get_param("name", "", "Content-Disposition"), headers.get_filename()
    return str(name), data.decode() if file is None else Upload(_file_name(file), data)


def _check_size(request: web.Request, max_bytes: int) -> None:
    """For a body that did not state its length."""
    if request.content.total_bytes > max_bytes:
        raise too_large("The request", max_bytes, "bytes")


def _file_name(sent: str) -> str:
    """Without folders or control characters, and short enough for any file system."""
    name = sent.replace("\\", "/").rpartition("/")[2]
    return "".join(filter(str.isprintable, name))[-200:]


def _string(value: object, name: str) -> str:
    if not isinstance(value, str) or SURROGATE.search(value):
        raise Refusal(f"The parameter {name} must be a string of valid Unicode.")
    return value
