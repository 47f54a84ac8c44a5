"""One synthesis from start to end: read, translate in parts, join."""

import random
import shutil
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from edgemt import Sampling
from edgemt.console import note
from edgemt.errors import InputError
from edgemt.options import Options
from edgemt_export.checkpoints.locate import read_json
from edgemt_trainer.corpora.lines import digest_of
from edgemt_trainer.corpora.read import write_corpus
from edgemt_trainer.folders import REPORT, WORK, claimed, write_json
from edgemt_trainer.synthesis.options import PAIRS, Synthesize
from edgemt_trainer.synthesis.texts import read_texts
from edgemt_trainer.synthesis.translators import Located, locate_model
from edgemt_trainer.training import machine

# A part is what one process takes at a time, and the most that a killed run loses.
PART_LINES = 2048


def synthesize(options: Synthesize) -> str:
    """Returns the outcome in words."""
    folder, search = options.output, _search(options)
    with machine.session():
        lines, is_first = _lines(options), machine.rank() == 0
        models = [locate_model(name, *options.direction) for name in options.model]
        origin = {"model": [model.checksums() for model in models], "text": digest_of(lines)}
        identity = asdict(options) | origin | {"output": None, "trust_languages": None}
        with claimed(folder, identity) if is_first else nullcontext():
            if machine.agreed((folder / REPORT).is_file()):
                note(f"{folder} is finished already.")
            else:
                # Lines of like length make full batches.
                ordered = sorted(lines, key=len)
                parts = [ordered[at : at + PART_LINES] for at in range(0, len(lines), PART_LINES)]
                for number, model in enumerate(models):
                    _translate_parts(model, parts, search, options, folder / WORK / str(number))
                if machine.processes() > 1:
                    torch.distributed.barrier()
                if is_first:
                    counts = _join(lines, len(models), options)
                    report = {"options": asdict(options), "checksums": origin} | counts
                    write_json(folder / REPORT, report)
            if not is_first:
                return ""
            shutil.rmtree(folder / WORK, ignore_errors=True)
    return _describe(read_json(folder / REPORT), folder)


def _search(options: Synthesize) -> Options:
    if options.search == "sampling":
        return {"sampling": Sampling(options.seed, options.temperature, options.top_k)}
    return {"beam": options.beam if options.search == "beam" else 1}


def _lines(options: Synthesize) -> list[str]:
    text = read_texts(options.text, *options.direction, options.trust_languages)
    lines = list(dict.fromkeys(text))
    if options.sample and options.sample < len(lines):
        return random.Random(options.seed).sample(lines, options.sample)
    return lines


def _translate_parts(
    model: Located, parts: Sequence[list[str]], search: Options, options: Synthesize, work: Path
) -> None:
    """This process's share of the parts, but for those that an earlier attempt finished."""
    files = {work / f"{number}.json": part for number, part in enumerate(parts)}
    own = list(files)[machine.rank() :: machine.processes()]
    if not (due := [file for file in own if not file.is_file()]):
        return
    note(f"Translating {sum(len(files[file]) for file in due):,} lines with {model.name}.")
    raw = options.raw or options.search == "sampling"
    with model.opened(work, int8=options.precision == "int8") as opened:
        for file in tqdm(due, unit="part", disable=None, leave=False):
            texts = opened.translate(files[file], *options.direction, raw, **search)
            write_json(file, dict(zip(files[file], texts, strict=True)))


def _join(lines: Sequence[str], models: int, options: Synthesize) -> dict[str, int]:
    """Writes the corpus in the order of the text, one model after the other."""
    tag, pairs = f"{options.tag} " if options.tag else "", []
    for number in range(models):
        files = (options.output / WORK / str(number)).glob("[0-9]*.json")
        found = {line: text for file in files for line, text in read_json(file).items()}
        for line in lines:
            if text := " ".join(found[line].strip().splitlines()):
                source, target = (line, text) if options.side == "forward" else (text, line)
                pairs.append((tag + source, target))
    if not pairs:
        raise InputError(
            "No line got a usable translation. Use a model that is trained further, "
            "and give one sentence a line."
        )
    write_corpus(pairs, options.output / PAIRS, options.source, options.target)
    return {"pairs": len(pairs), "left_out": models * len(lines) - len(pairs)}


def _describe(report: Mapping[str, Any], folder: Path) -> str:
    told = f"Wrote {report['pairs']:,} pairs to the corpus {folder / PAIRS}."
    if report["left_out"]:
        told += f" Left out {report['left_out']:,} that were empty, too long or cut off."
    return told
