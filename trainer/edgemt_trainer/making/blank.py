"""The tokenizer files and the first weights of a new model."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import psutil
import torch
import transformers

from edgemt.errors import InputError
from edgemt_export.checkpoints.language_codes import M2M_CODES, MBART_CODES, name_codes
from edgemt_export.checkpoints.routes import LISTED_LANGUAGES
from edgemt_export.checkpoints.vocabulary import read_vocabulary
from edgemt_trainer.folders import write_json
from edgemt_trainer.making.checkpoint import t5_tasks
from edgemt_trainer.making.options import Create
from edgemt_trainer.making.tokens import add_tokens, code_token, configure
from edgemt_trainer.training.tuning import UNTRAINED

_POSITIONS = 512


def write_tokenizer(folder: Path, model: Any, options: Create) -> dict[str, Any]:
    """Lays a SentencePiece model out as the family does. Returns what the config must say of it."""
    configure(folder, {"model_max_length": _POSITIONS, "clean_up_tokenization_spaces": False})
    return _TOKENIZERS[options.architecture](folder, model, options)


def _marian(folder: Path, model: Any, options: Create) -> dict[str, Any]:
    for name in ("source.spm", "target.spm"):
        (folder / name).write_bytes(model.SerializeToString())
    pad = _list_pieces(folder, ["</s>", "<unk>", *_ordinary(model), "<pad>"]) - 1
    languages = {"source_lang": options.source, "target_lang": options.target}
    configure(folder, {"tokenizer_class": "MarianTokenizer"} | languages)
    ids = {"pad_token_id": pad, "decoder_start_token_id": pad, "eos_token_id": 0}
    return ids | {"vocab_size": pad + 1, "forced_eos_token_id": 0}


def _t5(folder: Path, model: Any, options: Create) -> dict[str, Any]:
    (folder / "spiece.model").write_bytes(model.SerializeToString())
    configure(folder, {"tokenizer_class": "T5Tokenizer", "extra_ids": 0})
    tasks = t5_tasks({}, options.source, options.all_languages[1:])
    return {
        "vocab_size": len(model.pieces),
        "decoder_start_token_id": 0,
        "task_specific_params": tasks,
    }


def _coded(folder: Path, model: Any, options: Create) -> dict[str, Any]:
    """Both tokenizer classes bring their own language codes, which may lack some of ours."""
    (folder / "sentencepiece.bpe.model").write_bytes(model.SerializeToString())
    if options.architecture == "m2m_100":
        _list_pieces(folder, ["<s>", "<pad>", "</s>", "<unk>", *_ordinary(model)])
        kind, stock = "M2M100Tokenizer", {code: code_token(code) for code in M2M_CODES}
    else:
        by_language = {code.partition("_")[0]: code for code in MBART_CODES}
        kind = "MBart50Tokenizer"
        stock = {tag: by_language[code] for tag, code in name_codes(by_language).items()}
    codes = {code: stock.get(code) or code_token(code) for code in options.all_languages}
    configure(folder, {"tokenizer_class": kind, LISTED_LANGUAGES: codes})
    if token := stock.get(options.source):
        configure(folder, {"src_lang": token.strip("_")})
    vocabulary = read_vocabulary(folder, options.architecture)
    added = add_tokens(folder, vocabulary, {}, list(codes.values()))
    return {"vocab_size": len(vocabulary.source_ids) + len(added), "decoder_start_token_id": 2}


_TOKENIZERS: Mapping[str, Callable[[Path, Any, Create], dict[str, Any]]] = {
    "marian": _marian,
    "t5": _t5,
    "m2m_100": _coded,
    "mbart": _coded,
}


def _ordinary(model: Any) -> list[str]:
    return [entry.piece for entry in model.pieces if entry.type == entry.NORMAL]


def _list_pieces(folder: Path, pieces: list[str]) -> int:
    write_json(folder / "vocab.json", {piece: row for row, piece in enumerate(pieces)})
    return len(pieces)


def check_memory(options: Create) -> None:
    with torch.device("meta"):
        needed = 4 * _build(options, {}).num_parameters(exclude_embeddings=True)
    if needed > (memory := psutil.virtual_memory().total):
        raise InputError(
            f"These layers take {needed / 1e9:,.0f} GB, and this machine has {memory / 1e9:.0f}. "
            f"Choose a smaller width, or fewer layers."
        )


def blank_model(options: Create, settings: Mapping[str, Any]) -> Any:
    with torch.random.fork_rng([]), torch.no_grad():
        torch.manual_seed(options.seed)
        model = _build(options, settings)
        if options.architecture != "t5":  # T5's own start already follows its shape.
            _initialize(model, options)
    return model


def _build(options: Create, settings: Mapping[str, Any]) -> Any:
    width, heads = options.width, options.head_count
    inner = options.feed_forward or 4 * width
    shape: dict[str, Any] = {"d_model": width, UNTRAINED: True}
    if options.architecture == "t5":
        shape |= {"d_ff": inner, "d_kv": width // heads, "num_heads": heads}
        shape |= {"num_layers": options.encoder_layers}
        shape |= {"num_decoder_layers": options.decoder_layers}
    else:
        shape |= {"activation_function": "relu", "max_position_embeddings": _POSITIONS}
        # mBART's positions are learnt, and scaled tokens would drown them.
        shape |= {"scale_embedding": options.architecture != "mbart"}
        for stack, layers in options.depths.items():
            own = {"layers": layers, "ffn_dim": inner, "attention_heads": heads, "layerdrop": 0.0}
            shape |= {f"{stack}_{key}": value for key, value in own.items()}
    config = transformers.AutoConfig.for_model(options.architecture, **shape, **settings)
    return transformers.AutoModelForSeq2SeqLM.from_config(config, dtype=torch.float32)  # type: ignore[no-untyped-call]


def _initialize(model: Any, options: Create) -> None:
    """Scales by the shape, where transformers draws everything with one fixed deviation."""
    for stack, layers in options.depths.items():
        for name, module in getattr(model.model, stack).layers.named_modules():
            if isinstance(module, torch.nn.Linear):
                # What all the blocks add to their input stays about as large at any depth.
                is_last = name.endswith(("out_proj", "fc2"))
                gain = (2 * layers if is_last else 2) ** -0.5
                torch.nn.init.xavier_uniform_(module.weight, gain)
    table = model.get_input_embeddings().weight
    table.normal_(0, options.width**-0.5)
    table[model.config.pad_token_id] = 0
