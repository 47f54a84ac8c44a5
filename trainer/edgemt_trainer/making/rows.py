"""Starts the embeddings of new tokens from those of old ones."""

import copy
import random
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from edgemt_export.checkpoints.vocabulary import Vocabulary
from edgemt_trainer.making.pieces import SPACE, processor_of

# A share of each new row comes from random pieces, so that no two tokens start alike. Adapters
# on frozen embeddings could never tell them apart.
_RANDOM_PIECES = 4
_RANDOM_SHARE = 0.2


def plain_spellings(vocabulary: Vocabulary, ids: Mapping[str, int]) -> dict[int, list[int]]:
    """For each new piece's id, the old ids that spell it without accents, if any do."""
    model = copy.deepcopy(vocabulary.target_model)
    model.normalizer_spec.add_dummy_prefix = model.normalizer_spec.remove_extra_whitespaces = False
    processor, old = processor_of(model), vocabulary.target_ids
    found = {}
    for piece, row in ids.items():
        parts = unicodedata.normalize("NFD", piece.replace(SPACE, " "))
        plain = "".join(part for part in parts if not unicodedata.combining(part))
        cut = [part for part in processor.encode(plain, out_type=str) if part != SPACE]
        is_spelt = all(part in old and not part.startswith("<0x") for part in cut)
        found[row] = [old[part] for part in cut] if is_spelt else []
    return found


@torch.no_grad()
def start_rows(
    model: Any, vocabulary: Vocabulary, relatives: Mapping[int, Sequence[int]], seed: int
) -> None:
    """Grows the model to hold the ids in `relatives`, and starts each near the ids it lists.

    A new output row is an average of old ones, so it never scores above all of them.
    `resize_token_embeddings` is no use here: it would destroy an output matrix that is not tied.
    """
    if not relatives:
        return
    chance, ids = random.Random(seed), vocabulary.target_ids
    entries = vocabulary.target_model.pieces
    ordinary = [ids[at.piece] for at in entries if at.type == at.NORMAL and at.piece in ids]
    drawn = {row: chance.choices(ordinary, k=_RANDOM_PIECES) for row in relatives}

    def grown(table: torch.Tensor) -> torch.Tensor:
        result = torch.cat([table, table.mean(0).expand(size - len(table), -1)])
        for row, related in relatives.items():
            result[row] = table[drawn[row]].mean(0)
            if related:
                result[row] = table[list(related)].mean(0).lerp(result[row], _RANDOM_SHARE)
        return result

    size = max(model.config.vocab_size, max(relatives) + 1)
    for name, weight in model.named_parameters():  # Tied weights come up once.
        if name.endswith(("shared.weight", "embed_tokens.weight", "lm_head.weight")):
            weight.data = grown(weight.data)
    if hasattr(model, "final_logits_bias"):
        model.final_logits_bias = grown(model.final_logits_bias.T).T.contiguous()
    for key in ("vocab_size", "decoder_vocab_size"):
        if hasattr(model.config, key):
            setattr(model.config, key, size)
