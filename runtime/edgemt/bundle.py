"""A bundle: the folder that the exporter writes and the runtime reads."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path

import xxhash

from edgemt.errors import BundleError
from edgemt.routes import Route
from edgemt.tokenizer import CONVENTIONS, Conventions, Tokenizer

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
TOKENIZER = "tokenizer"

_MEND = "Copy it again, or export it again with edgemt-export."


@dataclass(frozen=True, slots=True)
class AdapterEntry:
    """An adapter that is kept beside the base, for the ONNX engine."""

    kind: str
    # The target languages for which it is used unasked, spelt as in the bundle's routes.
    targets: Sequence[str] = ()
    # For a soft prompt: the template that it was trained in.
    template: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Manifest:
    format_version: int = FORMAT_VERSION
    family: str
    origin: str
    licence: str
    # Each entry lists its `sources` and `targets`.
    languages: Sequence[Mapping[str, Sequence[str]]]
    # Engine name to the precision of its weights, the default engine first.
    engines: Mapping[str, str]
    # Path inside the bundle to its XXH3-128 digest.
    checksums: Mapping[str, str]
    adapters: Mapping[str, AdapterEntry] = field(default_factory=dict)
    # Of the checkpoint's weights, before any trimming or rounding. Adapters must match it.
    fingerprint: str | None = None

    def save(self, folder: Path) -> None:
        (folder / MANIFEST).write_text(json.dumps(asdict(self), indent=1), "utf-8")


@dataclass(frozen=True)
class Bundle:
    path: Path
    manifest: Manifest

    @classmethod
    def open(cls, path: Path) -> "Bundle":
        """Reads the manifest alone. `verify` looks at the other files."""
        if not (path / MANIFEST).is_file():
            raise BundleError(
                f"There is no bundle at {path}: it has no {MANIFEST}. "
                f"Make one with: edgemt-export MODEL --int8 -o FOLDER"
            )
        try:
            fields = json.loads((path / MANIFEST).read_bytes())
            if fields["format_version"] > FORMAT_VERSION:
                raise BundleError(
                    f"The bundle {path} has format {fields['format_version']}, newer than this "
                    f"edgemt reads ({FORMAT_VERSION}). Upgrade edgemt."
                )
            entries = dict(fields.get("adapters", {})).items()
            adapters = {name: AdapterEntry(**entry) for name, entry in entries}
            manifest = Manifest(**fields | {"adapters": adapters})
            folders = {name.partition("/")[0] for name in manifest.checksums}
            if not manifest.engines or not folders >= {TOKENIZER, *manifest.engines}:
                raise ValueError("it does not list the files of a model")
            return cls(path, manifest)
        except (ValueError, KeyError, TypeError) as error:
            raise BundleError(f"{path / MANIFEST} is damaged ({error}). {_MEND}") from error

    @cached_property
    def conventions(self) -> Conventions:
        """Known without loading the model."""
        self.verify(f"{TOKENIZER}/{CONVENTIONS}")
        return Conventions.load(self.path / TOKENIZER)

    @property
    def routes(self) -> Sequence[Route]:
        return self.conventions.routes

    @property
    def size_bytes(self) -> int:
        return sum(file.stat().st_size for file in self.path.rglob("*") if file.is_file())

    def tokenizer(self) -> Tokenizer:
        self.verify(f"{TOKENIZER}/")
        return Tokenizer.load(self.path / TOKENIZER, self.conventions)

    def verify(self, under: str = "") -> None:
        """Compares the files whose names start with `under` with their checksums."""
        for name, expected in self.manifest.checksums.items():
            if name.startswith(under):
                if not (self.path / name).is_file():
                    raise BundleError(f"The bundle {self.path} is missing {name}. {_MEND}")
                if checksum(self.path / name) != expected:
                    raise BundleError(
                        f"The bundle {self.path} is damaged: {name} fails its checksum. {_MEND}"
                    )


def checksum(file: Path) -> str:
    """XXH3 keeps up with the disk, so every load can afford to verify the weights."""
    digest = xxhash.xxh3_128()
    with file.open("rb", buffering=0) as stream:
        while block := stream.read(1 << 16):
            digest.update(block)
    return digest.hexdigest()
