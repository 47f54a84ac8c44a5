"""A checkpoint's translations of the held-out sets, as many as the time allows."""

import math
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from edgemt.engines.base import Engine, Request, Search
from edgemt.prompting.prompts import first_line
from edgemt_export.checkpoints.locate import Checkpoint
from edgemt_trainer.codec import Codec, Example
from edgemt_trainer.prompted import PromptCodec
from edgemt_trainer.synthesis.engines import checkpoint_engine

_FIRST_ROUND = 16


def translate_sets(
    checkpoint: Checkpoint,
    codec: Codec,
    sets: Mapping[str, Sequence[Example]],
    scratch: Path,
    seconds: float = math.inf,
    adapter: Path | None = None,
) -> dict[str, list[str]]:
    """The bare model's greedy output for a leading part of each set, by role."""
    deadline = time.monotonic() + seconds
    found: dict[str, list[str]] = {role: [] for role in sets}
    longest = max(map(len, sets.values()))
    # In float32, so that it shows tuning and not rounding.
    with checkpoint_engine(checkpoint, codec.conventions, scratch, adapter=adapter) as engine:
        start, count = 0, longest if seconds == math.inf else _FIRST_ROUND
        began = time.monotonic()
        while start < longest and count >= min(_FIRST_ROUND, longest - start):
            part = [(role, item) for role in sets for item in sets[role][start : start + count]]
            texts = _translate(engine, codec, [example for _, example in part])
            for (role, _), text in zip(part, texts, strict=True):
                found[role].append(text)
            start, now = start + count, time.monotonic()
            count = int(min(longest, (deadline - now) * start / max(now - began, 1e-3)))
    return found


def _translate(engine: Engine, codec: Codec, examples: Sequence[Example]) -> list[str]:
    if isinstance(codec, PromptCodec):
        return _answer(engine, codec, examples)
    forced, conventions = codec.marks.forced, codec.conventions
    most = conventions.max_target_tokens - len(forced)
    requests = [
        Request(source=list(item.source), prefix=forced, max_tokens=most) for item in examples
    ]
    hypotheses = engine.generate(requests, Search(banned=conventions.banned))
    return [codec.tokenizer.decode_as_original(hypothesis.ids) for hypothesis in hypotheses]


def _answer(engine: Engine, codec: PromptCodec, examples: Sequence[Example]) -> list[str]:
    requests = [
        Request(source=(), prefix=list(item.source), max_tokens=codec.longest_side)
        for item in examples
    ]
    hypotheses = engine.generate(requests, codec.prompter.ending(Search()))
    return [first_line(codec.tokenizer.decode(each.ids)).strip() for each in hypotheses]
