"""Twins: tiny random checkpoints with the layout of each real family. All translate en to de."""

import functools
import io
import json
import string
import tomllib
from importlib import resources
from pathlib import Path

import sentencepiece
import tokenizers
import torch
import transformers
from safetensors.torch import load_file, save_file

from edgemt_export.checkpoints.language_codes import M2M_CODES, MBART_CODES, NLLB_CODES

_PIECES = 400
_MADLAD_TABLE = "decoder.embed_tokens.weight"
_FAIRSEQ = ["<s>", "<pad>", "</s>", "<unk>"]
_T5 = {"d_model": 32, "d_kv": 8, "d_ff": 64, "num_heads": 4, "num_layers": 2}
_GATED = _T5 | {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}
_BART = {
    "d_model": 32,
    "scale_embedding": True,
    "activation_function": "relu",
    "max_position_embeddings": 256,
    "decoder_start_token_id": 2,
} | {
    f"{stack}_{key}": value
    for stack in ("encoder", "decoder")
    for key, value in {"layers": 2, "attention_heads": 4, "ffn_dim": 64}.items()
}
_MARIAN = _BART | {"activation_function": "swish"}

# The model type and the shape of each twin.
_CONFIGS = {
    "t5": ("t5", _T5),
    "flan-t5": ("t5", _GATED),
    "mt5": ("mt5", _GATED),
    "madlad": ("t5", _GATED),
    "marian": ("marian", _MARIAN),
    "marian-separate": ("marian", _MARIAN | {"share_encoder_decoder_embeddings": False}),
    "marian-multi": ("marian", _MARIAN),
    "m2m100": ("m2m_100", _BART),
    "nllb": ("m2m_100", _BART),
    "mbart50": ("mbart", _BART),
}
FAMILIES = tuple(_CONFIGS)

_LLAMA = {
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 512,
    "initializer_range": 0.1,
}
_SMALL = {"hidden_size": 32, "initializer_range": 0.1}
_CAUSAL_CONFIGS = {
    "llama": _LLAMA | {"tie_word_embeddings": False},
    "qwen2": _LLAMA | {"tie_word_embeddings": True},
    "gpt2": _SMALL | {"n_layer": 2, "n_head": 4, "n_positions": 512},
    "gpt_neo": _SMALL
    | {"num_layers": 2, "num_heads": 4, "attention_types": [[["global", "local"], 1]]},
    "bloom": _SMALL | {"n_layer": 2, "n_head": 4},
    "xglm": {"d_model": 32, "num_layers": 2, "attention_heads": 4, "ffn_dim": 64, "init_std": 0.1},
}
# Decoder-only twins, by their model type. Only the first two can be exported.
CAUSAL = tuple(_CAUSAL_CONFIGS)
_CHAT = (
    "{{ bos_token }}{% for message in messages %}"
    "<|turn|>{{ message.role }}\n{{ message.content }}{{ eos_token }}{{ '\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}<|turn|>assistant{{ '\\n' }}{% endif %}"
)


def make_twin(family: str, folder: Path, **config_overrides) -> Path:
    """The same arguments give the same checkpoint."""
    transformers.logging.disable_progress_bar()
    folder.mkdir(parents=True, exist_ok=True)
    if family in CAUSAL:
        settings = _CAUSAL_CONFIGS[family] | _causal_tokenizer(family, folder) | config_overrides
        save_random_model(folder, {"model_type": family} | settings)
        return folder
    model_type, shape = _CONFIGS[family]
    write = {"t5": _t5_tokenizer, "mt5": _t5_tokenizer, "marian": _marian_tokenizer}
    ids = write.get(model_type, _fairseq_tokenizer)(family, folder)
    save_random_model(folder, {"model_type": model_type} | shape | ids | config_overrides)
    if family == "madlad":  # It stores its one embedding under the decoder's name.
        edit_tensors(folder, lambda t: t.update({_MADLAD_TABLE: t.pop("shared.weight")}))
    return folder


def save_random_model(folder, settings):
    """Untrained norms and biases are all ones and zeros, which would hide a mix-up of them."""
    with torch.random.fork_rng([]), torch.no_grad():
        torch.manual_seed(0)
        config = transformers.AutoConfig.for_model(**settings)
        kind = "CausalLM" if settings["model_type"] in CAUSAL else "Seq2SeqLM"
        model = getattr(transformers, f"AutoModelFor{kind}").from_config(
            config, dtype=torch.float32
        )
        for name, tensor in model.state_dict().items():
            if name.endswith("bias"):
                tensor.normal_(0, 0.02)
            elif "norm" in name:
                tensor.uniform_(0.7, 1.3)
        if settings.get("tie_word_embeddings") is False:
            head = torch.randn_like(model.lm_head.weight) / config.hidden_size**0.5
            model.lm_head.weight = torch.nn.Parameter(head)
    model.save_pretrained(folder)


def edit_tensors(folder, edit, name="model.safetensors"):
    """Lets `edit` change the dictionary of tensors in place."""
    tensors = {key: tensor.clone() for key, tensor in load_file(folder / name).items()}
    edit(tensors)
    save_file(tensors, folder / name, metadata={"format": "pt"})


def edit_json(path, **changes):
    path.write_text(json.dumps((json.loads(path.read_bytes()) if path.exists() else {}) | changes))


