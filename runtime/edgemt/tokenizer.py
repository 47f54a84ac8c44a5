"""Text to token ids and back, the same way for every family."""

import copy
import functools
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sentencepiece import SentencePieceProcessor

from edgemt.causal import Causal
from edgemt.rewriting import Writing
from edgemt.routes import Marks, Route

CONVENTIONS = "conventions.json"
SPELLINGS = "spellings.bin"


@dataclass(frozen=True, slots=True, kw_only=True)
class Conventions:
    """What a model expects around its pieces. Ids are the model's own."""

    routes: Sequence[Route]
    source_end: int
    source_unknown: int
    start: int
    end: int
    unknown: int
    banned: Sequence[int]
    max_source_tokens: int
    max_target_tokens: int
    # Vocabulary entries that the source's SentencePiece model lacks.
    foreign: Mapping[str, int]
    # Whether the original tokenizer closes up the space before punctuation.
    tidies: bool
    # By the routes' language codes, where the model has its own form of the text.
    writings: Mapping[str, Writing] = field(default_factory=dict)
    # Only for a decoder-only model. Prompt and output then share `max_source_tokens`.
    causal: Causal | None = None

    @classmethod
    def load(cls, folder: Path) -> "Conventions":
        fields = json.loads((folder / CONVENTIONS).read_bytes())
        routes = [Route.from_json(route) for route in fields["routes"]]
        writings = {code: Writing.from_json(it) for code, it in fields.get("writings", {}).items()}
        causal = Causal.from_json(fields["causal"]) if "causal" in fields else None
        return cls(**fields | {"routes": routes, "writings": writings, "causal": causal})

    def save(self, folder: Path) -> None:
        fields = asdict(self)
        for name in ("writings", "causal"):
            if not fields[name]:  # So that older runtimes still read the bundle.
                del fields[name]
        (folder / CONVENTIONS).write_text(json.dumps(fields), "utf-8")


class Tokenizer:
    """SentencePiece cuts the source; `ids` maps its pieces to the model's rows.

    `spellings` holds the UTF-8 bytes of each output id, each followed by a zero byte.
    """

    def __init__(
        self, model: bytes, ids: NDArray[np.int32], spellings: bytes, conventions: Conventions
    ) -> None:
        self._pieces = SentencePieceProcessor(model_proto=model)
        self.source_ids = ids
        self._set_up(spellings, conventions)

    def _set_up(self, spellings: bytes, conventions: Conventions) -> None:
        self.conventions = conventions
        self._spellings = spellings
        ends = np.flatnonzero(np.frombuffer(spellings, np.uint8) == 0)
        self.can_write = functools.lru_cache(maxsize=1000)(functools.partial(_can_write, spellings))
        self._starts = np.concatenate([[0], ends + 1])
        self._source: Writing | None = None
        self._target: Writing | None = None

    @classmethod
    def load(cls, folder: Path, conventions: Conventions | None = None) -> "Tokenizer":
        """`conventions` are the folder's, where they have been read already."""
        conventions = conventions or Conventions.load(folder)
        if conventions.causal:
            from edgemt.causal_tokenizer import CausalTokenizer

            return CausalTokenizer.read(folder, conventions)
        return cls(
            (folder / "source.model").read_bytes(),
            np.fromfile(folder / "source_ids.bin", "<i4"),
            (folder / SPELLINGS).read_bytes(),
            conventions,
        )

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        self.conventions.save(folder)
        (folder / SPELLINGS).write_bytes(self._spellings)
        self._save_cutter(folder)

    def _save_cutter(self, folder: Path) -> None:
        (folder / "source.model").write_bytes(self.source_model)
        self.source_ids.astype("<i4").tofile(folder / "source_ids.bin")

    @property
    def source_model(self) -> bytes:
        return bytes(self._pieces.serialized_model_proto())

    def between(self, source: str, target: str) -> "Tokenizer":
        """One that takes and gives these two languages of the routes as people write them."""
        writings = self.conventions.writings
        if not writings:
            return self
        directed = copy.copy(self)
        directed._source, directed._target = writings.get(source), writings.get(target)
        return directed

    def confuses(self, text: str) -> bool:
        """Whether the text has letters that would come back in another script."""
        return self._source is not None and self._source.confuses(text)

    def encode(self, text: str) -> list[int]:
        """The ids of the text's pieces. Text never becomes a control token."""
        if self._source:
            text = self._source.to_model.apply(text)
        ids: list[int] = self.source_ids[self._pieces.encode(text)].tolist()
        foreign, unknown = self.conventions.foreign, self.conventions.source_unknown
        if foreign and unknown in ids:
            pieces = self._pieces.encode(text, out_type=str)
            return [
                foreign.get(piece, unknown) if token == unknown else token
                for token, piece in zip(ids, pieces, strict=True)
            ]
        return ids

    def offsets(self, text: str) -> list[tuple[int, int]]:
        """Where each of the pieces that `encode` gives starts and ends in the text."""
        read, origins = self._source.to_model.trace(text) if self._source else (text, None)
        spans = list(self._pieces.encode(read, return_type="offset_mapping")["offsets"])
        if origins is None:
            return spans
        starts, ends = [*origins, len(text)], [0, *(origin + 1 for origin in origins)]
        return [(min(starts[start], ends[end]), ends[end]) for start, end in spans]

    def frame(self, ids: Sequence[int], marks: Marks) -> tuple[int, ...]:
        """What the encoder reads: the pieces, with language marks and the end token."""
        return (*marks.before, *ids, self.conventions.source_end, *marks.after)

    def spell(self, ids: Sequence[int]) -> list[bytes]:
        """The bytes of each output id. Control tokens have none."""
        rows = np.asarray(ids, np.intp)
        bounds = zip(self._starts[rows].tolist(), self._starts[rows + 1].tolist(), strict=True)
        spelt = [self._spellings[start : end - 1] for start, end in bounds]
        if self._target is None:
            return spelt
        parts = [token.decode(errors="replace") for token in spelt]
        return [part.encode() for part in self._target.from_model.apply_across(parts)]

    def decode(self, ids: Sequence[int]) -> str:
        return b"".join(self.spell(ids)).decode(errors="replace").strip()

    def decode_as_original(self, ids: Sequence[int]) -> str:
        """The text as the checkpoint's own tokenizer gives it."""
        text = self.decode(ids)
        if self.conventions.tidies:
            for spaced in (" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're"):
                text = text.replace(spaced, spaced.strip())
        return text


def _can_write(spellings: bytes, text: str) -> bool:
    """Whether some output token holds `text`, or the model can spell it in bytes."""
    return text.encode() in spellings or b"\0\xf0\0" in spellings
