"""A twin of IndicTrans2, written tensor by tensor, and a plain forward pass to check others by."""

import io
import json

import numpy as np
import sentencepiece
from safetensors.numpy import load_file, save_file

CODES = ["eng_Latn", "hin_Deva", "ben_Beng", "tam_Taml", "urd_Arab", "kas_Arab", "kas_Deva"]
SPECIALS = ["<s>", "<pad>", "</s>", "<unk>"]
WIDTH, HIDDEN, HEADS, LAYERS = 32, 48, 4, 2
_MARKS = " ".join("0123456789.,:;?!\"'()-/X")
_TEXT = {
    "en": ["I eat rice .", "The quick brown fox jumps over the lazy dog", "ABCDEFGHIJKLMNOPQRS क"],
    "indic": ["आमि भात खाइ ।", "मैं चावल खाता हूँ ।", " ".join(map(chr, range(0x901, 0x958)))],
}
# The keys of the published configs.
_CONFIG = {
    "model_type": "IndicTrans",
    "architectures": ["IndicTransForConditionalGeneration"],
    "auto_map": {
        "AutoConfig": "configuration_indictrans.IndicTransConfig",
        "AutoModelForSeq2SeqLM": "modeling_indictrans.IndicTransForConditionalGeneration",
    },
    "activation_function": "gelu",
    "attn_implementation": "eager",
    "layernorm_embedding": True,
    "share_decoder_input_output_embed": True,
    "scale_embedding": True,
    "max_source_positions": 256,
    "max_target_positions": 256,
    "num_hidden_layers": 18,  # The published code ignores this.
    "is_encoder_decoder": True,
    "bos_token_id": 0,
    "pad_token_id": 1,
    "eos_token_id": 2,
    "decoder_start_token_id": 2,
} | {
    f"{stack}_{key}": value
    for stack in ("encoder", "decoder")
    for key, value in {
        "embed_dim": WIDTH,
        "ffn_dim": HIDDEN,
        "attention_heads": HEADS,
        "layers": LAYERS,
        "normalize_before": True,
    }.items()
}


def make_indic_twin(folder, source="en", target="indic", **overrides):
    folder.mkdir(parents=True)
    config = _CONFIG | overrides
    config["encoder_vocab_size"] = _write_vocabulary(folder, "SRC", source, CODES)
    config["vocab_size"] = config["decoder_vocab_size"] = _write_vocabulary(folder, "TGT", target)
    (folder / "config.json").write_text(json.dumps(config))
    save_file(_tensors(config), folder / "model.safetensors", metadata={"format": "pt"})
    for module in ("configuration", "modeling", "tokenization"):
        (folder / f"{module}_indictrans.py").write_text("raise SystemExit('Remote code ran.')")
    tokenizer = {
        "tokenizer_class": "IndicTransTokenizer",
        "auto_map": {"AutoTokenizer": ["tokenization_indictrans.IndicTransTokenizer", None]},
    }
    (folder / "tokenizer_config.json").write_text(json.dumps(tokenizer))
    return folder


def ids_of(folder, side, text):
    """As the published tokenizer finds them, for text that is in the model's form already."""
    pieces = sentencepiece.SentencePieceProcessor(model_file=str(folder / f"model.{side}"))
    ids = json.loads((folder / f"dict.{side}.json").read_bytes())
    return [ids[piece] for piece in pieces.encode(text, out_type=str)]


