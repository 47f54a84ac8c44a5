"""What a run changed, as JSON and in words."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from edgemt.console import table
from edgemt_bench.machine import describe_machine
from edgemt_bench.quality import difference, statistics
from edgemt_trainer.corpora.read import parallel_files
from edgemt_trainer.options import Finetune
from edgemt_trainer.task import MONOLINGUAL, Task

_METRICS = ("BLEU", "chrF")
# A fall of this many points is mentioned even where it may be chance.
_NOTABLE_FALL = 0.5
_FEW_PAIRS = 300

Texts = Mapping[str, Sequence[str]]


def make_report(
    task: Task, options: Finetune, training: Mapping[str, Any], before: Texts, after: Texts
) -> dict[str, Any]:
    sets: dict[str, dict[str, Any]] = {}
    for role in before:
        references = [pair[1] for pair, _ in task.encoded[role][: len(before[role])]]
        sets[role] = {"scored": len(references), "pairs": len(task.sets.corpora[role].pairs)}
        for metric in _METRICS:
            old, new = (
                statistics(texts[role], references, options.target, metric)
                for texts in (before, after)
            )
            sets[role][metric] = {
                "before": asdict(old.score),
                "after": asdict(new.score),
                "change": asdict(difference(new, old)),
            }
    return provenance(options) | {
        "checksums": task.sets.digests,
        "too_long": task.too_long,
        "seen_in_training": task.sets.seen_in_training,
        "training": training,
        "sets": sets,
    }


def provenance(options: Any) -> dict[str, Any]:
    return {
        "machine": describe_machine(),
        "versions": {name: version(name) for name in ("edgemt", "torch", "transformers", "peft")},
        "options": asdict(options),
    }


def describe(report: Mapping[str, Any]) -> str:
    run, sets = report["training"], report["sets"]
    trained = (
        f"Trained {run['trainable_parameters']:,} parameters for {run['steps']:,} steps "
        f"({run['epochs']:.2f} epochs, {run['training_seconds']:.0f} s), "
        f"and kept step {run['kept_step']:,}."
    )
    losses = f"{run['dev_loss_before']:.4f} before, {run['dev_loss_after']:.4f} after"
    lines = [trained, f"Dev loss on {run['dev_pairs']:,} pairs: {losses}."]
    if first := run.get(MONOLINGUAL):
        lines.append(
            f"Before that it read {first['pairs']:,} monolingual sentences, which left the dev "
            f"loss at {first['dev_loss_after']:.4f}."
        )
    if sets:
        rows = [["set", "pairs scored", "BLEU before", "after", "chrF before", "after"]]
        for role, found in sets.items():
            scores = [
                f"{found[name][when]['value']:.1f}"
                for name in _METRICS
                for when in ("before", "after")
            ]
            rows.append([role, f"{found['scored']:,} of {found['pairs']:,}", *scores])
        lines += ["", table(rows), ""]
    if any(found["scored"] < min(found["pairs"], _FEW_PAIRS) for found in sets.values()):
        lines.append("Samples this small give rough scores. edgemt-bench scores a whole set.")
    lines += [
        f"The {role} set flatters the model: {count:,} of its pairs share a sentence with training."
        for role, count in report["seen_in_training"].items()
        if count
    ]
    lines += _setbacks(report)
    if "general" not in sets:
        lines.append("Forgetting was not measured. --general CORPUS scores general text too.")
    return "\n".join(lines)


def next_commands(task: Task, options: Finetune) -> str:
    run, source, target = options.output, options.source, options.target
    bundle = Path("models", run.resolve().name)
    if bundle.resolve() == run.resolve():
        bundle = bundle.with_name(f"{bundle.name}-int8")
    corpora = task.sets.corpora
    sides = parallel_files(corpora.get("test", corpora["dev"]).origin, source, target)
    if len(sides) != 2 or any(side.suffix == ".gz" for side in sides):
        sides = [Path(f"TEST.{source}"), Path(f"TEST.{target}")]
    export = ["edgemt-export", run, "--int8", "-o", bundle]
    can_export = task.checkpoint.family.can_export
    bench = ["edgemt-bench", bundle if can_export else run, "--from", source, "--to", target]
    bench += ["--source", sides[0], "--reference", sides[1]]
    commands = [export, bench] if can_export else [bench]
    return "Next:" + "".join(f"\n  {shlex.join(map(str, words))}" for words in commands)


def _setbacks(report: Mapping[str, Any]) -> list[str]:
    run, lines = report["training"], []
    if run["dev_loss_after"] > run["dev_loss_before"]:
        lines.append("The model got worse by its dev loss. Try a lower --learning-rate.")
    for role, found in report["sets"].items():
        changes = {name: found[name]["change"] for name in _METRICS}
        is_certain = any(change["high"] < 0 for change in changes.values())
        if is_certain or any(change["value"] <= -_NOTABLE_FALL for change in changes.values()):
            told = ", ".join(f"{name} {change['value']:+.1f}" for name, change in changes.items())
            doubt = (
                "" if is_certain else f", though on {found['scored']:,} pairs that may be chance"
            )
            remedy = " --mix CORPUS counters forgetting." * (role == "general")
            lines.append(f"The model got worse on the {role} set ({told}){doubt}.{remedy}")
    return lines
