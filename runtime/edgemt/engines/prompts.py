"""What the engines of decoder-only models share."""

from collections.abc import Sequence

import numpy as np

from edgemt.engines.base import Ids
from edgemt.errors import InputError
from edgemt.tokenizer import Conventions


def checked_prompt(ids: Sequence[int], output_tokens: int, conventions: Conventions) -> Ids:
    if not ids:
        raise InputError("A decoder-only model needs a prompt of at least one token.")
    if len(ids) + output_tokens > conventions.max_source_tokens:
        raise InputError(
            f"A prompt of {len(ids)} tokens and an output of {output_tokens} are past the "
            f"model's {conventions.max_source_tokens}. Give a shorter text, or fewer examples."
        )
    return np.array(ids, np.int64)
