"""The float32 model on the sample text: what every other form of it is measured against."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from edgemt.checks import CheckSentence
from edgemt.engines import load_onnx
from edgemt.engines.base import Floats, Forced, Request, Search
from edgemt.engines.onnx.engine import OnnxEngine
from edgemt.engines.onnx.session import Arrays
from edgemt.routes import Marks
from edgemt.tokenizer import Tokenizer
from edgemt_export.model import Model
from edgemt_export.onnx_writer import write_onnx
from edgemt_export.quantize import rounding_error
from edgemt_export.samples import Sample

_MAX_TOKENS = 48
# Above this share of non-zero inputs, gathering a matrix's rows costs more than it saves.
_MAX_SPARSE_DENSITY = 0.1

# The pieces of a sentence, and the marks of the pair to translate it in.
Source = tuple[Sequence[int], Marks]


@dataclass(frozen=True, slots=True)
class Agreement:
    """Between two models' next-token distributions, per token."""

    divergence_nats: float
    same_best: float

    def __str__(self) -> str:
        return f"same next token {self.same_best:.1%}, divergence {self.divergence_nats:.4f} nats"


class Reference:
    def __init__(
        self, model: Model, tokenizer: Tokenizer, samples: Sequence[Sample], scratch: Path
    ) -> None:
        self.model, self.samples = model, samples
        self._tokenizer = tokenizer
        write_onnx(model, scratch, tapped=True)
        self._engine = load_onnx(scratch, tokenizer.conventions, threads=1)
        pairs = self.translate([as_source(tokenizer, sample) for sample in samples])
        # What a model would have written in place of a forced code does not matter.
        self._prefix_lengths = [len(sample.direction.marks.forced) for sample in samples]

        self._seen: dict[str, list[Floats]] = defaultdict(list)
        scores = self.watch(pairs, self._record)
        self.sentences = [
            CheckSentence(
                source=sample.direction.source,
                target=sample.direction.target,
                text=sample.text,
                translation=_directed(tokenizer, sample).decode_as_original(pair.target),
                source_ids=pair.source,
                target_ids=pair.target,
                log_probs=log_probs.astype(float).round(5).tolist(),
            )
            for sample, pair, log_probs in zip(samples, pairs, scores, strict=True)
        ]

    def agreement(self, engine: OnnxEngine) -> Agreement:
        divergences, same = [], []
        for sentence, first in zip(self.sentences, self._prefix_lengths, strict=True):
            exact = self._engine.distributions(sentence.forced)[first:]
            rough = engine.distributions(sentence.forced)[first:]
            divergences.append((np.exp(exact) * (exact - rough)).sum(axis=1))
            same.append(exact.argmax(axis=1) == rough.argmax(axis=1))
        return Agreement(*(float(np.concatenate(part).mean()) for part in (divergences, same)))

    def tuned_model(self) -> Model:
        """The model, with the settings that depend on how it behaves."""
        model = self.model
        sparse = frozenset(
            name
            for name in model.matrices
            if name.startswith("decoder.")
            and model.follows_relu(name)
            and np.mean(np.concatenate(self._seen[f"input:{name}"]) > 0) < _MAX_SPARSE_DENSITY
        )
        layers = range(model.stacks["decoder"].layers)
        return replace(model, sparse=sparse, alignment_layer=max(layers, key=self._copy_attention))

    def by_sensitivity(self) -> list[str]:
        """The matrices' names, starting with those that int8 disturbs most."""

        def error(name: str) -> float:
            seen = self._seen.get(f"input:{name}")
            inputs = np.concatenate(seen) if seen else None
            return rounding_error(self.model.matrices[name].weight, inputs)

        return sorted(self.model.matrices, key=error, reverse=True)

    def watch(self, pairs: Sequence[Forced], observe: Callable[[Arrays], None]) -> list[Floats]:
        """Scores the pairs, and shows `observe` the inputs of every matrix."""
        self._engine.network.observe = observe
        scores = self._engine.score(pairs)
        self._engine.network.observe = lambda outputs: None
        return scores

    def translate(self, sources: Sequence[Source]) -> list[Forced]:
        tokenizer = self._tokenizer
        conventions = tokenizer.conventions
        longest = min(conventions.max_source_tokens, conventions.max_target_tokens, _MAX_TOKENS + 8)
        requests = [
            Request(
                source=tokenizer.frame(ids[: longest - 8], marks),
                prefix=marks.forced,
                max_tokens=longest - 8,
            )
            for ids, marks in sources
        ]
        outputs = self._engine.generate(requests, self._search())
        return [
            Forced(request.source, [*request.prefix, *output.ids, conventions.end])
            for request, output in zip(requests, outputs, strict=True)
        ]

    def _search(self) -> Search:
        return Search(banned=self._tokenizer.conventions.banned)

    def _record(self, outputs: Arrays) -> None:
        for name, array in outputs.items():
            if name.startswith(("input:", "attention:")):
                self._seen[name].append(array)

    def _copy_attention(self, layer: int) -> tuple[float, float]:
        """How much a layer attends to a name or number while the model copies it.

        Where nothing is copied, the usual place decides: two thirds of the way up.
        """
        total = 0.0
        seen = self._seen[f"attention:decoder.{layer}.cross"]
        for sentence, weights in zip(self.sentences, seen, strict=True):
            source = sentence.source_ids[:-1]
            for place, token in enumerate(sentence.target_ids[:-2]):
                if source.count(token) == 1:
                    total += float(weights[0, :, place, source.index(token)].mean())
        return total, -abs(layer + 1 - self.model.stacks["decoder"].layers * 2 / 3)


def as_source(tokenizer: Tokenizer, sample: Sample) -> Source:
    return _directed(tokenizer, sample).encode(sample.text), sample.direction.marks


def _directed(tokenizer: Tokenizer, sample: Sample) -> Tokenizer:
    return tokenizer.between(sample.direction.source, sample.direction.target)
