"""The teacher's translations and states, kept on disk in parts, so that a killed run goes on."""

import itertools
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.utils.rnn import pad_sequence

from edgemt.console import note
from edgemt.engines.base import Engine, Hypothesis, Request, Search
from edgemt.files import replacing
from edgemt.limits import output_limit
from edgemt.text.review import review
from edgemt_export.checkpoints.locate import read_json
from edgemt_trainer.codec import Codec, Example
from edgemt_trainer.distillation.teacher import Shown
from edgemt_trainer.folders import write_json
from edgemt_trainer.training.batches import Batch, Batcher
from edgemt_trainer.training.schedule import Budget

_FIRST_PART, _MAX_PART = 64, 4096
_MIN_FREE_BYTES = 2 << 30
_CLOCK = "clock.json"
# Which side of a lesson each array runs along.
_SIDES = {"source": 0, "memory": 0, "output": 1, "states": 1, "rivals": 1}


@dataclass(frozen=True, slots=True)
class Lesson(Example):
    # As in `Shown`. Empty where the teacher runs during training.
    arrays: Mapping[str, NDArray[Any]]


class LessonBatcher(Batcher):
    def collate(self, batch: Batch) -> dict[str, torch.Tensor]:
        inputs = super().collate(batch)
        lessons = [example for example in batch if isinstance(example, Lesson)]
        for name in lessons[0].arrays:
            rows = [torch.tensor(lesson.arrays[name]) for lesson in lessons]
            inputs[name] = pad_sequence(rows, True) if name == "memory" else torch.cat(rows)
        return inputs


def write_lessons(
    engine: Engine, codec: Codec, texts: Iterator[str], folder: Path, budget: Budget
) -> None:
    """Translates until the text, the time or the disk runs out. Each part is named by its end."""
    done = max((int(part.name) for part in _parts(folder)), default=0)
    texts = itertools.islice(texts, done, None)
    began, first, count = time.monotonic(), done, _FIRST_PART
    while count >= _FIRST_PART and (part := list(itertools.islice(texts, count))):
        done += len(part)
        _save(_lessons(engine, codec, part), folder / str(done))
        write_json(folder / _CLOCK, {"seconds": budget.spent_seconds})
        rate = (done - first) / (time.monotonic() - began)
        note(f"The teacher has translated {done:,} sentences, {rate:.0f} a second.")
        if shutil.disk_usage(folder).free < _MIN_FREE_BYTES:
            note("Warning: the disk is nearly full, so the teacher stops here.")
            return
        count = int(min(_MAX_PART, 4 * count, (budget.seconds - budget.spent_seconds) * rate))


def spent_seconds(folder: Path) -> float:
    """How much of its budget the run had used when it wrote its last part."""
    return float(read_json(folder / _CLOCK).get("seconds", 0))


def read_lessons(folder: Path, forced: Sequence[int]) -> list[Lesson]:
    """The arrays stay on disk until they are used."""
    lessons = []
    for part in _parts(folder):
        # Unlike numpy, torch maps a file without keeping it open. Systems allow few open files.
        stored = torch.load(part, mmap=True, weights_only=True)
        ends = stored.pop("lengths").numpy().cumsum(axis=0)[:-1]
        columns = {name: np.split(stored[name].numpy(), ends[:, _SIDES[name]]) for name in stored}
        for row in zip(*columns.values(), strict=True):
            arrays = dict(zip(columns, row, strict=True))
            source, output = arrays.pop("source").tolist(), arrays.pop("output").tolist()
            lessons.append(Lesson(source, [*forced, *output], arrays))
    return lessons


def _lessons(engine: Engine, codec: Codec, texts: Sequence[str]) -> list[dict[str, Any]]:
    """Leaves out what the runtime's review would reject, so the student does not learn it."""
    tokenizer, conventions, marks = codec.tokenizer, codec.conventions, codec.marks
    most = conventions.max_target_tokens - len(marks.forced)
    sources = [tokenizer.frame(tokenizer.encode(text), marks) for text in texts]
    requests = [
        Request(source=ids, prefix=marks.forced, max_tokens=output_limit(len(ids), most))
        for ids in sources
    ]
    found = engine.generate(requests, Search(banned=conventions.banned))

    def is_sound(text: str, output: Hypothesis) -> bool:
        return output.ended_by == "end_token" and not review(text, tokenizer.decode(output.ids))

    return [
        {"source": source, "output": [*output.ids, conventions.end]}
        | (output.arrays if isinstance(output, Shown) else {})
        for text, source, output in zip(texts, sources, found, strict=True)
        if is_sound(text, output)
    ]


def _save(lessons: Sequence[Mapping[str, Any]], path: Path) -> None:
    lengths = [(len(lesson["source"]), len(lesson["output"])) for lesson in lessons]
    stored = {"lengths": torch.tensor(lengths, dtype=torch.int64).view(-1, 2)}
    for name in lessons[0] if lessons else ():
        stored[name] = torch.from_numpy(np.concatenate([lesson[name] for lesson in lessons]))
    with replacing(path) as draft, draft.open("wb") as file:
        torch.save(stored, file)


def _parts(folder: Path) -> list[Path]:
    return sorted(folder.glob("[0-9]*"), key=lambda part: int(part.name))
