"""The systems that are made from a checkpoint: the original, and other people's conversions."""

import hashlib
import json
import shutil
import sys
from collections.abc import Callable, Sequence
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from edgemt.console import note
from edgemt.errors import InputError, LanguageError, needs_extra
from edgemt.files import replacing
from edgemt.routes import Route, find_direction
from edgemt_bench.processes import run, worker_command
from edgemt_bench.systems import System, total_bytes

with needs_extra("export"):
    from edgemt_export.checkpoints.locate import locate
    from edgemt_export.checkpoints.routes import Pair
    from edgemt_export.checkpoints.tokenizers import read_tokenizer
    from edgemt_export.checkpoints.vocabulary import read_vocabulary


class Peers:
    """`scratch` lasts for this run. Conversions are kept in `cache`."""

    def __init__(
        self, name: str, source: str | None, target: str | None, scratch: Path, cache: Path
    ) -> None:
        self._checkpoint = locate(name)
        self._tokenizer = read_tokenizer(self._checkpoint, Pair(source=source, target=target))
        self._scratch, self._cache = scratch, cache

    @property
    def routes(self) -> Sequence[Route]:
        return self._tokenizer.conventions.routes

    def original(self, device: str) -> System:
        self._tokenizer.save(tokenizer := self._scratch / "tokenizer")
        folder = self._checkpoint.adapter or self._checkpoint.folder
        return System(
            name="original",
            kind="original",
            job={"folder": str(folder), "tokenizer": str(tokenizer), "device": device},
            details={"model": self._checkpoint.origin, "weights": "float32"},
            disk_bytes=total_bytes(self._weight_files()),
        )

    def stock_ct2(self, pair: tuple[str, str]) -> System:
        _require("ct2", "ctranslate2")

        def convert(output: Path) -> None:
            _require("train", "torch", "transformers")
            converter = [sys.executable, "-m", "ctranslate2.converters.transformers"]
            paths = ["--model", str(self._checkpoint.folder), "--output_dir", str(output)]
            run("CTranslate2's converter", [*converter, *paths, "--quantization", "int8"])

        job, size = self._converted("stock-ct2", metadata.version("ctranslate2"), convert, pair)
        return System(
            name="stock-ct2", kind="stock_ct2", job=job, details=self._int8, disk_bytes=size
        )

    def optimum(self, python: str, pair: tuple[str, str]) -> System:
        if not shutil.which(python):
            raise InputError(f"{python} is no program. Give the python of optimum's environment.")

        def convert(output: Path) -> None:
            command = worker_command(python, "optimum_onnx")
            run("optimum's export", [*command, self._checkpoint.folder, output])

        job, size = self._converted("optimum", str(Path(python).absolute()), convert, pair)
        return System(
            name="optimum",
            kind="optimum_onnx",
            job=job,
            details=self._int8,
            disk_bytes=size,
            python=python,
        )

    @property
    def _int8(self) -> dict[str, str]:
        return {"model": self._checkpoint.origin, "weights": "int8"}

    def _converted(
        self, name: str, version: str, convert: Callable[[Path], None], pair: tuple[str, str]
    ) -> tuple[dict[str, Any], int]:
        """The worker's job, and the bytes that it needs on disk."""
        if self._checkpoint.adapter:
            raise InputError(
                f"{name} cannot convert an adapter. Merge it into its base with peft, "
                f"and give that folder with --checkpoint."
            )
        job = self._tokenizer_job(pair)
        files = sorted(self._checkpoint.folder.iterdir())
        stamps = [(str(file.resolve()), file.stat().st_mtime_ns) for file in files]
        key = hashlib.sha256(repr((version, stamps)).encode()).hexdigest()[:16]
        folder = self._cache / f"{name}-{key}"
        if not folder.is_dir():
            note(f"Converting {self._checkpoint.origin} for {name}, once, into {folder}")
            with replacing(folder) as draft:
                convert(draft)
        size = total_bytes([*folder.iterdir(), Path(job["sentencepiece"])])
        return job | {"folder": str(folder)}, size

    def _tokenizer_job(self, pair: tuple[str, str]) -> dict[str, Any]:
        """The tokenizer in terms that need nothing of edgemt."""
        checkpoint = self._checkpoint
        direction = find_direction(self.routes, *pair)
        if direction is None:
            raise LanguageError(f"{checkpoint.origin} does not translate {pair[0]} to {pair[1]}.")
        vocabulary = read_vocabulary(checkpoint.tokenizer_folder, checkpoint.family.name)
        model, ids = self._scratch / "source.spm", self._scratch / "vocabularies.json"
        model.write_bytes(vocabulary.source_model.SerializeToString())
        ids.write_text(json.dumps([vocabulary.source_ids, vocabulary.target_ids]), "utf-8")
        pieces = {row: piece for piece, row in vocabulary.source_ids.items()}
        marks = direction.marks
        return {
            "sentencepiece": str(model),
            "vocabularies": str(ids),
            "before": [pieces[row] for row in marks.before],
            "after": ["</s>", *(pieces[row] for row in marks.after)],
            "prefix": [pieces[row] for row in marks.forced],
        }

    def _weight_files(self) -> list[Path]:
        """A folder may hold the same weights in two formats."""
        return [
            file
            for folder in filter(None, (self._checkpoint.folder, self._checkpoint.adapter))
            for file in list(folder.glob("*.safetensors")) or folder.glob("*model*.bin")
        ]


def _require(extra: str, *packages: str) -> None:
    """Looks without importing: these are for another process."""
    with needs_extra(extra):
        for package in packages:
            if not find_spec(package):
                raise ModuleNotFoundError(name=package)
