"""The systems that are made from a checkpoint: the original, and other people's conversions."""

import hashlib
import json
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from edgemt.console import note
from edgemt.errors import InputError, LanguageError, needs_extra
from edgemt.files import replacing
from edgemt.routes import Route, find_direction
from edgemt_bench.processes import run, worker_command
from edgemt_bench.systems import Kind, System, total_bytes

with needs_extra("export"):
    from edgemt_export.adapters import soft_prompt
    from edgemt_export.checkpoints.locate import locate, locate_base
    from edgemt_export.checkpoints.routes import Pair
    from edgemt_export.checkpoints.tokenizers import read_tokenizer
    from edgemt_export.checkpoints.vocabulary import read_vocabulary


class Peers:
    """`scratch` lasts for this run. Conversions are kept in `cache`."""

    def __init__(
        self, name: str, source: str | None, target: str | None, scratch: Path, cache: Path
    ) -> None:
        is_soft = Path(name, soft_prompt.CONFIG).is_file()
        self._soft_prompt = name if is_soft else None
        self._checkpoint = locate_base(Path(name), soft_prompt.CONFIG) if is_soft else locate(name)
        self.is_language_model = self._checkpoint.family.is_causal
        self._tokenizer = read_tokenizer(self._checkpoint, Pair(source=source, target=target))
        self._scratch, self._cache = scratch, cache

    @property
    def routes(self) -> Sequence[Route]:
        return self._tokenizer.conventions.routes

    def original(self, device: str) -> System:
        self._tokenizer.save(tokenizer := self._scratch / "tokenizer")
        folder = self._checkpoint.adapter or self._checkpoint.folder
        job = {"folder": str(folder), "tokenizer": str(tokenizer), "device": device}
        origin = self._checkpoint.origin
        if self._soft_prompt:
            origin += f" + {Path(self._soft_prompt).resolve().name}"
        return System(
            name="original",
            kind="original",
            job=job | {"soft_prompt": self._soft_prompt},
            details={"model": origin, "weights": "float32"},
            disk_bytes=total_bytes(self._weight_files()),
            reads_prompts=self.is_language_model,
        )

    def stock_ct2(self, pair: tuple[str, str]) -> System:
        job = self._tokenizer_job(pair)
        return self._system("stock-ct2", "stock_ct2", job, self._by_ct2(), job["sentencepiece"])

    def stock_generator(self) -> System:
        """Its job still lacks the prompts."""
        tokenizer = self._checkpoint.tokenizer_folder / "tokenizer.json"
        if not tokenizer.is_file():
            raise InputError(f"stock-ct2 needs {tokenizer}. Save the tokenizer with transformers.")
        job = {"tokenizer": str(tokenizer)}
        return self._system("stock-ct2", "stock_generator", job, self._by_ct2(), str(tokenizer))

    def optimum(self, python: str, pair: tuple[str, str]) -> System:
        if not shutil.which(python):
            raise InputError(f"{python} is no program. Give the python of optimum's environment.")

        def convert(output: Path) -> None:
            command = worker_command(python, "optimum_onnx")
            run("optimum's export", [*command, self._checkpoint.folder, output])

        job = self._tokenizer_job(pair)
        folder = self._converted("optimum", str(Path(python).absolute()), convert)
        system = self._system("optimum", "optimum_onnx", job, folder, job["sentencepiece"])
        return replace(system, python=python)

    def _system(
        self, name: str, kind: Kind, job: Mapping[str, Any], folder: Path, tokenizer: str
    ) -> System:
        return System(
            name=name,
            kind=kind,
            job={**job, "folder": str(folder)},
            details={"model": self._checkpoint.origin, "weights": "int8"},
            disk_bytes=total_bytes([*folder.iterdir(), Path(tokenizer)]),
            reads_prompts=self.is_language_model,
        )

    def _by_ct2(self) -> Path:
        _require("ct2", "ctranslate2")

        def convert(output: Path) -> None:
            _require("train", "torch", "transformers")
            converter = [sys.executable, "-m", "ctranslate2.converters.transformers"]
            paths = ["--model", str(self._checkpoint.folder), "--output_dir", str(output)]
            run("CTranslate2's converter", [*converter, *paths, "--quantization", "int8"])

        return self._converted("stock-ct2", metadata.version("ctranslate2"), convert)

    def _converted(self, name: str, version: str, convert: Callable[[Path], None]) -> Path:
        if self._soft_prompt:
            raise InputError(f"{name} cannot run a soft prompt. Give its base with --checkpoint.")
        if self._checkpoint.adapter:
            raise InputError(
                f"{name} cannot convert an adapter. Merge it into its base with peft, "
                f"and give that folder with --checkpoint."
            )
        files = sorted(self._checkpoint.folder.iterdir())
        stamps = [(str(file.resolve()), file.stat().st_mtime_ns) for file in files]
        key = hashlib.sha256(repr((version, stamps)).encode()).hexdigest()[:16]
        folder = self._cache / f"{name}-{key}"
        if not folder.is_dir():
            note(f"Converting {self._checkpoint.origin} for {name}, once, into {folder}")
            with replacing(folder) as draft:
                convert(draft)
        return folder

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
