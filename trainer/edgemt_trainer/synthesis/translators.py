"""A Translator for whatever the user names: a bundle, or a checkpoint."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import torch

from edgemt import Translator
from edgemt.bundle import MANIFEST, Bundle, checksum
from edgemt.errors import LanguageError
from edgemt.options import Options
from edgemt.routes import Marks, describe, find_direction
from edgemt.text.alphabet import Alphabet
from edgemt.tokenizer import Tokenizer
from edgemt_export.checkpoints.locate import BOTTLENECK_CONFIG, Checkpoint, locate, locate_base
from edgemt_export.checkpoints.routes import Pair, learnt_pair
from edgemt_export.checkpoints.tokenizers import read_tokenizer
from edgemt_export.errors import ExportError
from edgemt_trainer.folders import weight_checksums
from edgemt_trainer.synthesis.engines import checkpoint_engine


@dataclass(frozen=True, slots=True)
class Located:
    """A model whose pairs are known, and whose weights are not loaded yet."""

    name: str
    stored: Bundle | Checkpoint
    tokenizer: Tokenizer
    # The folder of a bottleneck adapter on that checkpoint.
    bottleneck: Path | None = None

    def marks(self, source: str, target: str) -> Marks:
        routes = self.tokenizer.conventions.routes
        if (direction := find_direction(routes, source, target)) is None:
            raise LanguageError(
                f"{self.name} does not translate {source} to {target}, only {describe(routes)}. "
                f"Give a model that does."
            )
        return direction.marks

    def checksums(self) -> list[str]:
        if isinstance(self.stored, Bundle):
            return [checksum(self.stored.path / MANIFEST)]
        return weight_checksums(self.bottleneck or self.stored.adapter or self.stored.folder)

    @contextmanager
    def opened(self, scratch: Path, int8: bool = True) -> Iterator["Opened"]:
        """`int8` is for a checkpoint on a CPU."""
        if isinstance(self.stored, Bundle):
            with Translator(self.stored.path, threads=torch.get_num_threads()) as translator:
                yield Opened(self, translator)
            return
        conventions = self.tokenizer.conventions
        with (
            checkpoint_engine(self.stored, conventions, scratch, int8, self.bottleneck) as engine,
            Translator.of_engine(self.tokenizer, engine) as translator,
        ):
            yield Opened(self, translator)


@dataclass(frozen=True, slots=True)
class Opened:
    model: Located
    translator: Translator

    def translate(
        self,
        lines: Sequence[str],
        source: str,
        target: str,
        raw: bool = False,
        **options: Unpack[Options],
    ) -> list[str]:
        """Text to train on. It is empty where the bare model cannot read or end a line."""
        if raw:
            lines = self._readable(lines, source, target)
        results = self.translator.translate_batch(lines, source, target, raw=raw, **options)
        # The bare model warns only of output that was cut off.
        return ["" if raw and result.warnings else result.text for result in results]

    def _readable(self, lines: Sequence[str], source: str, target: str) -> list[str]:
        """The lines as the model saw such text in training."""
        tokenizer = self.model.tokenizer
        frame = tokenizer.frame((), self.model.marks(source, target))
        room = tokenizer.conventions.max_source_tokens - len(frame)
        normal = map(Alphabet(tokenizer).normalize, lines)
        return [line if len(tokenizer.encode(line)) <= room else "" for line in normal]


def locate_model(name: str, source: str, target: str) -> Located:
    """Refuses a model that lacks the pair."""
    if Path(name, MANIFEST).is_file():
        bundle = Bundle.open(Path(name))
        model = Located(name, bundle, bundle.tokenizer())
    else:
        bottleneck = Path(name) if Path(name, BOTTLENECK_CONFIG).is_file() else None
        checkpoint = locate_base(bottleneck, BOTTLENECK_CONFIG) if bottleneck else locate(name)
        model = Located(name, checkpoint, own_tokenizer(checkpoint, source, target), bottleneck)
    model.marks(source, target)
    return model


def own_tokenizer(checkpoint: Checkpoint, source: str, target: str) -> Tokenizer:
    """With the pairs that the checkpoint names, or else with the given one."""
    try:
        return read_tokenizer(checkpoint, learnt_pair(checkpoint, Pair()))
    except ExportError:  # A Marian that names no languages. Any other fault comes up again.
        return read_tokenizer(checkpoint, Pair(source=source, target=target))