def log_probs(folder, source, target):
    """Of each target token."""
    import torch
    from torch.nn import functional

    stored = {
        name: torch.tensor(it) for name, it in load_file(folder / "model.safetensors").items()
    }

    def linear(name, states):
        return functional.linear(states, stored[f"{name}.weight"], stored[f"{name}.bias"])

    def norm(name, states):
        gain, bias = stored[f"{name}.weight"], stored[f"{name}.bias"]
        return functional.layer_norm(states, [WIDTH], gain, bias)

    def attend(name, states, memory=None, causal=False):
        states = norm(f"{name}_layer_norm", states)
        memory = states if memory is None else memory
        heads = (
            linear(f"{name}.{part}_proj", rows).unflatten(1, (HEADS, -1)).transpose(0, 1)
            for part, rows in zip("qkv", (states, memory, memory), strict=True)
        )
        mixed = functional.scaled_dot_product_attention(*heads, is_causal=causal)
        return linear(f"{name}.out_proj", mixed.transpose(0, 1).flatten(1))

    def run(stack, ids, memory=None):
        rates = 1e4 ** -torch.linspace(0, 1, WIDTH // 2)
        angles = torch.outer(torch.arange(len(ids)) + 2.0, rates)
        states = stored[f"{stack}.embed_tokens.weight"][list(ids)] * WIDTH**0.5
        states = states + torch.cat([angles.sin(), angles.cos()], 1)
        if f"{stack}.layernorm_embedding.weight" in stored:
            states = norm(f"{stack}.layernorm_embedding", states)
        for layer in (f"{stack}.layers.{index}" for index in range(LAYERS)):
            states = states + attend(f"{layer}.self_attn", states, causal=memory is not None)
            if memory is not None:
                states = states + attend(f"{layer}.encoder_attn", states, memory)
            hidden = linear(f"{layer}.fc1", norm(f"{layer}.final_layer_norm", states))
            states = states + linear(f"{layer}.fc2", functional.gelu(hidden))
        return norm(f"{stack}.layer_norm", states)

    states = run("model.decoder", [2, *target[:-1]], run("model.encoder", source))
    head = stored.get("lm_head.weight", stored["model.decoder.embed_tokens.weight"])
    return (states @ head.T).log_softmax(1).numpy()[np.arange(len(target)), list(target)]


def _write_vocabulary(folder, side, kind, codes=()):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([*_TEXT[kind], _MARKS]),
        model_writer=model,
        model_type="bpe",
        vocab_size=150,
        hard_vocab_limit=False,
        character_coverage=1.0,
        minloglevel=2,
    )
    (folder / f"model.{side}").write_bytes(model.getvalue())
    cutter = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    pieces = [*SPECIALS, *codes, *sorted(map(cutter.id_to_piece, range(3, len(cutter))))]
    ids = {piece: row for row, piece in enumerate(pieces)}
    (folder / f"dict.{side}.json").write_text(json.dumps(ids))
    return len(ids)


def _tensors(config):
    rng, shapes = np.random.default_rng(0), {}
    for stack, blocks in {"encoder": ["self"], "decoder": ["self", "encoder"]}.items():
        parts = {"layer_norm": [WIDTH]}
        if config["layernorm_embedding"]:
            parts["layernorm_embedding"] = [WIDTH]
        for layer in (f"layers.{index}" for index in range(LAYERS)):
            parts |= {f"{layer}.fc1": [HIDDEN, WIDTH], f"{layer}.fc2": [WIDTH, HIDDEN]}
            parts[f"{layer}.final_layer_norm"] = [WIDTH]
            for block in blocks:
                parts[f"{layer}.{block}_attn_layer_norm"] = [WIDTH]
                for part in ("q", "k", "v", "out"):
                    parts[f"{layer}.{block}_attn.{part}_proj"] = [WIDTH, WIDTH]
        for name, shape in parts.items():
            shapes[f"model.{stack}.{name}.weight"] = shape
            shapes[f"model.{stack}.{name}.bias"] = shape[:1]
        shapes[f"model.{stack}.embed_tokens.weight"] = [config[f"{stack}_vocab_size"], WIDTH]
    if not config["share_decoder_input_output_embed"]:
        shapes["lm_head.weight"] = [config["decoder_vocab_size"], WIDTH]
    return {
        name: rng.normal("norm" in name and "weight" in name, 0.2, shape).astype(np.float32)
        for name, shape in shapes.items()
    }