def _t5_tokenizer(family, folder):
    if family == "madlad":
        model = _train(user_defined_symbols="<2de>,<2en>,<2fr>,<2zh>,<2zh_Hant>")
        specials, ids = {"pad_token": "<s>"}, {"pad_token_id": 1, "eos_token_id": 2}
    else:
        model = _train(pad_id=0, eos_id=1, unk_id=2, bos_id=-1)
        specials, ids = {}, {"pad_token_id": 0, "eos_token_id": 1}
    (folder / "spiece.model").write_bytes(model)
    _configure(folder, "T5Tokenizer", extra_ids=0, **specials)
    return ids | {"vocab_size": len(_pieces(model)) + 8, "decoder_start_token_id": 0}


def _marian_tokenizer(family, folder):
    source, target = _train(("en",)), _train(("de", "fr"))
    (folder / "source.spm").write_bytes(source)
    (folder / "target.spm").write_bytes(target)
    separate, multi = family == "marian-separate", family == "marian-multi"
    codes = [">>deu<<", ">>fra<<"] * multi
    read, written = _pieces(source)[3:], _pieces(target)[3:]
    vocabularies = {"vocab.json": ["</s>", "<unk>", *sorted({*read, *written, *codes}), "<pad>"]}
    if separate:  # The config has one id for <pad>, so both sides hold it in the same place.
        first = ["</s>", "<unk>", "<pad>"]
        vocabularies = {"vocab.json": first + read, "target_vocab.json": first + written}
    for name, pieces in vocabularies.items():
        edit_json(folder / name, **{piece: row for row, piece in enumerate(pieces)})
    languages = {"source_lang": "en", "target_lang": "mul" if multi else "de"}
    _configure(folder, "MarianTokenizer", separate_vocabs=separate, **languages)
    pad = pieces.index("<pad>")
    return {
        "vocab_size": len(vocabularies["vocab.json"]),
        "decoder_vocab_size": len(pieces),
        "pad_token_id": pad,
        "decoder_start_token_id": pad,
        "eos_token_id": 0,
        "bad_words_ids": [[pad]],
    }


def _fairseq_tokenizer(family, folder):
    model = _train(model_type="unigram" if family == "mbart50" else "bpe")
    (folder / "sentencepiece.bpe.model").write_bytes(model)
    pieces = _pieces(model)[3:]
    size = len(_FAIRSEQ) + len(pieces)
    if family == "m2m100":
        rows = enumerate(_FAIRSEQ + sorted(pieces))
        edit_json(folder / "vocab.json", **{piece: row for row, piece in rows})
        _configure(folder, "M2M100Tokenizer")
        return {"vocab_size": size + len(M2M_CODES) + 8}
    if family == "mbart50":
        _configure(folder, "MBart50Tokenizer")
        return {"vocab_size": size + len(MBART_CODES) + 1}
    # Without tokenizer.json, transformers loses NLLB's codes.
    vocabulary = {piece: row for row, piece in enumerate([*_FAIRSEQ, *pieces, *NLLB_CODES])}
    merges = [
        (piece[:cut], piece[cut:])
        for piece in pieces
        for cut in range(1, len(piece))
        if piece[:cut] in vocabulary and piece[cut:] in vocabulary
    ]
    transformers.NllbTokenizer(vocab=vocabulary, merges=merges).save_pretrained(folder)
    return {"vocab_size": len(vocabulary) + 3}


def _causal_tokenizer(family, folder):
    """Llama's has a start token, a space before the text, and bytes as a last resort."""
    names = ["<unk>", "<s>", "</s>", "<|turn|>"]
    if family == "llama":
        cutter = tokenizers.Tokenizer(tokenizers.models.BPE(unk_token="<unk>", byte_fallback=True))
        cutter.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace(prepend_scheme="first")
        cutter.post_processor = tokenizers.processors.TemplateProcessing(
            single="<s> $A", special_tokens=[("<s>", 1)]
        )
        extra = {"special_tokens": names + [f"<0x{byte:02X}>" for byte in range(256)]}
    else:
        cutter = tokenizers.Tokenizer(tokenizers.models.BPE())
        cutter.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
        cutter.decoder = tokenizers.decoders.ByteLevel()
        extra = {"special_tokens": names, "initial_alphabet": cutter.pre_tokenizer.alphabet()}
    trainer = tokenizers.trainers.BpeTrainer(vocab_size=256 + _PIECES, show_progress=False, **extra)
    cutter.train_from_iterator(_lines(("en", "de", "fr")), trainer)
    cutter.save(str(folder / "tokenizer.json"))
    edit_json(
        folder / "tokenizer.json", added_tokens=json.loads(cutter.to_str())["added_tokens"][:4]
    )
    chat = {"chat_template": _CHAT} if family in ("llama", "qwen2") else {}
    _configure(folder, "PreTrainedTokenizerFast", bos_token="<s>", eos_token="</s>", **chat)
    size = cutter.get_vocab_size() + 4
    return {"vocab_size": size, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}


def _configure(folder, tokenizer_class, **settings):
    edit_json(folder / "tokenizer_config.json", tokenizer_class=tokenizer_class, **settings)


def _lines(languages):
    samples = tomllib.loads((resources.files("edgemt_export") / "samples.toml").read_text("utf-8"))
    return [
        *(line for code in languages for line in samples[code]),
        "translate English to German: French Romanian",
        " ".join(string.printable + "äöüßÄÖÜ"),
    ]


@functools.cache
def _train(languages=("en", "de", "fr"), **options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(_lines(languages)),
        model_writer=model,
        vocab_size=_PIECES,
        hard_vocab_limit=False,
        character_coverage=1.0,
        num_threads=1,
        minloglevel=2,
        **options,
    )
    return model.getvalue()


def _pieces(model):
    processor = sentencepiece.SentencePieceProcessor(model_proto=model)
    return [processor.id_to_piece(row) for row in range(len(processor))]
