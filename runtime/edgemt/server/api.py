"""The routes of LibreTranslate's API."""

from dataclasses import asdict
from http import HTTPStatus

from aiohttp import web

from edgemt.server.access import Access
from edgemt.server.directory import short_code
from edgemt.server.downloads import Downloads
from edgemt.server.fields import Fields, read_fields
from edgemt.server.parts import SUFFIXES, file_splitter, html_splitter, text_splitter
from edgemt.server.refusal import Budget, Refusal
from edgemt.server.service import Service
from edgemt.server.settings import FILES_HELD, FORM_BYTES, Settings

_FORMATS = {"text": text_splitter, "html": html_splitter}
_TYPING_PAUSE_MS = 300


class Api:
    def __init__(self, service: Service, access: Access, settings: Settings) -> None:
        self._service, self._access, self._settings = service, access, settings
        self._files = Budget(FILES_HELD * (settings.max_file_bytes + FORM_BYTES), "bytes")
        self._downloads = Downloads(self._files, settings.download_seconds)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/translate", self._translate),
            web.post("/detect", self._detect),
            web.post("/translate_file", self._translate_file),
            web.get("/download_file/{secret}", self._download_file, allow_head=False),
            web.get("/languages", self._languages),
            web.get("/frontend/settings", self._frontend_settings),
            web.get("/health", self._health),
            web.post("/suggest", self._suggest),
        ]

    async def _translate(self, request: web.Request) -> web.Response:
        fields = await self._fields(request, self._settings.max_body_bytes)
        texts = fields.texts("q", self._settings.max_characters)
        wants_alternatives = fields.count("alternatives") > 0
        if not (splitter := _FORMATS.get(fields.text("format", "text").lower())):
            raise Refusal(f"The format must be {' or '.join(_FORMATS)}.")
        results = await self._service.translate_texts(
            [splitter(text) for text in texts],
            sum(len(text) or 1 for text in texts),
            fields.text("source"),
            fields.text("target"),
        )
        answer: dict[str, list[object]] = {"translatedText": [r.data.decode() for r in results]}
        if detected := results[0].detected:
            answer["detectedLanguage"] = [asdict(detected)] * len(results)
        if wants_alternatives:
            answer["alternatives"] = [[]] * len(results)
        if any(result.warnings for result in results):
            answer["warnings"] = [result.warnings for result in results]
        if fields.is_list("q"):
            return web.json_response(answer)
        return web.json_response({name: values[0] for name, values in answer.items()})

    async def _detect(self, request: web.Request) -> web.Response:
        fields = await self._fields(request, self._settings.max_body_bytes)
        text = " ".join(fields.texts("q", self._settings.max_characters))
        return web.json_response([asdict(guess) for guess in await self._service.detect(text)])

    async def _translate_file(self, request: web.Request) -> web.Response:
        most = self._settings.max_file_bytes + FORM_BYTES
        with self._files.holding(min(request.content_length or most, most)):
            fields = await self._fields(request, most)
            file = fields.upload("file", self._settings.max_file_bytes)
            result = await self._service.translate_file(
                file_splitter(file.data, file.name, self._settings.queue_characters),
                fields.text("source"),
                fields.text("target"),
            )
        secret = self._downloads.keep(file.name, result.target, result.data)
        scheme = "https" if request.headers.get("X-Forwarded-Proto") == "https" else "http"
        answer: dict[str, object] = {
            "translatedFileUrl": f"{scheme}://{request.host}/download_file/{secret}"
        }
        if result.warnings:
            answer["warnings"] = result.warnings
        return web.json_response(answer)

    async def _download_file(self, request: web.Request) -> web.Response:
        download = self._downloads.take(request.match_info["secret"])
        return web.Response(
            body=download.data,
            content_type="application/octet-stream",  # An HTML file must never run as our page.
            headers={"Content-Disposition": download.disposition},
        )

    async def _languages(self, request: web.Request) -> web.Response:
        directory = self._service.directory
        return web.json_response(
            [
                {"code": code, "name": name, "targets": directory.targets[code]}
                for code, name in directory.names.items()
            ]
        )

    async def _frontend_settings(self, request: web.Request) -> web.Response:
        directory, has_key = self._service.directory, self._settings.api_key is not None
        source, target = (
            {"code": short_code(code), "name": directory.names.get(code, "Detect language")}
            for code in directory.default_pair()
        )
        return web.json_response(
            {
                "charLimit": self._settings.max_characters,
                "fileByteLimit": self._settings.max_file_bytes,
                "frontendTimeout": _TYPING_PAUSE_MS,
                "apiKeys": has_key,
                "keyRequired": has_key,
                "suggestions": False,
                "filesTranslation": True,
                "supportedFilesFormat": SUFFIXES,
                "language": {"source": source, "target": target},
            }
        )

    async def _health(self, request: web.Request) -> web.Response:
        return web.json_response({"status": "ok"})

    async def _suggest(self, request: web.Request) -> web.Response:
        raise Refusal(
            "This server keeps no text, so it takes no suggestions.", HTTPStatus.FORBIDDEN
        )

    async def _fields(self, request: web.Request, max_bytes: int) -> Fields:
        fields = await read_fields(request, self._settings, max_bytes)
        self._access.check_key(fields)
        return fields
