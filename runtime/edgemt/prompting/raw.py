"""The bare language model: each text is one prompt, with its examples as they were written."""

from collections.abc import Sequence

from edgemt.engines.base import Hypothesis, Search
from edgemt.loading import Loaded
from edgemt.prompting.document import Example
from edgemt.prompting.guide import Guide
from edgemt.prompting.prompts import first_line


def answer_raw(
    texts: Sequence[str], model: Loaded, search: Search, guide: Guide
) -> list[tuple[str, Hypothesis]]:
    prompter = guide.prompter(model.tokenizer)
    search = prompter.ending(search)
    answers: dict[int, tuple[str, Hypothesis]] = {}

    def translate(examples: dict[int, tuple[Example, ...]]) -> list[str]:
        requests = [prompter.request(texts[index], own) for index, own in examples.items()]
        for index, found in zip(examples, model.engine.generate(requests, search), strict=True):
            written = b"".join(model.tokenizer.spell(found.ids)).decode(errors="replace")
            answers[index] = first_line(written).strip(), found
        return [answers[index][0] for index in examples]

    guide.lead([guide.whole(text) for text in texts], translate)
    return [answers[index] for index in range(len(texts))]
