"""What a language model sees of the texts of requests."""

import asyncio

from tests.support.scripted_causal import prompted

from edgemt.server.parts import html_splitter, text_splitter
from edgemt.server.service import Service


def test_each_text_is_one_document_and_sees_no_other():
    translator, engine = prompted()
    pages = ["<p>A cat eats.</p><p>A longer dog eats.</p>", "<p>A fox eats.</p>"]

    async def ask():
        service = Service(translator, 10_000)
        await service.translate_texts(list(map(html_splitter, pages)), 1, "en", "xx")
        texts = [[text_splitter(f"A {name} eats.")] for name in ("hen", "owl", "pig")]
        await asyncio.gather(*(service.translate_texts(own, 1, "en", "xx") for own in texts))
        await service.aclose()

    asyncio.run(ask())
    assert engine.shown == [[], [("A cat eats.", "B dbu fbut.")], [], [], [], []]
