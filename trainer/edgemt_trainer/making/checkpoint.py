"""What `create` and `extend` share in writing a checkpoint."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from edgemt_trainer.codec import default_prompt
from edgemt_trainer.making.options import Create, Extend
from edgemt_trainer.making.text import Sample


def identity(options: Create | Extend, sample: Sample) -> dict[str, Any]:
    """What makes two commands the same: the corpora count by their text, not their path."""
    return asdict(options) | {"train": sample.digest, "output": None}


def t5_tasks(
    prompts: Mapping[tuple[str, str], str], source: str, targets: Sequence[str]
) -> dict[str, dict[str, str]]:
    """A T5's `task_specific_params` for the pairs that it has, and for further ones."""
    further = {(source, target): default_prompt(source, target) for target in targets}
    return {
        f"translation_{pair[0]}_to_{pair[1]}": {"prefix": prompt}
        for pair, prompt in {**further, **prompts}.items()
    }


def next_command(
    options: Create | Extend, targets: Sequence[str], settings: Mapping[str, Any]
) -> str:
    folder, source = options.output, options.source
    words: list[object] = ["edgemt-train", "finetune", folder, "--from", source, "--to", targets[0]]
    if targets[1:]:
        words += ["--pairs", *(f"{source}:{target}" for target in targets[1:])]
    words += ["--train", *options.train, "--method", "full"]
    words += [word for name, value in settings.items() for word in (f"--{name}", value)]
    trained = folder if folder.name not in ("", "..") else folder.resolve()
    words += ["-o", f"{trained}-trained"]
    return f"Next:\n  {shlex.join(map(str, words))}"
