"""What the owner of a server chooses, and the limits that are fixed."""

from collections.abc import Sequence
from dataclasses import dataclass, field

HOST_NAME = r"(?:[\w.-]+|\[[\da-f:.]+\])"

MAX_TEXTS = 5_000  # In one request's list.
MAX_QUERY_BYTES = 256_000
FORM_BYTES = 65_536  # Room for all that a request holds besides its text or file.
# Uploads, and translated files that await their download, in units of the largest file allowed.
FILES_HELD = 20


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    host: str = "127.0.0.1"
    port: int = 5000
    allowed_hosts: Sequence[str] = ()
    allowed_origins: Sequence[str] = ()
    api_key: str | None = field(default=None, repr=False)
    max_characters: int = 100_000
    max_file_bytes: int = 10_000_000
    queue_characters: int = 2_000_000
    upload_seconds: float = 120
    download_seconds: float = 600
    shutdown_seconds: float = 5

    @property
    def max_body_bytes(self) -> int:
        """JSON and forms spell a character in up to 12 bytes."""
        return 12 * self.max_characters + FORM_BYTES
