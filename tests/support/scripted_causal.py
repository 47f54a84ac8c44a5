"""A Translator whose language model is a Python function. It has a token for each byte."""

import re

import numpy as np
import tokenizers
from tests.support.scripted import scramble

from edgemt import Translator
from edgemt.causal import Causal, Chat
from edgemt.causal_tokenizer import CausalTokenizer
from edgemt.engines.base import Engine, Hypothesis
from edgemt.routes import Marks, Route
from edgemt.tokenizer import Conventions

CONTROLS = {256: "<|start|>", 257: "<|end|>"}
START, END = CONTROLS
VOCABULARY = 258
# Both sides of each pair in a prompt, the last with an empty translation.
_PAIR = re.compile(r"\[\w+\] (.*?)(?:\n|<\|end\|>\S+\n)\[\w+\] ?(.*?)(?:\n|<\|end\|>|$)")


def make_tokenizer(context=4000, has_chat=True):
    vocabulary = {f"<0x{byte:02X}>": byte for byte in range(256)}
    cutter = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, [], byte_fallback=True))
    cutter.add_special_tokens(list(CONTROLS.values()))
    user = [END, START, *b"user\n"]
    chat = Chat(
        opening=user[1:],
        before_system=[START, *b"system\n"],
        after_system=user,
        to_assistant=[END, START, *b"assistant\n"],
        to_user=user,
    )
    codes = dict.fromkeys(["en", "de", "fr", "xx"], Marks())
    conventions = Conventions(
        routes=[Route(codes, codes)],
        source_end=END,
        source_unknown=-1,
        start=START,
        end=END,
        unknown=-1,
        banned=[],
        max_source_tokens=context,
        max_target_tokens=context,
        foreign={},
        tidies=False,
        causal=Causal(
            opening=[],
            chat=chat if has_chat else None,
            controls=list(CONTROLS),
            vocabulary_size=VOCABULARY,
        ),
    )
    spellings = b"\0" + b"".join(bytes([byte, 0]) for byte in range(1, 256)) + b"\0\0"
    return CausalTokenizer(cutter.to_str(), spellings, conventions)


def spelt(ids):
    """With the control tokens' names."""
    plain = (token % VOCABULARY for token in ids)
    return b"".join(CONTROLS[i].encode() if i in CONTROLS else bytes([i]) for i in plain).decode()


class ScriptedCausal(Engine):
    """Writes `script(source)`, and then makes up a further pair unless it is stopped."""

    can_adapt = True

    def __init__(self, tokenizer, script):
        super().__init__(tokenizer.conventions, workers=1)
        self.script, self.prompts, self.rounds = script, [], 0
        self.log_prob = -0.1

    @property
    def shown(self):
        """The examples of each prompt."""
        return [_PAIR.findall(prompt)[:-1] for prompt in self.prompts]

    def generate(self, requests, search):
        self.rounds += bool(requests)
        return [self._answer(request, search) for request in requests]

    def embed(self, sequences):
        """How often each byte occurs."""
        return np.float32([np.bincount(ids, minlength=256) / len(ids) for ids in sequences])

    def generate_batch(self, requests, search):
        raise NotImplementedError

    def score_pair(self, pair):
        raise NotImplementedError

    def _answer(self, request, search):
        assert not request.source
        assert len(request.prefix) + request.max_tokens <= self.conventions.max_source_tokens
        self.prompts.append(spelt(request.prefix))
        written = f" {self.script(_PAIR.findall(self.prompts[-1])[-1][0])}\n[en] More.\n[de] Mehr."
        ids = []
        for token in written.encode()[: request.max_tokens]:
            ids.append(token)
            if token in search.ends:
                return Hypothesis(ids=ids, log_prob=self.log_prob * len(ids), ended_by="stop_token")
        return Hypothesis(ids=ids, log_prob=self.log_prob * len(ids), ended_by="limit")


def prompted(script=scramble, context=4000, **options):
    """The Translator and its engine. Scrambled text passes for "xx", which no identifier knows."""
    tokenizer = make_tokenizer(context)
    engine = ScriptedCausal(tokenizer, script)
    return Translator.of_engine(tokenizer, engine, **options), engine
