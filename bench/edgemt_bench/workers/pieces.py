"""The peers' tokenizer: SentencePiece and the model's language tokens, nothing more."""

from collections.abc import Sequence

from sentencepiece import SentencePieceProcessor

from edgemt_bench.workers.harness import Job


class Pieces:
    def __init__(self, job: Job) -> None:
        self._model = SentencePieceProcessor(model_file=job["sentencepiece"])
        self._before, self._after = job["before"], job["after"]

    def encode(self, text: str) -> list[str]:
        return [*self._before, *self._model.encode(text, out_type=str), *self._after]

    def decode(self, pieces: Sequence[str]) -> str:
        text = self._model.decode([piece for piece in pieces if piece not in ("<unk>", "</s>")])
        # Pieces that only the target side has pass through with their word mark.
        return str(text).replace("▁", " ").strip()
