"""A Translator whose model is a Python function, for testing all that lies above the engine."""

import functools
import io
import re
import string

import numpy as np
import sentencepiece

from edgemt import Translator
from edgemt.engines.base import Engine
from edgemt.routes import Marks, Route
from edgemt.tokenizer import Conventions, Tokenizer

UNKNOWN, END = 0, 2
# Each is one token. Other words are spelt out.
WORDS = "the door is open never save file red car now please close window"
ALPHABET = string.ascii_letters + string.digits + ".,;:!?'\"()-/%$&*#=+[]äöüßé。你好再见"


@functools.cache
def _pieces():
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([WORDS] * 200 + list(ALPHABET)),
        model_writer=model,
        model_type="bpe",
        vocab_size=200,
        hard_vocab_limit=False,
        character_coverage=1.0,
        split_digits=True,
        minloglevel=2,
    )
    return sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())


def make_tokenizer(source="en", target="de"):
    pieces = _pieces()
    rows = range(len(pieces))
    spelt = ["" if row <= END else pieces.id_to_piece(row).replace("▁", " ") for row in rows]
    conventions = Conventions(
        routes=[Route({source: Marks()}, {target: Marks()})],
        source_end=END,
        source_unknown=UNKNOWN,
        start=1,
        end=END,
        unknown=UNKNOWN,
        banned=[],
        max_source_tokens=512,
        max_target_tokens=512,
        foreign={},
        tidies=False,
    )
    spellings = "".join(f"{text}\0" for text in spelt).encode()
    return Tokenizer(pieces.serialized_model_proto(), np.array(rows), spellings, conventions)


class ScriptedEngine(Engine):
    """Answers with `script(text)`, and notes what it was asked.

    A word attends to the source word that `lexicon` translates as it.
    """

    can_adapt = True

    def __init__(self, tokenizer, script, lexicon):
        super().__init__(tokenizer.conventions, workers=1)
        self.tokenizer, self.script, self.lexicon = tokenizer, script, lexicon
        self.asked, self.searches = [], []

    def generate_batch(self, requests, search):
        self.searches.append(search)
        return [self._answer(request, search) for request in requests]

    def score_pair(self, pair):
        raise NotImplementedError

    def _answer(self, request, search):
        text = self.tokenizer.decode(request.source)
        self.asked.append(text)
        output = self.script(text)
        ids = [*self.tokenizer.encode(output), END][: request.max_tokens]
        attention = np.zeros((len(ids), len(request.source)), np.float32)
        if search.align:
            meant = [self.lexicon.get(word, word) for word in self._words(text)]
            for row, word in enumerate(self._words(output)[: len(ids)]):
                columns = [index for index, other in enumerate(meant) if other == word]
                attention[row, columns] = 1 / max(len(columns), 1)
        return self.hypothesis(ids, -0.1 * len(ids), attention if search.align else None)

    def _words(self, text):
        """The word that each token is part of."""
        words = list(re.finditer(r"\w+|\S", text))
        ends = [end for _, end in self.tokenizer.offsets(text)]
        return [next(word[0] for word in words if word.end() >= end) for end in ends]


def scripted(script, source="en", target="de", lexicon=None, adapters=None):
    """The Translator and its engine."""
    tokenizer = make_tokenizer(source, target)
    engine = ScriptedEngine(tokenizer, script, lexicon or {})
    return Translator.of_engine(tokenizer, engine, adapters or {}), engine


def scramble(text):
    """A stand-in for translation: every word changes, and codes and numbers stay."""
    shifted = str.maketrans(
        string.ascii_letters,
        string.ascii_lowercase[1:] + "a" + string.ascii_uppercase[1:] + "A",
    )
    return re.sub(r"\b[A-Za-z]+\b", lambda word: word[0].translate(shifted), text)
