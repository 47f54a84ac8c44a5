"""The bare model: each text goes in whole, and comes out as the model wrote it."""

import math
from collections.abc import Sequence
from dataclasses import replace

from edgemt.engines.base import Request
from edgemt.errors import InputError, LanguageError
from edgemt.text.journey import Journey
from edgemt.translation import Translation


def translate_raw(texts: Sequence[str], journey: Journey) -> list[Translation]:
    leg, *further = journey.legs
    if further:
        raise LanguageError(
            f"{journey.source} to {journey.target} needs a pivot, which the bare model (raw) lacks."
        )
    loaded = leg.model.load()
    tokenizer, engine = loaded.towards(leg.direction).tokenizer, loaded.engine
    conventions, marks = tokenizer.conventions, leg.direction.marks
    limit = conventions.max_target_tokens - len(marks.forced)
    requests = []
    for text in filter(str.strip, texts):
        ids = tokenizer.frame(tokenizer.encode(text), marks)
        if len(ids) > conventions.max_source_tokens:
            raise InputError(
                f"A text of {len(ids)} tokens is past the model's {conventions.max_source_tokens}. "
                f"Without raw, edgemt splits it."
            )
        requests.append(Request(source=ids, prefix=marks.forced, max_tokens=limit))
    search = replace(leg.search(journey.search), banned=conventions.banned)
    hypotheses = iter(engine.generate(requests, search))

    def result(text: str) -> Translation:
        warnings, log_prob, tokens = [], 0.0, 0
        if text.strip():
            found = next(hypotheses)
            text, log_prob = tokenizer.decode_as_original(found.ids), found.log_prob
            tokens = found.tokens
            if found.ended_by == "limit":
                warnings.append(f"The output reached the model's limit of {limit} tokens.")
        return Translation(
            text=text,
            warnings=warnings,
            confidence=math.exp(log_prob / max(tokens, 1)),
            source=journey.source,
            target=journey.target,
            output_tokens=tokens,
        )

    return [result(text) for text in texts]
