"""Builds the runtime's CausalTokenizer from a checkpoint."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from babel import Locale

from edgemt import languages
from edgemt.causal import Causal
from edgemt.causal_tokenizer import CausalTokenizer
from edgemt.errors import needs_extra
from edgemt.routes import Marks, Route
from edgemt.tokenizer import Conventions
from edgemt_export.causal.chat import read_chat, token_name
from edgemt_export.checkpoints.language_codes import M2M_CODES, name_codes
from edgemt_export.checkpoints.locate import Checkpoint, read_json
from edgemt_export.checkpoints.routes import Pair
from edgemt_export.errors import ExportError

# Past this, a prompt's cache would outgrow a small device.
_MAX_CONTEXT = 4096
_MAX_OUTPUT = 512
# Byte-level tokenizers write printable Latin-1 as itself, and the other bytes from U+0100 on.
_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_BYTES = dict(enumerate(sorted(set(range(256)) - set(_PRINTABLE)), start=256))


def context_length(config: Mapping[str, Any]) -> int:
    """Within its window, sliding attention is plain attention."""
    window = config.get("sliding_window") if config.get("use_sliding_window") else None
    limits = window, config.get("max_position_embeddings"), config.get("n_positions")
    return int(min([_MAX_CONTEXT, *filter(None, limits)]))


def read_causal_tokenizer(checkpoint: Checkpoint, pair: Pair) -> CausalTokenizer:
    folder, rows = checkpoint.tokenizer_folder, checkpoint.vocabulary_size("decoder")
    config = read_json(folder / "tokenizer_config.json")
    description = _literal(read_json(folder / "tokenizer.json"))
    cutter = _parse(description, checkpoint)
    ids = cutter.get_vocab()
    controls = sorted(token["id"] for token in description["added_tokens"] if token["special"])
    if (highest := max(set(ids.values()) - set(controls))) >= rows:
        raise ExportError(
            f"The tokenizer of {checkpoint.origin} gives ids up to {highest}, but the model has "
            f"{rows} embeddings. Save the tokenizer that the model was trained with."
        )

    def encode(text: str) -> list[int]:
        return list(cutter.encode(text, add_special_tokens=False).ids)

    framed = cutter.encode("a")
    opening = framed.ids[: framed.sequence_ids.index(0)]
    end = checkpoint.setting("eos_token_id")
    end = end[0] if isinstance(end, list) else end
    end = ids[token_name(config, "eos_token")] if end is None else end
    # A byte-level tokenizer knows every text. Its zero byte, which is never written, stands in.
    unknown = description["model"].get("unk_id")
    unknown = ids[description["model"].get("unk_token") or "Ā"] if unknown is None else unknown
    context = context_length(checkpoint.config)
    conventions = Conventions(
        routes=[_route(pair, encode)],
        source_end=end,
        source_unknown=unknown,
        start=end,
        end=end,
        unknown=unknown,
        banned=[],
        max_source_tokens=context,
        max_target_tokens=min(context // 2, _MAX_OUTPUT),
        foreign={},
        tidies=False,
        causal=Causal(
            opening=opening,
            chat=read_chat(folder, config, encode),
            controls=[token for token in controls if token < rows],
            vocabulary_size=rows,
        ),
    )
    spellings = _spellings(description, ids, rows)
    return CausalTokenizer(json.dumps(description, ensure_ascii=False), spellings, conventions)


def _parse(description: Mapping[str, Any], checkpoint: Checkpoint) -> Any:
    with needs_extra("llm"):
        import tokenizers
    try:
        return tokenizers.Tokenizer.from_str(json.dumps(description))
    except Exception as error:  # The library raises the base class.
        raise ExportError(
            f"{checkpoint.origin} has no usable tokenizer.json. Load its tokenizer with "
            f"transformers' AutoTokenizer, and save it beside the model with save_pretrained."
        ) from error


def _literal(description: Mapping[str, Any]) -> dict[str, Any]:
    """Without the settings that add to a text or cut it: a space before it, padding, a limit."""

    def plain(step: Any) -> Any:
        if isinstance(step, list):
            return [it for it in map(plain, step) if it]
        if not isinstance(step, dict):
            return step
        if step.get("type") == "Prepend":
            return None
        changed = {key: plain(value) for key, value in step.items()}
        if step.get("type") == "Metaspace":
            changed.pop("add_prefix_space", None)
            return changed | {"prepend_scheme": "never"}
        return changed | {"add_prefix_space": False} if "add_prefix_space" in step else changed

    steps = {key: plain(description.get(key)) for key in ("normalizer", "pre_tokenizer")}
    return {**description, **steps, "truncation": None, "padding": None}


def _route(pair: Pair, encode: Callable[[str], Sequence[int]]) -> Route:
    """A language model can be asked for any pair, however well it answers."""
    if pair.prompt is not None:
        raise ExportError("--prompt is for T5. A decoder-only model gets its prompts at run time.")
    names = Locale("en").languages

    def labels(only: str | None, form: str) -> dict[str, tuple[int, ...]]:
        codes = [only] if only else list(name_codes(M2M_CODES))
        named = {code: names.get(languages.primary(code), code) for code in codes}
        return {code: tuple(encode(form.format(name))) for code, name in named.items()}

    return Route(
        {code: Marks(before=ids) for code, ids in labels(pair.source, "{}:\n").items()},
        {code: Marks(forced=ids) for code, ids in labels(pair.target, "\n{}:\n").items()},
    )


def _spellings(description: Mapping[str, Any], ids: Mapping[str, int], rows: int) -> bytes:
    added = {token["id"]: token["special"] for token in description["added_tokens"]}
    is_byte_level = "ByteLevel" in str(description["pre_tokenizer"])
    spellings = [b""] * rows
    for piece, row in ids.items():
        if row in added:
            spelt = b"" if added[row] else piece.encode()
        elif is_byte_level:
            spelt = piece.translate(_BYTES).encode("latin-1", errors="ignore")
        elif byte := re.fullmatch(r"<0x([0-9A-F]{2})>", piece):
            spelt = bytes.fromhex(byte[1])
        else:
            spelt = piece.replace("▁", " ").encode()
        if spelt:
            spellings[row] = spelt.replace(b"\0", b"")
    return b"\0".join(spellings) + b"\0"
