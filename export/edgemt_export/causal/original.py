"""Any of transformers' causal models as an engine, driven by our own search."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch

from edgemt.engines.base import Engine, Floats, Forced, Hypothesis, Ids, Request, Search
from edgemt.engines.prompts import checked_prompt
from edgemt.engines.search import find_paths
from edgemt.errors import InputError
from edgemt.tokenizer import Conventions

# The ids of a tag's tokens, and the vectors that stand in for their embeddings.
SoftPrompt = tuple[Any, Any]


class CausalTorchEngine(Engine):
    """Runs `model` on the device that it is on. It gives no alignment."""

    can_adapt = True
    can_sample = True
    batch_tokens = 4096

    def __init__(
        self, model: Any, conventions: Conventions, soft_prompts: Mapping[str, SoftPrompt]
    ) -> None:
        super().__init__(conventions, workers=1)
        self._model, self._soft_prompts = model, soft_prompts

    def kind(self, request: Request) -> tuple[int, ...]:
        """Padding counts against some models' length, so long outputs keep to themselves."""
        room = self.conventions.max_source_tokens - self.conventions.max_target_tokens
        return (request.max_tokens,) if len(request.key) > room else ()

    @torch.inference_mode()
    def generate_batch(self, requests: Sequence[Request], search: Search) -> list[Hypothesis]:
        prompts = [checked_prompt(it.key, it.max_tokens, self.conventions) for it in requests]
        embedded = [self._embedded(prompt, search.adapter) for prompt in prompts]
        stepper = _Stepper(self._model, embedded, search)
        paths = find_paths(stepper, requests, self.conventions.end, search)
        return [self.hypothesis(path.ids, path.log_prob, ends=search.ends) for path in paths]

    @torch.inference_mode()
    def score_pair(self, pair: Forced, adapter: str | None = None) -> Floats:
        assert self.conventions.causal
        prompt = checked_prompt(pair.source, len(pair.target), self.conventions)
        embedded = self._embedded([*prompt, *pair.target[:-1]], adapter)
        logits = self._model(inputs_embeds=embedded[None], use_cache=False).logits[0]
        log_probs: Floats = logits[len(prompt) - 1 :].float().log_softmax(-1).cpu().numpy()
        return log_probs[range(len(pair.target)), self.conventions.causal.unmarked(pair.target)]

    @torch.inference_mode()
    def embedding_rows(self, ids: Ids) -> Floats:
        rows: Floats = self._embedded(ids, None).float().cpu().numpy()
        return rows

    def _embedded(self, ids: Sequence[int] | Ids, adapter: str | None) -> torch.Tensor:
        assert self.conventions.causal
        rows = self.conventions.causal.vocabulary_size
        tokens = torch.as_tensor(ids, device=self._model.device)
        embedded: torch.Tensor = self._model.get_input_embeddings()(tokens % rows)
        if adapter is not None and adapter not in self._soft_prompts:
            raise InputError(f"This model was given no soft prompt {adapter!r}.")
        for token, vector in zip(*self._soft_prompts.get(adapter or "", ()), strict=True):
            embedded[tokens == int(token) + rows] = torch.as_tensor(vector).to(embedded)
        return embedded


class _Stepper:
    """Each beam is a row of transformers' batch. Prompts are padded at the start."""

    def __init__(self, model: Any, prompts: Sequence[torch.Tensor], search: Search) -> None:
        self._model, self._banned = model, list(search.banned)
        self._sentences, self._cache = len(prompts), None
        self._mask = _padded([prompt.new_ones(len(prompt), dtype=torch.long) for prompt in prompts])
        self._run(_padded(prompts))

    def best(self, count: int) -> tuple[Ids, Floats]:
        found = self._log_probs.view(self._sentences, -1, self._log_probs.shape[1]).topk(count)
        return found.indices.cpu().numpy(), found.values.cpu().numpy()

    def advance(self, tokens: Ids, parents: Ids | None = None) -> None:
        if parents is not None:
            self._select(self._rows().gather(1, torch.as_tensor(parents)))
        self._mask = torch.nn.functional.pad(self._mask, (0, 1), value=1)
        latest = torch.as_tensor(tokens, device=self._mask.device).reshape(-1, 1)
        self._run(self._model.get_input_embeddings()(latest))

    def keep(self, rows: Ids) -> None:
        self._select(self._rows()[torch.as_tensor(rows)])
        self._sentences = len(rows)

    def _rows(self) -> torch.Tensor:
        return torch.arange(len(self._mask)).view(self._sentences, -1)

    def _select(self, rows: torch.Tensor) -> None:
        assert self._cache is not None
        flat = rows.flatten().to(self._mask.device)
        self._cache.reorder_cache(flat)
        self._mask = self._mask[flat]

    def _run(self, embedded: torch.Tensor) -> None:
        positions = (self._mask.cumsum(1) - 1).clamp(min=0)
        result = self._model(
            inputs_embeds=embedded,
            attention_mask=self._mask,
            position_ids=positions[:, -embedded.shape[1] :],
            cache=self._cache,
            use_cache=True,
            logits_to_keep=1,
        )
        self._cache = result.cache
        self._log_probs = result.logits[:, -1].float().log_softmax(-1)
        self._log_probs[:, self._banned] = -torch.inf


def _padded(rows: Sequence[torch.Tensor]) -> torch.Tensor:
    return torch.nn.utils.rnn.pad_sequence(list(rows), batch_first=True, padding_side="left")
