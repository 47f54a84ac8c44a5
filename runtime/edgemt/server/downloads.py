"""Translated files, which stay in memory until they are fetched or expire."""

import asyncio
import re
import secrets
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import PurePosixPath
from urllib.parse import quote

from edgemt.server.refusal import Budget, Refusal

_UPKEEP_BYTES = 2000  # Even an empty file takes memory while it waits.


@dataclass(frozen=True, slots=True)
class Download:
    name: str
    data: bytes

    @property
    def size_bytes(self) -> int:
        return len(self.data) + _UPKEEP_BYTES

    @property
    def disposition(self) -> str:
        """The header that names the file: plainly for old clients, and exactly by RFC 8187."""
        plain = re.sub(r"[^\w. -]", "_", self.name, flags=re.ASCII)
        return f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(self.name, safe='')}"


class Downloads:
    def __init__(self, budget: Budget, seconds: float) -> None:
        self._budget, self._seconds = budget, seconds
        self._kept: dict[str, tuple[Download, asyncio.TimerHandle]] = {}

    def keep(self, uploaded_as: str, target: str, data: bytes) -> str:
        """Returns the secret by which it can be taken, which ends in the file's suffix."""
        name = PurePosixPath(uploaded_as)
        secret = secrets.token_hex(16) + name.suffix.lower()
        expiry = asyncio.get_running_loop().call_later(self._seconds, self.take, secret)
        download = Download(f"{name.stem}.{target}{name.suffix}", data)
        self._kept[secret] = download, expiry
        self._budget.held += download.size_bytes
        return secret

    def take(self, secret: str) -> Download:
        if secret not in self._kept:
            message = "This file was downloaded already, or has expired. Translate it again."
            raise Refusal(message, HTTPStatus.NOT_FOUND)
        download, expiry = self._kept.pop(secret)
        expiry.cancel()
        self._budget.held -= download.size_bytes
        return download
