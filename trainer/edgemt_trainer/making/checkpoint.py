"""What `create` and `extend` share in writing a checkpoint."""

import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from edgemt_trainer.codec import default_prompt
from edgemt_trainer.folders import WORK, claimed
from edgemt_trainer.making.options import Create, Extend
from edgemt_trainer.making.text import Sample


@contextmanager
def drafting(options: Create | Extend, sample: Sample) -> Iterator[Path]:
    """Yields a folder to write in. The output is no checkpoint until all of it is there."""
    folder, draft = options.output, options.output / WORK
    with claimed(folder, asdict(options) | {"train": sample.digest, "output": None}):
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        yield draft
        for file in sorted(draft.iterdir(), key=lambda file: file.name == "config.json"):
            file.replace(folder / file.name)
        draft.rmdir()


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
