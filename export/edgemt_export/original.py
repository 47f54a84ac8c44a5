"""The checkpoint itself, in transformers, as an engine."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
import transformers

import edgemt_export.indic.network  # noqa: F401  (teaches transformers IndicTrans2)
from edgemt.engines.base import Engine, Floats, Forced, Hypothesis, Request, Search
from edgemt.tokenizer import Conventions, Tokenizer
from edgemt_export.adapters import soft_prompt
from edgemt_export.causal.original import CausalTorchEngine, SoftPrompt
from edgemt_export.checkpoints.locate import Checkpoint, locate
from edgemt_export.checkpoints.routes import Pair
from edgemt_export.checkpoints.tokenizers import read_tokenizer
from edgemt_export.recorders import BeamRecorder, PathRecorder

# A source token's share of a GPU's memory: its part of the logits, and of a long output's cache.
_GPU_BYTES_A_TOKEN = 1_250_000


def load_original(checkpoint: Checkpoint) -> Any:
    """In float32 and ready for inference, with any adapter on it, unmerged."""
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    is_causal = checkpoint.family.is_causal
    loader = transformers.AutoModelForCausalLM if is_causal else transformers.AutoModelForSeq2SeqLM
    model = loader.from_pretrained(checkpoint.folder, dtype=torch.float32, trust_remote_code=False)
    if checkpoint.adapter:
        from peft import PeftModel

        model = PeftModel.from_pretrained(model, checkpoint.adapter)
    return model.eval()


def engine_for(
    model: Any, conventions: Conventions, soft_prompts: Mapping[str, SoftPrompt] | None = None
) -> Engine:
    """The engine for a model in transformers. Only a decoder-only one takes `soft_prompts`."""
    if conventions.causal:
        return CausalTorchEngine(model, conventions, soft_prompts or {})
    return TorchEngine(model, conventions)


def open_original(
    name: str | Path, adapters: Mapping[str, Path] | None = None
) -> tuple[Tokenizer, Engine]:
    """A checkpoint as it is, for `Translator.of_engine`. `adapters` are soft prompts' folders."""
    checkpoint = locate(str(name))
    tokenizer = read_tokenizer(checkpoint, Pair())
    read = {
        key: soft_prompt.read(Path(it))[soft_prompt.SITE] for key, it in (adapters or {}).items()
    }
    soft_prompts = {key: (arrays["ids"], arrays["vectors"]) for key, arrays in read.items()}
    return tokenizer, engine_for(load_original(checkpoint), tokenizer.conventions, soft_prompts)


class TorchEngine(Engine):
    """Runs `model` on the device that it is on, with as many threads as torch is set to."""

    can_sample = True

    def __init__(self, model: Any, conventions: Conventions) -> None:
        super().__init__(conventions, workers=1)
        self._model = model
        if model.device.type == "cuda":
            memory = torch.cuda.get_device_properties(model.device).total_memory
            self.batch_tokens = memory // _GPU_BYTES_A_TOKEN

    def generate_batch(self, requests: Sequence[Request], search: Search) -> list[Hypothesis]:
        try:
            return self._generate(requests, search)
        except torch.OutOfMemoryError:
            if len(requests) == 1:
                raise
        # Out here, since the error's traceback holds on to the failed attempt's tensors.
        halves = requests[: len(requests) // 2], requests[len(requests) // 2 :]
        return [found for half in halves for found in self.generate_batch(half, search)]

    @torch.inference_mode()
    def _generate(self, requests: Sequence[Request], search: Search) -> list[Hypothesis]:
        conventions, config = self.conventions, self._model.config
        forced = self._padded([[conventions.start, *request.prefix] for request in requests])
        is_greedy = search.beam == 1 or search.sampling is not None
        recorder: PathRecorder | BeamRecorder = (
            PathRecorder(search, requests) if is_greedy else BeamRecorder(search, forced.shape[1])
        )
        sequences = self._model.generate(
            **self._encoder_inputs([request.source for request in requests]),
            decoder_input_ids=forced,
            max_new_tokens=requests[0].max_tokens,
            num_beams=1 if is_greedy else search.beam,
            logits_processor=transformers.LogitsProcessorList([recorder]),
            # The cache of transformers fails where T5's decoder is deeper than its encoder.
            use_cache=getattr(config, "num_decoder_layers", 0) <= getattr(config, "num_layers", 0),
            **_PLAIN_SEARCH | ({} if is_greedy else {"early_stopping": True, "length_penalty": 1}),
        )
        found = []
        for row, ids in enumerate(sequences[:, forced.shape[1] :].tolist()):
            ids = ids[: ids.index(conventions.end) + 1] if conventions.end in ids else ids
            request, alignment = requests[row], None
            if search.align:
                pair = Forced(request.source, [*request.prefix, *ids])
                alignment = self._force(pair, align=True, last=len(ids))[1]
            found.append(self.hypothesis(ids, recorder.log_prob(row, ids), alignment))
        return found

    def score_pair(self, pair: Forced) -> Floats:
        return self._force(pair, align=False, last=len(pair.target))[0]

    @torch.inference_mode()
    def _force(self, pair: Forced, align: bool, last: int) -> tuple[Floats, Floats | None]:
        """Log-probabilities and, if asked, attention for the `last` tokens of the target."""
        if align:
            _use_eager_attention(self._model)
        result = self._model(
            **self._encoder_inputs([pair.source]),
            decoder_input_ids=self._padded([[self.conventions.start, *pair.target[:-1]]]),
            output_attentions=align,
            use_cache=False,
        )
        chosen = self._padded([pair.target]).T
        log_probs = result.logits[0].float().log_softmax(-1).gather(1, chosen)[-last:, 0]
        if not align:
            return log_probs.cpu().numpy(), None
        layer = result.cross_attentions[len(result.cross_attentions) * 2 // 3]
        return log_probs.cpu().numpy(), layer[0].float().mean(0)[-last:].cpu().numpy()

    def _encoder_inputs(self, sources: Sequence[Sequence[int]]) -> dict[str, torch.Tensor]:
        return {
            "input_ids": self._padded(sources, self._model.config.pad_token_id),
            "attention_mask": self._padded([[1] * len(source) for source in sources]),
        }

    def _padded(self, rows: Sequence[Sequence[int]], pad: int = 0) -> torch.Tensor:
        width = max(map(len, rows))
        padded = [[*row, *[pad] * (width - len(row))] for row in rows]
        return torch.tensor(padded, device=self._model.device)


# Overrides what the checkpoint asks for, so that all engines search alike.
_PLAIN_SEARCH: dict[str, Any] = {
    "do_sample": False,
    "bad_words_ids": None,
    "forced_bos_token_id": None,
    "forced_eos_token_id": None,
    "min_length": 0,
    "no_repeat_ngram_size": 0,
    "repetition_penalty": 1.0,
}


def _use_eager_attention(model: Any) -> None:
    """The fused kernels do not show their weights. T5's stacks each hold their own config."""
    for module in model.modules():
        if isinstance(module, transformers.PreTrainedModel):
            module.set_attn_implementation("eager")
