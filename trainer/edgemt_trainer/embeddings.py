"""A vector for each sentence, from a pretrained encoder."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from edgemt.errors import InputError

_MAX_TOKENS = 128
_BATCH_SENTENCES = 32


class Embedder:
    """`name` is a hub id or a folder. Runs on a GPU where there is one.

    Most encoders are pooled by the mean of their last states. LaBSE was trained with its pooler.
    """

    def __init__(self, name: str, pooling: Literal["mean", "pooler"] = "mean") -> None:
        transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        try:
            model = transformers.AutoModel.from_pretrained(
                name, dtype=torch.float32, trust_remote_code=False
            )
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(
                name, trust_remote_code=False
            )
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot load the sentence encoder {name}. Give a folder, or a hub id that this "
                f"machine can fetch. ({str(error).strip().splitlines()[0]})"
            ) from error
        encoder = model.get_encoder() if model.config.is_encoder_decoder else model
        self._model = encoder.to("cuda" if torch.cuda.is_available() else "cpu").eval()
        self._pooling = pooling

    @torch.inference_mode()
    def embed(self, sentences: Sequence[str]) -> NDArray[np.float32]:
        """One row for each sentence, in order and not normalized. Reads 128 tokens of each."""
        vectors = np.empty((len(sentences), self._model.config.hidden_size), np.float32)
        by_length = sorted(range(len(sentences)), key=lambda row: len(sentences[row]))
        for start in range(0, len(sentences), _BATCH_SENTENCES):
            rows = by_length[start : start + _BATCH_SENTENCES]
            vectors[rows] = self._pool([sentences[row] for row in rows]).cpu().numpy()
        return vectors

    def _pool(self, sentences: list[str]) -> torch.Tensor:
        inputs = self._tokenizer(
            sentences, padding=True, truncation=True, max_length=_MAX_TOKENS, return_tensors="pt"
        ).to(self._model.device)
        result = self._model(input_ids=inputs.input_ids, attention_mask=inputs.attention_mask)
        if self._pooling == "pooler":
            pooled: torch.Tensor = result.pooler_output
        else:
            mask = inputs.attention_mask[..., None]
            pooled = (result.last_hidden_state * mask).sum(1) / mask.sum(1)
        return pooled
