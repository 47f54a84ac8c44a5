"""Makes random checkpoints with the full shapes of opus-mt-zh-en and m2m100_418M, for timing.

    python scripts/full_size_twins.py CONFIGS OUTPUT

CONFIGS has a folder for each model with its config.json, and the tokenizer files of m2m100_418M
and opus-mt-fr-pl. The Marian twin borrows the latter, padded to its own vocabulary size.
"""

import json
import shutil
import sys
from pathlib import Path

import torch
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
    configs, output = map(Path, sys.argv[1:])
    make(configs / "opus-mt-zh-en", configs / "opus-mt-fr-pl", output / "marian")
    pad_vocabulary(output / "marian", 65_001)
    make(configs / "m2m100_418M", configs / "m2m100_418M", output / "m2m100")
