"""Compares edgemt-train with a stock Seq2SeqTrainer script: pairs a second, and peak memory.

    python scripts/train_speed.py google-t5/t5-small --train PREFIX --method lora

Both take one pass over the same pairs, in fresh processes that take turns. The time is that of the
training steps. The memory is the whole process's peak, which for edgemt includes its scoring.
The stock script keeps the defaults of transformers: random batches of 8, each padded to its longest
pair, the model's dropout, and float32. Runs on Linux and macOS.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from edgemt.console import note, positive, table
from edgemt.formats.pairs import Pair
from edgemt_export.checkpoints.locate import locate
from edgemt_trainer.codec import Codec
from edgemt_trainer.corpora.read import read_corpus, write_corpus

MAX_TOKENS = 256
DEV_PAIRS = 16


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("model")
    add("--train", required=True)
    add("--from", dest="source", default="en")
    add("--to", dest="target", default="de")
    add("--method", choices=["lora", "full"], default="lora")
    add("--pairs", type=positive, default=240)
    add("--rounds", type=positive, default=2)
    add("--stock-in", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.stock_in:
        train_stock(args)
        return

    pairs = choose_pairs(args)
    results: dict[str, list[tuple[float, float]]] = {"stock": [], "edgemt": []}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_corpus(pairs[DEV_PAIRS:], folder / "train", args.source, args.target)
        write_corpus(pairs[:DEV_PAIRS], folder / "dev", args.source, args.target)
        for turn in range(args.rounds):
            for name in sorted(results, reverse=turn % 2 == 1):
                results[name].append(measure(name, folder / f"{name}-{turn}", args))
                note("{}: {:.1f} pairs/s, {:.0f} MB".format(name, *results[name][-1]))
    speeds = {name: statistics.median(speed for speed, _ in runs) for name, runs in results.items()}
    rows = [["trainer", "pairs/s", "times stock", "peak MB"]]
    for name, speed in speeds.items():
        peak = max(megabytes for _, megabytes in results[name])
        rows.append([name, f"{speed:.1f}", f"{speed / speeds['stock']:.2f}", f"{peak:.0f}"])
    print(table(rows))


def choose_pairs(args: argparse.Namespace) -> list[Pair]:
    pairs = read_corpus(args.train, args.source, args.target).pairs
    sample = random.Random(0).sample(pairs, min(len(pairs), args.pairs + DEV_PAIRS))
    codec = Codec(locate(args.model), args.source, args.target)
    return [pair for pair, _ in codec.encode_fitting(sample, MAX_TOKENS, "train")]


def measure(name: str, output: Path, args: argparse.Namespace) -> tuple[float, float]:
    command = [__file__, *sys.argv[1:], "--stock-in", output]
    if name == "edgemt":
        command = ["-m", "edgemt_trainer", "finetune", args.model, "--method", args.method]
        command += ["--from", args.source, "--to", args.target, "--epochs", "1", "--checks", "1"]
        command += ["--train", output.parent / "train", "--dev", output.parent / "dev"]
        command += ["-o", output]
    process = subprocess.Popen([sys.executable, *command], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"The {name} run failed.")
    run = json.loads((output / "report.json").read_bytes())["training"]
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return run["pairs"] / run["training_seconds"], peak_bytes / 1e6


def train_stock(args: argparse.Namespace) -> None:
    import peft
    import transformers

    checkpoint = locate(args.model)
    codec = Codec(checkpoint, args.source, args.target)
    pairs = read_corpus(str(args.stock_in.parent / "train"), args.source, args.target).pairs
    examples = map(codec.encode, pairs)
    dataset = [{"input_ids": list(item.source), "labels": list(item.target)} for item in examples]
    tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint.folder)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(checkpoint.folder)
    if args.method == "lora":
        query, _, value, _ = checkpoint.family.names.attention
        lora = peft.LoraConfig(
            task_type="SEQ_2_SEQ_LM", r=8, lora_alpha=64, target_modules=[query, value]
        )
        model = peft.get_peft_model(model, lora)
    trainer = transformers.Seq2SeqTrainer(
        model,
        transformers.Seq2SeqTrainingArguments(
            str(args.stock_in), num_train_epochs=1, save_strategy="no", disable_tqdm=True
        ),
        data_collator=transformers.DataCollatorForSeq2Seq(tokenizer, model),
        train_dataset=dataset,
    )
    run = {"pairs": len(dataset), "training_seconds": trainer.train().metrics["train_runtime"]}
    (args.stock_in / "report.json").write_text(json.dumps({"training": run}))


if __name__ == "__main__":
    main()
