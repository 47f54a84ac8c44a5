"""Makes random checkpoints with the full shapes of opus-mt-zh-en, m2m100_418M and mBART-50.

    python scripts/full_size_twins.py CONFIGS OUTPUT [marian] [m2m100] [mbart50]

CONFIGS has a folder for each model with its config.json, and the tokenizer files of m2m100_418M
and opus-mt-fr-pl. The Marian twin borrows the latter, padded to its own vocabulary size.
mBART-50's SentencePiece model is xlm-roberta-base's, which is downloaded.
"""

import json
import shutil
import sys
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from transformers import AutoConfig, AutoModelForSeq2SeqLM


def make(config: Path, tokenizer: Path, folder: Path) -> None:
    shutil.copytree(tokenizer, folder, copy_function=shutil.copyfile)
    folder.chmod(0o755)
    torch.manual_seed(0)
    model = AutoModelForSeq2SeqLM.from_config(AutoConfig.from_pretrained(config))
    model.save_pretrained(folder)


def pad_vocabulary(folder: Path, size: int) -> None:
    pieces = json.loads((folder / "vocab.json").read_bytes())
    del pieces["<pad>"]
    pieces |= {f"spare{row}": row for row in range(len(pieces), size - 1)} | {"<pad>": size - 1}
    (folder / "vocab.json").write_text(json.dumps(pieces))
    (folder / "tokenizer_config.json").write_text('{"source_lang": "fr", "target_lang": "pl"}')


if __name__ == "__main__":
    configs, output = map(Path, sys.argv[1:3])
    wanted = sys.argv[3:] or ["marian", "m2m100"]
    if "marian" in wanted:
        make(configs / "opus-mt-zh-en", configs / "opus-mt-fr-pl", output / "marian")
        pad_vocabulary(output / "marian", 65_001)
    if "m2m100" in wanted:
        make(configs / "m2m100_418M", configs / "m2m100_418M", output / "m2m100")
    if "mbart50" in wanted:
        mbart = configs / "mbart-large-50-many-to-many-mmt"
        make(mbart, mbart, output / "mbart50")
        pieces = hf_hub_download("FacebookAI/xlm-roberta-base", "sentencepiece.bpe.model")
        shutil.copy(pieces, output / "mbart50")
