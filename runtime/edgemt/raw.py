"""The bare model: each text goes in whole, and comes out as the model wrote it."""

import math
from collections.abc import Sequence
from dataclasses import replace

from edgemt.engines.base import Hypothesis, Request, Search
from edgemt.errors import InputError, LanguageError
from edgemt.loading import Loaded
from edgemt.routes import Direction
from edgemt.text.journey import Journey
from edgemt.text.resources import Resources
from edgemt.translation import Translation


def translate_raw(
    texts: Sequence[str], journey: Journey, resources: Resources
) -> list[Translation]:
    leg, *further = journey.legs
    guide = journey.guides[0]
    if resources.has_glossary or (resources.has_memory and not guide):
        raise InputError(
            "The bare model (raw) cannot use a glossary or a memory, "
            "but for a language model's examples."
        )
    if further:
        raise LanguageError(
            f"{journey.source} to {journey.target} needs a pivot, which the bare model (raw) lacks."
        )
    model, search = leg.model.load(), leg.search(journey.search)
    asked = [text for text in texts if text.strip()]
    if guide:
        from edgemt.prompting.raw import answer_raw

        answers = iter(answer_raw(asked, model, search, guide))
    else:
        answers = iter(_answer(asked, model, search, leg.direction))

    def result(text: str) -> Translation:
        warnings, log_prob, tokens = [], 0.0, 0
        if text.strip():
            text, found = next(answers)
            log_prob, tokens = found.log_prob, found.tokens
            if found.ended_by == "limit":
                warnings.append(f"The output reached the model's limit of {tokens} tokens.")
        return Translation(
            text=text,
            warnings=warnings,
            confidence=math.exp(log_prob / max(tokens, 1)),
            source=journey.source,
            target=journey.target,
            output_tokens=tokens,
        )

    return [result(text) for text in texts]


def _answer(
    texts: Sequence[str], model: Loaded, search: Search, direction: Direction
) -> list[tuple[str, Hypothesis]]:
    tokenizer = model.towards(direction).tokenizer
    conventions, marks = tokenizer.conventions, direction.marks
    limit = conventions.max_target_tokens - len(marks.forced)
    requests = []
    for text in texts:
        ids = tokenizer.frame(tokenizer.encode(text), marks)
        if len(ids) > conventions.max_source_tokens:
            raise InputError(
                f"A text of {len(ids)} tokens is past the model's {conventions.max_source_tokens}. "
                f"Without raw, edgemt splits it."
            )
        requests.append(Request(source=ids, prefix=marks.forced, max_tokens=limit))
    hypotheses = model.engine.generate(requests, replace(search, banned=conventions.banned))
    return [(tokenizer.decode_as_original(found.ids), found) for found in hypotheses]
